"""Running parts on Ray Data."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mner.batch.worker import Worker
from mner.errors import MnerError
from mner.threads import usable_cores

# Even with usage reports off, a new cluster asks three clouds' metadata services where it runs. A proxy with no host
# makes those requests fail before a socket is opened.
NO_PROBES = {"http_proxy": "http://", "no_proxy": "localhost,127.0.0.1"}
_LOCAL = {"address": "local", "include_dashboard": False, "object_store_memory": 200_000_000}


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Ray as the caller started it, or the given cluster, or a private one on loopback with a one-time token."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield sys.modules["ray"]
        return
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_DATA_DISABLE_PROGRESS_BARS="1")
    if address is None:
        os.environ.update(RAY_AUTH_MODE="token", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")  # the second means loopback
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray
    import ray.data

    where = {"address": address} if address else _LOCAL | {"num_cpus": usable_cores()}
    try:
        with _environment({} if address else NO_PROBES):
            ray.init(**where, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise MnerError(f"Cannot reach Ray at {address or 'this machine'} ({error}). Check --address.") from None
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    try:
        yield ray
    finally:
        ray.shutdown()


def run_tasks(
    ray: Any, tasks: list[dict[str, Any]], workers: int | None, gpu: bool, **arguments: Any
) -> Iterator[None]:
    """Yields as each task ends. Ray replaces a worker that dies, and runs its task again."""
    resources = ray.cluster_resources()
    cores, places = int(resources.get("CPU", 0)), int(resources.get("GPU" if gpu else "CPU", 0))
    if not 0 < (workers or places) <= places:
        raise MnerError(f"The cluster has {places} {'GPUs' if gpu else 'cores'}, too few for {workers or 1} workers.")
    workers = min(workers or places, len(tasks))
    threads = max(1, min(4, cores // workers))
    dataset = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
        Worker,
        fn_constructor_kwargs=arguments | {"threads": threads},
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=threads,
        num_gpus=int(gpu),
    )
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        for error in batch["error"]:
            if error:
                raise MnerError(f"{error} Finished parts are kept: mend this, and repeat the command.")
            yield
