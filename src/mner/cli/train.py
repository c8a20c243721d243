from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mner
from mner.cli.display import print_json
from mner.cli.options import AsJson, Device, Overwrite, Settings, given_settings, reads_posts, with_options

Data = Annotated[Path, Argument(help="A folder of splits, or one file, from which some posts are held out.")]
Out = Annotated[Path, Option(metavar="DIR", help="The model folder to write.")]


def _training_options(
    valid: Annotated[Path | None, Option(metavar="FILE", help="Validation posts, in place of DATA's own.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML or JSON.")] = None,
    settings: Settings = None,
    epochs: Annotated[int | None, Option(help="The most epochs to run.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same model.")] = None,
    text_encoder: Annotated[str | None, Option(metavar="NAME", help="A hub name or a folder.")] = None,
    image_encoder: Annotated[str | None, Option(metavar="NAME", help="A hub name or a folder.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Overwrite = False,
    device: Device = None,
) -> dict[str, Any]:
    return locals() | {"settings": given_settings(settings)}


@reads_posts
@with_options(_training_options)
def train(
    training: dict[str, Any],
    reading: dict[str, Any],
    data: Data,
    out: Out,
    preset: Annotated[str, Option(help="fast, base or large; the papers' cua or mfd; or text.")] = "base",
    as_json: AsJson = False,
) -> None:
    """Train a model on labelled posts."""
    mner.train(data, out, preset=preset, **training, **reading)
    _report(out, as_json)


@reads_posts
@with_options(_training_options)
def distill(
    training: dict[str, Any],
    reading: dict[str, Any],
    teacher: Annotated[str, Argument(help="A trained or exported model's folder, or a hub name.")],
    data: Data,
    out: Out,
    unlabelled: Annotated[Path | None, Option(metavar="FILE", help="More posts, for the teacher to label.")] = None,
    preset: Annotated[str, Option(help="The student: fast, base, large or text.")] = "fast",
    as_json: AsJson = False,
) -> None:
    """Train a small model to imitate a larger one."""
    mner.distill(teacher, data, out, unlabelled=unlabelled, preset=preset, **training, **reading)
    _report(out, as_json)


def _report(out: Path, as_json: bool) -> None:
    from mner.folder import read_manifest

    print_json({"out": str(out), **read_manifest(out.expanduser()).training}) if as_json else print(out)
