"""The counts and problems of one split, gathered in a single pass."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched
from typing import Any, Literal

import numpy as np

from mner.checking.benchmarks import Digests, digest, recognise
from mner.config import ImageConfig
from mner.images.crops import Cropper
from mner.images.table import ImageTable
from mner.post import BadRow, Post
from mner.tags import cut_words, tags_from_entities
from mner.text.words import SplitRule

_CHUNK = 256
_EXAMPLES = 3
_PROBLEMS = {
    "bad_row": "rows cannot be read",
    "unlabelled": "posts are unlabelled, and are left out of training and scoring",
    "empty_post": "posts have no words",
    "orphan_tag": "entities open with an I- tag: lenient scoring counts them and strict scoring does not",
    "inside_word": "posts have an entity that starts or ends inside a word",
    "overlap": "entities overlap a longer one, and are scored but not trained on",
    "duplicate": "posts repeat the text of an earlier one",
    "conflict": "posts repeat an earlier text and picture with other entities",
    "duplicate_id": "posts repeat an earlier id",
    "missing_image": "images are missing",
    "unreadable_image": "images cannot be read",
    "shared_post": "posts have a text that is also in an earlier split",
    "rare_label": "labels have too few examples to learn",
    "unseen_label": "labels are not in the training split",
    "relabelled": "split is a standard one with other labels, so its scores do not compare with published ones",
}


@dataclass
class Problem:
    kind: str
    severity: Literal["error", "warning"]
    message: str
    count: int
    examples: list[str]


class SplitCheck:
    def __init__(self, rows: Iterable[Post | BadRow]) -> None:
        self.lenient: Counter[str] = Counter()
        self.strict: Counter[str] = Counter()
        self.images: Counter[str] = Counter()
        self.texts: dict[int, str] = {}  # where each distinct text first appears
        self.problems: dict[str, Problem] = {}
        self._lengths: list[int] = []
        self._answers: dict[int, int] = {}
        self._ids: set[str] = set()
        self._digests = Digests()
        for chunk in batched(rows, _CHUNK, strict=False):
            for row in chunk:
                if isinstance(row, BadRow):
                    self.note("bad_row", row.error)
                else:
                    self._add(row)
            self._open_images([row for row in chunk if isinstance(row, Post)])
        self.benchmark = recognise(self._digests)
        if self.benchmark and not self.benchmark[1] and self.lenient:
            self.note("relabelled", self.benchmark[0])

    def note(self, kind: str, example: str) -> None:
        severity: Literal["error", "warning"] = "error" if kind == "bad_row" else "warning"
        problem = self.problems.setdefault(kind, Problem(kind, severity, _PROBLEMS[kind], 0, []))
        problem.count += 1
        if len(problem.examples) < _EXAMPLES:
            problem.examples.append(example)

    def _add(self, post: Post) -> None:
        words, entities = SplitRule().words(post), post.entities or []
        self._lengths.append(len(words))
        self._digests = self._digests.plus(post)
        self.lenient.update(entity.label for entity in entities)
        self.strict.update(entity.label for entity in entities if not entity.orphan)
        cut = cut_words(words, entities)
        flags = {"unlabelled": post.entities is None, "empty_post": not words, "inside_word": len(cut) > len(words)}
        for kind, found in (flags | self._repeats(post)).items():
            if found:
                self.note(kind, post.where)
        odd = {"orphan_tag": [e for e in entities if e.orphan], "overlap": tags_from_entities(cut, entities)[1]}
        for kind, found_entities in odd.items():
            for entity in found_entities:
                self.note(kind, f'{post.where}: "{entity.text}"')

    def _repeats(self, post: Post) -> dict[str, bool]:
        text, answer = digest(post.text), digest([(e.start, e.end, e.label) for e in post.entities or []])
        repeats = {
            "duplicate": text in self.texts,
            "conflict": self._answers.setdefault(digest((text, post.image_names)), answer) != answer,
            "duplicate_id": post.id is not None and str(post.id) in self._ids,
        }
        self.texts.setdefault(text, post.where)
        self._ids.add(str(post.id))
        return repeats

    def _open_images(self, posts: list[Post]) -> None:
        table = ImageTable(posts, Cropper(ImageConfig(size=32)))
        for _ in table.load():
            pass
        for post in posts:
            own = table.of(post)
            self.images["readable"] += len(own.crops)
            for error in own.errors:
                self.images[error.status] += 1
                self.note(f"{error.status}_image", f"{post.where}: {error}")

    def counts(self) -> dict[str, Any]:
        lengths = np.array(self._lengths or [0])
        return {
            "posts": len(self._lengths),
            "entities": self.lenient.total(),
            "entities_strict": self.strict.total(),
            "labels": {
                label: {"lenient": n, "strict": self.strict[label]} for label, n in sorted(self.lenient.items())
            },
            "words": {
                "median": int(np.median(lengths)),
                "p95": int(np.percentile(lengths, 95)),
                "max": int(lengths.max()),
            },
            "images": {status: self.images[status] for status in ("readable", "missing", "unreadable")},
            "benchmark": self.benchmark and {"name": self.benchmark[0], "original_labels": self.benchmark[1]},
        }
