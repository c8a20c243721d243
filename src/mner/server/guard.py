"""What a request must pass before its body is read: the host, the key, its size, and room in memory."""

import hmac
import ipaddress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 75_000_000
_MOST_BYTES_HELD = 2 * MAX_REQUEST_BYTES
_PUBLIC = ("/", "/page.js", "/health", "/openapi.json")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def overloaded() -> HTTPException:
    return HTTPException(503, "The server is at capacity. Try again in a moment.", {"Retry-After": "1"})


def error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Guard:
    """With `local_only`, a request must name a loopback host, so that a web page cannot reach the server by DNS."""

    def __init__(self, app: ASGIApp, api_key: str | None, local_only: bool) -> None:
        self._app, self._api_key, self._local_only = app, api_key, local_only
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._admit(scope["path"], Headers(scope=scope))
        except HTTPException as error:
            return await error_response(error)(scope, receive, send)
        own = 0

        async def counted() -> Message:
            nonlocal own
            message = await receive()
            own += (size := len(message.get("body", b"")))
            self._held += size
            if size:
                self._check_size(own, 0)
            return message

        try:
            await self._app(scope, counted, send)
        finally:
            self._held -= own

    def _admit(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "localhost")
        if self._local_only and not (is_loopback(host) or is_loopback(host.rpartition(":")[0])):
            raise HTTPException(403, "Without an API key, this server answers only to localhost.")
        if self._api_key and path not in _PUBLIC:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            given = token if scheme.lower() == "bearer" else headers.get("x-api-key", "")
            if not hmac.compare_digest(given.encode("latin-1"), self._api_key.encode()):
                raise HTTPException(401, "Send the key as Authorization: Bearer KEY.", {"WWW-Authenticate": "Bearer"})
        if length := int(headers.get("content-length", 0)):
            self._check_size(length, length)

    def _check_size(self, request: int, unread: int) -> None:
        if request > MAX_REQUEST_BYTES:
            raise HTTPException(413, f"The request is past the limit of {MAX_REQUEST_BYTES // 10**6} MB.")
        if self._held + unread > _MOST_BYTES_HELD:
            raise overloaded()
