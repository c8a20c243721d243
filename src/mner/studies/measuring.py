"""Everything that any table needs of one trained model, so that its weights need not be kept."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from mner.models.backend import TorchBackend
from mner.post import Post
from mner.result import Result
from mner.runtime.tagger import Tagger
from mner.scoring.bootstrap import post_counts
from mner.scoring.scores import score_results
from mner.swapping import swap_images

_SWAPPED_SHARES = (0.3, 0.6, 1.0)


def measure(tagger: Tagger, posts: Sequence[Post], seed: int) -> tuple[dict[str, Any], list[Result]]:
    tagger.tag_posts(posts[:1])  # the first batch is slow
    started = time.perf_counter()
    results = list(tagger.tag_many(posts, explain=True))
    seconds = time.perf_counter() - started
    backend = tagger.parts.backend
    assert isinstance(backend, TorchBackend)
    gates = defaultdict(list)
    for entity in (entity for result in results for entity in result.entities if entity.gate is not None):
        gates[entity.label].append(entity.gate)
    swaps = {}
    if tagger.uses_images:
        changed = {f"{share:.0%}": swap_images(posts, share, seed) for share in _SWAPPED_SHARES}
        changed["no images"] = [replace(post, images=()) for post in posts]
        swaps = {"0%": _reaction(results)}
        swaps |= {name: _reaction(list(tagger.tag_many(own, explain=True))) for name, own in changed.items()}
    figures = {
        "scores": score_results(results).to_dict(),
        "counts": post_counts((result.post.entities or [], result.entities) for result in results).tolist(),
        "posts_with_images": sum(result.image_status == "used" for result in results),
        "parameters": sum(parameter.numel() for parameter in backend.model.parameters()),
        "posts_per_second": len(posts) / seconds,
        "gates": {label: _mean(values) for label, values in sorted(gates.items())},
        "swaps": swaps,
    }
    return figures, results


def _reaction(results: Sequence[Result]) -> dict[str, float | None]:
    entities = [entity for result in results for entity in result.entities]
    return {
        "f1": score_results(results).strict.f1,
        "gate": _mean(entity.gate for entity in entities),
        "uncertainty": _mean(entity.uncertainty for entity in entities),
        "relevance": _mean(result.image_relevance for result in results),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
