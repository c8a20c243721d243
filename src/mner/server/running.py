"""Listening."""

import logging
import os
import socket

from mner.errors import InputError, require
from mner.loading import load

log = logging.getLogger("mner")


def serve(
    model: str | os.PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    api_key: str | None = None,
    allow_open: bool = False,
    queue: int = 256,
    device: str | None = None,
    skip_images: bool = True,
    half: bool = False,
) -> None:
    """Answer requests until stopped, then finish those that were accepted."""
    require("serve", "Serving")
    import uvicorn

    from mner.server.app import create_app
    from mner.server.guard import is_loopback

    if not (is_loopback(host) or api_key or allow_open):
        raise InputError(
            f"Other machines could reach --host {host}, and there is no API key. Set MNER_API_KEY, "
            "or pass --allow-open to let anyone in."
        )
    tagger = load(model, device=device, skip_images=skip_images, half=half)
    app = create_app(tagger, api_key=api_key, local_only=not allow_open, queue=queue)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info(f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    with listener:
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, server_header=False)).run([listener])
