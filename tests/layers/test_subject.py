import pytest
import torch
from torch import nn
from transformers import ResNetConfig, ResNetForImageClassification, ResNetModel

import mner
from mner.folder import ImageSettings
from mner.layers.image_encoder import ImageEncoder
from mner.layers.subject import Subject
from mner.layers.vote import VotingRegions

SMALL = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "layer_type": "basic"}


def classifier_of(weights):
    classifier = nn.Linear(*reversed(weights.shape))
    classifier.load_state_dict({"weight": weights, "bias": torch.zeros(len(weights))})
    return classifier


@torch.no_grad()
def test_it_follows_the_classes_that_transformers_gives_the_picture():
    torch.manual_seed(0)
    model = ResNetForImageClassification(ResNetConfig(**SMALL, num_labels=5)).eval()
    weights = nn.init.normal_(model.classifier[1].weight)
    nn.init.normal_(model.classifier[1].bias)
    pixels = torch.randint(256, (3, 32, 32, 3), dtype=torch.uint8)
    chances = (model(pixels.permute(0, 3, 1, 2) / 255).logits / 2).softmax(-1)
    centred = weights - weights.mean(0)
    expected = sum(chances[:, [at]] * 4 * own / own.norm() for at, own in enumerate(centred))
    encoder = ImageEncoder(model, ImageSettings(mean=(0, 0, 0), std=(1, 1, 1)), 32)
    torch.testing.assert_close(Subject(encoder.classifier)(encoder(pixels)).mean(1), expected)


def test_it_lies_in_the_regions_that_show_it_and_is_nothing_where_no_class_stands_out():
    clear, unclear = torch.zeros(4, 3), torch.ones(4, 3)
    clear[0, 1], clear[2, 1], clear[3, 0] = 120, 40, 1
    lengths = Subject(classifier_of(torch.eye(3)))(torch.stack([clear, unclear])).square().mean(-1).sqrt()
    torch.testing.assert_close(lengths, torch.tensor([[3.0, 0, 1, 0], [0, 0, 0, 0]]), atol=1e-4, rtol=0)


def test_the_vote_gains_on_new_classes_of_a_known_kind_against_loud_backgrounds():
    torch.manual_seed(0)
    kinds = torch.arange(400) % 4
    classes = 0.5 * torch.randn(4, 128)[kinds] + torch.randn(400, 128)
    pictures = (classes + 2 * torch.randn(400, 128))[:, None]
    wrong = []
    for classifier in (None, classifier_of(classes)):
        regions = VotingRegions(128, 4, 1, classifier)
        regions.fit(regions.pooled(pictures[:60]), torch.eye(4)[kinds[:60]])
        wrong.append((regions.votes(regions(pictures[60:], None))[:, 0].argmax(1) != kinds[60:]).sum())
    assert wrong[1] < wrong[0] / 2


@pytest.mark.parametrize(("kind", "classes"), [(ResNetModel, 2), *((ResNetForImageClassification, n) for n in (0, 1))])
def test_a_resnet_with_no_classes_to_tell_apart_votes_on_its_features(kind, classes, train, data, tmp_path):
    torch.manual_seed(0)
    kind(ResNetConfig(**SMALL, num_labels=classes)).save_pretrained(tmp_path / "resnet")
    tagger = train(tmp_path / "model", settings={"image.encoder": str(tmp_path / "resnet")})
    assert mner.evaluate(tagger, data).strict.f1 == 1
