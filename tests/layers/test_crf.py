"""The CRF's loss, its best sequence and its entity probabilities, against a sum over every tag sequence."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch
import torchcrf
from seqeval.metrics.sequence_labeling import get_entities

from mner.decoding import Transitions, decode
from mner.layers.crf import Crf
from mner.tags import tag_names

LABELS = ["A", "B"]
NAMES = tag_names(LABELS)


def random_crf(seed):
    torch.manual_seed(seed)
    crf = Crf(len(NAMES))
    for weight in crf.parameters():
        torch.nn.init.normal_(weight)
    return crf


def well_formed(path):
    names = ["O", *(NAMES[tag] for tag in path)]
    return all(not name.startswith("I-") or before[2:] == name[2:] for before, name in pairwise(names))


def probabilities(emissions, start, between, end, allowed=well_formed):
    scores = {
        path: start[path[0]]
        + sum(emissions[word, tag] for word, tag in enumerate(path))
        + sum(between[a, b] for a, b in pairwise(path))
        + end[path[-1]]
        for path in product(range(len(NAMES)), repeat=len(emissions))
        if allowed(path)
    }
    total = np.logaddexp.reduce(list(scores.values()))
    return {path: np.exp(score - total) for path, score in scores.items()}


def weights(crf):
    return [weight.detach().double().numpy() for weight in (crf.start, crf.between, crf.end)]


def entities(path):
    return [(first, last, LABELS.index(label)) for label, first, last in get_entities([NAMES[tag] for tag in path])]


@pytest.mark.parametrize("seed", range(3))
def test_loss_of_a_padded_batch_is_the_mean_negative_log_probability(seed):
    crf, paths = random_crf(seed), [(1, 2, 0, 3), (3,), (0, 3, 4)]
    emissions = torch.randn(3, 4, len(NAMES))
    tags = torch.tensor([[*path, *[0] * (4 - len(path))] for path in paths])
    mask = torch.arange(4) < torch.tensor([len(path) for path in paths])[:, None]
    expected = [
        -np.log(probabilities(scores[: len(path)].double().numpy(), *weights(crf))[path])
        for scores, path in zip(emissions, paths, strict=True)
    ]
    assert crf.loss(emissions, tags, mask).item() == pytest.approx(np.mean(expected), rel=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("free", [False, True], ids=["crf", "every move allowed"])
def test_decoding_gives_the_best_sequence_and_each_entitys_probability(seed, free):
    crf, random = random_crf(seed), np.random.default_rng(seed)
    posts = [2 * random.normal(size=(length, len(NAMES))) for length in (4, 1, 5, 2)]
    found = [own.spans for own in decode(posts, Transitions(*weights(crf)) if free else crf.transitions())]
    for emissions, spans in zip(posts, found, strict=True):
        chances = probabilities(emissions, *weights(crf), allowed=(lambda _: True) if free else well_formed)
        assert [span[:3] for span in spans] == entities(max(chances, key=chances.get))
        for span in spans:
            expected = sum(chance for path, chance in chances.items() if span[:3] in entities(path))
            assert span.score == pytest.approx(expected, abs=1e-5)


def test_long_posts_decode_as_pytorch_crf_does():
    crf = random_crf(0)
    oracle = torchcrf.CRF(len(NAMES), batch_first=True)
    for weight, values in zip(
        (oracle.start_transitions, oracle.transitions, oracle.end_transitions), crf.transitions(), strict=True
    ):
        weight.data = torch.tensor(values)
    emissions = 3 * torch.randn(4, 300, len(NAMES))
    found = decode(list(emissions.numpy()), crf.transitions())
    assert [[span[:3] for span in own.spans] for own in found] == [entities(path) for path in oracle.decode(emissions)]


def test_scores_that_demand_an_ill_formed_sequence_still_give_a_whole_entity():
    emissions = np.zeros((3, len(NAMES)))
    emissions[:, NAMES.index("I-B")] = 1000
    [([span], _)] = decode([emissions], Crf(len(NAMES)).transitions())
    assert span[:3] == (0, 2, 1)
    assert 0 < span.score <= 1
