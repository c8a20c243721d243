"""One training run, from checked posts to a model folder."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO

import torch
from safetensors import SafetensorError

from mner.config import Config
from mner.errors import MnerError
from mner.files import replacing
from mner.folder import CARD, METRICS, TOKENIZER, Manifest
from mner.images.table import ImageTable
from mner.models.backend import TorchBackend
from mner.models.base import TrainableModel
from mner.models.hardware import choose_device, has_bf16, reproducible
from mner.models.pretrained import load_image_settings, load_tokenizer
from mner.models.store import build_model, save_model
from mner.models.text import TextModel
from mner.models.token_classifier import warm_start
from mner.progress import progress_bar
from mner.runtime.predict import Prepared, predict
from mner.scoring.scores import Scores, score_entities
from mner.text.pieces import Piecer
from mner.text.words import fit_rule
from mner.training.card import model_card
from mner.training.checkpoint import Checkpoints, Progress
from mner.training.data import TrainingData, check_images_read
from mner.training.examples import make_examples
from mner.training.features import Features, LiveFeatures, StoredFeatures
from mner.training.loop import Trainer
from mner.training.optimizer import only_seen_rows

log = logging.getLogger("mner")


class Run:
    """Builds the model for the data, trains it, and saves it."""

    def __init__(self, data: TrainingData, config: Config, device: str | None) -> None:
        self.data, self.device = data, choose_device(device)
        self.bf16 = config.train.precision == "auto" and has_bf16(self.device)
        tokenizer, most_pieces = load_tokenizer(config.text.encoder)
        config = config.updated({"text.max_pieces": min(config.text.max_pieces, most_pieces)})
        if config.model == "text" or not any(post.images for post in data.train):
            config = config.updated({"image.encoder": None})
        self.config = config
        self.images = ImageTable(data.posts if config.image.encoder else [])
        self.manifest = Manifest(
            labels=data.labels,
            split_rule=fit_rule(data.train),
            image=load_image_settings(config.image.encoder) if config.image.encoder else None,
            config=config,
        )
        self.piecer = Piecer(tokenizer, config.text.max_pieces, config.text.shorten_urls)
        torch.manual_seed(config.train.seed)
        self.model: TrainableModel = build_model(self.manifest, config.text.encoder, config.image.encoder).eval()
        if isinstance(self.model, TextModel):
            warm_start(self.model.emit, data.labels, config.text.encoder)
        self.backend = TorchBackend(self.model, self.device)

    @property
    def precision(self) -> str:
        return "bf16" if self.bf16 else "fp32"

    def fit(self, work: Path) -> Progress:
        data, config, model = self.data, self.config, self.model
        log.info(
            f"Training {config.model} on {len(data.train)} posts {'with' if config.image.encoder else 'without'} "
            f"images, for {', '.join(data.labels)} ({self.device}, {self.precision})."
        )
        with tempfile.TemporaryFile(dir=work, prefix=".tmp") as scratch, reproducible(), _writing(work):
            features = self._features(scratch)
            examples = make_examples(data.train, self.manifest, self.piecer, self.images)
            rule = self.manifest.split_rule
            valid = [Prepared.of(post, rule, self.piecer, self.images.of(post).numbers) for post in data.valid]

            @torch.inference_mode()
            def validate() -> Scores:
                found = predict(valid, self.backend, data.labels, lambda n: list(features(n)) if features and n else [])
                return score_entities(zip((post.entities or [] for post in data.valid), found, strict=True))

            pieces = (piece for example in examples for piece in example.window.pieces)
            with only_seen_rows(model.text_encoder.model, pieces):
                trainer = Trainer(model, config, features, self.bf16)
                identity = config.model_dump(exclude={"train": {"checkpoint_minutes"}})
                identity["the data's fingerprint"] = data.fingerprint()
                return trainer.fit(examples, validate, Checkpoints(work, identity, model, trainer.optimizer))

    def _features(self, scratch: IO[bytes]) -> Features | None:
        """Every picture is opened here, so that a bad one is known before the first step."""
        encoder, size = self.model.image_encoder, self.config.image.size
        if encoder is None:
            return None
        features: Features
        with progress_bar() as bar:
            pixels = bar.track(self.images.load(size), len(self.images), description="Reading images")
            if self.config.image.frozen:
                encoder.requires_grad_(False)
                features = StoredFeatures(self.backend, encoder.shape, pixels, scratch)
            else:
                for _ in pixels:
                    pass
                features = LiveFeatures(encoder, self.images.readable, size)
        check_images_read(self.images)
        return features

    def save(self, progress: Progress, out: Path, work: Path) -> None:
        summary = {
            "mner": version("mner"),
            "train_posts": len(self.data.train),
            "train_posts_with_images": sum(bool(self.images.of(post).numbers) for post in self.data.train),
            "valid_posts": len(self.data.valid),
            "epochs_run": len(progress.history),
            "best_epoch": progress.best["epoch"],
            "valid_f1": progress.best["valid_f1"],
            "device": self.device.type,
            "precision": self.precision,
        }
        manifest = self.manifest.model_copy(update={"training": summary})
        with _writing(out), replacing(out, scratch=work) as draft:
            draft.mkdir()
            save_model(self.model, draft)
            (draft / TOKENIZER).write_text(self.piecer.tokenizer.to_str(), encoding="utf-8")
            (draft / METRICS).write_text(progress.log_lines(), encoding="utf-8")
            (draft / CARD).write_text(model_card(manifest), encoding="utf-8")
            manifest.write(draft)
        log.info(f"Saved epoch {summary['best_epoch']} (validation F1 {100 * progress.best['valid_f1']:.2f}) to {out}")


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise MnerError(
            f"{folder}: cannot write ({error}). Free some space, and repeat the command with --resume."
        ) from error
    except torch.OutOfMemoryError as error:
        raise MnerError(
            "The GPU is out of memory. Lower train.batch_size and raise train.accumulation, or set image.frozen=true."
        ) from error
