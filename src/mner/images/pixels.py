"""One picture to RGB pixels. It is judged by its content, never by its name, and a URL is never fetched."""

import io
import os
import re
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from mner.errors import InputError
from mner.post import ImageSource

MAX_BYTES = 50_000_000
MAX_PIXELS = 120_000_000
URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")

Pixels = NDArray[np.uint8]

_ORIENTATION = 0x0112

# Pillow knows more formats, but some of those run other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")

# The limit below is higher than the size at which Pillow warns.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageError(InputError):
    def __init__(self, source: ImageSource, status: Literal["missing", "unreadable"], cause: str) -> None:
        super().__init__(f"{os.fspath(source) if isinstance(source, str | os.PathLike) else 'image'}: {cause}")
        self.status = status


def load_pixels(source: ImageSource, size: int) -> Pixels:
    """The whole picture, upright, on white where it is transparent, as (size, size, 3)."""
    with _opened(source) as image:
        if image is not source:
            image.draft("RGB", (size, size))  # decodes a large JPEG at reduced size
        return _resized(image, size)


def check_header(source: ImageSource) -> None:
    """Raise `ImageError` unless the source starts like a picture within the limits. Nothing is decoded."""
    with _opened(source):
        pass


@contextmanager
def _opened(source: ImageSource) -> Iterator[Image.Image]:
    try:
        with nullcontext(source) if isinstance(source, Image.Image) else _open(source) as image:
            yield _within_limit(image, source)
    except ImageError:
        raise
    except FileNotFoundError, NotADirectoryError:
        raise ImageError(source, "missing", "no such file") from None
    except Image.DecompressionBombError:
        raise _too_many_pixels(source) from None
    except Image.UnidentifiedImageError:
        hint = "" if "HEIF" in _formats() else ' (HEIC needs the "heic" extra: pip install ".[heic]")'
        raise ImageError(source, "unreadable", f"not a picture in a format that mner reads{hint}") from None
    except Exception as error:  # Pillow's decoders raise many kinds of error on a damaged file
        raise ImageError(source, "unreadable", f"cannot be read ({error})") from None


def upright_size(source: ImageSource) -> tuple[int, int]:
    """The width and height of a picture that `load_pixels` has read."""
    with _opened(source) as image:
        return (image.height, image.width) if image.getexif().get(_ORIENTATION, 1) > 4 else image.size


@cache
def _formats() -> list[str]:
    with suppress(ImportError):
        from pillow_heif import register_heif_opener

        register_heif_opener()
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _open(source: str | os.PathLike[str] | bytes) -> Image.Image:
    if isinstance(source, bytes):
        length = len(source)
    elif URL.match(os.fspath(source)):
        raise ImageError(source, "missing", "a URL is never fetched; download the picture and give its path")
    else:
        status = os.stat(source)
        if not stat.S_ISREG(status.st_mode):
            raise ImageError(source, "unreadable", "not a file")
        length = status.st_size
    if length > MAX_BYTES:
        raise ImageError(source, "unreadable", f"past the limit of {MAX_BYTES // 10**6} MB an image")
    return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_formats())


def _too_many_pixels(source: ImageSource) -> ImageError:
    return ImageError(source, "unreadable", f"past the limit of {MAX_PIXELS // 10**6} megapixels an image")


def _within_limit(image: Image.Image, source: ImageSource) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise _too_many_pixels(source)
    return image


def _resized(image: Image.Image, size: int) -> Pixels:
    exif = image.getexif()
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    image = image.resize((size, size), Image.Resampling.BILINEAR, reducing_gap=3)
    if mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    # Turning the small square is the same as turning the whole picture, and far cheaper.
    image.info = {}
    image.getexif()[_ORIENTATION] = exif.get(_ORIENTATION, 1)
    return np.asarray(ImageOps.exif_transpose(image))
