"""The shortcuts in and around the pretrained encoders, against their plain forms."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
import torch
import transformers
from torch import nn

from mner.folder import ImageSettings
from mner.layers.dropout import QuickDropout
from mner.layers.image_encoder import Normalise
from mner.layers.text_encoder import TextEncoder


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "electra"])
def test_words_are_the_plain_encoders_first_pieces_on_any_thread(kind):
    sizes = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    plain = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes)).eval()
    encoder = TextEncoder(deepcopy(plain))
    pieces, mask = torch.randint(3, 50, (2, 9)), torch.arange(9) < torch.tensor([[9], [6]])
    states = plain(pieces, mask.long()).last_hidden_state
    starts = [torch.randint(6, (2, words)) for words in [1, 4, 9] * 10]
    with ThreadPoolExecutor(4) as pool:
        for own, words in zip(starts, pool.map(lambda own: encoder(pieces, mask, own), starts), strict=True):
            torch.testing.assert_close(words, states[[[0], [1]], own])


def test_pixels_are_normalised_by_channel():
    pixels, mean, std = torch.randint(256, (2, 4, 5, 3), dtype=torch.uint8), (0.1, 0.5, 0.9), (0.2, 0.3, 0.4)
    expected = torch.stack([(pixels[..., at] / 255 - mean[at]) / std[at] for at in range(3)], 1)
    torch.testing.assert_close(Normalise(ImageSettings(mean=mean, std=std))(pixels), expected)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_quick_dropout_drops_its_share_independently_by_torchs_seed(share):
    dropout, ones = nn.Dropout(share), torch.ones(333, 301, requires_grad=True)

    def layer(values):
        with QuickDropout():
            return dropout(values)

    torch.manual_seed(0)
    first, second = layer(ones), layer(ones)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (first == 0).float().mean() == pytest.approx(share, abs=0.005)
    for a, b in [(first, second), (first[:, 1:], first[:, :-1])]:
        assert ((a == 0) & (b == 0)).float().mean() == pytest.approx(share**2, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)
    torch.manual_seed(0)
    assert torch.equal(layer(ones), first)
    torch.manual_seed(0)
    assert not torch.equal(dropout(ones), first)
    dropout.eval()
    assert torch.equal(layer(ones), ones)
