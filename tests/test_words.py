from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

import mner
from mner.batching import make_windows
from mner.text.pieces import Piecer
from mner.text.words import SplitRule, fit_rule

RULES = st.builds(SplitRule, **dict.fromkeys(SplitRule.model_fields, st.booleans()))


def words(text, rule=SplitRule()):  # noqa: B008
    return [text[start:end] for start, end in rule.split(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (" \n\u200b", []),
        (
            "Owen's well-known #NBA2K, @a_b!",
            ["Owen", "'", "s", "well", "-", "known", "#", "NBA2K", ",", "@", "a_b", "!"],
        ),
        ("see https://t.co/aB3?x=1. (www.a.org)", ["see", "https://t.co/aB3?x=1", ".", "(", "www.a.org", ")"]),
        ("http://t.co/x北京 http://t.co/y😀", ["http://t.co/x", "北", "京", "http://t.co/y", "😀"]),
        ("Paris🇫🇷👨‍👩‍👧👍🏽ok", ["Paris", "🇫🇷", "👨‍👩‍👧", "👍🏽", "ok"]),
        ("Beyonce\u0301 नमस्ते مرحبا", ["Beyonce\u0301", "नमस्ते", "مرحبا"]),
        ("我在iPhone上", ["我", "在", "iPhone", "上"]),
        ("ที่นี่", ["ที่", "นี่"]),
    ],
)
def test_splitting(text, expected):
    assert words(text) == expected


@given(st.text(), RULES)
def test_words_are_in_order_and_lose_no_letter(text, rule):
    spans = rule.split(text)
    assert all(start < end for start, end in spans)
    assert all(before[1] <= after[0] for before, after in pairwise(spans))
    assert list(filter(str.isalnum, "".join(words(text, rule)))) == list(filter(str.isalnum, text))


@pytest.mark.parametrize(
    "tokens", [["@ada", "loves", "#Rome"], ["@", "ada", "loves", "#", "Rome"], ["Owen's", "alley-oop"], list("山水ab")]
)
def test_the_fitted_rule_splits_raw_text_as_the_training_data_is_split(tokens):
    rule = fit_rule(list(mner.read([{"tokens": tokens}])))
    raw = " ".join(tokens).replace("@ ", "@").replace("# ", "#").replace("a b", "ab")
    assert words(raw, rule) == tokens


@pytest.fixture(scope="module")
def tokenizer(encoders):
    return Tokenizer.from_file(str(encoders / "text" / "tokenizer.json"))


@given(st.lists(st.text("ab😀", min_size=1, max_size=12), max_size=60), st.integers(8, 40))
def test_windows_fit_the_encoder_and_answer_for_each_word_once(tokenizer, tokens, most):
    piecer, [post] = Piecer(tokenizer, most, True), mner.read([{"tokens": tokens}])
    windows = make_windows(post.text, post.words, piecer)
    assert [word for window in windows for word in window.core] == list(range(len(tokens)))
    for window in windows:
        assert len(window.pieces) <= most
        for word in window.core:
            assert window.pieces[window.word_starts[word - window.first]] == piecer.pieces(tokens[word])[0]


def test_a_special_token_in_a_post_is_text(tokenizer):
    assert tokenizer.token_to_id("</s>") not in Piecer(tokenizer, 32, True).pieces("</s>")
