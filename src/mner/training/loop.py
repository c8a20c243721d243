"""The training loop: steps, validation, early stopping and checkpoints."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from mner.batching import collate, pad, stack
from mner.config import Config
from mner.errors import MnerError
from mner.layers.dropout import QuickDropout
from mner.layers.imitation import imitation_loss
from mner.models.base import Tensors, Text, TrainableModel
from mner.progress import progress_bar
from mner.scoring.scores import Scores
from mner.training.adversary import pushed
from mner.training.averaging import averaged, update_average
from mner.training.checkpoint import Checkpoints, Progress
from mner.training.examples import Example, epoch_batches
from mner.training.features import Features
from mner.training.optimizer import make_optimizer, set_rates
from mner.training.team import Team

log = logging.getLogger("mner")


class Trainer:
    """Trains a model on the device that it is already on."""

    def __init__(
        self, model: TrainableModel, config: Config, features: Features | None, bf16: bool, team: Team
    ) -> None:
        self.config, self._features, self._bf16 = config, features, bf16
        self._team = team
        if team.device.type == "cpu":  # with dropout, the fused attention falls back to fp32 there
            model.text_encoder.model.set_attn_implementation("eager")
        self._accelerator = self._team.accelerator
        self.model, self.optimizer = model, self._accelerator.prepare(make_optimizer(model, config.train))

    def step(self, batches: Sequence[Sequence[Example]], push: float) -> dict[str, float]:
        """One update from the accumulated batches, with an adversary's `push`. Returns the mean of each loss."""
        # Autocast keeps its bf16 copies of the weights until its outermost block ends, so the batches share them.
        with torch.autocast(self._device.type, enabled=False):
            sums = self._accumulate(batches, push)
        self._team.sum_gradients(self.model.parameters())
        norms = [self._accelerator.clip_grad_norm_(group, self.config.train.clip) for group in self.model.clip_groups()]
        if not all(norm.isfinite() for norm in norms):
            raise MnerError("training diverged: a gradient is not finite. Lower train.text_lr and train.head_lr.")
        self.optimizer.step()
        self.optimizer.zero_grad()
        return self._team.sum_losses({name: loss.item() for name, loss in sums.items()})

    def _accumulate(self, batches: Sequence[Sequence[Example]], push: float) -> Tensors:
        total = sum(map(len, batches))
        sums: Tensors = {}
        for examples in filter(None, (batch[self._team.rank :: self._team.size] for batch in batches)):
            losses, share = self._losses(examples, push), len(examples) / total
            self._accelerator.backward(share * sum(losses.values()))
            for name, loss in losses.items():
                sums[name] = sums.get(name, 0) + share * loss.detach()
        return sums

    def _losses(self, examples: Sequence[Example], push: float) -> Tensors:
        device, model = self._device, self.model
        text = Text._make(torch.from_numpy(own).to(device) for own in collate([own.window for own in examples]))
        tags = torch.from_numpy(pad([example.tags for example in examples])[0]).to(device)

        def without_pictures() -> torch.Tensor:
            with self._forward():
                return torch.stack([*model.losses(text, model.read(text), None, tags).values()]).sum()

        taught = examples[0].teacher is not None  # a teacher has more to say of a post than its labels do
        easy = 0 if taught else self.config.train.easy
        with pushed(model.text_encoder, push, easy, without_pictures), self._forward():
            read = model.read(text)
            crops = self._features.crops([example.crops for example in examples]) if self._features else None
            losses = model.losses(text, read, crops, tags)
        if taught:
            teacher = torch.from_numpy(stack([example.teacher for example in examples])[0]).to(device)
            losses["teacher"] = imitation_loss(read["emissions"], teacher, text.word_mask)
        return losses

    @contextmanager
    def _forward(self) -> Iterator[None]:
        kind = self._device.type
        with (
            torch.autocast(kind, torch.bfloat16, enabled=self._bf16),
            QuickDropout() if kind == "cpu" else sdpa_kernel(SDPBackend.MATH),  # a GPU's fused ones vary by run
        ):
            yield

    @property
    def _device(self) -> torch.device:
        return self.model.crf.start.device

    def fit(self, examples: Sequence[Example], validate: Callable[[], Scores], checkpoints: Checkpoints) -> Progress:
        """Train from the last checkpoint, if any, and leave the model with its best epoch's weights."""
        train = self.config.train
        per_epoch = math.ceil(math.ceil(len(examples) / train.batch_size) / train.accumulation)
        steps, progress = per_epoch * train.epochs, checkpoints.restore()
        if progress.step:
            log.info(f"Resuming at step {progress.step} of {steps}.")
        with progress_bar(self._team.leads) as bar:
            task = bar.add_task("", total=steps, completed=progress.step)
            while (epoch := len(progress.history) + 1) <= train.epochs and not progress.stalled(train.patience):
                bar.update(task, description=f"Epoch {epoch} of {train.epochs}")
                batches = epoch_batches(examples, self.config, epoch)
                self.model.train()
                saved = time.monotonic()
                while progress.step < epoch * per_epoch:
                    first = progress.step % per_epoch * train.accumulation
                    self._advance(progress, batches[first : first + train.accumulation], steps)
                    bar.advance(task)
                    if self._team.leads and time.monotonic() - saved >= 60 * train.checkpoint_minutes:
                        checkpoints.save(progress)
                        saved = time.monotonic()
                self.model.eval()
                with averaged(self.optimizer):
                    _close_epoch(progress, self._team.leaders(validate() if self._team.leads else None), per_epoch)
                    if self._team.leads and progress.best["epoch"] == epoch:
                        checkpoints.save_best(progress)
                if self._team.leads:
                    checkpoints.save(progress)
        if len(progress.history) < train.epochs:
            log.info(f"Stopped early: validation F1 has not risen for {train.patience} epochs.")
        if self._team.leads:
            checkpoints.restore_best(progress)
        return progress

    def _advance(self, progress: Progress, batches: Sequence[Sequence[Example]], steps: int) -> None:
        started, train = time.monotonic(), self.config.train
        # Each step has a seed of its own, so a checkpoint needs no random state.
        torch.manual_seed(
            int(np.random.SeedSequence([train.seed, progress.step]).generate_state(1)[0]) + self._team.rank
        )
        set_rates(self.optimizer, progress.step, steps, train.warmup)
        push = train.adversarial if progress.step >= steps * train.warmup else 0  # until then there is no fit to test
        for name, loss in self.step(batches, push).items():
            progress.loss_sums[name] = progress.loss_sums.get(name, 0.0) + loss
        progress.step += 1
        update_average(self.optimizer, progress.step, train.averaging)
        progress.seconds += time.monotonic() - started


def _close_epoch(progress: Progress, scores: Scores, steps: int) -> None:
    losses = {f"{name}_loss": total / steps for name, total in progress.loss_sums.items()}
    record = {
        "epoch": len(progress.history) + 1,
        "step": progress.step,
        "loss": sum(losses.values()),
        **losses,
        "valid_precision": scores.strict.precision,
        "valid_recall": scores.strict.recall,
        "valid_f1": scores.strict.f1,
        "valid_lenient_f1": scores.lenient.f1,
        "train_seconds": round(progress.seconds, 2),
    }
    log.info(
        f"Epoch {record['epoch']}: loss {record['loss']:.3f}, validation F1 {100 * scores.strict.f1:.2f} "
        f"({progress.seconds:.0f} s)"
    )
    progress.history.append(record)
    progress.loss_sums, progress.seconds = {}, 0.0
