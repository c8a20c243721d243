from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import mner


def push(
    model: Annotated[Path, Argument(metavar="DIR", help="A trained or exported model's folder.")],
    name: Annotated[str, Argument(metavar="OWNER/NAME", help="The repository to upload to.")],
    public: Annotated[bool, Option("--public", help="Make a new repository public.")] = False,
) -> None:
    """Upload a model to the Hugging Face hub."""
    print(mner.push(model, name, public=public))
