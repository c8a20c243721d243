"""The posts and models that are timed. Every post has a picture file of its own, so nothing is ever encoded twice."""

import os
import shutil
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

import mner
from mner.config import PRESETS
from mner.demo.pictures import draw
from mner.demo.sample import SUBJECTS, write_sample


def sample(work: Path) -> Path:
    if not (work / "sample").exists():
        write_sample(work / "sample")
    return work / "sample"


def sample_models(work: Path) -> dict[str, Path]:
    """Each preset but the largest, trained briefly on the built-in sample, and its export."""
    models = {}
    for preset in [name for name in PRESETS if name != "large"]:
        trained, exported = models[preset], models[f"{preset} export"] = work / preset, work / f"{preset}-export"
        if not trained.exists():
            settings = {"image.frozen": True, "train.min_steps": 0} | (
                {"image.regions": "grid"} if preset == "mfd" else {}
            )
            mner.train(sample(work), trained, preset=preset, epochs=3, settings=settings, resume=True)
        if not exported.exists():
            mner.export(trained, exported, data=sample(work))
    return models


def _photo(source: Path | None, size: tuple[int, int], random: Random, path: Path) -> Path:
    """With grain, since a smooth picture decodes far faster than a photo."""
    image = Image.open(source).convert("RGB") if source else draw(random.choice(list(SUBJECTS.values())), random)
    grain = np.random.default_rng(0).integers(-10, 10, (size[1], size[0], 1), np.int16)
    Image.fromarray((np.asarray(image.resize(size)) + grain).clip(0, 255).astype(np.uint8)).save(path, quality=88)
    return path


def write_case(
    work: Path, case: str, count: int, source: Path | None, photos: Path | None, context: Path | None = None
) -> Path:
    """`count` posts. "long" has ten posts' text in each, and "12mp" has 12-megapixel photos."""
    folder, random = work / f"posts-{case}", Random(0)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    texts = cycle(mner.read(source or sample(work) / "train.jsonl", no_images=True, context=context))
    pictures = sorted(photos.glob("*.jpg")) if photos else []
    if case == "12mp" or not pictures:
        size, kinds = ((4000, 3000), 2) if case == "12mp" else ((600, 450), 20)
        pictures = [
            _photo(own, size, random, folder / f"kind-{n}.jpg")
            for n, own in enumerate(pictures[:kinds] or [None] * kinds)
        ]
    else:
        pictures = [Path(shutil.copy(path, folder / f"kind-{n}.jpg")) for n, path in enumerate(pictures)]
    posts = []
    for number, picture in enumerate(islice(cycle(pictures), count)):
        os.link(picture, folder / f"{number}.jpg")
        post = mner.Post(" ".join(post.text for post in islice(texts, 10))) if case == "long" else next(texts)
        posts.append(replace(post, id=number, images=(f"{number}.jpg",)))
    mner.write(posts, folder / "posts.jsonl")
    return folder / "posts.jsonl"
