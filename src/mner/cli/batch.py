from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import mner
from mner.cli.display import print_json
from mner.cli.options import AsJson, EveryImage, Half, ModelName, reads_posts


@reads_posts
def batch(
    reading: dict[str, Any],
    source: Annotated[Path, Argument(metavar="IN", help="A .jsonl or .parquet file, or a folder of them.")],
    target: Annotated[Path, Argument(metavar="OUT", help="The .jsonl or .parquet file to write.")],
    model: ModelName,
    workers: Annotated[int | None, Option(min=1, help="By default, one for each core or GPU.")] = None,
    address: Annotated[str | None, Option(help="A Ray cluster. By default, a private one on this machine.")] = None,
    device: Annotated[str, Option(help="cpu or cuda.")] = "cpu",
    every_image: EveryImage = False,
    half: Half = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Drop the parts of a different, unfinished job.")] = False,
    as_json: AsJson = False,
) -> None:
    """Tag very many posts on Ray. If it is stopped, the same command finishes the job."""
    options: dict[str, Any] = {"workers": workers, "address": address, "device": device, "skip_images": not every_image}
    tally = mner.tag_batch(source, target, model, half=half, overwrite=overwrite, **options, **reading)
    if as_json:
        print_json(tally.to_dict())
    if tally.bad_rows:
        raise Exit(1)
