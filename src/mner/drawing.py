"""Posts as HTML. A user's text always stays text."""

import base64
import io
import zlib
from collections.abc import Sequence
from html import escape

from PIL import Image

from mner.images.pixels import ImageError, load_pixels, upright_size
from mner.post import Entity, ImageSource

_HUES = {"PER": 212, "LOC": 140, "ORG": 32, "MISC": 285, "OTHER": 285}


def hue(label: str) -> int:
    return _HUES.get(label, zlib.crc32(label.encode(errors="replace")) % 360)


def thumbnail(source: ImageSource, size: int) -> str | None:
    """A small JPEG of the picture as a data URL, or None if the picture cannot be read."""
    try:
        image = Image.fromarray(load_pixels(source, size))
        width, height = upright_size(source)
    except ImageError:
        return None
    shape = [max(1, round(size * side / max(width, height))) for side in (width, height)]
    image.resize((shape[0], shape[1])).save(buffer := io.BytesIO(), "JPEG", quality=72)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _text(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>")  # a notebook would set what lies between two as mathematics


def marked_text(text: str, entities: Sequence[Entity]) -> str:
    parts, at = [], 0
    for entity in entities:
        style = f"background:hsl({hue(entity.label)} 85% 86%);color:#111;padding:.15em .35em;border-radius:.3em"
        note = entity.label + ("" if entity.score is None else f" {entity.score:.2f}")
        note += "" if entity.text_only is None else f", text alone: {entity.text_only}"
        parts += [
            _text(text[at : entity.start]),
            f'<mark style="{style}">{_text(entity.text)} <small style="opacity:.75">{_text(note)}</small></mark>',
        ]
        at = entity.end
    return f'<p dir="auto" style="line-height:2;white-space:pre-wrap">{"".join(parts)}{_text(text[at:])}</p>'


def looked_at(images: Sequence[ImageSource], entities: Sequence[Entity]) -> str:
    """For each entity that has regions, its picture with those outlined."""
    numbers = {entity.regions[0].image for entity in entities if entity.regions}
    pictures = {number: thumbnail(images[number], 240) for number in numbers}
    figures = []
    for entity in entities:
        if not entity.regions or not (picture := pictures[entity.regions[0].image]):
            continue
        boxes = "".join(
            f'<div style="position:absolute;inset:{top:.1%} {1 - right:.1%} {1 - bottom:.1%} {left:.1%};'
            f'border:3px solid hsl({hue(entity.label)} 90% 50%);opacity:{weight / entity.regions[0].weight:.2f}"></div>'
            for image, (left, top, right, bottom), weight in entity.regions
            if image == entity.regions[0].image and weight
        )
        figures.append(
            f'<figure style="display:inline-block;margin:0 1em 0 0"><div style="position:relative;width:fit-content">'
            f'<img src="{picture}" alt="" style="display:block">{boxes}</div>'
            f"<figcaption>{_text(entity.text)}</figcaption></figure>"
        )
    return "".join(figures)
