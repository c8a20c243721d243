"""Recognises the standard Twitter splits. A relabelled copy of Twitter-2015 circulates, and scores higher."""

import hashlib
from typing import NamedTuple

from mner.post import Post


class Digests(NamedTuple):
    """Each is a sum over posts, so their order does not matter."""

    ids: int = 0
    texts: int = 0
    labels: int = 0

    def plus(self, post: Post) -> Digests:
        entities = [(e.start, e.end, "MISC" if e.label == "OTHER" else e.label, e.orphan) for e in post.entities or []]
        parts = (str(post.id), post.text, (post.text, entities))
        return Digests(*((total + digest(part)) % 2**64 for total, part in zip(self, parts, strict=True)))


def digest(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(value).encode(), digest_size=8).digest())


# The splits of Yu et al. (2020): name and digests.
_STANDARD: list[tuple[str, Digests]] = [
    ("Twitter-2015 train", Digests(0xC22DA5C739B5CA7F, 0x2ABD8544949DDE54, 0x3D6797059ED95500)),
    ("Twitter-2015 valid", Digests(0x7BAB6A8E8B687A62, 0x37BC5E8B2D89299E, 0xC91E21DE30B9E8DE)),
    ("Twitter-2015 test", Digests(0x963773A20AF0B8F8, 0xDC34F14BAA5AA742, 0x18B58FD45ADB3936)),
    ("Twitter-2017 train", Digests(0x9EDD0824EE80E702, 0xA34B2C337F45979A, 0x82A48304E8A4296C)),
    ("Twitter-2017 valid", Digests(0x573C39C6E9AC1EFB, 0xA9171BB25E6BE9D3, 0xDF9D3F9DCDDAE740)),
    ("Twitter-2017 test", Digests(0xCC4B29967F42360B, 0x4B84E6B32BC7E89A, 0x1843CF033E29CA20)),
]


def recognise(digests: Digests) -> tuple[str, bool] | None:
    """The standard split that has these ids or texts, and whether its labels are the original ones."""
    for name, standard in _STANDARD:
        if digests.ids == standard.ids or digests.texts == standard.texts:
            return name, digests.labels == standard.labels
    return None
