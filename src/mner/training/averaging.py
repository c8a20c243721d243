"""A running average of the weights, which is what gets validated and kept.

It lives beside each weight's moments in the optimizer's state, so checkpoints hold it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from torch.optim import Optimizer

_KEY = "average"


def update_average(optimizer: Optimizer, updates: int, span: float) -> None:
    """After each update. The average looks back over about the last `span` of the `updates` so far."""
    if not span:
        return
    for weight, state in optimizer.state.items():
        if _KEY in state:
            state[_KEY].lerp_(weight.detach(), min(1.0, 1 / (span * updates)))
        elif state:
            state[_KEY] = weight.detach().clone()


@contextmanager
def averaged(optimizer: Optimizer) -> Iterator[None]:
    """Within the block, the model has its average weights."""

    def swap() -> None:
        for weight, state in optimizer.state.items():
            if _KEY in state:
                weight.data, state[_KEY] = state[_KEY], weight.data

    swap()
    try:
        yield
    finally:
        swap()
