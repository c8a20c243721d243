"""The manual's examples work, and its tables agree with the code."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import tiny
import typer

import mner
from mner.cli.app import app
from mner.config import PRESETS, flatten, preset_config

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
MANUAL = "\n".join(PAGES.values())


def blocks(opening, text=MANUAL):
    return re.findall(rf"^```{opening}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(text):
    lines = [line for block in blocks("sh", text) for line in block.replace("\\\n", "").splitlines()]
    return [shlex.split(line)[1:] for line in lines if line.startswith("mner ")]


@pytest.mark.parametrize(("name", "content"), blocks(r"\w+ (\S+)"))
def test_each_formats_example_is_read(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    [post] = mner.read(tmp_path / name)
    assert (post.text, tiny.spans(post)) == ("Jaguar is back", [(0, 6, "ORG")])


@pytest.mark.parametrize("arguments", commands(MANUAL), ids=" ".join)
def test_each_command_parses(arguments):
    given = typer.main.get_command(app).commands[arguments[0]].make_context("mner", arguments[1:]).params
    settings = dict(setting.split("=") for setting in given.get("settings") or [])
    assert preset_config("base").updated(settings).model in ("guarded", "cua", "mfd", "text")


@pytest.fixture
def workplace(encoders, data, tmp_path, monkeypatch):
    """A folder with the manual's files, in which the default preset is tiny."""
    monkeypatch.setitem(PRESETS, "base", preset_config("base").updated(tiny.settings(encoders, "base")).model_dump())
    monkeypatch.chdir(tmp_path)
    shutil.copytree(data, "data")
    Path("car.jpg").write_bytes(tiny.picture("RED", format="JPEG"))


@pytest.mark.parametrize("code", blocks("python"))
def test_each_python_example_runs(code, workplace, trained, capsys):
    if "mner.train" not in code:
        shutil.copytree(trained("base"), "runs/mine")
    exec(code, {})
    assert capsys.readouterr().out


def test_the_walk_through_runs(workplace, cli):
    for arguments in commands(PAGES[ROOT / "docs/your-data.md"]):
        assert cli(*arguments).status == 0, arguments
    assert Path("report.html").exists()


def test_the_reference_has_every_setting_and_its_default():
    documented = dict(
        re.findall(
            r"^\| `((?:model|text\.|image\.|train\.)\w*)` \| `(.*?)` \|",
            PAGES[ROOT / "docs/reference.md"],
            re.MULTILINE,
        )
    )
    actual = dict(flatten(preset_config("base").model_dump(exclude={"guarded", "cua", "mfd"})))
    assert documented.keys() == actual.keys()
    assert all(
        value in (documented[key], None) or json.loads(documented[key]) == value for key, value in actual.items()
    )


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                anchor
            )
