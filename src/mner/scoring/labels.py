"""Guards against scoring with labels that only differ in name."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches

from mner.errors import InputError
from mner.post import Post

log = logging.getLogger("mner")


def label_places(posts: Iterable[Post]) -> dict[str, str]:
    """Each label, and where it first appears."""
    places: dict[str, str] = {}
    for post in posts:
        for entity in post.entities or []:
            places.setdefault(entity.label, post.where)
    return places


def require_labels(posts: Sequence[Post], name: str) -> None:
    if not posts:
        raise InputError(f"{name}: there are no posts in it.")
    if all(post.entities is None for post in posts):
        raise InputError(
            f'{name}: no post is labelled. Give each an "entities" list, or name the column with '
            "--column entities=NAME or --column tags=NAME."
        )


def labelled(posts: Iterable[Post], name: str) -> list[Post]:
    """The posts that have been labelled. An unlabelled post is not one with no entities."""
    posts = list(posts)
    require_labels(posts, name)
    kept = [post for post in posts if post.entities is not None]
    if len(kept) < len(posts):
        first = next(post for post in posts if post.entities is None)
        log.warning(
            f"{len(posts) - len(kept)} unlabelled posts are left out (first: {first.where}). "
            'A post that has no entities needs "entities": [].'
        )
    return kept


def check_labels(
    gold: dict[str, str], known: Collection[str], whose: str, label_map: Mapping[str, str], complete: bool = False
) -> None:
    """Stop if a gold label is unknown and may be a known one by another name.

    A label that the user has mapped to itself is accepted. With `complete`, `known` is all that can be predicted, so
    any unknown label stops the run.
    """
    unknown = [label for label in gold if label not in known and label_map.get(label) != label]
    spare = sorted(label for label in known if label not in gold)
    if unknown and (spare or complete):
        label = unknown[0]
        by_case = {name.casefold(): name for name in spare or known}
        near = get_close_matches(label.casefold(), by_case, 1, 0.5)
        guess = by_case[near[0]] if near else spare[-1] if spare else "NAME"
        raise InputError(
            f'{gold[label]}: label "{label}" is not one of {whose} ({", ".join(sorted(known))}). Rename it, or pass '
            f"--map {label}={guess}. To count it as missed, pass --map {label}={label}; to drop it, --map {label}=O."
        )
    if unknown:
        log.warning(f"{', '.join(unknown)}: not among {whose} labels, so every such entity counts as missed.")
    elif spare:
        log.warning(f"{', '.join(spare)}: not among the gold labels, so every such prediction counts as wrong.")
