"""How many cores there are to use, and work spread over them in order."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use, within its container's quota and `OMP_NUM_THREADS`."""
    limits = [os.process_cpu_count() or 1]
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups 2 and 1
        with suppress(OSError, ValueError):  # "max" or -1 means no quota
            quota, period = " ".join((cgroup / name).read_text() for name in files).split()
            limits.append(math.ceil(int(quota) / int(period)))
    with suppress(ValueError):
        limits.append(int(os.environ.get("OMP_NUM_THREADS", "")))
    return min(limit for limit in limits if limit > 0)


def ordered_map[In, Out](
    work: Callable[[In], Out],
    items: Iterable[In],
    workers: int,
    ahead: int = 2,
    start: Callable[[int], object] = int,
) -> Iterator[Out]:
    """`map` on threads. At most `ahead` items a worker are in hand, so memory is bounded.

    Each thread first calls `start` with how many there are. A lone item or worker gets no thread.
    """
    items = iter(items)
    first = list(islice(items, workers))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pending: deque[Future[Out]] = deque()
    with ThreadPoolExecutor(len(first), initializer=start, initargs=(len(first),)) as pool:
        try:
            for item in chain(first, items):
                pending.append(pool.submit(work, item))
                if len(pending) >= ahead * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
