"""CUA-MNER's layers and losses against torch's own, or against plain loops."""

import math

import pytest
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence
from transformers import AutoModel

from mner.folder import ImageSettings
from mner.layers.alignment import attention, phrases
from mner.layers.bilstm import BiLstm
from mner.layers.contrastive import contrastive_loss
from mner.layers.fusion import Fusion, kl_to_prior
from mner.layers.image_encoder import ImageEncoder
from mner.layers.transformer import TransformerLayer

LENGTHS = torch.tensor([5, 2, 3])
MASK = torch.arange(5) < LENGTHS[:, None]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_kl_matches_torch_distributions():
    mean, variance = torch.rand(3, 5, 2), torch.rand(3, 5, 2) / 10
    expected = kl_divergence(Normal(mean, variance.sqrt()), Normal(0.5, 0.1)).sum(-1)[MASK].mean()
    torch.testing.assert_close(kl_to_prior(mean, variance, MASK), expected)


@pytest.mark.parametrize("tags", [[1, 1, 2, 3, 3, 3, 4], [1, 1], [1, 2, 3], [1], []])
def test_contrastive_loss_matches_a_loop(tags):
    vectors, losses = torch.randn(len(tags), 6), []
    for anchor, tag in enumerate(tags):
        others = [other for other in range(len(tags)) if other != anchor]
        weight = {j: math.exp(torch.cosine_similarity(vectors[anchor], vectors[j], 0) / 0.07) for j in others}
        if positives := [other for other in others if tags[other] == tag]:
            losses.append(-sum(math.log(weight[p] / sum(weight.values())) for p in positives) / len(positives))
    expected = sum(losses) / len(losses) if losses else 0
    assert contrastive_loss(vectors, torch.tensor(tags), 0.07).item() == pytest.approx(expected, abs=1e-4)


def test_bilstm_matches_a_packed_one():
    ours, oracle, words = BiLstm(4, 6), nn.LSTM(4, 3, batch_first=True, bidirectional=True), torch.randn(3, 5, 4)
    backward = {f"{name}_reverse": weight for name, weight in ours.back.state_dict().items()}
    oracle.load_state_dict(ours.ahead.state_dict() | backward)
    packed = nn.utils.rnn.pack_padded_sequence(words, LENGTHS, batch_first=True, enforce_sorted=False)
    expected = nn.utils.rnn.pad_packed_sequence(oracle(packed)[0], batch_first=True)[0]
    torch.testing.assert_close(ours(words, MASK)[MASK], expected[MASK])


def test_phrases_ignore_padding_even_when_every_value_is_negative():
    words = -torch.rand(3, 5, 4) - 1
    pooled = phrases(words, MASK)
    for post, length in enumerate(LENGTHS.tolist()):
        for word in range(length):
            assert torch.equal(pooled[post, word], words[post, max(0, word - 1) : min(length, word + 2)].amax(0))


def test_attention_matches_torchs():
    words, regions = torch.randn(3, 2, 4), torch.randn(3, 5, 4)
    expected = nn.functional.scaled_dot_product_attention(words, regions, regions, MASK[:, None])
    torch.testing.assert_close(attention(words, regions, MASK) @ regions, expected)


def test_transformer_layer_matches_torchs():
    ours, oracle = TransformerLayer(8, 2, 0.0), nn.TransformerEncoderLayer(8, 2, 32, 0.0, batch_first=True)
    oracle.self_attn.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    oracle.self_attn.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    oracle.self_attn.out_proj, oracle.linear1, oracle.linear2 = ours.out, ours.feed_forward[0], ours.feed_forward[2]
    states = torch.randn(3, 5, 8)
    torch.testing.assert_close(ours(states, MASK, 2), oracle(states, src_key_padding_mask=~MASK)[:, :2])


def test_the_variational_gate_is_noisy_only_in_training_and_cannot_shut_the_picture_out():
    fusion, words, aligned = Fusion(8, "variational"), 50 * torch.randn(3, 5, 8), 50 * torch.randn(3, 5, 8)
    assert not torch.equal(fusion(words, aligned).gate, fusion(words, aligned).gate)
    gate = fusion.eval()(words, aligned).gate
    assert torch.equal(gate, fusion(words, aligned).gate)
    assert 0.2689 < gate.min() < 0.3


def test_folding_batch_norm_changes_neither_features_nor_gradients(encoders):
    plain = AutoModel.from_pretrained(encoders / "resnet").eval()
    for layer in plain.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                values.data.uniform_(0.5, 1.5)
    model = AutoModel.from_pretrained(encoders / "resnet")
    model.load_state_dict(plain.state_dict())
    folded = ImageEncoder(model, ImageSettings(mean=(0, 0, 0), std=(1, 1, 1)), 32).train()
    pixels = torch.randint(0, 256, (2, 32, 32, 3), dtype=torch.uint8)
    ours, expected = folded(pixels), plain(pixels.permute(0, 3, 1, 2) / 255).last_hidden_state.flatten(2).mT
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)
    (ours.mean() + expected.mean()).backward()
    for weight, other in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(weight.grad, other.grad, atol=1e-4, rtol=1e-3)
