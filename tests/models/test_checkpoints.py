"""Hugging Face token-classification checkpoints."""

import pytest
import tiny
import torch
from safetensors.torch import load_file
from transformers import AutoModelForTokenClassification, AutoTokenizer

import mner

TAGS = ["B-RED", "O", "I-RED", "B-GREEN"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return tiny.save_text_encoder(tmp_path_factory.mktemp("checkpoint"), TAGS)


def test_it_tags_the_words_that_transformers_does(checkpoint):
    words = ["we", "saw", "Ada", "today", "Flo", "is", "back"]
    inputs = AutoTokenizer.from_pretrained(checkpoint)(" " + " ".join(words), return_tensors="pt")
    best = AutoModelForTokenClassification.from_pretrained(checkpoint)(**inputs).logits[0, 1:-1].argmax(-1)
    expected = [TAGS[tag][2:] for tag in best]
    found = {word: e.label for e in mner.load(checkpoint).tag(" ".join(words)).entities for word in e.text.split()}
    assert [found.get(word, "") for word in words] == expected
    assert any(expected)


def test_it_says_that_it_cannot_use_a_picture(checkpoint, data, cli):
    ran = cli("tag", "Ada is back", "--image", data / "images/RED.png", "--model", checkpoint, "--json")
    assert ran.json["image_status"] == "unused"
    assert "mner train" in ran.err


def test_it_starts_training_with_the_tags_that_it_shares(checkpoint, train, tmp_path):
    train(tmp_path / "model", "text", {"text.encoder": str(checkpoint), "train.head_lr": 0, "train.epochs": 1})
    ours = load_file(tmp_path / "model/head.safetensors")["emit.weight"]
    assert torch.equal(ours[[3, 0, 4]], load_file(checkpoint / "model.safetensors")["classifier.weight"][:3])


def test_a_bare_encoder_is_not_a_tagger(encoders):
    with pytest.raises(mner.InputError, match="--text-encoder"):
        mner.load(encoders / "text")
