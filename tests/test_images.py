import io
import socket
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tiny
from PIL import Image, ImageOps

import mner
from mner.images.pixels import MAX_BYTES, ImageError, load_pixels

GREY = (120, 120, 120)


def saved(image, format, **options):
    pillow_heif.register_heif_opener()
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *(("RGB", format) for format in ("JPEG", "PNG", "WEBP", "GIF", "HEIF", "BMP", "TIFF")),
        *((mode, "PNG") for mode in ("P", "L", "LA", "RGBA")),
        ("L", "JPEG"),
        ("CMYK", "JPEG"),
    ],
)
def test_every_format_and_mode_gives_the_same_colour_whatever_the_files_name(mode, format, tmp_path):
    image = Image.new("RGB", (64, 48), GREY).convert(mode, palette=Image.Palette.ADAPTIVE)
    (tmp_path / "photo.jpg").write_bytes(saved(image, format))
    pixels = load_pixels(tmp_path / "photo.jpg", 16)
    assert pixels.shape == (16, 16, 3)
    assert np.abs(pixels - np.array(GREY)).max() <= 3


def test_16_bit_grey_is_scaled_and_not_clipped():
    assert (load_pixels(saved(Image.fromarray(np.full((8, 8), 120 * 257, np.uint16)), "PNG"), 16) == 120).all()


def test_transparency_shows_white():
    assert (load_pixels(saved(Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG"), 16) == 255).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_exif_rotation(orientation, format):
    corners = Image.fromarray(np.array([[0, 80], [160, 240]], np.uint8)).resize((96, 64), Image.Resampling.NEAREST)
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(corners.convert("RGB"), format, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).resize((16, 16), Image.Resampling.BILINEAR)
    for source in (content, Image.open(io.BytesIO(content))):
        assert np.abs(load_pixels(source, 16) - np.array(upright, int)).mean() < 4


@pytest.mark.parametrize("size", [(1, 1), (5000, 1), (4000, 3000)])
def test_tiny_thin_and_huge(size):
    assert np.abs(load_pixels(tiny.picture(GREY, size, "JPEG"), 16) - np.array(GREY)).max() <= 2


def png_claiming(side):
    content = bytearray(tiny.picture("RED"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a picture"),
        (b"<html>Not found</html>", "not a picture"),
        (saved(Image.effect_noise((200, 200), 50), "JPEG")[:3000], "cannot be read"),
        (png_claiming(11_000), "120 megapixels"),
        (png_claiming(60_000), "120 megapixels"),
        (bytes(MAX_BYTES + 1), "50 MB"),
    ],
    ids=["empty", "html", "cut short", "many pixels", "far too many pixels", "many bytes"],
)
def test_a_bad_picture_is_named_as_unreadable(content, message):
    with pytest.raises(ImageError, match=message) as error:
        load_pixels(content, 16)
    assert error.value.status == "unreadable"


def test_a_url_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        [post] = mner.read([{"text": "a", "image": f"http://127.0.0.1:{server.getsockname()[1]}/a.jpg"}])
        with pytest.raises(ImageError, match="never fetched"):
            load_pixels(post.images[0], 16)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("place", ["tweets", "tweets/images", "tweets/tweets_images", "tweets_images"])
def test_images_are_found_in_their_usual_places(place, tmp_path):
    for folder in ("tweets", place):
        (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / place / "17.jpg").write_bytes(tiny.picture("RED"))
    (tmp_path / "tweets/train.txt").write_text("IMGID:17\nAda\tB-PER\n")
    [post] = mner.read(tmp_path / "tweets/train.txt")
    assert post.images == (str(tmp_path / place / "17.jpg"),)


@pytest.mark.parametrize("name", ["a.png", r"C:\photos\a.png", "/data/local-files/?d=photos/a.png", "s3://b/a.png"])
def test_a_chosen_folder_finds_names_from_another_machine(name, tmp_path):
    (tmp_path / "a.png").write_bytes(tiny.picture("RED"))
    [post] = mner.read([{"text": "a", "image": name}], images=tmp_path)
    assert post.images == (str(tmp_path / "a.png"),)
    assert post.to_dict()["image"] == name
