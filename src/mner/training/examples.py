"""Labelled posts to training examples, and examples to each epoch's batches."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mner.batching import Window, make_windows
from mner.config import Config
from mner.decoding import Floats
from mner.folder import Manifest
from mner.images.table import ImageTable
from mner.post import Entity, Post
from mner.runtime.tagger import Tagger
from mner.tags import cut_words, tag_names, tags_from_entities
from mner.text.pieces import Piecer

log = logging.getLogger("mner")

_POOL_BATCHES = 50


class Example(NamedTuple):
    window: Window
    tags: list[int]
    crops: tuple[int, ...] = ()  # numbers in the `ImageTable`
    teacher: Floats | None = None  # (words, tags) scores to imitate


def make_examples(
    posts: Sequence[Post], manifest: Manifest, piecer: Piecer, images: ImageTable | None, teacher: Tagger | None = None
) -> list[Example]:
    """One example for each window of each post."""
    numbers = {name: number for number, name in enumerate(tag_names(manifest.labels))}
    keep_orphans = manifest.config.train.orphans == "keep"
    examples: list[Example] = []
    cut: list[Post] = []
    overlapping: list[tuple[Post, Entity]] = []
    taught: list[Post] = []
    places: list[tuple[int, slice]] = []
    for post in posts:
        entities = [entity for entity in post.entities or [] if keep_orphans or not entity.orphan]
        whole = manifest.split_rule.words(post)
        words = cut_words(whole, entities)
        names, left_out = tags_from_entities(words, entities)
        overlapping += [(post, entity) for entity in left_out]
        if len(words) > len(whole):
            cut.append(post)
        taught.append(replace(post, words=words, images=()))
        for window in make_windows(post.text, words, piecer, post.context):
            places.append((len(taught) - 1, slice(window.first, window.first + len(window.word_starts))))
            tags = names[places[-1][1]]
            if tags[0].startswith("I-"):  # the window starts inside an entity
                tags[0] = f"B{tags[0][1:]}"
            examples.append(Example(window, [numbers[tag] for tag in tags], images.of(post).crops if images else ()))
    if teacher is not None:
        scores = [reading["emissions"].copy() for reading in teacher.readings(taught)]
        examples = [own._replace(teacher=scores[at][part]) for own, (at, part) in zip(examples, places, strict=True)]
    if cut:
        log.warning(
            f"{len(cut)} posts have an entity that starts or ends inside a word (first: {cut[0].where}). Training "
            "cuts the word there; tagging predicts whole words, so evaluation counts such entities as missed."
        )
    if overlapping:
        post, entity = overlapping[0]
        log.warning(
            f'{len(overlapping)} entities overlap a longer one (first: "{entity.text}" at {post.where}). '
            "Training uses the longer; evaluation counts both."
        )
    return examples


def epoch_batches(examples: Sequence[Example], config: Config, epoch: int) -> list[list[Example]]:
    """Shuffled batches of like length. They depend only on the seed and the epoch, so a resumed run sees the same.

    Some posts lose their pictures or their context for the epoch, which is how the model learns to do without.
    """
    random, size = np.random.default_rng([config.train.seed, epoch]), config.train.batch_size
    shuffled = [examples[index] for index in random.permutation(len(examples)).tolist()]
    for index in np.flatnonzero(random.random(len(examples)) < config.image.dropout):
        shuffled[index] = shuffled[index]._replace(crops=())
    for index in np.flatnonzero(random.spawn(1)[0].random(len(examples)) < config.text.context_dropout):
        shuffled[index] = shuffled[index]._replace(window=shuffled[index].window.without_context())

    def size_of(example: Example) -> tuple[int, int]:
        # A guarded model's text tagger must see the same batches with pictures as without.
        return 0 if config.model == "guarded" else len(example.crops), len(example.window.pieces)

    batches = []
    for start in range(0, len(shuffled), size * _POOL_BATCHES):
        pool = sorted(shuffled[start : start + size * _POOL_BATCHES], key=size_of)
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return [batches[index] for index in random.permutation(len(batches))]
