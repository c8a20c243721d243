from dataclasses import replace
from random import Random

import numpy as np
import pytest
import tiny
import torch
from sklearn.linear_model import LogisticRegression

import mner
from mner.folder import Calibration, read_manifest
from mner.layers.correction import retype
from mner.layers.vote import Trust, VotingRegions, label_counts
from mner.scoring.calibration import calibration_error, reliability
from mner.training.review import choose_image_weight, fit_calibration


def test_a_picture_moves_odds_between_labels_only():
    emissions, shifts = torch.randn(2, 3, 7), 3 * torch.randn(2, 3, 3)
    before, after = emissions.softmax(-1), retype(emissions, shifts).softmax(-1)
    for part in (slice(0, 1), slice(1, None, 2), slice(2, None, 2)):
        torch.testing.assert_close(after[..., part].sum(-1), before[..., part].sum(-1))
    assert not torch.allclose(before, after)


def test_the_votes_loss_matches_a_plain_loop():
    votes, tags = torch.randn(3, 2), torch.tensor([[1, 2, 0, 3], [0, 0, 0, 0], [3, 4, 1, 1]])
    mask = torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0], [1, 1, 0, 0]]).bool()
    words = [(0, 0), (0, 0), (0, 1), (2, 1), (2, 1)]
    shares, batch = {0: torch.tensor([2 / 3, 1 / 3]), 2: torch.tensor([0, 1])}, torch.tensor([2 / 5, 3 / 5])
    expected = sum(((votes[post] / 4 - shares[post] + batch) ** 2).sum() for post, _ in words) / len(words)
    torch.testing.assert_close(VotingRegions.loss(votes, label_counts(tags, mask, 2)), expected)


@pytest.mark.parametrize("counts", [[[0, 0], [0, 0]], [[1, 0], [0, 2]], [[1, 0]]])
def test_there_is_no_vote_without_entities_or_with_one_picture_for_all(counts):
    regions = VotingRegions(6, 2, 1)
    regions.fit(torch.linspace(0.1, 2, 6).expand(len(counts), -1), torch.tensor(counts))
    assert regions.weights.abs().max() < 1e-6


def test_a_pictures_vote_does_not_depend_on_its_features_scale_and_the_average_picture_has_none():
    regions, features = VotingRegions(6, 2, 3), torch.rand(5, 4, 6, generator=torch.Generator().manual_seed(0))
    labels = torch.eye(2)[[0, 1, 1, 0, 1]]
    features[..., :2] += 2 * labels[:, None]  # every picture goes with its post, so all count in the average
    regions.fit(regions.pooled(features), labels)
    votes, louder = (regions.votes(regions(own, None)).mean(1) for own in (features, 7 * features))
    torch.testing.assert_close(votes, louder)
    assert votes.mean(0).abs().max() < 1e-5 < votes.abs().min()


def test_trust_is_learned_from_how_often_the_vote_is_right():
    """Of two labels, a vote that is right 9 times in 10 is worth log 9, and one that is right half the time nothing."""
    trust, mask = Trust(2, 0), torch.ones(40, 1, dtype=torch.bool)
    words, labels = torch.eye(2).repeat_interleave(20, 0)[:, None], torch.arange(40) % 2
    right = torch.tensor([1] * 18 + [0] * 2 + [1] * 10 + [0] * 10).bool()
    votes, optimizer = torch.eye(2)[torch.where(right, labels, 1 - labels)], torch.optim.Adam(trust.parameters(), 0.1)
    for _ in range(300):
        optimizer.zero_grad()
        Trust.loss(trust(words, mask) * votes, torch.eye(2)[labels]).backward()
        optimizer.step()
    assert trust(words, mask)[[0, -1], 0].tolist() == pytest.approx([np.log(9), 0], abs=0.05)


def test_the_evidence_for_a_label_is_where_its_vote_came_from():
    regions, mask = torch.tensor([[[3.0, 0], [0, 5], [1, 0], [9, 0]]]), torch.tensor([[True, True, True, False]])
    shares = VotingRegions(2, 2, 0).evidence(regions, mask, torch.eye(2)[None])
    torch.testing.assert_close(shares, torch.tensor([[[0.75, 0, 0.25, 0], [0, 1, 0, 0]]]))


def test_training_with_pictures_leaves_the_text_tagger_bit_for_bit_the_same(train, tmp_path):
    for name, options in {"with": {}, "without": {"no_images": True}}.items():
        train(tmp_path / name, settings={"train.epochs": 1}, **options)
    first, second = ((tmp_path / name / "text_encoder/model.safetensors").read_bytes() for name in ("with", "without"))
    assert first == second


