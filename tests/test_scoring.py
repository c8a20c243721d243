import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

import mner

TAGS = st.sampled_from(["O", "B-PER", "I-PER", "B-creative-work", "I-creative-work"])
POSTS = st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8), min_size=1, max_size=5)


def records(tag_lists):
    return [{"tokens": ["w"] * len(tags), "ner_tags": tags} for tags in tag_lists]


def post(text, *spans, **fields):
    return {"text": text, "entities": [list(span) for span in spans], **fields}


@given(POSTS)
def test_scores_match_seqeval_in_both_modes(posts):
    opening = ["B-PER", "B-creative-work"]  # shows that the tags are BIO, and not IOB1
    gold, predicted = ([opening, *([pair[side] for pair in pairs] for pairs in posts)] for side in (0, 1))
    scores = mner.score(records(gold), records(predicted))
    for ours, mode in ((scores.lenient, {}), (scores.strict, {"mode": "strict", "scheme": IOB2})):
        report = classification_report(gold, predicted, output_dict=True, zero_division=0, **mode)
        for name, score in [("micro avg", ours), *ours.by_label.items()]:
            expected = [report[name][key] for key in ("precision", "recall", "f1-score", "support")]
            assert [score.precision, score.recall, score.f1, score.gold] == pytest.approx(expected)


def test_posts_are_joined_by_id():
    gold = [post("Ada", (0, 3, "PER"), id=1), post("Rome", (0, 4, "LOC"), id=2)]
    assert mner.score(gold, gold[::-1]).strict.f1 == 1


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([post("Ada", id=1)], 'id "2" is not among the predictions'),
        ([post("Ada")], "2 gold posts but 1 predicted"),
        ([post("Ada"), post("Paris")], 'the text "Paris" is not that of row 2'),
        ([{"text": "Ada"}, {"text": "Rome"}], "no post is labelled"),
    ],
)
def test_posts_that_differ_are_an_error(predicted, message):
    with pytest.raises(mner.InputError, match=message):
        mner.score([post("Ada", (0, 3, "PER"), id=1), post("Rome", id=2)], predicted)


def test_raw_predictions_score_against_split_gold():
    gold = [{"tokens": ["Hi", ",", "Ada", "!"], "ner_tags": ["O", "O", "B-PER", "O"]}]
    assert mner.score(gold, [post("Hi, Ada!", (4, 7, "PER"))]).strict.f1 == 1


def test_overlapping_and_part_word_entities_are_counted():
    gold = [post("New Yorkers", (0, 8, "LOC"), (0, 11, "MISC"))]
    score = mner.score(gold, [post("New Yorkers", (0, 11, "MISC"))]).strict
    assert (score.gold, score.predicted, score.correct) == (2, 1, 1)


def test_labels_that_differ_in_name_stop_the_scoring_until_they_are_mapped(cli, tmp_path):
    gold = tiny.write_lines(tmp_path / "gold.jsonl", [post("Oscars", (0, 6, "OTHER"))])
    predicted = tiny.write_lines(tmp_path / "predicted.jsonl", [post("Oscars", (0, 6, "MISC"))])
    ran = cli("score", gold, predicted)
    assert ran.status == 2
    assert "gold.jsonl:1" in ran.err
    assert "--map OTHER=MISC" in ran.err
    scores = cli("score", gold, predicted, "--map", "OTHER=MISC", "--json").json
    figures = {"precision": 1, "recall": 1, "f1": 1, "gold": 1, "predicted": 1, "correct": 1}
    assert scores["strict"] == scores["lenient"] == figures | {"by_label": {"MISC": figures}}
