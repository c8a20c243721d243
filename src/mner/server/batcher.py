"""Lets concurrent requests share the model's batches."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from mner.post import Post
from mner.result import Result
from mner.runtime.tagger import Tagger

_Job = tuple[Sequence[Post], "asyncio.Future[list[Result]]"]


class Overloaded(Exception):
    pass


class Batcher:
    """Whatever arrives while the model is busy is its next batch, so a lone request never waits for company."""

    def __init__(self, tagger: Tagger, most_waiting: int, on_batch: Callable[[int], None]) -> None:
        self._tagger, self._most_waiting, self._on_batch = tagger, most_waiting, on_batch
        self._jobs: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._draining: asyncio.Task[None] | None = None
        self.waiting = 0

    async def tag(self, posts: Sequence[Post]) -> list[Result]:
        if self.waiting and self.waiting + len(posts) > self._most_waiting:
            raise Overloaded
        answer: asyncio.Future[list[Result]] = asyncio.get_running_loop().create_future()
        self._jobs.append((posts, answer))
        self.waiting += len(posts)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        while self._jobs:
            jobs = [self._jobs.popleft() for _ in range(len(self._jobs))]
            outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, self._run, jobs)
            for (posts, answer), outcome in zip(jobs, outcomes, strict=True):
                self.waiting -= len(posts)
                if not answer.cancelled():
                    answer.set_exception(outcome) if isinstance(outcome, Exception) else answer.set_result(outcome)

    def _run(self, jobs: list[_Job]) -> list[list[Result] | Exception]:
        posts = [post for own, _ in jobs for post in own]
        self._on_batch(len(posts))
        try:
            results = iter(list(self._tagger.tag_many(posts)))
        except Exception as error:  # then each request is tried alone, so that one cannot fail the others
            return [error] if len(jobs) == 1 else [outcome for job in jobs for outcome in self._run([job])]
        return [[next(results) for _ in own] for own, _ in jobs]
