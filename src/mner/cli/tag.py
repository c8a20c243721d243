import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import mner
from mner.cli.display import print_json, print_result
from mner.cli.options import AsJson, Device, EveryImage, Half, OutputFormat, Split, reads_posts, refuse_same_file
from mner.errors import InputError


@reads_posts
def tag(
    reading: dict[str, Any],
    text: Annotated[
        str | None, Argument(help="One post. Without it, posts come from --input or standard input.")
    ] = None,
    image: Annotated[list[Path] | None, Option(metavar="PATH", help="A picture for TEXT. Repeatable.")] = None,
    source: Annotated[Path | None, Option("--input", metavar="FILE", help="A file of posts.")] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Where to write. By default, standard output.")] = None,
    model: Annotated[
        str | None,
        Option(metavar="DIR", help="A model folder or hub name. By default, dslim/bert-base-NER (text only)."),
    ] = None,
    to: OutputFormat = None,
    split: Split = None,
    explain: Annotated[bool, Option("--explain", help="Say where in the picture each entity looked.")] = False,
    every_image: EveryImage = False,
    half: Half = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Find the entities in one post, a file of posts, or standard input."""
    from mner.formats.options import ReadOptions
    from mner.formats.reading import read_rows
    from mner.formats.writing import choose_format
    from mner.loading import DEFAULT_MODEL
    from mner.tagging import peeked, tag_to_file

    if text is not None and source is not None:
        raise InputError("Give TEXT or --input, not both.")
    if text is None and image:
        raise InputError("--image goes with TEXT. Posts in a file name their own images, found through --images DIR.")
    if text is not None and reading["context"]:
        raise InputError("--context names a file that is joined by id, so it goes with --input, not with TEXT.")
    if text is None and source is None and sys.stdin.isatty():
        raise InputError('There is nothing to tag. Try: mner tag "Your text", or mner tag --input FILE')
    target = output or Path("-")
    choose_format(target, to)
    if text is None:
        refuse_same_file(source or Path("/dev/stdin"), target)
        rows = read_rows(source or "-", ReadOptions(**reading, labels=False), split)
    else:
        rows = read_rows([{"text": text, "image": [str(path) for path in image or []]}], ReadOptions(**reading))
    rows = peeked(rows)
    tagger = mner.load(model or DEFAULT_MODEL, device=device, skip_images=not every_image, half=half)
    if text is not None and output is None and to is None:
        [post] = rows
        assert isinstance(post, mner.Post)
        result = tagger.tag(post.text, post.images, explain=explain)
        print_json(result.to_dict()) if as_json else print_result(result)
        return
    tally = tag_to_file(tagger, rows, target, to, explain)
    if as_json and str(target) != "-":
        print_json(tally.to_dict())
    if tally.bad_rows:
        raise Exit(1)
