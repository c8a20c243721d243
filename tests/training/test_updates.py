"""What goes into one update: the adversary's push, and each layer's rate."""

from types import SimpleNamespace

import pytest
import torch
import transformers
from torch import nn

from mner.config import Config, TrainConfig, preset_config
from mner.layers.text_encoder import TextEncoder
from mner.models.text import TextModel
from mner.training.adversary import pushed
from mner.training.optimizer import make_optimizer, only_seen_rows


class Lookup(nn.Module):
    """An encoder whose words are its embeddings, so that each post's gradient is known."""

    def __init__(self):
        super().__init__()
        self.model = SimpleNamespace(get_input_embeddings=lambda: self.table)
        self.table = nn.Embedding(9, 4)

    def forward(self, pieces):
        return self.table(pieces) * 1


def test_each_post_is_pushed_up_its_own_gradient_by_the_given_size():
    torch.manual_seed(0)
    encoder, pieces = Lookup(), torch.tensor([[1, 2, 3], [4, 5, 0], [6, 7, 8]])
    real = pieces > 0
    slopes = torch.randn(3, 3, 4) * real[..., None] * torch.tensor([1, 100, 0])[:, None, None]
    clean = encoder(pieces)
    with pushed(encoder, 0.2, 0, lambda: (encoder(pieces) * slopes).sum()):
        moved = encoder(pieces)
    for post in (0, 1):
        length = 0.2 * clean[post, real[post]].norm(dim=1).mean()
        torch.testing.assert_close(moved[post] - clean[post], length * slopes[post] / slopes[post].norm())
    assert torch.equal(moved[2], clean[2])
    assert encoder.table.weight.grad is None and moved.requires_grad
    assert torch.equal(encoder(pieces), clean)


@pytest.mark.parametrize(
    ("steepness", "learned"),
    [
        ([1, 100, 0, 20], [False, True, False, True]),
        ([3, 4, 5, 2], [True] * 4),
        ([0, 0, 0, 0], [True] * 4),
        ([1, torch.nan, 1, 1], [True] * 4),
    ],
)
def test_the_encoder_learns_only_from_posts_that_are_not_easy(steepness, learned):
    encoder, pieces = Lookup(), torch.arange(8).view(4, 2)
    clean, slopes = encoder(pieces), torch.tensor(steepness)[:, None, None]
    with pushed(encoder, 0.2, 0.15, lambda: (encoder(pieces) * slopes).sum()):
        words = encoder(pieces)
    words.sum().backward()
    assert encoder.table.weight.grad[pieces].any((1, 2)).tolist() == learned
    easy = ~torch.tensor(learned)
    assert torch.equal(words[easy], clean[easy])


def test_leaving_out_easy_posts_changes_nothing_for_the_others():
    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder = TextEncoder(transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)).eval()
    pieces, mask = torch.randint(1, 50, (4, 6)), torch.arange(6) < torch.tensor([[6], [3], [5], [4]])
    starts = torch.tensor([[1, 3], [1, 2], [2, 4], [0, 3]])
    slopes = torch.randn(4, 2, 16) * torch.tensor([0, 1, 0, 1])[:, None, None]

    def loss():
        return (encoder(pieces, mask, starts) * slopes).sum()

    def gradients(easy):
        with pushed(encoder, 0.1, easy, loss):
            return torch.autograd.grad(loss(), [*encoder.parameters()])

    torch.testing.assert_close(gradients(0.15), gradients(0), atol=1e-4, rtol=1e-4)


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
