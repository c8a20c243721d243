"""Prometheus metrics. They count posts and never hold their content."""

from collections.abc import Sequence

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mner.result import Result


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self.requests = Counter("mner_requests", "Requests answered.", ["status"], registry=own)
        self.waiting = Gauge("mner_waiting_posts", "Posts accepted and not yet answered.", registry=own)
        sizes = [2**power for power in range(9)]
        self.batch_posts = Histogram("mner_batch_posts", "Posts tagged together.", buckets=sizes, registry=own)
        self._posts = Counter("mner_posts", "Posts tagged.", ["image_status"], registry=own)
        self._seconds = Histogram("mner_tag_seconds", "A request's time in the queue and the model.", registry=own)

    def tagged(self, results: Sequence[Result], seconds: float) -> None:
        self._seconds.observe(seconds)
        for result in results:
            self._posts.labels(result.image_status).inc()

    def response(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)


class Counted:
    """Counts every response by its status."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(message["status"]).inc()
            await send(message)

        await self._app(scope, receive, counting)
