"""The posts to train and validate on, checked before any model is loaded."""

import hashlib
import logging
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mner.config import Config
from mner.errors import InputError
from mner.formats.options import ReadOptions
from mner.formats.reading import list_splits, only_posts, read_rows, source_name
from mner.images.table import ImageTable
from mner.post import ImagePath, Post
from mner.scoring.labels import check_labels, label_places, labelled

log = logging.getLogger("mner")


class TrainingData(NamedTuple):
    train: list[Post]
    valid: list[Post]
    labels: list[str]

    @property
    def posts(self) -> list[Post]:
        return self.train + self.valid

    def fingerprint(self) -> str:
        digest = hashlib.sha256(str(len(self.train)).encode())
        for post in self.posts:
            entities = [(e.start, e.end, e.label, e.orphan) for e in post.entities or []]
            sizes = [os.path.getsize(i) for i in post.images if isinstance(i, str | os.PathLike) and os.path.isfile(i)]
            digest.update(
                ascii(
                    (post.text, post.words, entities, post.image_names, sizes, post.context, post.extra.get("boxes"))
                ).encode()
            )
        return digest.hexdigest()[:16]


def load_data(data: Any, valid: Any, options: ReadOptions, config: Config) -> TrainingData:
    """`data` is a folder or dict of splits, or one source. With no validation posts, some are held out."""

    def load(source: Any, split: str | None) -> list[Post]:
        name = source_name(source)
        return labelled(only_posts(read_rows(source, options, split)), f"{name} ({split})" if split else name)

    splits = list_splits(data)
    train = load(data, "train" if splits else None)
    labels = sorted(label_places(train))
    if not labels:
        raise InputError(f"{train[0].where}: no training post has an entity, so there is nothing to learn.")
    if "O" in labels:
        raise InputError(f'{label_places(train)["O"]}: "O" means no entity. Drop such entities with --map O=O.')
    if valid is None and "valid" not in splits:
        train, held = _hold_out(train, config)
    else:
        held = load(data, "valid") if valid is None else load(valid, None)
        check_labels(label_places(held), labels, "the training data's", options.label_map)
    if not label_places(held):
        raise InputError(
            "No validation post has an entity, so no epoch can be chosen. Label more posts, or pass --valid FILE."
        )
    if config.model != "text" and config.image.encoder is not None:
        _check_images_exist(train)
        _check_images_exist(held)
    return TrainingData(train, held, labels)


def _hold_out(posts: list[Post], config: Config) -> tuple[list[Post], list[Post]]:
    """The same posts whatever the seed, so that runs compare. Copies of a text stay on one side."""
    texts = list(dict.fromkeys(post.text for post in posts))
    if len(texts) < 2:
        raise InputError(f"{posts[0].where}: one post is too few to hold some out. Add posts, or pass --valid FILE.")
    shuffled = [texts[index] for index in np.random.default_rng(0).permutation(len(texts))]
    with_entities = {post.text for post in posts if post.entities}
    shuffled.insert(0, shuffled.pop(next(index for index, text in enumerate(shuffled) if text in with_entities)))
    held = set(shuffled[: min(len(texts) - 1, max(1, round(config.train.holdout * len(texts))))])
    valid = [post for post in posts if post.text in held]
    log.info(f"Holding out {len(valid)} of {len(posts)} posts for validation.")
    return [post for post in posts if post.text not in held], valid


def _check_images_exist(posts: Sequence[Post]) -> None:
    named = [(post, image) for post in posts for image in post.images]
    lost = [
        (post, image) for post, image in named if isinstance(image, str | os.PathLike) and not os.path.isfile(image)
    ]
    if len(lost) > len(named) / 2:
        post, image = lost[0]
        searched = ", ".join(image.searched) if isinstance(image, ImagePath) else os.getcwd()
        name = image.given if isinstance(image, ImagePath) else os.fspath(image)
        raise InputError(
            f'{post.where}: image "{name}" is not found, and neither are most ({len(lost)} of {len(named)}). '
            f"Looked in {searched}; a URL is never fetched. Pass --images DIR, "
            "or --no-images to train on the text alone."
        )


def check_images_read(images: ImageTable) -> None:
    """Once they have all been opened."""
    if not (errors := images.errors):
        return
    cause = f"{len(errors)} of {len(images)} images are missing or unreadable (first: {errors[0]})."
    if len(errors) > len(images) / 2:
        raise InputError(f"{cause} Mend them, or pass --no-images to train on the text alone.")
    log.warning(f"{cause} Their posts train without them.")
