from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import mner
from mner.cli.display import print_scores
from mner.cli.options import AsJson, Decompose, Split, reads_posts


@reads_posts
def score(
    reading: dict[str, Any],
    gold: Annotated[Path, Argument(help="The labelled posts.")],
    predicted: Annotated[Path, Argument(help="Any system's output for the same posts.")],
    split: Split = None,
    decompose: Decompose = False,
    as_json: AsJson = False,
) -> None:
    """Score saved predictions, strictly and leniently."""
    print_scores(mner.score(gold, predicted, split=split, **reading), as_json, decompose)
