"""Reading takes the same memory however long the file is, and stops early at a limit."""

import json
import tracemalloc

import pytest

import mner
from mner import Entity, Post
from mner.formats.options import ReadOptions
from mner.formats.reading import read_rows


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.conll", "a.parquet"])
def test_ten_times_the_posts_take_no_more_memory(name, tmp_path):
    post, peaks = Post("Ada " + "x" * 300, entities=[Entity(0, 3, "PER", "Ada")]), []
    for count in (500, 5000):
        mner.write([post] * count, tmp_path / name)
        peaks.append(peak_bytes(lambda: sum(1 for _ in mner.read(tmp_path / name))))
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("length", [100_001, 60_000_000])
@pytest.mark.parametrize(
    ("name", "shape"),
    [("a.jsonl", '{"text": "%s"}\n{"text": "next"}'), ("a.csv", "text\n%s\nnext"), ("a.txt", "%s\nnext")],
)
def test_a_post_past_the_limit_is_a_bad_row_that_is_not_held_whole(name, shape, length, tmp_path):
    (tmp_path / name).write_text(shape % ("x" * length))
    rows = []
    assert peak_bytes(lambda: rows.extend(read_rows(tmp_path / name, ReadOptions()))) < 40_000_000
    assert "100,000" in rows[0].error
    assert rows[1].text == "next"


def test_conll_without_blank_lines_is_past_the_limit(tmp_path):
    (tmp_path / "a.conll").write_text("word\tO\n" * 30_000)
    with pytest.raises(mner.InputError, match="limit of 100,000 characters"):
        list(mner.read(tmp_path / "a.conll"))


def test_a_post_at_the_limit_is_read(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "😀" * 100_000}))
    assert [len(post.text) for post in mner.read(tmp_path / "a.jsonl")] == [100_000]
