"""The names that the training posts label, as a nudge to the scores of the same words in a new post.

An encoder sees "One Direction", "one direction" and "#OneDirection" as three things, and half forgets a name that it
met once. This table does neither.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self
from unicodedata import normalize
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from mner.errors import InputError
from mner.post import Post, Span
from mner.text.words import SplitRule

_MOST_WORDS = 8
_PRIOR, _STRONGEST = 0.3, 2.0
# Only a name's slot is kept. One in this many other strings shares a slot, too few to cost accuracy.
_SLOTS_A_NAME = 1000
_SIGNS = regex.compile(r"[^\p{L}\p{N}\p{M}]+")


class KnownNames(NamedTuple):
    slots: int
    table: dict[int, tuple[int, float]]  # each taken slot's label, and the log odds that it adds

    @classmethod
    def learn(cls, posts: Sequence[Post], labels: Sequence[str], rule: SplitRule, weight: float) -> Self:
        """The phrases that have one label more often than not, wherever they occur. Orphans count as unlabelled."""
        numbers = {label: number for number, label in enumerate(labels)}
        entities = [[entity for entity in post.entities or [] if not entity.orphan] for post in posts]
        named = {
            crc32(_letters(post.text[e.start : e.end])) for post, own in zip(posts, entities, strict=True) for e in own
        }
        counts: dict[int, Counter[int | None]] = defaultdict(Counter)
        for post, own in zip(posts, entities, strict=True):
            words, marked = rule.words(post), {(entity.start, entity.end): numbers[entity.label] for entity in own}
            for first, stop, code in _phrases(post.text, words):
                if code in named:
                    counts[code][marked.get((words[first][0], words[stop - 1][1]))] += 1
        slots, table = _SLOTS_A_NAME * max(1, len(named)), {}
        for code, seen in counts.items():
            [(label, count)] = seen.most_common(1)
            odds = math.log((count + _PRIOR) / (seen.total() - count + _PRIOR))
            if label is not None and odds > 0:
                table[code % slots] = label, weight * min(odds, _STRONGEST)
        return cls(slots, table)

    def nudges(self, text: str, words: Sequence[Span], tags: int) -> NDArray[np.float32]:
        """What to add to a post's (words, tags) scores. Where names overlap, each score gets the largest nudge."""
        nudges = np.zeros((len(words), tags), np.float32)
        for first, stop, code in _phrases(text, words):
            if known := self.table.get(code % self.slots):
                opening, share = 1 + 2 * known[0], known[1] / (stop - first)
                for word in range(first, stop):
                    tag = opening + (word > first)
                    nudges[word, tag] = max(float(nudges[word, tag]), share)
        return nudges

    def write(self, path: Path) -> None:
        rows: Any = [(slot, *self.table[slot]) for slot in sorted(self.table)]
        np.savez(path, slots=self.slots, table=np.array(rows, [("slot", "<u4"), ("label", "<u4"), ("odds", "<f8")]))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with np.load(path) as arrays:
                return cls(int(arrays["slots"]), {row[0]: row[1:] for row in arrays["table"].tolist()})
        except Exception as error:  # numpy and zipfile each raise their own kinds
            raise InputError(f"{path}: cannot be read ({error}). Copy the whole model folder.") from None


def _letters(text: str) -> bytes:
    return _SIGNS.sub("", normalize("NFKC", text).casefold()).encode()


_word_letters = lru_cache(maxsize=1 << 16)(_letters)


def _phrases(text: str, words: Sequence[Span]) -> Iterator[tuple[int, int, int]]:
    """Each run of words that starts and ends with a letter or digit: its first word, its stop, and its letters' CRC."""
    letters = [_word_letters(text[start:end]) for start, end in words]
    for first, opening in enumerate(letters):
        code = 0
        for stop, own in enumerate(letters[first : first + _MOST_WORDS] if opening else (), first + 1):
            if own:
                yield first, stop, (code := crc32(own, code))
