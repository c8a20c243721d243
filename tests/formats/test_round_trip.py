"""Conversion there and back keeps every entity."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mner
from mner import Entity, Post

WORDS = st.sampled_from(
    ["Ada", "#", "=1+1", "😀", "北京", "e\u0301", '"', "'s", ",", ";", "O", "-", "IMGID:", "[1]", "\\n"]
)
LABELS = st.sampled_from(["PER", "creative-work", "画家", "My Label"])
SPAN_FORMATS = {
    **{name: f"posts.{name}" for name in ("jsonl", "json", "csv", "tsv", "parquet")},
    "label-studio": "tasks.json",
    "doccano": "doccano.jsonl",
    "prodigy": "prodigy.jsonl",
    "spacy": "spacy.json",
    "autogluon": "table.csv",
}


@st.composite
def posts(draw, overlapping):
    gaps = st.sampled_from([" ", "", "  ", "\n", "\t", "\r\n"])
    text = "".join(word + draw(gaps) for word in draw(st.lists(WORDS, min_size=1, max_size=8)))
    visible = [index for index, character in enumerate(text) if not character.isspace()]
    edges = draw(st.lists(st.sampled_from(visible), max_size=6, unique=not overlapping))
    edges = edges if overlapping else sorted(edges)
    spans = {(min(pair), max(pair) + 1) for pair in zip(edges[::2], edges[1::2], strict=False)}
    return Post(text, entities=[Entity(start, end, draw(LABELS), text[start:end]) for start, end in sorted(spans)])


@pytest.mark.parametrize("format", SPAN_FORMATS)
@given(written=st.lists(posts(overlapping=True), min_size=1, max_size=3))
def test_formats_with_offsets_keep_text_and_entities(format, written, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / SPAN_FORMATS[format]
    written = [replace(post, id=f"p{n}", images=(f"{n}.jpg",), context="a cat") for n, post in enumerate(written)]
    mner.write(written, path, format)
    assert [post.to_dict() for post in mner.read(path)] == [post.to_dict() for post in written]


@pytest.mark.parametrize(("format", "name"), [("conll", "posts.txt"), ("tokens", "t.jsonl"), ("tokens", "t.csv")])
@given(written=st.lists(posts(overlapping=False), min_size=1, max_size=3))
def test_formats_with_tags_keep_every_entity(format, name, written, tmp_path_factory):
    def squeezed(posts):
        return [
            [(len("".join(post.text[: e.start].split())), "".join(e.text.split()), e.label) for e in post.entities]
            for post in posts
        ]

    mner.write(written, path := tmp_path_factory.getbasetemp() / name, format)
    assert squeezed(mner.read(path)) == squeezed(written)


def test_tags_refuse_overlapping_entities_and_leave_the_old_file(tmp_path):
    (path := tmp_path / "posts.txt").write_text("old")
    entities = [Entity(0, 8, "LOC", "New York"), Entity(4, 8, "PER", "York")]
    with pytest.raises(mner.InputError, match='"York" overlaps'):
        mner.write([Post("fine", entities=[]), Post("New York", entities=entities)], path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_an_unlabelled_post_stays_apart_from_one_without_entities(name, tmp_path):
    mner.write([Post("a"), Post("b", entities=[]), Post("", entities=[])], tmp_path / name)
    assert [post.entities for post in mner.read(tmp_path / name)] == [None, [], []]


def test_imgid_files_come_back_byte_for_byte(cli, tmp_path):
    original = "IMGID:7\nRT\tO\n#\tO\nAda\tB-PER\n\u00a0\tO\nYork\tI-LOC\n\nIMGID:8\nno\tO\n\n"
    (tmp_path / "in.txt").write_text(original, encoding="utf-8")
    assert cli("convert", tmp_path / "in.txt", tmp_path / "mid.jsonl", "--json").json == {"posts": 2, "entities": 2}
    assert cli("convert", tmp_path / "mid.jsonl", tmp_path / "out.txt").status == 0
    assert (tmp_path / "out.txt").read_text(encoding="utf-8") == original


def test_a_file_converted_into_another_folder_still_finds_its_pictures(cli, data, tmp_path):
    cli("convert", data / "test.jsonl", tmp_path / "test.csv")
    assert mner.check(tmp_path / "test.csv")["images"] == {"readable": 36, "missing": 0, "unreadable": 0}


def test_no_cell_can_become_a_formula(tmp_path):
    import csv

    texts = ["=1+1", "+1", "-1", "@ada", "\t=1", " =1", "'=kept"]
    mner.write([Post(text, extra={"=name": text}) for text in texts], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert [post.text for post in mner.read(tmp_path / "a.csv")] == texts
