"""Other tools' ways of giving entities."""

import json

import datasets
import pandas as pd
import pytest
import tiny
from PIL import Image

import mner

TEXT = "😀😀 Ada in Rome"  # Ada is at 3-6 in code points, and at 5-8 in UTF-16 units


def found(source, **options):
    return [[(e.text, e.label) for e in post.entities] for post in mner.read(source, **options)]


def task(*annotations):
    results = [[{"type": "labels", "value": value} for value in values] for values in annotations]
    return {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": result} for result in results]}


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER B-PER O B-LOC",
        "I-PER I-PER B-PER O I-LOC",
        "B-PER E-PER S-PER O S-LOC",
        "B-PER L-PER U-PER O U-LOC",
    ],
    ids=["BIO", "IOB1", "BIOES", "BILOU"],
)
@pytest.mark.parametrize("between", ["\t", " ", " NNP I-NP "])
def test_tag_schemes_and_columns(tags, between, tmp_path):
    lines = map(between.join, zip(["Bo", "Peep", "Ada", "#", "Rome"], tags.split(), strict=True))
    (tmp_path / "a.txt").write_text(f"-DOCSTART-{between}O\n\n" + "\n".join(lines))
    [post] = mner.read(tmp_path / "a.txt")
    assert [(e.text, e.label) for e in post.entities] == [("Bo Peep", "PER"), ("Ada", "PER"), ("Rome", "LOC")]
    assert not any(entity.orphan for entity in post.entities)


def test_another_column_can_hold_the_tags(tmp_path):
    (tmp_path / "a.conll").write_text("Ada B-PER B-NP\nran O B-VP\n")
    assert found(tmp_path / "a.conll", columns={"tags": "2"}) == [[("Ada", "PER")]]


@pytest.mark.parametrize(("start", "end"), [(3, 6), (5, 8)], ids=["code points", "utf-16"])
def test_either_unit_of_offsets_finds_the_entity(start, end):
    records = [
        task([{"start": start, "end": end, "text": "Ada", "labels": ["PER"]}]),
        {"text": TEXT, "label": [[start, end, "PER"]]},
        {"text": TEXT, "entities": [{"id": 0, "start_offset": start, "end_offset": end, "label": "PER"}]},
        {"text": TEXT, "spans": [{"start": start, "end": end, "text": "Ada", "label": "PER"}]},
    ]
    assert found(records) == [[("Ada", "PER")]] * 4


def test_offsets_that_fit_both_units_need_the_option():
    records = [{"text": "😀😀 a b c", "label": [[5, 6, "X"]]}]
    with pytest.raises(mner.InputError, match="--offsets"):
        found(records)
    assert found(records, offsets="utf16") == [[("a", "X")]]
    assert found(records, offsets="codepoints") == [[("b", "X")]]


def test_offsets_are_checked_against_the_entitys_text():
    with pytest.raises(mner.InputError, match='cover "Ad", but the entity says "Ada"'):
        found([{"text": "Ada ran", "entities": [{"start": 0, "end": 2, "text": "Ada", "label": "PER"}]}])


def test_label_studio_annotations_that_differ_are_not_chosen_between():
    with pytest.raises(mner.InputError, match="2 annotations that differ"):
        found([task([{"start": 3, "end": 6, "labels": ["PER"]}], [])])


def test_tasks_that_nobody_labelled_are_unlabelled():
    rejected = {"text": "Ada", "spans": [{"start": 0, "end": 3, "label": "LOC"}], "answer": "reject"}
    assert [post.entities for post in mner.read([task(), rejected])] == [None, None]


def test_dataframes():
    spans = json.dumps([{"entity_group": "PER", "start": 0, "end": 3}])
    frame = pd.DataFrame({"text_snippet": ["Ada", "no"], "image": ["a.jpg;b.jpg", None], "entity_annotations": spans})
    frame.loc[1, "entity_annotations"] = None
    assert [post.image_names for post in mner.read(frame)] == [["a.jpg", "b.jpg"], []]
    assert found(frame) == [[("Ada", "PER")], []]


def test_hugging_face_datasets_and_their_files(tmp_path):
    features = datasets.Features(
        tokens=datasets.List(datasets.Value("string")),
        ner_tags=datasets.List(datasets.ClassLabel(names=["O", "B-PER"])),
        image=datasets.Image(),
    )
    columns = {"tokens": [["hi", "Ada"]], "ner_tags": [[0, 1]], "image": [Image.new("RGB", (4, 4))]}
    dataset = datasets.Dataset.from_dict(columns, features)
    dataset.to_parquet(tmp_path / "train-00000-of-00001.parquet")
    for source in (datasets.DatasetDict(train=dataset), tmp_path):
        assert found(source, split="train") == [[("Ada", "PER")]]
        assert mner.check(source)["splits"]["train"]["images"]["readable"] == 1


def test_columns_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_text('Message,Pic,Gold,likes\nAda,a.jpg,"[[0, 3, ""PER""]]",5\n')
    [post] = mner.read(tmp_path / "a.csv", columns={"text": "message", "image": "Pic", "entities": "Gold"})
    entities = [{"start": 0, "end": 3, "label": "PER", "text": "Ada"}]
    assert post.to_dict() == {"text": "Ada", "image": "a.jpg", "likes": "5", "entities": entities}


def test_labels_can_be_renamed_or_dropped():
    records = [{"text": "a b", "entities": [[0, 1, "OTHER"], [2, 3, "DATE"]]}]
    assert found(records, label_map={"OTHER": "MISC", "DATE": "O"}) == [[("a", "MISC")]]


def test_context_comes_from_its_own_file(tmp_path):
    path = tiny.write_lines(tmp_path / "captions.jsonl", [{"id": "7", "context": "a cat"}])
    posts = mner.read([{"id": 7, "text": "a"}, {"id": 8, "text": "b"}], context=path)
    assert [post.context for post in posts] == ["a cat", None]


def test_a_context_file_that_fits_no_post_says_which_posts(tmp_path, caplog):
    path = tiny.write_lines(tmp_path / "captions.jsonl", [{"id": "7", "context": "a cat"}])
    for number in (7, 8):
        list(mner.read(tiny.write_lines(tmp_path / f"{number}.jsonl", [{"id": number, "text": "a"}]), context=path))
    [warning] = caplog.messages
    assert "captions.jsonl has no id" in warning and "8.jsonl:1" in warning


def test_splits_are_found_by_name_and_never_guessed_between(tmp_path):
    for name in ("Train.txt", "wnut.dev.txt", "test_a.txt", "README.md"):
        (tmp_path / name).write_text(name)
    assert [post.text for post in mner.read(tmp_path, split="validation")] == ["wnut.dev.txt"]
    (tmp_path / "test_b.txt").write_text("b")
    with pytest.raises(mner.InputError, match=r"test_a\.txt or test_b\.txt"):
        mner.read(tmp_path, split="test")
