"""`mner.train`. Everything that can be checked is checked before torch is imported."""

import logging
import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mner.config import DEFAULT_PRESET, Config, preset_config, read_settings
from mner.errors import InputError, require
from mner.files import partial_folder
from mner.folder import check_target
from mner.formats.options import ReadOptions
from mner.loading import load
from mner.runtime.tagger import Tagger
from mner.training.data import TrainingData, load_data
from mner.training.distilling import check_student, with_teacher

log = logging.getLogger("mner")


def train(
    data: Any,
    out: str | os.PathLike[str],
    *,
    valid: Any = None,
    preset: str = DEFAULT_PRESET,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    text_encoder: str | os.PathLike[str] | None = None,
    image_encoder: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    teacher: str | os.PathLike[str] | None = None,
    unlabelled: Any = None,
    **options: Any,
) -> Tagger:
    """Train a model, write its folder to `out`, and return it as a tagger.

    `data` is a folder or dict of splits, or anything that `mner.read` takes; `options` are those of `mner.read`.
    Later settings win: the preset, the `config` file, `settings` (such as `{"image.frozen": True}`), then the
    named arguments. `distill` explains `teacher` and `unlabelled`.
    """
    require("train", "Training")
    named = {
        "train.epochs": epochs,
        "train.seed": seed,
        "text.encoder": text_encoder and os.fspath(text_encoder),
        "image.encoder": image_encoder and os.fspath(image_encoder),
    }
    resolved = preset_config(preset).updated(read_settings(Path(config)) if config else {}).updated(settings or {})
    resolved = resolved.updated({key: value for key, value in named.items() if value is not None})
    target = Path(out).expanduser().resolve()
    check_target(target, overwrite)
    posts = load_data(data, valid, ReadOptions(**options), resolved)
    imitated = None
    if teacher is not None:
        check_student(teacher, target, resolved)
        posts, imitated = with_teacher(posts, teacher, unlabelled, ReadOptions(**options), device)
    elif unlabelled is not None:
        raise InputError("Unlabelled posts need a teacher to label them. Use mner.distill.")
    _fit(posts, resolved, imitated, device, target, resume, overwrite)
    return load(target, device=device)


def distill(
    teacher: str | os.PathLike[str], data: Any, out: str | os.PathLike[str], *, preset: str = "fast", **options: Any
) -> Tagger:
    """Train a student on `data` and on `teacher`'s scores for each word. `options` are those of `train`.

    `unlabelled=` gives more posts, which the teacher labels.
    """
    return train(data, out, preset=preset, teacher=teacher, **options)


def _fit(
    posts: TrainingData,
    config: Config,
    teacher: Tagger | None,
    device: str | None,
    out: Path,
    resume: bool,
    overwrite: bool,
) -> None:
    from mner.training.workspace import STATE, workspace

    leads = int(os.environ.get("RANK", 0)) == 0
    if not leads:
        log.setLevel(logging.ERROR)
    with workspace(out, resume, overwrite) if leads else nullcontext(partial_folder(out)) as work:
        from mner.models.hardware import choose_device
        from mner.training.run import Run
        from mner.training.team import Team

        (team := Team(choose_device(device))).wait()  # until the leader has made the folder
        if resume and not (work / STATE).exists():
            log.info("There is no checkpoint to resume from, so training starts at the beginning.")
        run = Run(posts, config, team, teacher)
        try:
            progress = run.fit(work)
        except KeyboardInterrupt:
            if (work / STATE).exists():
                log.warning(
                    "Training was stopped. To go on from the last checkpoint, repeat the command with --resume."
                )
            raise
        team.wait()
        if leads:
            check_target(out, overwrite)  # it may have been filled in the meantime
            run.save(progress, out, work)
    team.wait()
