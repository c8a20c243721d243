"""What a teacher adds to a student's training data."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from mner.config import Config
from mner.errors import InputError
from mner.formats.options import ReadOptions
from mner.formats.reading import only_posts, read_rows, source_name
from mner.loading import load
from mner.progress import progress_bar
from mner.runtime.tagger import Tagger
from mner.scoring.labels import check_labels, label_places
from mner.training.data import TrainingData

log = logging.getLogger("mner")


def with_teacher(
    data: TrainingData, name: str | os.PathLike[str], unlabelled: Any, options: ReadOptions, device: str | None
) -> tuple[TrainingData, Tagger]:
    """The data with the teacher's labels, and with the unlabelled posts as the teacher tags them."""
    teacher = load(name, device=device, skip_images=False)
    check_labels(label_places(data.posts), teacher.labels, "the teacher's", {}, complete=True)
    if unlabelled is None:
        return data._replace(labels=teacher.labels), teacher
    held = {post.text for post in data.valid}
    rows = read_rows(unlabelled, replace(options, labels=False, format=None, columns={}))
    if not (posts := [post for post in only_posts(rows) if post.text not in held]):
        raise InputError(f"{source_name(unlabelled)}: it has no posts but the validation ones. Give other posts.")
    with progress_bar() as bar:
        results = bar.track(teacher.tag_many(posts), len(posts), description="Labelling")
        taught = [replace(result.post, entities=result.entities) for result in results]
    log.info(f"The teacher labelled {len(taught)} more posts.")
    return TrainingData(data.train + taught, data.valid, teacher.labels), teacher


def check_student(teacher: str | os.PathLike[str], out: Path, config: Config) -> None:
    if config.model not in ("guarded", "text"):
        raise InputError(f"A student cannot be a {config.model} model. Choose the preset fast, base, large or text.")
    if Path(teacher).expanduser().resolve() == out:
        raise InputError(f"{out}: this is the teacher, which the student cannot replace. Choose another --out.")
