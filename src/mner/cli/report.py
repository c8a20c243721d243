from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mner
from mner.cli.display import print_json
from mner.cli.options import AsJson, Split, reads_posts


@reads_posts
def report(
    reading: dict[str, Any],
    gold: Annotated[Path, Argument(help="The labelled posts: a file, or a folder whose test split is used.")],
    predictions: Annotated[list[Path], Argument(help="One or more systems' output for those posts.")],
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    train: Annotated[
        Path | None, Option(metavar="FILE", help="The training posts, to tell new names from seen.")
    ] = None,
    run: Annotated[
        list[Path] | None, Option(metavar="DIR", help="A model folder, for its training curves. Repeatable.")
    ] = None,
    split: Split = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page of scores, mistakes and posts."""
    mner.report(gold, predictions, out, split=split, train=train, runs=run or (), **reading)
    print_json({"out": str(out)}) if as_json else print(out)
