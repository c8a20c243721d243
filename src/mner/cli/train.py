from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mner
from mner.cli.display import print_json
from mner.cli.options import AsJson, Device, pairs, reads_posts


@reads_posts
def train(
    reading: dict[str, Any],
    data: Annotated[Path, Argument(help="A folder of splits, or one file, from which some posts are held out.")],
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    valid: Annotated[Path | None, Option(metavar="FILE", help="Validation posts, in place of DATA's own.")] = None,
    preset: Annotated[
        str | None, Option(help="fast, base (the default) or large; the papers' cua or mfd; or text.")
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML or JSON.")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="One setting, such as image.frozen=true. Repeatable."),
    ] = None,
    epochs: Annotated[int | None, Option(help="The most epochs to run.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same model.")] = None,
    text_encoder: Annotated[str | None, Option(metavar="NAME", help="A hub name or a folder.")] = None,
    image_encoder: Annotated[str | None, Option(metavar="NAME", help="A hub name or a folder.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model or unfinished run at --out.")] = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on labelled posts."""
    from mner.config import DEFAULT_PRESET
    from mner.folder import read_manifest

    mner.train(
        data,
        out,
        valid=valid,
        preset=preset or DEFAULT_PRESET,
        config=config,
        settings={key: None if value in ("null", "none") else value for key, value in pairs(settings, "--set").items()},
        epochs=epochs,
        seed=seed,
        text_encoder=text_encoder,
        image_encoder=image_encoder,
        resume=resume,
        overwrite=overwrite,
        device=device,
        **reading,
    )
    if as_json:
        print_json({"out": str(out), **read_manifest(out.expanduser()).training})
    else:
        print(out)
