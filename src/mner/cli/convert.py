from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import mner
from mner.cli.display import print_json
from mner.cli.options import AsJson, OutputFormat, Split, reads_posts, refuse_same_file


@reads_posts
def convert(
    reading: dict[str, Any],
    source: Annotated[Path, Argument(metavar="IN", help="A file of posts, or - for standard input.")],
    target: Annotated[Path, Argument(metavar="OUT", help="The file to write, or - for standard output.")],
    to: OutputFormat = None,
    split: Split = None,
    as_json: AsJson = False,
) -> None:
    """Convert posts from one format to another."""
    from mner.formats.converting import convert_file

    refuse_same_file(source, target)
    counts = convert_file(mner.read(source, split=split, **reading), target, to)
    if as_json and str(target) != "-":
        print_json(counts)
