from typing import Annotated

from typer import Option

from mner.cli.options import Device, EveryImage, Half, ModelName


def serve(
    model: ModelName,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    api_key: Annotated[
        str | None, Option(envvar="MNER_API_KEY", metavar="KEY", help="What clients must send as a bearer token.")
    ] = None,
    allow_open: Annotated[bool, Option("--allow-open", help="Answer anyone on any address, with no key.")] = False,
    queue: Annotated[int, Option(min=1, help="The most posts that may wait. Past it, requests get a 503.")] = 256,
    every_image: EveryImage = False,
    half: Half = False,
    device: Device = None,
) -> None:
    """Tag posts over HTTP, and on a web page."""
    from mner.server import running

    running.serve(
        model,
        host=host,
        port=port,
        api_key=api_key,
        allow_open=allow_open,
        queue=queue,
        device=device,
        skip_images=not every_image,
        half=half,
    )
