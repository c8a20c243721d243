"""Parquet, a batch of rows at a time."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate, batched
from pathlib import Path
from typing import Any

from mner.errors import InputError, require
from mner.formats.frames import clean, name_tags
from mner.formats.json_files import to_json
from mner.formats.lines import Row
from mner.formats.table import spooled

_BATCH = 256


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require("parquet", f"{path}: reading Parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            yield file
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Write or copy it again.") from None


def count_rows(path: Path) -> int:
    with _opened(path) as file:
        return file.metadata.num_rows


def read_parquet(path: Path, rows: range | None = None) -> Iterator[Row]:
    with _opened(path) as file:
        written = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = written.get("info", {}).get("features", {})
        rows = range(file.metadata.num_rows) if rows is None else rows
        ends = list(accumulate((file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)), initial=0))
        first = bisect_right(ends, rows.start) - 1
        at = ends[first]
        for batch in file.iter_batches(_BATCH, range(first, file.num_row_groups)):
            skipped = max(0, rows.start - at)
            for number, record in enumerate(batch[skipped : rows.stop - at].to_pylist(), at + skipped + 1):
                yield Row(f"{path}: row {number}", name_tags(clean(record), features))
            if (at := at + len(batch)) >= rows.stop:
                return


def write_parquet(records: Iterable[dict[str, Any]], path: Path) -> None:
    """A column of mixed or nested values is stored as JSON text."""
    require("parquet", "Writing Parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    string, integer, real = pa.string(), pa.int64(), pa.float64()
    region = pa.struct({"image": integer, "box": pa.list_(real), "weight": real})
    entity = pa.struct(
        {"start": integer, "end": integer, "label": string, "text": string, "score": real, "orphan": pa.bool_()}
        | {"text_only": string, "regions": pa.list_(region), "gate": real, "uncertainty": real}
    )
    types = {"str": string, "int": integer, "float": real, "float int": real, "bool": pa.bool_()}
    types["strings"] = pa.list_(string)
    with spooled(records) as (columns, rows):
        native = {name: types.get(" ".join(sorted(kinds))) for name, kinds in columns.items()}
        if "entities" in native:
            native["entities"] = pa.list_(entity)
        schema = pa.schema({name: string if kind is None else kind for name, kind in native.items()})
        as_text = [name for name, kind in native.items() if kind is None]
        with pq.ParquetWriter(path, schema) as writer:
            for batch in batched(rows, 16 * _BATCH, strict=False):
                for row in batch:
                    row |= {name: to_json(row[name]) for name in as_text if not isinstance(row.get(name), str | None)}
                writer.write_table(pa.Table.from_pylist(list(batch), schema))
