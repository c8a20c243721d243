from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mner
from mner.cli.display import print_json
from mner.cli.options import AsJson, Overwrite, reads_posts


@reads_posts
def export(
    reading: dict[str, Any],
    model: Annotated[str, Argument(metavar="DIR", help="A trained model's folder, or a hub name.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    data: Annotated[
        Path | None, Option(help="Labelled posts, or a folder of splits. With them the export is int8, and checked.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write the fast form of a model, which runs without torch."""
    from mner.folder import read_manifest

    mner.export(model, out, data=data, overwrite=overwrite, **reading)
    written = read_manifest(out.expanduser()).export
    print_json({"out": str(out), **written.model_dump()}) if as_json and written else print(out)
