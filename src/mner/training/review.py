"""What is measured on the validation posts once training ends: whether pictures helped, and how to calibrate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mner.folder import Calibration
from mner.post import Post
from mner.result import Result
from mner.runtime.tagger import Tagger
from mner.scoring.calibration import scored_entities
from mner.scoring.scores import score_results
from mner.swapping import swap_images


def picture_effect(tagger: Tagger, posts: Sequence[Post], results: Sequence[Result]) -> dict[str, float]:
    """Strict F1 with each post's own pictures, with none, and with another post's."""
    return {
        "with": score_results(results).strict.f1,
        "without": score_results(tagger.tag_many(replace(post, images=()) for post in posts)).strict.f1,
        "swapped": score_results(tagger.tag_many(swap_images(posts, 1.0, seed=0))).strict.f1,
    }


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
