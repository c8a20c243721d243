"""Where training gets its pictures' region features."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import IO, Protocol

import numpy as np
import torch
from torch import Tensor

from mner.images.pixels import ImageError, Pixels
from mner.images.table import load_many
from mner.layers.image_encoder import ImageEncoder
from mner.models.backend import TorchBackend
from mner.post import ImageSource


class Features(Protocol):
    def __call__(self, numbers: list[int]) -> Tensor:
        """(pictures, regions, channels) for these pictures of the `ImageTable`."""


class LiveFeatures:
    """For an encoder that is being trained: pictures are read and encoded at each use."""

    def __init__(self, encoder: ImageEncoder, sources: Sequence[ImageSource], size: int) -> None:
        self._encoder, self._sources, self._size = encoder, sources, size

    def __call__(self, numbers: list[int]) -> Tensor:
        pixels = []
        for loaded in load_many([self._sources[number] for number in numbers], self._size):
            if isinstance(loaded, ImageError):  # it changed after training began
                raise loaded
            pixels.append(loaded)
        return self._encoder(torch.from_numpy(np.stack(pixels)).to(self._encoder.mean.device))


class StoredFeatures:
    """For a frozen encoder: each picture is encoded once into a scratch file, so memory does not grow with them."""

    def __init__(
        self, backend: TorchBackend, shape: tuple[int, int], pixels: Iterable[Pixels], file: IO[bytes]
    ) -> None:
        self._device, self._shape, self._file = backend.device, shape, file
        pixels = iter(pixels)
        while chunk := list(islice(pixels, 64)):
            file.write(torch.stack(backend.regions(chunk)).half().cpu().numpy().tobytes())

    def __call__(self, numbers: list[int]) -> Tensor:
        features = np.empty((len(numbers), *self._shape), np.float16)
        for row, number in zip(features, numbers, strict=True):
            self._file.seek(number * row.nbytes)
            row[:] = np.frombuffer(self._file.read(row.nbytes), np.float16).reshape(self._shape)
        return torch.from_numpy(features).to(self._device).float()
