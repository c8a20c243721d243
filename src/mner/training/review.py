"""What validation posts decide besides the epoch: the picture's weight, whether it helped, and the calibration."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched, chain

import numpy as np

from mner.folder import Calibration
from mner.post import Post
from mner.result import Result
from mner.runtime.tagger import Tagger
from mner.scoring.bootstrap import post_counts
from mner.scoring.calibration import scored_entities
from mner.swapping import swap_images

_IMAGE_WEIGHTS = (0, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16)
_CHUNK = 256


def _tag_at_each_weight(
    tagger: Tagger, posts: Sequence[Post], set_weight: Callable[[float], object]
) -> list[list[Result]]:
    """Each text and each picture is read once. Only `explain` needs more of a picture than its regions' mean."""
    assert tagger.parts.see is not None
    readings, seen = tagger.read(posts), tagger.parts.see(posts)
    seen = [own if own.regions is None else own._replace(regions=own.regions.mean(0)[None]) for own in seen]
    remembering, ways = Tagger(tagger.parts._replace(see=lambda _: seen)), []
    for weight in _IMAGE_WEIGHTS:
        set_weight(weight)
        ways.append(remembering.tag_posts(posts, readings=readings))
    return ways


def choose_image_weight(tagger: Tagger, posts: Sequence[Post], set_weight: Callable[[float], object]) -> list[Result]:
    """Set the weight that gains the most entities, less two standard errors, and return its results.

    So pictures that fix no more than chance would get no weight. A few hundred posts often leave many weights level,
    some of them right only by a hair, so of those it takes the one whose entities' scores are truest.
    """
    chunks = [_tag_at_each_weight(tagger, chunk, set_weight) for chunk in batched(posts, _CHUNK, strict=False)]
    ways = [list(chain.from_iterable(way)) for way in zip(*chunks, strict=True)]
    right = [post_counts((result.post.entities or [], result.entities) for result in way)[:, 0] // 2 for way in ways]
    gains = [(own - right[0]).sum() - 2 * math.sqrt(((own - right[0]) ** 2).sum()) for own in right]
    best = [way for way, gain in enumerate(gains) if gain == max(gains) > 0] or [0]
    set_weight(_IMAGE_WEIGHTS[chosen := min(best, key=lambda way: _squared_error(ways[way]))])
    return ways[chosen]


def _squared_error(results: Sequence[Result]) -> float:
    scores, correct = scored_entities((result.post.entities or [], result.entities) for result in results)
    return float(np.square(scores - correct).sum())


def with_and_without_pictures(tagger: Tagger, posts: Sequence[Post]) -> dict[str, list[Result]]:
    """The results with each post's own pictures, with none, and with another post's."""
    ways = {
        "with": posts,
        "without": [replace(post, images=()) for post in posts],
        "swapped": swap_images(posts, 1.0, seed=0),
    }
    results: dict[str, list[Result]] = {name: [] for name in ways}
    for start in range(0, len(posts), _CHUNK):
        readings = tagger.read(posts[start : start + _CHUNK])
        for name, own in ways.items():
            results[name] += tagger.tag_posts(own[start : start + _CHUNK], readings=readings)
    return results


def fit_calibration(results: Sequence[Result]) -> Calibration:
    """Logistic regression on the entities' log odds, pulled towards no change so that a few posts cannot upset it."""
    scores, correct = scored_entities((result.post.entities or [], result.entities) for result in results)
    inputs = np.array([[Calibration.log_odds(score), 1.0] for score in scores]).reshape(-1, 2)
    unchanged = np.array([1.0, 0.0])

    def loss(line: np.ndarray) -> float:
        return float(
            (np.logaddexp(0, inputs @ line) - correct * (inputs @ line)).sum() + ((line - unchanged) ** 2).sum()
        )

    line = unchanged
    for _ in range(50):  # Newton's method, halving any step that overshoots
        shares = (1 + np.tanh(inputs @ line / 2)) / 2
        curvature = (inputs.T * shares * (1 - shares)) @ inputs + 2 * np.eye(2)
        step = np.linalg.solve(curvature, inputs.T @ (shares - correct) + 2 * (line - unchanged))
        line = min((line - step / 2**halvings for halvings in range(12)), key=loss)
    return Calibration(slope=max(float(line[0]), 0.01), intercept=float(line[1]))
