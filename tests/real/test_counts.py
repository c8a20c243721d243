"""The public data sets, against the counts that other readers give."""

import pytest

import mner

pytestmark = pytest.mark.data

COUNTS = {  # posts, strict entities and lenient entities of train, valid and test
    "twitter2015": [(4000, 6166, 6352), (1000, 1541, 1594), (3257, 5072, 5207)],
    "twitter2017": [(3373, 6049, 6049), (723, 1324, 1324), (723, 1351, 1351)],
    "wnut17": [(3394, 1975, 1975), (1009, 836, 836), (1287, 1079, 1079)],
    "cpmner": [(950, 25938, None), (119, 3187, None), (119, 3324, None)],
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts(name, real_data):
    splits = mner.check(real_data / name, no_images=True)["splits"]
    for (split, found), (posts, strict, lenient) in zip(splits.items(), COUNTS[name], strict=True):
        assert (found["posts"], found["entities_strict"]) == (posts, strict)
        assert lenient in (None, found["entities"])
        standard = {"name": f"Twitter-{name[-4:]} {split}", "original_labels": True}
        assert found["benchmark"] == (standard if name.startswith("twitter") else None)


@pytest.mark.parametrize("name", [*COUNTS, "pictured"])
@pytest.mark.parametrize("format", ["jsonl", "conll", "csv", "parquet", "label-studio", "doccano", "autogluon"])
def test_there_and_back(name, format, real_data, tmp_path):
    posts = list(mner.read(real_data / name, split="valid"))
    path = tmp_path / (
        "posts.parquet" if format == "parquet" else "posts.csv" if format == "autogluon" else f"posts.{format}"
    )
    mner.write(posts, path, format)
    score = mner.score(posts, path).lenient
    assert score.correct == score.gold == score.predicted > 0


@pytest.mark.parametrize(("name", "without"), [("twitter2015", 2), ("twitter2017", 0)])
def test_captions_attach_by_id(name, without, real_data):
    captions = real_data / "captions" / f"{name}.jsonl"
    posts = [
        post
        for split in ("train", "valid", "test")
        for post in mner.read(real_data / name, split=split, context=captions)
    ]
    assert sum(post.context is None for post in posts) == without


def test_the_small_sets_with_pictures(real_data):
    [tweets] = (real_data / "tweets_with_images").glob("*.json*")
    reports = [mner.check(tweets), *mner.check(real_data / "pictured")["splits"].values()]
    assert [(own["posts"], own["images"]["readable"]) for own in reports] == [(n, n) for n in (15, 800, 200, 300)]


def test_real_images_are_read_by_content(real_data):
    splits = mner.check(real_data / "cpmner")["splits"].values()
    totals = {status: sum(split["images"][status] for split in splits) for status in ("missing", "unreadable")}
    assert totals == {"missing": 4, "unreadable": 0}
