import io
import json
import logging
import os
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import hypothesis
import pytest
import tiny
from filelock import FileLock

import mner
from mner.cli.app import main

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")

if not os.environ.get("MNER_HUB"):
    os.environ["HF_HUB_OFFLINE"] = "1"


def pytest_runtest_setup(item):
    if item.get_closest_marker("data") and not os.environ.get("MNER_DATA"):
        pytest.skip("set MNER_DATA to the folder of the data sets")
    if item.get_closest_marker("hub") and not os.environ.get("MNER_HUB"):
        pytest.skip("set MNER_HUB=1 to download models")
    if item.get_closest_marker("cuda") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    import torch

    torch.set_num_threads(1)  # threads only slow down models this small
    folder = tmp_path_factory.mktemp("encoders")
    tiny.save_text_encoder(folder / "text")
    tiny.save_resnet(folder / "resnet")
    tiny.save_vit(folder / "vit")
    tiny.save_detector(folder / "detector")
    return folder


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return tiny.write_data(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def train(encoders, data):
    """`mner.train` with a tiny model."""

    def train(out, preset="base", settings=None, source=data, **options):
        chosen = tiny.settings(encoders, preset) | (settings or {})
        return mner.train(source, out, preset=preset, settings=chosen, **options)

    return train


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """A model folder that the first worker to need it makes, and all of them read."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def once(name, make):
        folder = shared / name / "model"
        with FileLock(shared / name / "lock"):
            if not folder.exists():
                make(folder)
        return folder

    return once


@pytest.fixture(scope="session")
def trained(train, once):
    """The folder of a preset's tiny model."""
    return lambda preset: once(preset, lambda folder: train(folder, preset))


@pytest.fixture(scope="session")
def exported(trained, data, once):
    """The folder of that model's int8 export."""
    return lambda preset: once(f"{preset}-export", lambda folder: mner.export(trained(preset), folder, data=data))


@pytest.fixture(scope="session")
def tagger(trained):
    return mner.load(trained("base"))


@pytest.fixture(scope="session")
def browser():
    """Chromium, with a page's requests and script errors recorded on it."""
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the PATH")

    @contextmanager
    def page(address):
        with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=program).new_page()
            tab.requests, tab.errors = [], []
            tab.on("request", lambda request: tab.requests.append(request.url))
            tab.on("pageerror", lambda error: tab.errors.append(error))
            tab.on("console", lambda message: "Content Security" in message.text and tab.errors.append(message.text))
            tab.goto(address)
            yield tab

    return page


@pytest.fixture(scope="session")
def real_data():
    return Path(os.environ["MNER_DATA"])


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process."""
    log = logging.getLogger("mner")

    def run(*arguments, stdin=b""):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            for name in ("handlers", "propagate"):  # so that they are put back
                patch.setattr(log, name, getattr(log, name))
            patch.setattr(signal, "signal", lambda *_: None)
            patch.setattr(sys, "argv", ["mner", *map(str, arguments)])
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            main()
        return Ran(stop.value.code, *capsys.readouterr())

    return run
