"""The sample's pictures, drawn by code: a car, a cat, a skyline and a cake, each different every time."""

from collections.abc import Callable
from random import Random

from PIL import Image, ImageDraw

_SIZE = 224
Colour = tuple[int, int, int]


def _colour(random: Random, low: int, high: int) -> Colour:
    return random.randint(low, high), random.randint(low, high), random.randint(low, high)


def _car(pen: ImageDraw.ImageDraw, random: Random) -> None:
    paint = _colour(random, 20, 220)
    pen.rectangle((0, 160, _SIZE, _SIZE), "dimgray")
    pen.polygon([(60, 112), (82, 78), (146, 78), (172, 112)], paint)
    pen.polygon([(74, 110), (88, 85), (140, 85), (158, 110)], "lightcyan")
    pen.rounded_rectangle((22, 110, 204, 152), 14, paint)
    for x in (62, 164):
        pen.circle((x, 152), random.randint(17, 22), "black")
        pen.circle((x, 152), 8, "silver")


def _cat(pen: ImageDraw.ImageDraw, random: Random) -> None:
    fur = (random.randint(190, 245), random.randint(120, 180), random.randint(30, 90))
    for side in (-1, 1):
        pen.polygon([(112 + side * 66, 100), (112 + side * 62, 28), (112 + side * 14, 66)], fur)
    pen.ellipse((40, 56, 184, 190), fur)
    for _ in range(14):
        pen.circle((random.randint(66, 158), random.randint(74, 172)), 3, "saddlebrown")
    for side in (-1, 1):
        pen.circle((112 + side * 28, 110), 12, "yellowgreen")
        pen.circle((112 + side * 28, 110), 5, "black")
        for slope in (-12, 0, 12):
            pen.line((112 + side * 20, 146, 112 + side * 92, 146 + slope), "black", 2)
    pen.polygon([(102, 134), (122, 134), (112, 148)], "hotpink")


def _skyline(pen: ImageDraw.ImageDraw, random: Random) -> None:
    for left in range(6, _SIZE - 30, 36):
        top = random.randint(30, 130)
        pen.rectangle((left, top, left + 32, _SIZE), _colour(random, 30, 100))
        for y in range(top + 8, _SIZE, 16):
            for x in (left + 6, left + 19):
                pen.rectangle((x, y, x + 7, y + 8), random.choice(["gold", "lightyellow", "slategray"]))


def _cake(pen: ImageDraw.ImageDraw, random: Random) -> None:
    sponge = (random.randint(110, 240), random.randint(60, 140), random.randint(40, 140))
    pen.ellipse((16, 160, 208, 206), "white", "gray")
    for inset, top in ((42, 128), (68, 84)):
        pen.rounded_rectangle((inset, top, _SIZE - inset, top + 56), 10, sponge)
        for x in range(inset + 10, _SIZE - inset, 17):
            pen.circle((x, top + 5), 11, "cornsilk")
    pen.circle((112, 66), 12, "crimson")


DRAWINGS: dict[str, Callable[[ImageDraw.ImageDraw, Random], None]] = {
    "car": _car,
    "cat": _cat,
    "skyline": _skyline,
    "cake": _cake,
}


def draw(subject: str, random: Random) -> Image.Image:
    background = _colour(random, 170, 255)
    picture = Image.new("RGB", (_SIZE, _SIZE), background)
    DRAWINGS[subject](ImageDraw.Draw(picture), random)
    shift = (random.randint(-12, 12), random.randint(-12, 12))
    return picture.rotate(random.uniform(-10, 10), Image.Resampling.BILINEAR, translate=shift, fillcolor=background)
