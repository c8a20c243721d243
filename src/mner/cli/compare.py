from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mner
from mner.cli.display import print_json, print_table
from mner.cli.options import AsJson, Split, reads_posts


@reads_posts
def compare(
    reading: dict[str, Any],
    gold: Annotated[Path, Argument(help="The labelled posts.")],
    a: Annotated[Path, Argument(help="One system's predictions.")],
    b: Annotated[Path, Argument(help="Another's.")],
    lenient: Annotated[bool, Option("--lenient", help="Compare lenient F1, not strict.")] = False,
    seed: Annotated[int, Option(min=0, help="For the resampling.")] = 0,
    split: Split = None,
    as_json: AsJson = False,
) -> None:
    """Test whether A's F1 is really higher than B's, with the paired bootstrap."""
    found = mner.compare(gold, a, b, lenient=lenient, seed=seed, split=split, **reading)
    if as_json:
        print_json(found.to_dict())
        return
    low, high = (100 * edge for edge in found.interval)
    print_table([("A", a, f"{100 * found.f1_a:.2f}"), ("B", b, f"{100 * found.f1_b:.2f}")], left=2)
    print(
        f"A minus B: {100 * found.difference:+.2f} {'lenient' if lenient else 'strict'} F1, 95% interval {low:+.2f} to "
        f"{high:+.2f}, one-sided p = {found.p_value:.4f} ({found.posts} posts)."
    )
    print("This could be noise." if found.is_noise else f"{'A' if found.difference > 0 else 'B'} is better.")
