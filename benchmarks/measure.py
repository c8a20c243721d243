"""One measurement, in a process of its own so that its memory is its own. Prints a JSON object."""

import json
import resource
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mner

WARM_UP = 12


def _seconds(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def tagging(
    posts: str, one: bool, model: str | None = None, port: list[Any] | None = None, **options: Any
) -> dict[str, Any]:
    statuses: Counter[str] = Counter()
    if port:
        from benchmarks.port import Port

        tag = Port(*port).tag
    else:
        tagger = mner.load(model, **options)

        def tag(own: list[mner.Post]) -> None:
            statuses.update(result.image_status for result in tagger.tag_many(own))

        mner.Tagger(tagger.parts._replace(skip_above=None)).tag_posts([next(mner.read(posts))])  # loads every stage
    tag(list(mner.read(posts))[:WARM_UP])
    statuses.clear()
    timed = list(mner.read(posts))[WARM_UP:]
    if one:
        speed = 1 / statistics.median(_seconds(tag, [post]) for post in timed)
    else:
        speed = len(timed) / _seconds(lambda: tag(list(mner.read(posts))[WARM_UP:]))
    return {"speed": speed, "skipped": statuses["skipped"] / len(timed)}


def training(posts: str, port: list[Any] | None = None, **options: Any) -> dict[str, Any]:
    """Posts a second in a second epoch's steps, so without loading, validation or a frozen encoder's one pass."""
    own = list(mner.read(posts))
    if port:
        from benchmarks.port import Port

        (model := Port(*port)).learn(own[: 2 * WARM_UP])
        return {"speed": len(own) / _seconds(model.learn, own)}
    with TemporaryDirectory() as scratch:
        mner.train(own, Path(scratch, "model"), valid=own[:WARM_UP], epochs=2, **options)
        last = json.loads(Path(scratch, "model/metrics.jsonl").read_text().splitlines()[-1])
    return {"speed": len(own) / last["train_seconds"]}


def _peak_bytes() -> int:
    if (status := Path("/proc/self/status")).exists():  # getrusage would count the parent's memory too
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    figures = {"tagging": tagging, "training": training}[sys.argv[1]](**json.loads(sys.argv[2]))
    print(json.dumps(figures | {"peak_bytes": _peak_bytes()}))
