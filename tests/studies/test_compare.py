from random import Random

import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

import mner
from mner.scoring.bootstrap import paired_bootstrap
from mner.scoring.mistakes import outcomes
from mner.swapping import swap_images


def post(number, labels):
    entities = [{"start": 2 * at, "end": 2 * at + 1, "label": label} for at, label in enumerate(labels) if label != "O"]
    return {"id": number, "text": "a b c", "entities": entities}


@pytest.fixture
def labellings():
    random = Random(0)
    gold = [random.choices("OXY", k=3) for _ in range(120)]
    noisy = (
        [[random.choice("OXY") if random.random() < p else tag for tag in tags] for tags in gold] for p in (0.25, 0.3)
    )
    return [gold, *noisy]


def test_it_agrees_with_a_plain_loop(labellings, cli, tmp_path):
    gold, a, b = labellings

    def f1(system, chosen):
        pairs = [pair for at in chosen for pair in zip(gold[at], system[at], strict=True)]
        return 2 * sum(g == p != "O" for g, p in pairs) / sum((g != "O") + (p != "O") for g, p in pairs)

    random = Random(1)
    differences = sorted(
        f1(a, chosen) - f1(b, chosen) for chosen in (random.choices(range(120), k=120) for _ in range(3000))
    )
    records = [[post(*numbered) for numbered in enumerate(side)] for side in labellings]
    records[2].reverse()  # joined by id
    found = cli(
        "compare", *(tiny.write_lines(tmp_path / f"{n}.jsonl", own) for n, own in enumerate(records)), "--json"
    ).json
    assert found["difference"] == pytest.approx(f1(a, range(120)) - f1(b, range(120)))
    assert found["interval"] == pytest.approx([differences[75], differences[-76]], abs=0.006)
    assert found["p_value"] == pytest.approx(sum(d <= 0 for d in differences) / 3000, abs=0.025)


def test_a_system_is_no_better_than_itself_and_a_lost_post_is_an_error(labellings):
    gold, a, _ = ([post(*numbered) for numbered in enumerate(side)] for side in labellings)
    same = mner.compare(gold, a, a)
    assert (same.difference, same.interval, same.p_value) == (0, (0, 0), 1)
    with pytest.raises(mner.InputError, match='id "119"'):
        mner.compare(gold, a, a[:-1])


def test_seeds_that_disagree_make_a_difference_noise():
    good, fair, bad = (np.array([[2, 2]] * right + [[0, 2]] * (500 - right)) for right in (490, 400, 350))
    assert not paired_bootstrap([good], [fair]).is_noise
    assert paired_bootstrap([good, bad, bad, good], [fair]).is_noise


def test_each_kind_of_mistake():
    gold = [mner.Entity(*span) for span in [(0, 2, "A"), (3, 5, "A"), (6, 9, "A"), (10, 12, "A")]]
    predicted = [mner.Entity(*span) for span in [(0, 2, "A"), (3, 5, "B"), (7, 9, "B"), (12, 14, "A")]]
    assert [outcome.kind for outcome in outcomes(gold, predicted)] == [
        "correct",
        "type",
        "boundary",
        "missed",
        "spurious",
    ]


_ENTITIES = st.sets(
    st.builds(
        lambda a, n, label: mner.Entity(a, a + n, label), st.integers(0, 9), st.integers(1, 3), st.sampled_from("AB")
    )
)


@given(_ENTITIES, _ENTITIES)
def test_every_entity_is_in_one_outcome(gold, predicted):
    found = outcomes(list(gold), list(predicted))
    for side, kept in (
        (gold, [o.gold for o in found if o.gold]),
        (predicted, [o.predicted for o in found if o.predicted]),
    ):
        assert len(kept) == len(side) and set(kept) == side
    assert sum(outcome.kind == "correct" for outcome in found) == len(gold & predicted)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_swapping_changes_just_that_share_of_the_pictures(share):
    posts = [mner.Post("a", (f"{number % 3}.jpg",)) for number in range(50)] + [mner.Post("no picture")]
    swapped = swap_images(posts, share, seed=0)
    assert sum(a.images != b.images for a, b in zip(posts, swapped, strict=True)) == round(50 * share)
