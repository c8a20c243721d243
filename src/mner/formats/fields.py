"""The usual names of a record's fields, and what a table's cell can hold."""

import ast
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from mner.errors import InputError

# In order of preference.
FIELDS = {
    "id": ("id",),
    "text": ("text", "text_snippet", "full_text", "sentence", "content", "tweet", "post", "body", "data"),
    "tokens": ("tokens", "words"),
    "image": (
        *("image", "images", "image_path", "image_paths", "image_file", "image_name", "image_id", "image_url"),
        *("img", "img_path", "img_id", "imgid", "picture", "photo"),
    ),
    "context": ("context",),
    "entities": ("entities", "entity_annotations", "spans", "ents", "label", "labels", "annotations", "ner"),
    "tags": ("ner_tags", "bio_tags", "ner_labels", "ner", "tags", "labels", "label"),
}

_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\d++"""
_FLAT_LIST = re.compile(rf"\[(?:[\s,]*+(?:{_ITEM}))*+[\s,]*+\]")


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_list(value: Any) -> list[Any] | None:
    """A list, or one written in a cell as JSON, Python or NumPy prints it. None for anything else."""
    if isinstance(value, list | tuple):
        return list(value)
    if not isinstance(value, str) or not (value := value.strip()).startswith("["):
        return None
    try:
        return list(json.loads(value))
    except ValueError, RecursionError:
        pass
    try:
        if _FLAT_LIST.fullmatch(value):  # NumPy leaves out the commas, and Python would join the strings
            return [ast.literal_eval(item) for item in re.findall(_ITEM, value)]
        return list(ast.literal_eval(value))
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return None


class Fields:
    """A record whose fields are taken by role. What is not taken is the post's other fields."""

    def __init__(self, record: Mapping[Any, Any], columns: Mapping[str, str]) -> None:
        self.rest = {str(name): value for name, value in record.items()}
        self._columns = columns
        self._names = {fold(name): name for name in reversed(self.rest)}
        self._names |= {name: name for name in self.rest}

    def chosen(self, role: str) -> bool:
        """Whether the user named this role's column."""
        return role in self._columns

    def candidates(self, role: str) -> list[str]:
        usual = (self._columns[role], fold(self._columns[role])) if self.chosen(role) else FIELDS[role]
        taken = {fold(name) for other, name in self._columns.items() if other != role}
        names = (self._names.get(name) for name in usual if fold(name) not in taken)
        return list(dict.fromkeys(name for name in names if name is not None and name in self.rest))

    def take(self, role: str) -> Any:
        names = self.candidates(role)
        if role == "text" and len(names) > 1 and fold(names[0]) not in FIELDS["text"][:3]:
            raise InputError(f'the text could be "{names[0]}" or "{names[1]}". Choose with --column text=NAME.')
        return self.rest.pop(names[0]) if names else None
