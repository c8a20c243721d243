import json
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import tiny
import torch
from safetensors.torch import load_file

import mner
from mner.config import Config
from mner.folder import read_manifest
from mner.formats.options import ReadOptions
from mner.training import checkpoint
from mner.training.data import load_data
from mner.training.loop import Trainer
from mner.training.workspace import workspace

SHORT = {"train.epochs": 3, "train.checkpoint_minutes": 0, "train.averaging": 0.25}


def weights(folder):
    return [path.read_bytes() for path in sorted(folder.rglob("*.safetensors"))]


@pytest.fixture(scope="module")
def whole(train, tmp_path_factory):
    """A run that was never stopped."""
    folder = tmp_path_factory.mktemp("whole") / "model"
    train(folder, "cua", SHORT)
    return weights(folder)


def test_the_seed_decides_the_model(train, whole, tmp_path):
    train(tmp_path / "same", "cua", SHORT)
    train(tmp_path / "other", "cua", SHORT, seed=1)
    assert weights(tmp_path / "same") == whole != weights(tmp_path / "other")


def test_the_adversary_starts_when_the_warm_up_ends(train, tmp_path, monkeypatch):
    real, pushes = Trainer.step, []

    def watched(trainer, batches, push):
        pushes.append(push)
        return real(trainer, batches, push)

    monkeypatch.setattr(Trainer, "step", watched)
    train(tmp_path / "model", "base", {"train.epochs": 2, "train.batch_size": 9, "train.warmup": 0.25})
    assert pushes == [0] * 2 + [0.1] * 6


def test_without_its_dropout_an_encoder_learns_as_one_that_has_none(train, tmp_path):
    def learned(share, on):
        encoder = tiny.save_text_encoder(tmp_path / f"text-{share}", dropout=share)
        settings = {"text.encoder": str(encoder), "text.encoder_dropout": on, "train.epochs": 2}
        train(tmp_path / "model", "base", settings, overwrite=True)
        return weights(tmp_path / "model")

    assert learned(0, on=True) == learned(0.1, on=False) != learned(0.1, on=True)


def test_the_average_is_kept_and_does_not_steer_training(train, tmp_path, monkeypatch):
    real, seen = Trainer.step, []

    def watched(trainer, *arguments):
        losses = real(trainer, *arguments)
        seen.append(trainer.model.emit.weight.detach().to("cpu", copy=True))
        return losses

    monkeypatch.setattr(Trainer, "step", watched)
    for name, span in ("plain", 0), ("averaged", 0.5):
        train(tmp_path / name, "text", {"train.epochs": 3, "train.averaging": span})
    plain, averaged = torch.stack(seen).chunk(2)
    assert torch.equal(plain, averaged)
    kept = averaged[: len(averaged) // 3 * read_manifest(tmp_path / "averaged").training["best_epoch"]]
    shares = torch.arange(len(kept)).float()  # what moving 2/t of the way at update t comes to
    expected = torch.tensordot(shares / shares.sum(), kept, 1)
    torch.testing.assert_close(load_file(tmp_path / "averaged/head.safetensors")["emit.weight"], expected)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "seen"),
    [
        (Trainer, "step", KeyboardInterrupt(), KeyboardInterrupt),
        (checkpoint, "save_file", OSError(28, "No space left on device"), mner.MnerError),
    ],
)
def test_a_stopped_run_leaves_no_model_and_resumes_to_the_same_one(owner, name, fault, seen, train, whole, tmp_path):
    calls, real = iter(range(9)), getattr(owner, name)

    def failing(*arguments):
        if next(calls, None) is None:
            raise fault
        return real(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(seen):
        patch.setattr(owner, name, failing)
        train(tmp_path / "model", "cua", SHORT)
    with pytest.raises(mner.InputError, match="--resume"):
        mner.load(tmp_path / "model")
    with pytest.raises(mner.InputError, match="--resume"):
        train(tmp_path / "model", "cua", SHORT)
    with pytest.raises(mner.InputError, match=r"train\.seed was 0"):
        train(tmp_path / "model", "cua", SHORT, resume=True, seed=5)
    train(tmp_path / "model", "cua", SHORT, resume=True)
    assert weights(tmp_path / "model") == whole
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_run_whose_encoder_was_replaced_is_not_resumed(train, tmp_path, monkeypatch):
    settings = SHORT | {"image.encoder": str(tiny.save_resnet(tmp_path / "image"))}

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoints, "restore_best", stop)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "model", "cua", settings)
    tiny.save_vit(tmp_path / "image")
    with pytest.raises(mner.InputError, match="the checkpoint has no image_encoder"):
        train(tmp_path / "model", "cua", settings, resume=True)


def command(encoders, data, folder, preset, settings):
    (folder / "settings.json").write_text(json.dumps(tiny.settings(encoders, preset) | settings))
    return [
        "-m",
        "mner",
        "train",
        data,
        "--out",
        folder / "model",
        "--preset",
        preset,
        "--config",
        folder / "settings.json",
    ]


def test_a_killed_run_resumes_to_the_same_model(train, whole, encoders, data, tmp_path):
    arguments = command(encoders, data, tmp_path, "cua", SHORT)
    with subprocess.Popen([sys.executable, *arguments], env=os.environ | {"OMP_NUM_THREADS": "1"}) as process:
        while not (tmp_path / "model.partial/state.safetensors").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    train(tmp_path / "model", "cua", SHORT, resume=True)
    assert weights(tmp_path / "model") == whole


