"""Giving posts each other's pictures, to see whether a model notices."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from mner.post import Post


def swap_images(posts: Sequence[Post], share: float, seed: int) -> list[Post]:
    """That share of the posts with pictures get those of another post, which differ from their own.

    With one seed, the posts swapped at a smaller share are also swapped, alike, at a larger one.
    """
    random, swapped = Random(seed), list(posts)
    pictured = [at for at, post in enumerate(posts) if post.images]
    donors = list({tuple(post.image_names) or at: post for at, post in enumerate(posts) if post.images}.values())
    random.shuffle(pictured)
    for at in pictured[: round(share * len(pictured))] if len(donors) > 1 else []:
        first, second = random.sample(donors, 2)
        donor = second if first.images == posts[at].images else first
        boxes = {"boxes": donor.extra.get("boxes")} if "boxes" in posts[at].extra | donor.extra else {}
        swapped[at] = replace(posts[at], images=donor.images, extra=posts[at].extra | boxes)
    return swapped
