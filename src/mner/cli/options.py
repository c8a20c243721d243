"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mner.errors import InputError

Command = Callable[..., None]

Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting, such as image.frozen=true. Repeatable.")
]
Decompose = Annotated[bool, Option("--decompose", help="Also give boundary F1 and category accuracy.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. By default, the best that is present.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the model or unfinished run at --out.")]
ModelName = Annotated[str, Option(metavar="DIR", help="A model folder or hub name.")]
Half = Annotated[bool, Option("--half", help="Use half precision if the hardware has it. Not for exports.")]
EveryImage = Annotated[bool, Option("--every-image", help="Read each picture, even when the text is sure.")]
Split = Annotated[str | None, Option(help="Which split of a folder: train, valid or test.")]
OutputFormat = Annotated[
    str | None,
    Option(
        "--to",
        metavar="FORMAT",
        help="jsonl, json, conll, csv, tsv, parquet, text, tokens, label-studio, doccano, prodigy, spacy or "
        "autogluon. By default, what the file's suffix means.",
    ),
]


def pairs(values: list[str] | None, option: str) -> dict[str, str]:
    found = {}
    for value in values or []:
        key, _, item = value.partition("=")
        if not key.strip() or not item.strip():
            raise InputError(f'{option} "{value}": write it as NAME=VALUE.')
        found[key.strip()] = item.strip()
    return found


def _read_options(
    images: Annotated[Path | None, Option(metavar="DIR", help="The folder of the images.")] = None,
    no_images: Annotated[bool, Option("--no-images", help="Ignore the images that the posts name.")] = False,
    context: Annotated[Path | None, Option(metavar="FILE", help='Records of "id" and "context" to attach.')] = None,
    label_map: Annotated[
        list[str] | None, Option("--map", metavar="OLD=NEW", help="Rename a label; NEW as O drops it. Repeatable.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=NAME", help="Where to find text, image, id, context, entities, tokens or tags. Repeatable."
        ),
    ] = None,
    format: Annotated[
        str | None, Option(help="jsonl, json, conll, csv, tsv, parquet or text, if not detected.")
    ] = None,
    encoding: Annotated[str | None, Option(help="The file's encoding, if not Unicode: cp1252, gb18030, ...")] = None,
    offsets: Annotated[str | None, Option(help="What offsets count: codepoints or utf16.")] = None,
    tag_names: Annotated[
        str | None, Option(metavar="O,B-PER,...", help="The names of numbered tags, in order.")
    ] = None,
) -> dict[str, Any]:
    return {
        "images": images,
        "no_images": no_images,
        "context": context,
        "label_map": pairs(label_map, "--map"),
        "columns": pairs(column, "--column"),
        "format": format,
        "encoding": encoding,
        "offsets": offsets,
        "tag_names": [name.strip() for name in tag_names.split(",")] if tag_names else (),
    }


def with_options(shared: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command the options of `shared`. What `shared` returns reaches it in its first parameter."""
    parameters = inspect.signature(shared).parameters

    def decorate(command: Command) -> Command:
        first, *own = inspect.signature(command).parameters.values()

        @wraps(command)
        def wrapper(**given: Any) -> None:
            command(**{first.name: shared(**{name: given.pop(name) for name in parameters})}, **given)

        wrapper.__signature__ = inspect.Signature([*own, *parameters.values()])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *parameters.values()]}
        return wrapper

    return decorate


reads_posts = with_options(_read_options)


def given_settings(values: list[str] | None) -> dict[str, str | None]:
    return {key: None if value in ("null", "none") else value for key, value in pairs(values, "--set").items()}


def refuse_same_file(source: Path, target: Path) -> None:
    if source.is_file() and target.is_file() and source.samefile(target):
        raise InputError(f"{target}: this is the input file, and writing would replace it. Choose another name.")
