"""Choosing places along a sequence, in a way that can be exported with any length."""

from torch import Tensor


def pick(states: Tensor, places: Tensor) -> Tensor:
    """(posts, length, width) at (posts, chosen) places, as (posts, chosen, width)."""
    return states.gather(1, places[..., None].expand(-1, -1, states.shape[2]))