def test_two_processes_learn_what_one_does(train, data, encoders, tmp_path):
    own = tiny.save_text_encoder(tmp_path / "text", dropout=0)
    settings = {"text.encoder": str(own), "text.dropout": 0, "train.epochs": 1, "train.batch_size": 5}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2", "--main_process_port", port]
    arguments = command(encoders, data, tmp_path, "text", settings)
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    ran = subprocess.run([sys.executable, *launch, *arguments], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stderr.count("Epoch 1:") == 1
    train(tmp_path / "alone", "text", settings, device="cpu")
    together, alone = (load_file(tmp_path / name / "head.safetensors") for name in ("model", "alone"))
    torch.testing.assert_close(together, alone, atol=1e-3, rtol=0)


def test_a_model_is_replaced_only_when_asked_and_other_files_never(train, tmp_path):
    quick = {"train.epochs": 1}
    train(tmp_path / "model", "text", quick)
    before = weights(tmp_path / "model")
    with pytest.raises(mner.InputError, match="--overwrite"):
        train(tmp_path / "model", "text", quick, seed=1)
    assert weights(tmp_path / "model") == before
    train(tmp_path / "model", "text", quick, seed=1, overwrite=True)
    assert weights(tmp_path / "model") != before
    (tmp_path / "model/notes.txt").write_text("mine")
    for out in (tmp_path / "model", tmp_path):
        with pytest.raises(mner.InputError, match=r"notes\.txt|not a model folder"):
            train(out, "text", quick, overwrite=True)


def test_training_stops_early_and_keeps_the_best_epoch(train, tmp_path):
    train(tmp_path / "model", "text", {"train.epochs": 40, "train.patience": 2})
    epochs = [json.loads(line)["valid_f1"] for line in (tmp_path / "model/metrics.jsonl").read_text().splitlines()]
    assert len(epochs) == epochs.index(max(epochs)) + 3 < 40
    assert read_manifest(tmp_path / "model").training["valid_f1"] == max(epochs)


def test_most_images_missing_stops_training_before_it_starts(data, encoders, cli, tmp_path):
    (tmp_path / "posts.jsonl").write_bytes((data / "train.jsonl").read_bytes())
    ran = cli("train", tmp_path / "posts.jsonl", "--out", tmp_path / "model")
    assert ran.status == 2
    assert str(tmp_path / "images") in ran.err and "--no-images" in ran.err
    assert [path.name for path in tmp_path.iterdir()] == ["posts.jsonl"]


def test_one_file_gets_a_validation_split_that_shares_no_text(data):
    posts = load_data(data / "train.jsonl", None, ReadOptions(), Config())
    assert (len(posts.train), len(posts.valid)) == (32, 4)
    assert not {post.text for post in posts.train} & {post.text for post in posts.valid}


@pytest.mark.parametrize(("count", "sentences", "batch"), [(80, 1, 12), (36, 1, 6), (6, 1, 4), (6, 150, 12)])
def test_the_batch_shrinks_for_little_text_and_not_for_few_long_posts(count, sentences, batch, train, tmp_path):
    posts = [{"text": "Ada is back " * sentences, "entities": [{"start": 0, "end": 3, "label": "PER"}]}] * count
    settings = {"train.epochs": 1, "train.batch_size": 12, "train.min_steps": 6}
    train(tmp_path / "model", "text", settings, source=posts, valid=posts[:1])
    assert read_manifest(tmp_path / "model").config.train.batch_size == batch
    assert json.loads((tmp_path / "model/metrics.jsonl").read_text())["step"] >= 6 or batch == 4


def test_a_long_post_is_learned_and_tagged_to_its_end(train, tmp_path):
    text = "we saw Di Lu today . " * 60
    entities = [{"start": start + 7, "end": start + 12, "label": "X"} for start in range(0, len(text), 21)]
    posts = [{"text": text, "entities": entities}]
    tagger = train(tmp_path / "model", "text", source=posts, valid=posts)
    assert tiny.spans(tagger.tag(text)) == [tuple(entity.values()) for entity in entities]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "epochs=3"], "Did you mean train.epochs?"),
        (["--set", "train.epochs=many"], "setting train.epochs"),
        (["--preset", "huge"], "not a preset"),
        (["--text-encoder", "./nowhere"], "no such folder"),
    ],
)
def test_a_bad_setting_is_named(arguments, message, cli, data, tmp_path):
    ran = cli("train", data, "--out", tmp_path / "model", *arguments)
    assert ran.status == 2 and message in ran.err


def test_a_student_learns_from_the_teachers_scores_and_its_unlabelled_posts(exported, encoders, data, tmp_path):
    posts = list(mner.read(data, split="train"))
    few = [post for post in posts if post.entities[0].text == "Ada"]
    unlabelled = [replace(post, entities=None) for post in posts]
    settings = tiny.settings(encoders, "fast")
    student = mner.distill(
        exported("cua"), few, tmp_path / "model", valid=few * 2, unlabelled=unlabelled, settings=settings
    )
    assert mner.evaluate(student, data).strict.f1 == 1
    losses = [json.loads(line)["teacher_loss"] for line in (tmp_path / "model/metrics.jsonl").read_text().splitlines()]
    assert losses[-1] < losses[0] / 3
    with pytest.raises(mner.InputError, match="the teacher"):
        mner.distill(tmp_path / "model", few, tmp_path / "model", valid=few, overwrite=True)


def test_a_folder_that_another_run_holds_or_that_has_other_files_is_left_alone(train, tmp_path):
    with workspace(tmp_path / "model", False, False) as folder:
        with pytest.raises(mner.InputError, match="another run"):
            train(tmp_path / "model", overwrite=True)
        assert folder.exists()
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(mner.InputError, match="other files"):
        train(tmp_path / "model", overwrite=True)
    assert (folder / "notes.txt").read_text() == "mine"
