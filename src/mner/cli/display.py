"""Results for a person to read. A post's text is shown as text, never as terminal codes."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

if TYPE_CHECKING:
    from mner.result import Result
    from mner.scoring.scores import Scores

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def print_json(value: Any) -> None:
    print(json.dumps(value))


def print_table(rows: Sequence[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are aligned left, and the rest right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (
            cell + gap if index < left else gap + cell for index, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        )
        print("  ".join(padded).rstrip())


def print_result(result: Result) -> None:
    rows = [(e.text, e.label, e.start, e.end, f"{e.score:.3f}") for e in result.entities]
    if rows:
        print_table([("entity", "label", "start", "end", "score"), *rows], left=2)
    else:
        print("No entities.")
    if result.image_status != "none":
        relevance = "" if result.image_relevance is None else f", relevance {result.image_relevance:.2f}"
        print(f"image: {result.image_status}{relevance}")
    for entity in result.entities:
        if entity.text_only is not None:
            said = "no entity" if entity.text_only == "O" else entity.text_only
            print(printable(f'By the text alone, "{entity.text}" would be {said}.'))
        for region in entity.regions:
            print(printable(f'"{entity.text}" gave {region.weight:.0%} of its attention to {region.box}.'))


def print_scores(scores: Scores, as_json: bool, decompose: bool = False) -> None:
    if as_json:
        print_json(scores.to_dict(decompose))
        return
    rows: list[Sequence[object]] = []
    for mode, overall in (("strict", scores.strict), ("lenient", scores.lenient)):
        rows.append((mode, "precision", "recall", "F1", "gold", "predicted", "correct"))
        for name, score in [*overall.by_label.items(), ("overall", overall)]:
            shares = (f"{100 * share:.2f}" for share in (score.precision, score.recall, score.f1))
            rows.append((f"  {name}", *shares, score.gold, score.predicted, score.correct))
    print_table(rows)
    if decompose:
        boundary, category = 100 * scores.strict.boundary_f1, 100 * scores.strict.category_accuracy
        print(f"Strict boundary F1 {boundary:.2f}, category accuracy {category:.2f}")
