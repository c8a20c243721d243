"""Scoring a tagger, or any system's saved predictions."""

from collections.abc import Iterator, Mapping
from typing import Any

from mner.formats.reading import list_splits, read, source_name
from mner.post import Post
from mner.progress import progress_bar
from mner.result import Result
from mner.runtime.tagger import Tagger
from mner.runtime.tally import Tally
from mner.scoring.bootstrap import Difference, paired_bootstrap, post_counts
from mner.scoring.joining import comparable, join
from mner.scoring.labels import check_labels, label_places, labelled, require_labels
from mner.scoring.scores import Scores, score_entities, score_results


def evaluate(tagger: Tagger, data: Any, *, split: str | None = None, **options: Any) -> Scores:
    """Tag labelled posts and score the result. Of a folder, the test split is used unless `split` names another."""
    return evaluate_posts(tagger, gold_posts(data, split, options), options.get("label_map", {}))


def gold_posts(data: Any, split: str | None, options: Mapping[str, Any]) -> list[Post]:
    return labelled(read_gold(data, split, options), source_name(data))


def evaluate_posts(tagger: Tagger, posts: list[Post], label_map: Mapping[str, str]) -> Scores:
    check_labels(label_places(posts), tagger.labels, "this model's", label_map, complete=True)
    tally = Tally()
    with progress_bar() as bar:
        results = bar.track(tally.count(tagger.tag_many(posts)), len(posts), description="Tagging")
        scores = score_results(results)
    tally.report()
    return scores


def score(gold: Any, predicted: Any, *, split: str | None = None, **options: Any) -> Scores:
    """Score predictions against gold posts. `label_map` applies to both; `format` and `columns` to the gold."""
    posts = read_gold(gold, split, options | {"no_images": True})
    return score_entities(comparable(*pair) for pair in joined_predictions(posts, gold, predicted, options))


def compare(
    gold: Any, a: Any, b: Any, *, lenient: bool = False, seed: int = 0, split: str | None = None, **options: Any
) -> Difference:
    """The paired bootstrap between two systems' predictions for the same posts."""
    posts = read_gold(gold, split, options | {"no_images": True})
    joined = (joined_predictions(posts, gold, side, options) for side in (a, b))
    first, second = (post_counts((comparable(*pair) for pair in side), lenient) for side in joined)
    return paired_bootstrap([first], [second], seed)


def read_gold(data: Any, split: str | None, options: Mapping[str, Any]) -> list[Post]:
    return list(read(data, split=split or ("test" if list_splits(data) else None), **options))


def joined_predictions(
    posts: list[Post], gold: Any, predicted: Any, options: Mapping[str, Any]
) -> list[tuple[Post, Post]]:
    """Each labelled post of `gold`, which has been read as `posts`, with its prediction."""
    name = source_name(predicted)
    if isinstance(predicted, Iterator | list):
        predicted = [row.to_post() if isinstance(row, Result) else row for row in predicted]
    own: dict[str, Any] = {**options, "no_images": True, "format": None, "columns": {}, "context": None}
    predictions = list(read(predicted, **own))
    labels = label_places(labelled(posts, source_name(gold)))
    require_labels(predictions, name)
    joined = [pair for pair in join(posts, predictions) if pair[0].entities is not None]
    check_labels(labels, label_places(predictions), "the predictions'", options.get("label_map", {}))
    return joined
