"""Counts what happened in a tagging run, to say so at its end."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from mner.post import BadRow
from mner.result import Result

log = logging.getLogger("mner")


@dataclass
class Tally:
    posts: int = 0
    entities: int = 0
    bad_rows: int = 0
    first_error: str | None = None
    statuses: Counter[str] = field(default_factory=Counter)
    failed_images: int = 0
    first_failed_image: str | None = None

    def count[Row: Result | BadRow](self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if isinstance(row, Result):
                self.posts += 1
                self.entities += len(row.entities)
                self.statuses[row.image_status] += 1
                self.failed_images += len(row.image_problems)
                self.first_failed_image = self.first_failed_image or next(iter(row.image_problems), None)
            else:
                self.bad_rows += 1
                self.first_error = self.first_error or row.error
            yield row

    def add(self, other: Tally) -> None:
        self.posts += other.posts
        self.entities += other.entities
        self.bad_rows += other.bad_rows
        self.failed_images += other.failed_images
        self.statuses.update(other.statuses)
        self.first_error = self.first_error or other.first_error
        self.first_failed_image = self.first_failed_image or other.first_failed_image

    def report(self) -> None:
        statuses = ", ".join(f"{count} {status}" for status, count in self.statuses.most_common())
        log.info(f"Tagged {self.posts} posts and found {self.entities} entities. Images: {statuses or 'none'}.")
        if self.failed_images:
            log.warning(
                f"{self.failed_images} images are missing or unreadable, and their posts were tagged without them "
                f"(first: {self.first_failed_image})."
            )
        if self.bad_rows:
            log.warning(f"{self.bad_rows} rows could not be read. The first: {self.first_error}")

    def to_dict(self) -> dict[str, Any]:
        return {"posts": self.posts, "entities": self.entities, "errors": self.bad_rows, "images": dict(self.statuses)}
