"""The service's routes."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, File, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from PIL import Image
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from mner.errors import InputError
from mner.post import BadRow, Post
from mner.result import Result
from mner.runtime.tagger import Tagger
from mner.server.batcher import Batcher, Overloaded
from mner.server.guard import Guard, error_response, overloaded
from mner.server.metrics import Counted, Metrics
from mner.server.schemas import BatchIn, BatchOut, PostIn, PostOut, Problem, checked, explain_errors

_REFUSALS: dict[int | str, dict[str, Any]] = {status: {"model": Problem} for status in (400, 401, 413, 422, 503)}
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src blob: data:; style-src 'unsafe-inline'"
)


def create_app(tagger: Tagger, *, api_key: str | None = None, local_only: bool = True, queue: int = 256) -> FastAPI:
    """The ASGI application. `queue` is the most posts that may wait; past it, requests get a 503."""
    metrics = Metrics()
    batcher = Batcher(tagger, queue, metrics.batch_posts.observe)
    metrics.waiting.set_function(lambda: batcher.waiting)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        _warm_up(tagger)
        yield

    app = FastAPI(
        title="mner",
        version=version("mner"),
        docs_url=None,  # the interactive docs would load scripts from another host
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
    )
    app.add_middleware(Guard, api_key=api_key, local_only=local_only and not api_key)
    app.add_middleware(Counted, metrics=metrics)
    for kind in (HTTPException, RequestValidationError, InputError, Overloaded, RecursionError):
        app.add_exception_handler(kind, _refuse)

    async def tag_posts(posts: Sequence[Post]) -> list[Result]:
        started = time.perf_counter()
        results = await batcher.tag(posts)
        metrics.tagged(results, time.perf_counter() - started)
        return results

    async def tag_one(post: Post) -> Response:
        [result] = await tag_posts([post])
        if result.image_problems:
            raise InputError(f"{result.image_problems[0]}.")
        return _json(result.to_dict())

    @app.post("/tag", response_model=PostOut, responses=_REFUSALS)
    async def tag(post: PostIn) -> Response:
        """Tag one post."""
        return await tag_one(post.to_post())

    @app.post("/tag/upload", response_model=PostOut, responses=_REFUSALS)
    async def upload(
        text: Annotated[str, Form()],
        image: Annotated[list[UploadFile] | None, File()] = None,
        context: Annotated[str | None, Form()] = None,
    ) -> Response:
        """Tag one post whose pictures are uploaded as files."""
        pictures = tuple([await file.read() for file in image or [] if file.size or file.filename])
        return await tag_one(checked(Post(text, pictures, context=context)))

    @app.post("/tag/batch", response_model=BatchOut, responses=_REFUSALS)
    async def tag_batch(batch: BatchIn) -> Response:
        """Tag many posts. A bad one is answered, in its place, with its error."""
        rows = [_row(given) for given in batch.posts]
        results = iter(await tag_posts([row for row in rows if isinstance(row, Post)]))
        return _json({"posts": [(row if isinstance(row, BadRow) else next(results)).to_dict() for row in rows]})

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "labels": tagger.labels, "uses_images": tagger.uses_images, "needs_key": bool(api_key)}

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Counts and timings, in Prometheus's text format."""
        return metrics.response()

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return _asset("page.html", "text/html")

    @app.get("/page.js", include_in_schema=False)
    async def script() -> Response:
        return _asset("page.js", "text/javascript")

    return app


def _warm_up(tagger: Tagger) -> None:
    """Run every stage once, so that a damaged model stops the server before it listens."""
    picture = Image.new("RGB", (8, 8)) if tagger.uses_images else None
    Tagger(tagger.parts._replace(skip_above=None)).tag("Ready", picture)


def _row(given: Any) -> Post | BadRow:
    post_id = given.get("id") if isinstance(given, dict) else None
    try:
        return PostIn.model_validate(given).to_post()
    except (ValidationError, InputError) as error:
        cause = explain_errors(error.errors()) if isinstance(error, ValidationError) else str(error)
        return BadRow(cause, post_id if type(post_id) in (str, int) else None)


def _json(value: Any) -> Response:
    return Response(json.dumps(value, separators=(",", ":")), media_type="application/json")


def _asset(name: str, kind: str) -> Response:
    headers = {"Content-Security-Policy": _PAGE_POLICY, "X-Content-Type-Options": "nosniff"}
    return Response(files(__package__).joinpath(name).read_bytes(), media_type=kind, headers=headers)


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = HTTPException(422, explain_errors(list(error.errors())))
    elif isinstance(error, Overloaded):
        error = overloaded()
    return error_response(error if isinstance(error, HTTPException) else HTTPException(422, str(error)))
