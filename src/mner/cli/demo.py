from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from mner.cli.display import print_json, print_table
from mner.cli.options import AsJson, Device


def demo(
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the sample, the model and the pictures here.")] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Train a small model on the built-in sample, then tag one sentence with two pictures."""
    from mner.demo.run import SENTENCE, run_demo

    with TemporaryDirectory() as scratch:
        scores, results = run_demo(out or Path(scratch), device)
    if as_json:
        print_json({"test_f1": scores.strict.f1, "results": [result.to_dict() for result in results.values()]})
        return
    print(f'\nF1 on the sample\'s test posts: {100 * scores.strict.f1:.1f}. The same sentence, "{SENTENCE}":\n')
    rows = [
        (f"a {subject}", entity.text, entity.label, entity.text_only or entity.label, f"{entity.score:.3f}")
        for subject, result in results.items()
        for entity in result.entities
    ]
    print_table([("picture", "entity", "label", "by the text alone", "score"), *rows], left=4)
    print("\nTo train on your own posts: mner train DATA --out DIR")
