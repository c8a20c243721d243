from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import mner
from mner.cli.display import print_scores
from mner.cli.options import AsJson, Decompose, Device, EveryImage, Half, ModelName, Split, reads_posts


@reads_posts
def evaluate(
    reading: dict[str, Any],
    data: Annotated[Path, Argument(help="Labelled posts: a file, or a folder whose test split is used.")],
    model: ModelName,
    split: Split = None,
    decompose: Decompose = False,
    every_image: EveryImage = False,
    half: Half = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Tag labelled posts, then score the result."""
    from mner.evaluation import evaluate_posts, gold_posts

    posts = gold_posts(data, split, reading)  # first, so that a fault in them is reported without waiting for the model
    tagger = mner.load(model, device=device, skip_images=not every_image, half=half)
    print_scores(evaluate_posts(tagger, posts, reading["label_map"]), as_json, decompose)
