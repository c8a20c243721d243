"""An unfinished run: a folder beside the model's target, from which `resume` goes on."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from mner.config import flatten
from mner.errors import InputError
from mner.files import replacing
from mner.folder import METRICS
from mner.training.workspace import STATE

FORMAT_VERSION = 1


@dataclass
class Progress:
    """How far a run has got. `history` has one record for each finished epoch."""

    step: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    loss_sums: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0

    @property
    def best(self) -> dict[str, Any]:
        """The epoch with the best validation F1; the latest, of equals."""
        return max(reversed(self.history), key=lambda record: record["valid_f1"])

    def stalled(self, patience: int) -> bool:
        scores = [record["valid_f1"] for record in self.history]
        return any(scores) and len(scores) - 1 - scores.index(max(scores)) >= patience

    def log_lines(self) -> str:
        return "".join(json.dumps(record) + "\n" for record in self.history)


class Checkpoints:
    """Only trained weights are stored: the rest are loaded from the pretrained encoders again.

    `identity` is everything that a resumed run must share with the first for the result to be the same.
    """

    def __init__(
        self, folder: Path, identity: dict[str, Any], model: nn.Module, optimizer: torch.optim.Optimizer
    ) -> None:
        self.folder, self._identity, self._optimizer = folder, dict(flatten(identity)), optimizer
        self._weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}

    def save_best(self, progress: Progress) -> None:
        """Call it before `save`, so that the state always names a best epoch that is on disk."""
        self._write(dict(self._weights), self._best_path(progress), {})

    def save(self, progress: Progress) -> None:
        tensors: dict[str, Tensor] = dict(self._weights)
        for name, weight in self._weights.items():
            tensors |= {f"{name}:{key}": value for key, value in self._optimizer.state.get(weight, {}).items()}
        record = {"format_version": FORMAT_VERSION, "identity": self._identity, "progress": asdict(progress)}
        self._write(tensors, self.folder / STATE, {"mner": json.dumps(record)})
        with replacing(self.folder / METRICS) as draft:
            draft.write_text(progress.log_lines(), encoding="utf-8")
        for path in self.folder.glob("best-*.safetensors"):
            if not progress.history or path != self._best_path(progress):
                path.unlink()

    def restore(self) -> Progress:
        path = self.folder / STATE
        if not path.exists():
            return Progress()
        with safe_open(path, "pt") as file:
            record = json.loads(file.metadata()["mner"])
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: a newer mner wrote this checkpoint. Upgrade mner.")
        for key, before in record["identity"].items():
            if self._identity.get(key) != before:
                raise InputError(
                    f"{self.folder}: cannot resume, since {key} was {before} and is now {self._identity.get(key)}. "
                    "Repeat the first command with --resume, or start again with --overwrite."
                )
        tensors = load_file(path)
        if missing := self._weights.keys() - tensors.keys():
            raise InputError(
                f"{self.folder}: cannot resume, since the checkpoint has no {min(missing)}. "
                "Put back the encoders and the mner that it was made with, or start again with --overwrite."
            )
        self._load_weights(tensors)
        for key, value in tensors.items():
            name, _, part = key.partition(":")
            if part:
                weight = self._weights[name]
                self._optimizer.state[weight][part] = value.to(weight.device, copy=True)
        return Progress(**record["progress"])

    def restore_best(self, progress: Progress) -> None:
        self._load_weights(load_file(self._best_path(progress)))

    def _best_path(self, progress: Progress) -> Path:
        return self.folder / f"best-{progress.best['epoch']}.safetensors"

    def _load_weights(self, tensors: dict[str, Tensor]) -> None:
        for name, weight in self._weights.items():
            weight.detach().copy_(tensors[name])

    @staticmethod
    def _write(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str]) -> None:
        with replacing(path) as draft:
            save_file({name: tensor.detach().contiguous() for name, tensor in tensors.items()}, draft, metadata)
