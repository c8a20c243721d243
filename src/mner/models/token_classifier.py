"""Any Hugging Face token-classification checkpoint: as a text-only tagger, and as a start for training."""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForTokenClassification

from mner.decoding import Transitions
from mner.errors import InputError
from mner.layers.picking import pick
from mner.models.base import Model, Tensors, Text
from mner.models.pretrained import load_weights, loading
from mner.tags import parse_tag, tag_names

log = logging.getLogger("mner")


def is_token_classifier(name: str | Path) -> bool:
    with loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    return any(architecture.endswith("ForTokenClassification") for architecture in config.architectures or [])


class TokenClassifier(Model):
    """The checkpoint's tags, in whatever scheme, are pooled into BIO.

    It has no CRF, and many checkpoints open entities with `I-`, so every move between tags is free.
    """

    pooling: Tensor

    def __init__(self, name: str | Path) -> None:
        super().__init__()
        if not is_token_classifier(name):
            raise InputError(
                f"{name}: this is neither an mner model nor a token-classification checkpoint. "
                f"To train on it: mner train DATA --out DIR --text-encoder {name}"
            )
        self.image_encoder = self.detector = None
        self.model = load_weights(AutoModelForTokenClassification, name)
        parsed = [parse_tag(tag) for _, tag in sorted((self.model.config.id2label or {}).items())]
        self.labels = sorted({label for _, label in parsed if label})
        self.own_tags = [f"{'B' if prefix in 'BS' else 'I'}-{label}" if label else "O" for prefix, label in parsed]
        pooling = [[float(own == tag) for tag in tag_names(self.labels)] for own in self.own_tags]
        self.register_buffer("pooling", torch.tensor(pooling), persistent=False)
        self.eval()

    def read(self, text: Text) -> Tensors:
        logits = self.model(input_ids=text.pieces, attention_mask=text.piece_mask.long()).logits
        shares = pick(logits, text.word_starts).float().softmax(-1) @ self.pooling
        return {"emissions": shares.clamp(min=1e-30).log()}

    def transitions(self) -> Transitions:
        tags = self.pooling.shape[1]
        return Transitions(np.zeros(tags), np.zeros((tags, tags)), np.zeros(tags))


@torch.no_grad()
def warm_start(emit: nn.Linear, labels: list[str], name: str) -> None:
    """If `name` is such a checkpoint, copy its output rows for the tags that it shares with `labels`."""
    if not is_token_classifier(name):
        return
    source = TokenClassifier(name)
    classifier = getattr(source.model, "classifier", None)
    if not isinstance(classifier, nn.Linear) or classifier.in_features != emit.in_features:
        return
    shared = [(row, tag) for row, tag in enumerate(tag_names(labels)) if tag in source.own_tags]
    for row, tag in shared:
        emit.weight[row] = classifier.weight[source.own_tags.index(tag)]
        emit.bias[row] = 0 if classifier.bias is None else classifier.bias[source.own_tags.index(tag)]
    log.info(f"Starting from {name}'s output layer for {', '.join(tag for _, tag in shared)}.")
