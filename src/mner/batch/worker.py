"""One Ray actor: one tagger, which turns a part of the input into a finished file."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mner.batch.parts import Part
from mner.errors import MnerError
from mner.files import replacing
from mner.formats.options import ReadOptions
from mner.formats.reading import PostMaker
from mner.formats.writing import write
from mner.loading import load
from mner.runtime.tagger import Tagger
from mner.runtime.tally import Tally


def part_paths(folder: Path, number: int) -> tuple[Path, Path]:
    """A part's results, and its counts. The counts are written last, and mark it as done."""
    return folder / f"part-{number:06}.jsonl", folder / f"part-{number:06}.counts"


class Worker:
    def __init__(self, model: str, loading: dict[str, Any], options: ReadOptions, folder: Path, threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        self._model, self._loading, self._options, self._folder = model, loading, options, folder
        self._tagger: Tagger | None = None

    def __call__(self, task: dict[str, Any]) -> dict[str, Any]:
        """Doing a part twice is harmless: each file is replaced whole."""
        part = Part(str(task["path"]), int(task["start"]), int(task["stop"]), int(task["lines"]))
        results, counts = part_paths(self._folder, int(task["number"]))
        try:
            if self._tagger is None:
                self._tagger, self._maker = load(self._model, **self._loading), PostMaker(self._options)
            tally, posts = Tally(), self._maker.posts(part.rows(self._options.encoding), Path(part.path).parent)
            write(tally.count(self._tagger.tag_rows(posts)), results)
            with replacing(counts) as draft:
                draft.write_text(json.dumps(asdict(tally) | {"statuses": dict(tally.statuses)}))
        except (MnerError, OSError) as error:
            return {"error": str(error)}
        return {"error": ""}
