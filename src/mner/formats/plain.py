"""Plain text, a post a line."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from mner.errors import InputError
from mner.formats.lines import Row, TextFile
from mner.post import Post


def read_plain(file: TextFile) -> Iterator[Row]:
    for number, text, problem in file.lines():
        if problem or text.strip():
            yield Row(f"{file.name}:{number}", {"text": text.rstrip("\r\n")}, problem)


def write_plain(posts: Iterable[Post], stream: TextIO) -> None:
    for post in posts:
        if post.entities:
            raise InputError(f"{post.where}: plain text cannot hold this post's entities. Write .jsonl instead.")
        stream.write(" ".join(post.text.splitlines()) + "\n")
