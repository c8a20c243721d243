"""What goes into one update: the adversary's push, and each layer's rate."""

import pytest
import torch
import transformers
from torch import nn

from mner.config import Config, TrainConfig, preset_config
from mner.layers.text_encoder import TextEncoder
from mner.models.text import TextModel
from mner.training.adversary import pushed
from mner.training.optimizer import make_optimizer, only_seen_rows


def test_each_post_is_pushed_up_its_own_gradient_by_the_given_size():
    torch.manual_seed(0)
    embeddings, pieces = nn.Embedding(9, 4), torch.tensor([[1, 2, 3], [4, 5, 0], [6, 7, 8]])
    real = pieces > 0
    slopes = torch.randn(3, 3, 4) * real[..., None] * torch.tensor([1, 100, 0])[:, None, None]
    clean = embeddings(pieces)
    with pushed(embeddings, 0.2, lambda: (embeddings(pieces) * slopes).sum()):
        moved = embeddings(pieces)
    for post in (0, 1):
        length = 0.2 * clean[post, real[post]].norm(dim=1).mean()
        torch.testing.assert_close(moved[post] - clean[post], length * slopes[post] / slopes[post].norm())
    assert torch.equal(moved[2], clean[2])
    assert embeddings.weight.grad is None and moved.requires_grad
    assert torch.equal(embeddings(pieces), clean)


@pytest.mark.parametrize("kind", ["roberta", "distilbert"])
def test_rates_fall_evenly_from_the_last_layer_to_the_embeddings(kind):
    sizes = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    encoder = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes))
    encoder.pooler = None
    model = TextModel(Config(), TextEncoder(encoder), None, 3)
    with only_seen_rows(encoder, [4, 5]):
        optimizer = make_optimizer(model, TrainConfig(text_lr=8, head_lr=100, lowest_layer_share=1 / 8))
        rates = {weight: group["lr"] for group in optimizer.param_groups for weight in group["params"]}
        for name, weight in model.named_parameters():
            parts = {"embeddings": 1, "layer.0": 2, "layer.1": 4, "layer.2": 8, "emit": 100, "crf": 100}
            assert [rates[weight]] == pytest.approx([rate for part, rate in parts.items() if part in name])


@pytest.mark.parametrize(
    ("preset", "layers", "width", "rate"),
    [
        ("base", 12, 768, 1e-4),
        ("fast", 6, 768, 1.6e-4),
        ("base", 12, 384, 2.5e-4),
        ("base", 2, 96, 5e-4),
        ("cua", 12, 384, 2e-5),
    ],
)
def test_the_rate_fits_the_encoders_size_unless_it_is_given(preset, layers, width, rate):
    with torch.device("meta"):
        encoder = transformers.BertModel(transformers.BertConfig(num_hidden_layers=layers, hidden_size=width))
    model = TextModel(Config(), TextEncoder(encoder), None, 3)
    optimizer = make_optimizer(model, preset_config(preset).train)
    rates = {weight: group["lr"] for group in optimizer.param_groups for weight in group["params"]}
    assert rates[encoder.encoder.layer[-1].output.dense.weight] == rate
