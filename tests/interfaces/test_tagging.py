"""The tagger, and `mner tag`, `evaluate` and `score`."""

import itertools
import json
import subprocess
import sys

import pandas
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mner
from mner.threads import usable_cores


@given(
    st.lists(st.sampled_from([*tiny.NAMES, " ", " is back", "\n", "👩‍👧", "北京"]) | st.text(max_size=4), max_size=40)
)
def test_entities_are_ordered_slices_of_any_text(tagger, parts):
    text, at = "".join(parts), 0
    for entity in tagger.tag(text).entities:
        assert at <= entity.start < entity.end
        assert text[entity.start : entity.end] == entity.text == entity.text.strip(" \n")
        assert 0 <= entity.score <= 1
        at = entity.end


def test_a_picture_may_be_a_path_bytes_or_an_image(tagger, data):
    path = data / "images/BLUE.png"
    results = [tagger.tag("Ada is back", image) for image in (path, str(path), path.read_bytes(), Image.open(path))]
    assert {(result.entities[0], result.image_status) for result in results} == {(results[0].entities[0], "used")}


@pytest.mark.parametrize("preset", ["base", "cua", "mfd"])
def test_a_bad_picture_takes_the_no_image_path(preset, trained):
    tagger = mner.load(trained(preset))
    images = [None, "nowhere.png", b"not a picture", "https://example.com/a.png"]
    results = list(tagger.tag_many({"text": "Ada is back", "image": image} for image in images))
    assert [result.image_status for result in results] == ["none", "missing", "unreadable", "missing"]
    assert all(result.entities == results[0].entities for result in results)


def test_tag_many_streams_and_takes_tables(tagger):
    endless = ({"id": number, "text": "Ada is back"} for number in itertools.count())
    assert [result.id for result in itertools.islice(tagger.tag_many(endless), 1100)] == list(range(1100))
    assert [result.text for result in tagger.tag_many(pandas.DataFrame({"text": ["Ada", "Cy"]}))] == ["Ada", "Cy"]


def test_a_post_past_the_limit_or_of_the_wrong_kind_is_refused(tagger):
    for call, message in [
        (lambda: tagger.tag("a" * 100_001), "100,000"),
        (lambda: tagger.tag(["a", "b"]), "tag_many"),
        (lambda: tagger.tag_many("posts.jsonl"), "mner.read"),
    ]:
        with pytest.raises(mner.InputError, match=message):
            call()


def test_a_bad_row_keeps_its_place_and_sets_the_status(cli, trained):
    lines = b'{"id": 1, "text": "Ada is back", "lang": "en"}\n{"id": 2\n{"id": 3, "text": "Cy", "image": "gone.png"}\n'
    ran = cli("tag", "--model", trained("base"), stdin=lines)
    first, bad, last = ran.lines
    assert ran.status == 1
    assert (first["lang"], first["entities"][0]["text"], last["image_status"]) == ("en", "Ada", "missing")
    assert bad["error"].startswith("standard input:2:")
    assert "1 images are missing" in ran.err


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_tagging_then_scoring_is_evaluating(suffix, cli, trained, data, tmp_path):
    out, model = tmp_path / f"out.{suffix}", trained("cua")
    assert cli("tag", "--input", data / "test.jsonl", "--output", out, "--model", model, "--explain").status == 0
    scored = cli("score", data, out, "--json", "--decompose").json
    assert scored == cli("evaluate", data, "--model", model, "--json", "--decompose").json
    assert scored["strict"]["f1"] == scored["strict"]["category_accuracy"] == 1
    expected = mner.load(model).tag_many(mner.read(data / "test.jsonl"), explain=True)
    assert [post.entities for post in mner.read(out)] == [result.entities for result in expected]


def test_a_failed_run_leaves_the_old_output(cli, trained, tmp_path):
    (tmp_path / "in.json").write_text('[{"text": "Ada"}, {"text": ')
    (tmp_path / "out.jsonl").write_text("kept")
    ran = cli("tag", "--input", tmp_path / "in.json", "--output", tmp_path / "out.jsonl", "--model", trained("text"))
    assert (ran.status, (tmp_path / "out.jsonl").read_text()) == (2, "kept")


def test_labels_that_differ_stop_evaluation_until_they_are_mapped(cli, trained, data, tmp_path):
    (tmp_path / "gold.jsonl").write_text((data / "test.jsonl").read_text().replace('"RED"', '"ROUGE"'))
    arguments = ["evaluate", tmp_path / "gold.jsonl", "--images", data / "images", "--model", trained("base"), "--json"]
    assert "--map ROUGE=RED" in cli(*arguments).err
    assert cli(*arguments, "--map", "ROUGE=RED").json["strict"]["f1"] == 1


def test_a_newer_model_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "mner.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(mner.InputError, match="Upgrade mner"):
        mner.load(tmp_path)


def test_a_result_draws_itself_with_its_text_as_text(tagger):
    plain, explained = (tagger.tag("Ada is back <script>", tiny.picture("RED"), explain=e) for e in (False, True))
    assert "<mark" in plain._repr_html_() and "<img" not in plain._repr_html_()
    assert "<img" in explained._repr_html_() and "<script" not in explained._repr_html_()


def test_help_imports_nothing_heavy():
    program = "import sys, mner.cli.app; print(*{'numpy', 'torch', 'pydantic', 'PIL'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_threads_respect_a_containers_quota(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == cores
