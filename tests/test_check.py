import tiny

import mner
from mner.checking import benchmarks


def kinds(report):
    return {(problem.get("split"), problem["kind"]): problem["count"] for problem in report["problems"]}


def test_clean_data_has_its_counts_and_no_problems(cli, tmp_path):
    posts = [{"text": f"Ada {number}", "entities": [[0, 3, "PER"]]} for number in range(10)]
    report = cli("check", tiny.write_lines(tmp_path / "a.jsonl", posts), "--json").json
    assert (report["posts"], report["entities"], report["problems"]) == (10, 10, [])


def test_each_problem_is_found(cli, tmp_path):
    (tmp_path / "broken.jpg").write_text("no")
    train = [
        {"id": 1, "tokens": ["Ada", "in", "Rome"], "ner_tags": ["B-PER", "O", "I-LOC"], "image": "gone.jpg"},
        {"id": 1, "text": "New Yorkers", "entities": [[0, 8, "LOC"], [4, 8, "PER"]], "image": "broken.jpg"},
        {"text": "twice", "entities": []},
        {"text": "twice", "entities": [[0, 5, "PER"]]},
        {"text": ""},
        {"no": "text"},
    ]
    tiny.write_lines(tmp_path / "train.jsonl", train)
    tiny.write_lines(tmp_path / "dev.jsonl", [{"text": "twice", "entities": [[0, 5, "ORG"]]}])
    once = "orphan_tag missing_image unreadable_image duplicate_id inside_word overlap duplicate conflict empty_post"
    assert kinds(mner.check(tmp_path)) == {
        **{("train", kind): 1 for kind in [*once.split(), "unlabelled", "bad_row"]},
        ("train", "rare_label"): 2,
        ("valid", "shared_post"): 1,
        ("valid", "unseen_label"): 1,
    }
    ran = cli("check", tmp_path)
    assert ran.status == 1
    assert "train.jsonl:6: no text" in ran.out


def test_a_standard_split_is_recognised_and_so_is_a_relabelled_copy(monkeypatch):
    original = [{"id": 1, "text": "Ada", "entities": [[0, 3, "PER"]]}]
    monkeypatch.setattr(benchmarks, "_STANDARD", [("Mine", benchmarks.Digests().plus(next(mner.read(original))))])
    assert mner.check(original)["benchmark"] == {"name": "Mine", "original_labels": True}
    assert (None, "relabelled") in kinds(mner.check(original, label_map={"PER": "ORG"}))
    assert mner.check([{"id": 2, "text": "Bo"}])["benchmark"] is None
