"""The entry point: the subcommands, and how an error ends."""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

import mner
from mner.cli import (
    batch,
    check,
    compare,
    convert,
    demo,
    evaluate,
    export,
    push,
    report,
    score,
    serve,
    study,
    tag,
    train,
)
from mner.cli.display import printable
from mner.errors import MnerError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS = (
    *(demo.demo, check.check, convert.convert, train.train, tag.tag, evaluate.evaluate, score.score, compare.compare),
    *(export.export, train.distill, study.study, report.report, serve.serve, batch.batch, push.push),
)
for command in _COMMANDS:
    app.command(no_args_is_help=command not in (demo.demo, tag.tag))(command)


def _version(asked: bool) -> None:
    if asked:
        print(mner.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Find named entities in posts made of text and a picture."""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)  # looked up now: a progress bar replaces it


def main() -> None:
    """Exit status 0: done. 1: done, but some rows were bad. 2: stopped by an error. 130: interrupted."""
    log = logging.getLogger("mner")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # cleans up as Ctrl-C does
    try:
        app(prog_name="mner")
    except MnerError as error:
        _stop(str(error))
    except OSError as error:
        _stop(f"{os.fspath(error.filename)}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def _stop(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
