import numpy as np
import pytest
import tiny
import torch
from PIL import Image
from safetensors.torch import load_file
from seqeval.scheme import IOB2, Entities

import mner
from mner.config import ImageConfig
from mner.images.crops import Cropper
from mner.images.pixels import ImageError
from mner.layers.clues import BOUNDARIES, boundaries_of, combine_plainly
from mner.layers.cross_attention import CrossAttention


def test_boundary_scores_ignore_the_picture_and_category_scores_do_not(trained):
    model, mask = mner.load(trained("mfd"), device="cpu").parts.backend.model, torch.ones(1, 4, dtype=torch.bool)
    read = {"states": torch.randn(1, 4, 32)}
    first, second = (model.fuse(read, mask, torch.randn(1, 4, 32), mask) for _ in range(2))
    assert torch.equal(first["boundary"], second["boundary"])
    assert not torch.allclose(first["category"], second["category"])


def test_label_embeddings_start_as_word_embeddings_and_then_move(train, trained, encoders, tmp_path):
    still = train(tmp_path / "still", "mfd", {"train.head_lr": 0, "train.epochs": 1})
    table = load_file(encoders / "text/model.safetensors")["embeddings.word_embeddings.weight"]
    start, end = (load_file(at / "head.safetensors") for at in (tmp_path / "still", trained("mfd")))
    for task, row, word in [("boundary", 1, "begin"), ("category", 0, "none"), ("category", 2, "red")]:
        name = f"clues.{task}.weight"
        torch.testing.assert_close(start[name][row], table[list(still.parts.piecer.pieces(word))].mean(0))
        assert (end[name][row] - start[name][row]).abs().max() > 0.01


def test_boundaries_match_the_spans_that_seqeval_finds():
    tags = [1, 2, 2, 3, 0, 3, 4, 1, 1, 2]
    expected = ["outside"] * len(tags)
    for entity in Entities([[["O", "B-A", "I-A", "B-B", "I-B"][tag] for tag in tags]], IOB2).entities[0]:
        length = entity.end - entity.start
        expected[entity.start : entity.end] = (
            ["single"] if length == 1 else ["begin", *["inside"] * (length - 2), "end"]
        )
    assert [BOUNDARIES[place] for place in boundaries_of(torch.tensor([tags]))[0]] == expected


def test_the_plain_combination_multiplies_the_heads():
    boundary, category = torch.tensor([0.1, 0.2, 0.3, 0.15, 0.25]), torch.tensor([0.5, 0.3, 0.2])
    expected = torch.tensor([0.1 * 0.5, 0.45 * 0.3, 0.45 * 0.3, 0.45 * 0.2, 0.45 * 0.2])
    torch.testing.assert_close(combine_plainly(boundary.log(), category.log()).exp(), expected)


def test_cross_attention_matches_torchs():
    ours, oracle = CrossAttention(8, 2, 0), torch.nn.MultiheadAttention(8, 2, batch_first=True)
    oracle.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    oracle.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    oracle.out_proj.load_state_dict(ours.out.state_dict())
    words, regions, mask = torch.randn(2, 3, 8), torch.randn(2, 5, 8), torch.arange(5) < torch.tensor([[5], [2]])
    torch.testing.assert_close(ours(words, regions, mask), oracle(words, regions, regions, ~mask))


@pytest.mark.parametrize(("confident", "kept"), [(0, 5), (6, 6), (11, 8)])
def test_five_to_eight_detections_are_kept_in_order_from_the_top_left(confident, kept):
    corners = np.array([[0.9 - 0.08 * n, 0.9 - 0.08 * n, 1 - 0.08 * n, 1 - 0.08 * n] for n in range(12)])
    confidences = np.where(np.arange(12) < confident, 0.9, 0.4) - np.arange(12) / 100
    cropper = Cropper(ImageConfig(size=16, regions="detector"), lambda _: (corners, confidences))
    boxes = [crop.box for crop, _ in cropper.crops(tiny.picture("RED"))]
    np.testing.assert_allclose(boxes, corners[:kept][::-1])


@pytest.fixture
def halves():
    """Red on the left and blue on the right."""
    image = Image.new("RGB", (200, 100), tiny.COLOURS["BLUE"])
    image.paste(tiny.COLOURS["RED"], (0, 0, 100, 100))
    return image


def test_given_boxes_choose_what_is_seen(train, halves, tmp_path):
    tagger = train(tmp_path / "model", "mfd", {"image.regions": "given"})
    boxes = [[0, 0, 90, 100], [110, 0, 200, 100], [0.55, 0, 1, 1]]
    results = tagger.tag_many({"text": "Ada is back", "image": halves, "boxes": [box]} for box in boxes)
    assert [result.entities[0].label for result in results] == ["RED", "BLUE", "BLUE"]
    assert tagger.tag("Ada is back", halves, boxes=boxes[:1]).entities[0].label == "RED"


@pytest.mark.parametrize("boxes", [[1, 2, 3, 4], [[5, 5, 5, 9]], [[300, 0, 400, 50]], "left", [[0, 0, 9, 9]] * 9])
def test_bad_boxes_are_named(boxes, halves):
    with pytest.raises(ImageError, match='"boxes"'):
        Cropper(ImageConfig(regions="given")).crops(halves, boxes)


def test_the_detector_travels_with_the_model_and_its_export(train, encoders, data, tmp_path):
    settings = {"image.regions": "detector", "image.detector": str(encoders / "detector")}
    tagger = train(tmp_path / "model", "mfd", settings)
    assert mner.evaluate(tagger, data).strict.f1 == 1
    posts = tiny.varied_posts(data)
    tiny.assert_same(mner.export(tmp_path / "model", tmp_path / "export").tag_many(posts), tagger.tag_many(posts))


def test_a_picture_that_changes_on_disk_gives_a_new_answer(trained, tmp_path):
    tagger, path = mner.load(trained("mfd")), tmp_path / "picture.png"
    for label in tiny.COLOURS:
        path.write_bytes(tiny.picture(label))
        assert tagger.tag("Ada is back", path).entities[0].label == label
