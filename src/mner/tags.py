"""Between tags (`B-PER`, one a word) and entities. Models number their tags O, B-first, I-first, B-second, ..."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise

from mner.post import Entity, Span

_PREFIXES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}


def tag_names(labels: Iterable[str]) -> list[str]:
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def parse_tag(tag: str) -> tuple[str, str]:
    """The prefix (O, B, I, E or S) and the label. A bare label, as in IO tagging, has the prefix I."""
    if tag in ("O", "o"):
        return "O", ""
    if len(tag) > 2 and tag[1] in "-_" and tag[0].upper() in _PREFIXES:
        return _PREFIXES[tag[0].upper()], tag[2:]
    return "I", tag


def entities_from_tags(text: str, words: Sequence[Span], tags: Sequence[str]) -> list[Entity]:
    """Every entity that lenient scoring sees. One opened by `I-` or `E-` is an orphan."""
    found: list[tuple[int, int, str, bool]] = []
    open_label = None
    for (start, end), tag in zip(words, tags, strict=True):
        prefix, label = parse_tag(tag)
        if prefix in "IE" and label == open_label:
            found[-1] = (found[-1][0], end, label, found[-1][3])
        elif prefix != "O":
            found.append((start, end, label, prefix in "IE"))
        open_label = label if prefix in "BI" else None
    return [Entity(start, end, label, text[start:end], orphan=orphan) for start, end, label, orphan in found]


def cut_words(words: Sequence[Span], entities: Iterable[Entity]) -> list[Span]:
    """The words, cut wherever an entity starts or ends inside one."""
    edges = sorted({edge for entity in entities for edge in (entity.start, entity.end)})
    cut: list[Span] = []
    for start, end in words:
        cut += pairwise([start, *edges[bisect_left(edges, start + 1) : bisect_left(edges, end)], end])
    return cut


def tags_from_entities(
    words: Sequence[Span], entities: Iterable[Entity], mark_orphans: bool = False
) -> tuple[list[str], list[Entity]]:
    """BIO tags for words that `cut_words` has cut, and the entities that tags cannot hold.

    Of entities that overlap, the longest is tagged. `mark_orphans` opens an orphan with `I-`, as its source did.
    """
    starts = [start for start, _ in words]
    tags = ["O"] * len(words)
    left_out, orphans = [], []
    for entity in sorted(entities, key=lambda entity: (entity.start - entity.end, entity.start)):
        first, stop = bisect_left(starts, entity.start), bisect_left(starts, entity.end)
        if first == stop or any(tag != "O" for tag in tags[first:stop]):
            left_out.append(entity)
            continue
        tags[first:stop] = [f"I-{entity.label}"] * (stop - first)
        tags[first] = f"B-{entity.label}"
        if mark_orphans and entity.orphan:
            orphans.append(first)
    for first in orphans:
        if first == 0 or tags[first - 1][2:] != tags[first][2:]:  # or it would join the entity before
            tags[first] = f"I{tags[first][1:]}"
    return tags, left_out
