import numpy as np
import pytest
import torch
from sklearn import linear_model

from mner.layers.ridge import Ridge, related
from mner.layers.vote import VotingRegions


def random_posts(posts):
    random = np.random.default_rng(posts)
    pictures, counts = random.normal(1, 2, (posts, 20)), random.poisson(0.6, (posts, 3))
    counts[0] = 0
    return pictures, counts


def word_by_word(pictures, counts):
    """Each entity word's post and label, and the penalty."""
    post, label = np.array([at for at, count in np.ndenumerate(counts) for _ in range(count)]).T
    return post, np.eye(3)[label], 5 * pictures[post].var(0).sum() * len(post) / len(set(post))


@pytest.mark.parametrize("posts", [5, 600])
def test_it_is_a_ridge_regression_over_entity_words(posts):
    pictures, counts = random_posts(posts)
    post, labels, penalty = word_by_word(pictures, counts)
    ridge = Ridge(torch.tensor(pictures), torch.tensor(counts).double())
    oracle = linear_model.Ridge(penalty).fit(pictures[post], labels)
    np.testing.assert_allclose(ridge.weights, oracle.coef_.T, atol=1e-6)
    np.testing.assert_allclose(ridge.centre, pictures[post].mean(0), atol=1e-6)


@pytest.mark.parametrize("posts", [12, 300])
def test_left_out_answers_are_those_of_a_regression_without_the_post(posts):
    pictures, counts = random_posts(posts)
    post, labels, penalty = word_by_word(pictures, counts)
    answers = Ridge(torch.tensor(pictures), torch.tensor(counts).double()).left_out()
    for out in (0, 1, 2, posts - 2, posts - 1):
        oracle = linear_model.Ridge(penalty).fit(pictures[post[post != out]], labels[post != out])
        np.testing.assert_allclose(answers[out], oracle.predict(pictures[[out]])[0] - labels.mean(0), atol=1e-5)


def clusters(unrelated, apart):
    """400 posts, some labelled with no regard to their pictures, then new pictures and what they show."""
    random = np.random.default_rng(0)
    shown = random.integers(0, 4, 3400)
    pictures = torch.tensor(random.normal(0, apart, (4, 64))[shown] + random.normal(0, 1, (3400, 64))).float()
    labels = np.where(random.random(400) < unrelated, random.integers(0, 4, 400), shown[:400])
    return pictures[:400], torch.eye(4).double()[labels], pictures[400:], torch.tensor(shown[400:])


@pytest.mark.parametrize("unrelated", [0, 0.3, 0.6])
def test_the_share_of_unrelated_pictures_is_found(unrelated):
    pictures, counts, _, _ = clusters(unrelated, apart=0.6)
    kept = counts * related(Ridge(pictures, counts).left_out(), counts)
    assert kept.sum() / counts.sum() == pytest.approx(1 - unrelated, abs=0.1)


@pytest.mark.parametrize(("unrelated", "apart", "most"), [(0.5, 0.4, 0.6), (0, 0.15, 1.02)])
def test_the_vote_gains_on_one_regression_if_pictures_are_unrelated_and_loses_nothing_if_they_are_only_hard(
    unrelated, apart, most
):
    pictures, counts, new, shown = clusters(unrelated, apart)
    regions = VotingRegions(64, 4, 1)
    regions.fit(pictures, counts)
    vote, plain = (
        (((new - own.centre) @ own.weights).argmax(1) != shown).sum() for own in (regions, Ridge(pictures, counts))
    )
    assert vote <= most * plain


def test_where_every_picture_is_related_the_vote_is_one_regression_at_the_scale_of_log_odds():
    pictures, counts, _, _ = clusters(0, apart=1)
    regions = VotingRegions(64, 4, 1)
    regions.fit(pictures, counts)
    words = pictures.double().numpy()
    oracle = linear_model.Ridge(5 * words.var(0).sum()).fit(words, 4 * counts.numpy())
    np.testing.assert_allclose(regions.weights, oracle.coef_.T, atol=1e-5)
    np.testing.assert_allclose(regions.centre, words.mean(0), atol=1e-5)


def test_features_that_are_not_finite_are_left_for_training_to_report():
    pictures, counts, _, _ = clusters(0, apart=1)
    pictures[7] = torch.inf
    regions = VotingRegions(64, 4, 1)
    regions.fit(pictures, counts)
    assert not regions(torch.ones(1, 1, 64), None).isfinite().any()
