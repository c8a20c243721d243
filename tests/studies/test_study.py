import csv
import json

import pytest
import tiny

import mner
from mner.studies import api
from mner.studies.tables import Figure, Table
from mner.studies.writing import latex, markdown, write_forms


@pytest.fixture
def study(encoders, data, cli, tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps(tiny.settings(encoders, "cua")))
    return lambda kind, *more: cli(
        "study", kind, data, "--out", tmp_path / "out", "--config", tmp_path / "settings.json", *more
    )


def test_the_paper_study_writes_every_table_and_keeps_no_weights(study, tmp_path):
    tables = study("paper", "--seeds", "0", "--epochs", "2", "--json").json
    assert [len(tables[name]["rows"]) for name in ("models", "ablations", "swaps", "speed")] == [2, 8, 5, 2]
    assert all(0.269 < row["picture weight"] < 0.731 for row in tables["gates"]["rows"])
    assert {path.name for path in (tmp_path / "out").glob("*.*")} == {
        f"{n}.{s}" for n in tables for s in ("md", "tex", "csv", "json")
    }
    assert len(list((tmp_path / "out/runs").iterdir())) == 9
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_study_resumes_and_its_figures_are_those_of_its_predictions(study, data, tmp_path, monkeypatch):
    arguments, runs = ["--preset", "text", "--preset", "base", "--json"], []
    monkeypatch.setattr(
        api, "train", lambda *a, **k: runs.append(k["settings"]["train"]["seed"]) or mner.train(*a, **k)
    )
    study("models", *arguments, "--seeds", "0")
    text, base = study("models", *arguments, "--seeds", "0,1").json["models"]["rows"]
    swaps = study("swaps", "--preset", "base", "--seeds", "0,1", "--json").json["swaps"]["rows"]
    assert runs == [0, 0, 1, 1]
    assert (text["F1"], base["F1"], base["F1 sd"], base["verdict"]) == (50, 100, 0, "better")
    assert [round(row["F1"]) for row in swaps] == [100, 69, 39, 0, 50]
    assert mner.score(data, next(tmp_path.glob("out/runs/text-*/predictions.jsonl"))).strict.f1 == 0.5


def test_a_grid_runs_each_combination_and_checks_its_keys_first(study, tmp_path):
    assert "not a setting" in study("grid", "--grid", "cua.lambda=1,2").err
    assert not (tmp_path / "out").exists()
    grid = ["--grid", "cua.kl_weight=0,0.1", "--grid", "cua.temperature=0.1,0.2"]
    assert len(study("grid", *grid, "--seeds", "0", "--epochs", "1", "--json").json["grid"]["rows"]) == 4
    configs = [json.loads(path.read_text())["config"]["cua"] for path in tmp_path.rglob("result.json")]
    assert len({(config["kl_weight"], config["temperature"]) for config in configs}) == 4


def test_names_stay_text_in_every_form(tmp_path):
    table = Table("t", "note", [{"model": r"=a_b|<i>\x", "F1": Figure(1, 0.5, 1)}])
    assert r"| =a\_b\|\<i>\\x | 1.0 ± 0.5 |" in markdown(table)
    assert r"=a\_b\textbar{}\textless{}i\textgreater{}\textbackslash{}x & 1.0 $\pm$ 0.5" in latex(table)
    write_forms(table, tmp_path)
    assert next(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))["model"].startswith("'=")
