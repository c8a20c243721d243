"""Files as people really save them give the same posts as clean ones, or a message that names the cause."""

import csv
import io
import json

import pytest

import mner

POSTS = [
    {"id": "1", "text": "Zoë; in Köln, today", "entities": [{"start": 8, "end": 12, "label": "LOC"}]},
    {"id": "2", "text": "nothing here", "entities": []},
]
EXPECTED = [("Zoë; in Köln, today", [("Köln", "LOC")]), ("nothing here", [])]
CONLL = "Zoë;\tO\nin\tO\nKöln\tB-LOC\n,\tO\ntoday\tO\n\nnothing\tO\nhere\tO\n"


def table(delimiter=",", header=("id", "text", "entities")):
    rows = [header, *((post["id"], post["text"], json.dumps(post["entities"])) for post in POSTS)]
    csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


CLEAN = {
    "a.csv": table(),
    "a.tsv": table("\t"),
    "a.jsonl": "".join(json.dumps(post, ensure_ascii=False) + "\n" for post in POSTS),
    "a.json": json.dumps(POSTS, ensure_ascii=False, indent=2),
    "a.txt": CONLL,
}
HABITS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank rows": lambda text: ("\n\n" + text.replace("\n\n", "\n\t\n\n") + "\n \n").encode(),
    "no last line break": lambda text: text.rstrip("\n").encode(),
}


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    posts = mner.read(folder / name, **options)
    return [(post.text.replace(" ,", ","), [(e.text, e.label) for e in post.entities]) for post in posts]


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", CLEAN)
def test_habits_of_saving(name, habit, tmp_path):
    assert read(tmp_path, name, HABITS[habit](CLEAN[name])) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        table(";"),
        "sep=;\n" + table(";"),
        table(header=("ID", " Text", "ENTITIES")),
        "Posts, exported in May\n\n" + table(),
        "Text;;\n" + table(";") + ";;\n",
        table().replace("\n", ",\n"),
        table() + table().splitlines()[0],
    ],
    ids=["semicolons", "sep line", "case", "title", "title like a header", "last comma", "header again"],
)
def test_habits_of_spreadsheets(content, tmp_path):
    assert read(tmp_path, "a.csv", content) == EXPECTED


@pytest.mark.parametrize("name", CLEAN)
def test_an_encoding_that_cannot_be_known_names_the_option(name, tmp_path):
    with pytest.raises(mner.InputError, match=rf"{name}:\d+: the text is not utf-8.*--encoding"):
        read(tmp_path, name, CLEAN[name].encode("cp1252"))
    assert read(tmp_path, name, CLEAN[name].encode("cp1252"), encoding="cp1252") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a", "entities": []}\n{"text": \n', "a.jsonl:2: not valid JSON"),
        ("a.json", '[\n{"text": "a", "entities": []},\n{"text": }]', "a.json:3: not valid JSON"),
        ("a.json", '[\n{"text": "a", "entities": []}', "a.json:2: not valid JSON"),
        ("a.jsonl", '{"words_": "a"}', "a.jsonl:1: no text among the fields .* --column text=NAME"),
        ("a.jsonl", '{"text": "a", "entities": [[0, 5, "X"]]}', "a.jsonl:1: .* outside the text"),
        ("a.jsonl", '{"tokens": ["a", "b"], "ner_tags": ["O"]}', "a.jsonl:1: 2 tokens but 1 tags"),
        ("a.jsonl", '{"tokens": ["a"], "ner_tags": [0]}', "--tag-names"),
        ("a.csv", "message,entities\nhi,[]\n", "a.csv:1: no text column .* --column text=NAME"),
        ("a.csv", "text,entities\nhi, there,[]\n", "a.csv:2: 3 cells under 2 columns"),
        ("a.csv", 'text,entities\n"hi,[]\nthere,[]\n', "a.csv:2: a quote is not closed"),
        ("a.csv", "text,Text\na,b\n", 'two columns are called "text"'),
        ("a.csv", b"PK\x03\x04\x00\x00", "not a text file"),
        ("a.txt", "a\tO\nb\tB-PER\nc\nd\tO\n", "a.txt:3: 1 columns where 2"),
        ("a.txt", "a\tO\nb\tB-PER\nc\tPER\n", 'a.txt:3: "PER" is not a tag'),
        ("a.parquet", "not parquet", "not a readable Parquet file"),
    ],
)
def test_an_error_names_the_place_and_the_cause(name, content, message, tmp_path):
    with pytest.raises(mner.InputError, match=message):
        read(tmp_path, name, content)