def test_a_result_says_what_the_text_alone_would_have_said(tagger):
    alone = tagger.tag("Ada is back")
    [before] = alone.entities
    assert alone.image_relevance is None
    for label in tiny.COLOURS:
        result = tagger.tag("Ada is back", tiny.picture(label))
        changed = label != before.label
        assert 0 < result.image_relevance < 1
        assert (result.entities[0].label, result.entities[0].text_only) == (label, before.label if changed else None)
        assert result.text_only == (alone.entities if changed else None)


def test_scores_without_a_picture_are_calibrated_apart(tagger):
    assert tagger.tag("Ada is back").entities[0].score == pytest.approx(0.5, abs=0.1)
    assert tagger.tag("Ada is back", tiny.picture("RED")).entities[0].score > 0.9


def test_training_says_whether_the_pictures_helped(trained):
    assert read_manifest(trained("base")).training["valid_f1_images"] == {"with": 1, "without": 0.5, "swapped": 0}
    assert "The images helped" in (trained("base") / "README.md").read_text()


@pytest.fixture
def by_name(data):
    """Posts whose label follows from the name, each with the picture of its label."""
    posts = mner.read(data, split="train")
    return [post for post in posts if (post.entities[0].label == "RED") == (post.entities[0].text < "D")]


def test_unrelated_pictures_get_no_weight(train, by_name, tmp_path):
    random = Random(0)
    posts = [replace(post, images=random.choice(by_name).images) for post in by_name * 2]
    train(tmp_path / "model", source=posts, valid=posts)
    summary = read_manifest(tmp_path / "model").training
    assert summary["image_weight"] == 0
    assert summary["valid_f1_images"] == {"with": 1, "without": 1, "swapped": 1}


def test_of_weights_that_get_as_many_right_the_surest_is_chosen(trained, data):
    """No picture misleads here, so each step up in weight makes right answers surer, until they round to 1."""
    tagger = mner.Tagger(mner.load(trained("base")).parts._replace(calibration={}))
    posts = list(mner.read(data, split="valid"))
    weight = tagger.parts.backend.model.image_weight
    chosen = choose_image_weight(tagger, posts, weight.fill_)
    weight.div_(2)
    halved = tagger.tag_posts(posts)
    assert list(map(tiny.spans, halved)) == list(map(tiny.spans, chosen))
    weight.fill_(16)
    scores = [sum(result.entities[0].score for result in way) for way in (halved, chosen, tagger.tag_posts(posts))]
    assert scores[0] < scores[1] == pytest.approx(scores[2], abs=1e-5)


def test_relevance_tells_a_fitting_picture_from_another(train, by_name, tmp_path):
    tagger = train(tmp_path / "model", source=by_name * 2, valid=by_name)
    for text, fits, other in [("Ada is back", "RED", "BLUE"), ("Flo is back", "BLUE", "RED")]:
        own, swapped = (tagger.tag(text, tiny.picture(label)).image_relevance for label in (fits, other))
        assert swapped < 0.2 < 0.8 < own


def test_context_is_read_never_tagged_and_not_needed(train, data, tmp_path):
    posts = [
        replace(post, images=(), context=f"a {post.entities[0].label.lower()} thing")
        for post in mner.read(data, split="train")
    ]
    tagger = train(tmp_path / "model", settings={"train.epochs": 25, "train.patience": 25}, source=posts, valid=posts)
    for label in tiny.COLOURS:
        assert tiny.spans(tagger.tag("Ada is back", context=f"a {label.lower()} thing")) == [(0, 3, label)]
    assert mner.evaluate(tagger, [replace(post, context=None) for post in posts]).strict.boundary_f1 == 1
    assert all(entity.end <= 11 for entity in tagger.tag("Ada is back", context="Bo Peep is back " * 9999).entities)


def test_calibration_matches_logistic_regression_and_mends_overconfidence():
    random = np.random.default_rng(0)
    odds = random.normal(2, 4, 4000)
    scores, right = 1 / (1 + np.exp(-odds)), random.random(4000) < 1 / (1 + np.exp(0.5 - 0.4 * odds))
    results = [
        mner.Result(
            mner.Post("a", entities=[mner.Entity(0, 1, "X")] * int(ok)), [mner.Entity(0, 1, "X", "", score)], "none"
        )
        for score, ok in zip(scores, right, strict=True)
    ]
    fitted = fit_calibration(results)
    oracle = LogisticRegression(alpha=0).fit([[Calibration.log_odds(score)] for score in scores], right)
    assert (fitted.slope, fitted.intercept) == pytest.approx((oracle.coef_[0, 0], oracle.intercept_[0]), abs=0.01)
    mended = np.array([fitted.apply(score) for score in scores])
    assert calibration_error(reliability(mended, right)) < 0.03 < 0.1 < calibration_error(reliability(scores, right))
    assert fit_calibration([]) == Calibration(slope=1, intercept=0)
