import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import tiny

import mner
from mner.exporting import building
from mner.exporting.checks import choose_skipping
from mner.folder import read_manifest


@pytest.mark.parametrize("preset", tiny.PRESETS)
def test_an_export_keeps_every_output_at_other_sizes_than_the_traced_ones(preset, trained, exported, data):
    assert set(read_manifest(exported(preset)).export.precision.values()) == {"int8"}
    posts = [
        mner.Post(post["text"], mner.formats.records.image_sources(post["image"])) for post in tiny.varied_posts(data)
    ]
    source, export = (mner.load(at, skip_images=False).readings(posts) for at in (trained(preset), exported(preset)))
    moved = []
    for expected, reading in zip(source, export, strict=True):
        for wanted, given in zip(expected.outputs, reading.outputs, strict=True):
            assert given.keys() == wanted.keys()
            for name in wanted.keys() - {"emissions"}:
                np.testing.assert_allclose(given[name], wanted[name], atol=0.15)
            moved.extend(~np.isclose(given["emissions"], wanted["emissions"], atol=0.5).all(-1))
    assert sum(moved) <= (2 if preset == "mfd" else 0)  # rounding can tip a near tie between two of a word's clues


@pytest.mark.parametrize("preset", tiny.PRESETS)
def test_in_int8_a_post_does_not_depend_on_its_batch(preset, exported, data):
    tagger, posts = mner.load(exported(preset)), tiny.varied_posts(data)
    assert any(
        node.op_type == "MatMulIntegerToFloat" for node in onnx.load(exported(preset) / "graphs/text.onnx").graph.node
    )
    tiny.assert_same(tagger.tag_many(posts), [tagger.tag(**post) for post in posts], 1e-3)


def test_it_backs_off_rather_than_lose_accuracy(trained, data, tmp_path, monkeypatch):
    def ruined(graph, samples):
        for weight in graph.graph.initializer:
            if len(weight.dims) == 4:
                weight.raw_data = bytes(len(weight.raw_data))
        return graph

    monkeypatch.setattr(building, "quantize_convolutions", ruined)
    tagger = mner.export(trained("base"), tmp_path / "export", data=data)
    assert read_manifest(tmp_path / "export").export.precision == {"text": "int8", "fusion": "int8", "image": "fp32"}
    assert mner.evaluate(tagger, data).strict.f1 == 1


def test_a_picture_is_not_opened_when_the_text_is_sure(exported, cli, data):
    posts = [{"text": text, "image": "no-such-picture.jpg"} for text in ("is back", "Ada is back")]
    assert [result.image_status for result in mner.load(exported("base")).tag_many(posts)] == ["skipped", "missing"]
    ran = cli(
        "tag", "is back", "--image", data / "images/RED.png", "--model", exported("base"), "--every-image", "--json"
    )
    assert ran.json["image_status"] == "used"


def test_the_threshold_rises_until_skipping_costs_nothing():
    right, wrong = [mner.Entity(0, 1, "A")], [mner.Entity(0, 1, "B")]

    def fixed(sureness):
        return mner.Result(mner.Post("a", entities=right), right, "used", (), 0.5, wrong, sureness)

    assert choose_skipping([fixed(0.3)]).threshold == 0.9
    assert choose_skipping([fixed(0.3), fixed(0.985)]).threshold == 0.99
    assert choose_skipping([fixed(1.0)]) is None


def test_an_export_never_replaces_a_model_unasked(trained, exported, tmp_path):
    with pytest.raises(mner.InputError, match="the model itself"):
        mner.export(trained("text"), trained("text"), overwrite=True)
    with pytest.raises(mner.InputError, match="--overwrite"):
        mner.export(trained("text"), exported("text"))
    with pytest.raises(mner.InputError, match="already an export"):
        mner.export(exported("text"), tmp_path / "again")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["graphs/text.onnx", "graphs/text.onnx.data", "transitions.npz", "tokenizer.json"])
def test_a_damaged_export_is_a_clear_error(name, exported, tmp_path):
    copy = shutil.copytree(exported("text"), tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    with pytest.raises(mner.InputError, match="Copy"):
        mner.load(copy).tag("Ada is back")


def test_tagging_with_an_export_leaves_no_telemetry_to_send(exported, tmp_path):
    """ONNX Runtime would keep a device ID and a queue of events in the home folder."""
    command = [sys.executable, "-m", "mner", "tag", "Ada is back", "--model", exported("base")]
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(command, env=environment, check=True)
    assert not list(tmp_path.iterdir())


def test_the_built_wheel_tags_and_reports_without_torch(exported, data, tmp_path):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    absent = ["torch", "transformers", "accelerate", "onnx", "safetensors", "pyarrow", "fastapi", "ray"]
    program = f"""
import sys; sys.modules.update(dict.fromkeys({absent}))
import mner.cli.app; assert mner.__file__.startswith({str(tmp_path)!r}); mner.cli.app.main()"""

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert (
        run("tag", "--input", data / "test.jsonl", "--output", "out.jsonl", "--model", exported("base")).returncode == 0
    )
    assert mner.score(data, tmp_path / "out.jsonl").strict.f1 == 1
    assert run("report", data, "out.jsonl").returncode == 0
    assert 'pip install ".[train]"' in run("train", data, "--out", "model").stderr
    assert 'pip install ".[serve]"' in run("serve", "--model", exported("base")).stderr
    assert 'pip install ".[ray]"' in run("batch", "out.jsonl", "more.jsonl", "--model", exported("base")).stderr
