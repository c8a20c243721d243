"""With real pretrained models."""

import pytest
import tiny
import torch

import mner
from mner.layers.image_encoder import ImageEncoder
from mner.models.detection import load_detector
from mner.models.pretrained import load_image_encoder, load_image_settings

pytestmark = pytest.mark.hub


def test_the_demo_gives_one_name_two_types(cli):
    ran = cli("demo", "--json").json
    assert [[entity["label"] for entity in result["entities"]] for result in ran["results"]] == [["CAR"], ["ANIMAL"]]


def test_the_default_model_tags_without_training():
    assert tiny.spans(mner.load().tag("Angela Merkel visited Paris")) == [(0, 13, "PER"), (22, 27, "LOC")]


@pytest.mark.data
def test_the_default_detector_finds_a_dog(real_data):
    detector = load_detector(mner.config.ImageConfig().detector)
    pixels = torch.tensor(mner.images.pixels.load_pixels(real_data / "pictured/images/153.jpg", 448))[None]
    shares = detector.model(pixel_values=detector.normalise(pixels)).logits[0].softmax(-1)[:, :-1].amax(0)
    assert shares[detector.model.config.label2id["dog"]] > 0.9


@pytest.mark.data
@pytest.mark.parametrize("preset", ["fast", "base"])
def test_a_presets_image_encoder_keeps_a_classifier_that_knows_a_maltese_dog(preset, real_data):
    name = mner.config.preset_config(preset).image.encoder
    encoder = ImageEncoder(load_image_encoder(name, keep_classifier=True), load_image_settings(name), 224)
    pixels = torch.tensor(mner.images.pixels.load_pixels(real_data / "pictured/images/153.jpg", 224))[None]
    assert "Maltese" in encoder.model.config.id2label[encoder.classifier(encoder(pixels).mean(1)).argmax().item()]
