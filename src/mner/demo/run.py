"""Trains a small guarded model on the sample, then tags one sentence with two new pictures."""

from pathlib import Path
from random import Random

from mner.demo.pictures import draw
from mner.demo.sample import write_sample
from mner.errors import InputError, require
from mner.evaluation import evaluate
from mner.result import Result
from mner.scoring.scores import Scores
from mner.training.api import train

SENTENCE = "Jaguar is back"
SETTINGS = {
    "text": {"encoder": "sentence-transformers/all-MiniLM-L6-v2"},
    "image": {"encoder": "microsoft/resnet-18", "size": 128},
    "train": {"batch_size": 16, "min_steps": 0, "head_lr": 2e-3},
}


def run_demo(folder: Path, device: str | None = None) -> tuple[Scores, dict[str, Result]]:
    """The test scores, and the sentence's result with each picture. The sample and the model stay in `folder`."""
    require("train", "The demo")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: this already exists. Choose another --out.")
    write_sample(folder / "data")
    tagger = train(folder / "data", folder / "model", preset="fast", settings=SETTINGS, device=device)
    results = {}
    for subject in ("car", "cat"):
        picture = folder / f"{subject}.png"
        draw(subject, Random(1)).save(picture)
        results[subject] = tagger.tag(SENTENCE, picture)
    return evaluate(tagger, folder / "data"), results
