from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mner
from mner.cli.display import print_scores
from mner.cli.options import AsJson, Device, Split, reads_posts


@reads_posts
def evaluate(
    reading: dict[str, Any],
    data: Annotated[Path, Argument(help="Labelled posts: a file, or a folder whose test split is used.")],
    model: Annotated[str, Option(metavar="DIR", help="A model folder or hub name.")],
    split: Split = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Tag labelled posts, then score the result."""
    from mner.evaluation import evaluate_posts, gold_posts

    posts = gold_posts(data, split, reading)  # first, so that a fault in them is reported without waiting for the model
    print_scores(evaluate_posts(mner.load(model, device=device), posts, reading["label_map"]), as_json)
