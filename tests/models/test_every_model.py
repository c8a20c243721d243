"""The checks that every model passes."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny
import torch
from safetensors.torch import load_file

import mner
from mner.config import preset_config
from mner.studies.plans import plan
from mner.training.loop import Trainer

every_preset = pytest.mark.parametrize("preset", tiny.PRESETS)


@every_preset
def test_it_fits_a_small_set_and_only_the_picture_gives_the_label(preset, trained, data):
    strict = mner.evaluate(mner.load(trained(preset)), data).strict
    assert strict.boundary_f1 == 1
    assert strict.f1 == (0.5 if preset == "text" else 1)


@every_preset
def test_a_post_gets_the_same_answer_alone_as_in_a_padded_batch(preset, trained, data):
    tagger, posts = mner.load(trained(preset)), tiny.varied_posts(data)
    tiny.assert_same(tagger.tag_many(posts), [tagger.tag(**post) for post in posts])


def test_batches_side_by_side_answer_alike_and_leave_torchs_threads_as_they_were(trained, data):
    tagger, posts = mner.load(trained("cua"), device="cpu"), tiny.varied_posts(data) * 4
    tagger.parts.backend.batch_crops = 1
    expected = list(tagger.tag_many(posts))
    torch.set_num_threads(3)
    try:
        tiny.assert_same(tagger.tag_many(posts), expected)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)


@every_preset
def test_gold_labels_do_not_change_predictions(preset, trained, data):
    tagger, posts = mner.load(trained(preset)), list(mner.read(data, split="test"))
    wrong = [mner.Post(post.text, post.images, entities=[mner.Entity(0, 1, "BLUE")]) for post in posts]
    tiny.assert_same(tagger.tag_many(posts), tagger.tag_many(wrong), 0)


@every_preset
def test_the_saved_folder_stands_alone_and_scores_as_in_training(preset, train, encoders, data, tmp_path):
    own = shutil.copytree(encoders, tmp_path / "encoders")
    train(tmp_path / "model", preset, tiny.settings(own, preset) | {"train.epochs": 3})
    shutil.rmtree(own)
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    f1 = mner.evaluate(mner.load(moved), data, split="valid").strict.f1
    assert f1 == mner.folder.read_manifest(moved).training["valid_f1"] > 0
    known_names = {".npz"} if preset == "base" else set()
    assert {path.suffix for path in moved.rglob("*.*")} == {".json", ".jsonl", ".md", ".safetensors"} | known_names


def variants():
    ablations = [row for table in plan("ablations", ["cua", "mfd"], {}).values() for row in table]
    return [
        *(pytest.param(v.preset, v.settings, id=f"{v.preset}: {v.name}") for v in ablations),
        ("base", {}),
        ("text", {}),
    ]


@pytest.mark.parametrize(("preset", "settings"), variants())
def test_every_trainable_weight_gets_a_gradient(preset, settings, train, tmp_path, monkeypatch):
    reached, step = {}, Trainer.step

    def watched(trainer, *arguments):
        for name, weight in trainer.model.named_parameters() if not reached else ():
            if weight.requires_grad:
                reached[name] = False
                weight.register_hook(lambda grad, name=name: reached.update({name: reached[name] or bool(grad.any())}))
        return step(trainer, *arguments)

    monkeypatch.setattr(Trainer, "step", watched)
    dropout = {"image.dropout": 0.3} if preset != "base" else {}
    train(tmp_path / "model", preset, {**settings, **dropout, "train.epochs": 1})
    assert len(reached) > 20
    assert [name for name, got in reached.items() if not got] == []


@pytest.mark.parametrize("preset", ["base", "cua"])
def test_a_vit_can_be_the_image_encoder(preset, train, encoders, data, tmp_path):
    tagger = train(tmp_path / "model", preset, {"image.encoder": str(encoders / "vit")})
    assert mner.evaluate(tagger, data).strict.f1 == 1


@pytest.mark.parametrize("preset", ["base", "cua", "mfd"])
def test_explaining_gives_regions_inside_the_picture_and_changes_nothing_else(preset, trained):
    tagger, images = mner.load(trained(preset)), [b"broken", tiny.picture("RED")]
    plain, explained = (tagger.tag("Ada is back", images, explain=explain) for explain in (False, True))
    tiny.assert_same([explained], [plain], 0)
    [entity] = explained.entities
    assert not plain.entities[0].regions
    assert [region.image for region in entity.regions] == [1, 1, 1]
    assert all(0 <= a < c <= 1 and 0 <= b < d <= 1 and 0 < weight <= 1 for _, (a, b, c, d), weight in entity.regions)
    assert (entity.gate is not None) == (preset == "cua")


def test_the_cua_preset_has_the_papers_settings():
    config = preset_config("cua")
    assert (config.train.batch_size, config.train.accumulation, config.train.epochs) == (12, 2, 30)
    assert (config.cua.contrastive_weight, config.cua.kl_weight, config.cua.temperature) == (0.3, 0.01, 0.07)


@pytest.mark.parametrize("preset", ["cua", "base"])
@pytest.mark.parametrize("frozen", [True, False])
def test_only_an_unfrozen_image_encoder_moves(frozen, preset, train, encoders, tmp_path):
    train(tmp_path / "model", preset, {"image.frozen": frozen, "train.epochs": 1})
    before, after = (
        {name.removeprefix("resnet."): weight for name, weight in load_file(at / "model.safetensors").items()}
        for at in (encoders / "resnet", tmp_path / "model/image_encoder")
    )
    assert before.keys() - after.keys() == ({"classifier.1.weight", "classifier.1.bias"} if preset == "cua" else set())
    moved = {name for name in after if not torch.equal(before[name], after[name])}
    assert bool(moved) != frozen
    assert not any("running" in name or "classifier" in name for name in moved)
