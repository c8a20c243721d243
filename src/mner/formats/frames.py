"""Posts already in Python: DataFrames, Hugging Face datasets and other iterables. None of those is imported."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mner.errors import InputError
from mner.formats.fields import FIELDS, fold
from mner.formats.lines import Row


def clean(value: Any) -> Any:
    """NumPy's and pandas' values as Python's own, with None for a missing one."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 1):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: clean(item) for key, item in value.items()}
    if isinstance(value, list):
        return [clean(item) for item in value]
    missing = type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value))
    return None if missing else value


def name_tags(record: dict[str, Any], features: Mapping[str, Any]) -> dict[str, Any]:
    """Numbered tags by the names in a Hugging Face data set's features."""
    for column, feature in features.items():
        inner = feature.get("feature") if isinstance(feature, Mapping) else None
        names = inner.get("names") if isinstance(inner, Mapping) else None
        if names and record.get(column):
            record[column] = [names[tag] if tag in range(len(names)) else tag for tag in record[column]]
    return record


def read_objects(source: Any) -> Iterator[Row]:
    if isinstance(source, Mapping) or not hasattr(source, "__iter__"):
        raise InputError(f"cannot read posts from a {type(source).__name__}. Give a path, a table or a list of posts.")
    features = source.features.to_dict() if hasattr(source, "info") and getattr(source, "features", None) else {}
    if hasattr(source, "itertuples"):  # pandas
        records = (_pandas_record(source.columns, values) for values in source.itertuples(index=False, name=None))
    else:
        records = source.iter_rows(named=True) if hasattr(source, "iter_rows") else source  # Polars
    for number, record in enumerate(records, 1):
        yield Row(f"row {number}", name_tags(clean(record), features))


def _pandas_record(columns: Any, values: Any) -> dict[str, Any]:
    """pandas reads an empty cell as missing. As in the file that it came from, that is no text or no entities."""
    record = clean(dict(zip(map(str, columns), values, strict=True)))
    blank = (*FIELDS["text"], "entities", "entity_annotations", "spans")
    nan = {str(name) for name, value in zip(columns, values, strict=True) if value is not None}
    return record | {name: "" for name in nan if record[name] is None and fold(name) in blank}
