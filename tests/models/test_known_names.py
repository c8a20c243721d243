import math
import shutil
from random import Random

import numpy as np
import pytest
import tiny

import mner
from mner.post import Entity, Post
from mner.text.names import KnownNames
from mner.text.words import SplitRule

RULE, LABELS = SplitRule(), ["ORG", "PER"]


def post(text, *marked, orphan=False):
    entities = [Entity(at := text.index(name), at + len(name), label, name, orphan=orphan) for name, label in marked]
    return Post(text, entities=entities)


def nudged(names, text):
    """The tags that each word is nudged towards."""
    nudges = names.nudges(text, words := RULE.split(text), 5)
    return {
        text[start:end]: row.nonzero()[0].tolist() for (start, end), row in zip(words, nudges, strict=True) if row.any()
    }


def test_a_name_is_known_in_any_case_and_spacing():
    names = KnownNames.learn([post("I love One Direction !", ("One Direction", "PER"))], LABELS, RULE, 1)
    assert nudged(names, "go ONE direction") == {"ONE": [3], "direction": [4]}
    assert nudged(names, "#OneDirection .") == {"OneDirection": [3]}
    assert nudged(names, "one-direction") == {"one": [3], "-": [4], "direction": [4]}
    assert nudged(names, "one more direction \ud83d") == {}


def test_only_a_label_that_a_name_mostly_has_is_nudged():
    posts = [post("Ford", ("Ford", label)) for label in LABELS]
    posts += [post("Apple pie", ("Apple", "ORG")), post("an apple"), post("one apple")]
    posts += [
        post("Delta Air", ("Delta Air", "ORG")),
        post("Air", ("Air", "PER")),
        post("Zed", ("Zed", "PER"), orphan=True),
    ]
    assert nudged(KnownNames.learn(posts, LABELS, RULE, 1), "Ford , Apple , Zed , Air") == {}


@pytest.mark.parametrize("seed", range(5))
def test_nudges_are_the_log_odds_of_plain_counts(seed):
    random = Random(seed)
    rows = [(f"name{random.randrange(12)}", random.choice(["ORG", "PER", "PER", "PER", None])) for _ in range(50)]
    posts = [post(f"see {name}", *([(name, label)] if label else [])) for name, label in rows]
    names = KnownNames.learn(posts, LABELS, RULE, 1.5)
    for name in {name for name, _ in rows}:
        seen, expected = [label for own, label in rows if own == name], np.zeros((1, 5))
        for tag, label in ((1, "ORG"), (3, "PER")):
            odds = math.log((seen.count(label) + 0.3) / (len(seen) - seen.count(label) + 0.3))
            expected[0, tag] = 1.5 * min(2, max(0, odds))
        np.testing.assert_allclose(names.nudges(name, [(0, len(name))], 5), expected, rtol=1e-6)


def test_the_file_has_no_name_and_other_words_seldom_match(tmp_path):
    posts = [post(f"patient{number}", (f"patient{number}", "PER")) for number in range(300)]
    (names := KnownNames.learn(posts, LABELS, RULE, 1)).write(tmp_path / "names.npz")
    assert KnownNames.read(tmp_path / "names.npz") == names
    assert b"patient" not in (tmp_path / "names.npz").read_bytes()
    random = Random(0)
    assert 5 < sum(bool(nudged(names, str(random.getrandbits(60)))) for _ in range(20_000)) < 40


def test_posts_with_no_name_that_can_be_known(tmp_path):
    KnownNames.learn([post("nothing"), post("a 😀", ("😀", "PER"))], LABELS, RULE, 1).write(tmp_path / "names.npz")
    assert nudged(KnownNames.read(tmp_path / "names.npz"), "a 😀") == {}


def test_a_model_and_its_export_nudge_a_known_name_in_any_window(train, tmp_path):
    posts = [
        {"text": f"we saw {name}", "entities": [{"start": 7, "end": 7 + len(name), "label": "WHO"}]}
        for name in tiny.NAMES
    ]
    (data := tmp_path / "data").mkdir()
    for split in ("train", "valid"):
        tiny.write_lines(data / f"{split}.jsonl", posts)
    without, known = (
        train(tmp_path / str(weight), "base", {"guarded.known_names": weight, "train.epochs": 1}, source=data)
        for weight in (0, 2)
    )
    assert not (tmp_path / "0/names.npz").exists()
    long, expected = Post("look at BOPEEP today " * 30), np.zeros((120, 3))
    expected[2::4, 1] = 2 * math.log(1.3 / 0.3)
    for tagger in (known, mner.export(tmp_path / "2", tmp_path / "export")):
        [own], [plain] = tagger.read([long]), without.read([long])
        assert len(own.windows) > 2
        np.testing.assert_allclose(own["emissions"] - plain["emissions"], expected, atol=1e-3)


def test_a_model_without_its_names_is_refused(trained, tmp_path):
    (shutil.copytree(trained("base"), tmp_path / "copy") / "names.npz").unlink()
    with pytest.raises(mner.InputError, match=r"names\.npz.*Copy the whole"):
        mner.load(tmp_path / "copy")
