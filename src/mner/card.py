"""The model card."""

import json
import re

from mner.folder import Export, Manifest

_ARCHITECTURES = {"guarded": "guarded", "cua": "CUA-MNER", "mfd": "MFD", "text": "text-only"}


def _code(name: str) -> str:
    """A user's name for something, as inline code that it cannot break out of."""
    return "`" + re.sub(r"[`\s]", " ", name) + "`"


def effect_line(effect: dict[str, float]) -> str:
    own, none, swapped = (100 * effect[name] for name in ("with", "without", "swapped"))
    verdict = "helped" if own - max(none, swapped) >= 0.5 else "did not clearly help"
    return f"The images {verdict}: validation F1 is {own:.2f} with them, {none:.2f} without and {swapped:.2f} swapped."


def _training(manifest: Manifest) -> str:
    config, run = manifest.config, manifest.training
    return f"""## Training

| | |
| --- | --- |
| training posts | {run["train_posts"]} ({run["train_posts_with_images"]} with a picture) |
| validation posts | {run["valid_posts"]} |
| epoch kept | {run["best_epoch"]} of {run["epochs_run"]} |
| validation F1, strict | {100 * run["valid_f1"]:.2f} |
| seed | {config.train.seed} |
| device | {run["device"]}, {run["precision"]} |

The validation posts chose the epoch, so expect a lower F1 on new posts. The licences of the encoders and of the
training data apply to this model.

"""


def _export(export: Export) -> str:
    lines = [f"It runs without torch: {', '.join(f'{stage} in {kind}' for stage, kind in export.precision.items())}."]
    if checked := export.checked:
        lines.append(
            f"On {checked['posts']:.0f} posts its F1 is {100 * checked['f1']:.2f}, against its source's "
            f"{100 * checked['source_f1']:.2f}."
        )
    if export.skip_above is not None:
        lines.append(f"It skips a post's pictures when the text is at least {export.skip_above} sure.")
    return "## Export\n\n" + "\n".join(lines) + "\n\n"


def model_card(manifest: Manifest) -> str:
    config, run = manifest.config, manifest.training
    pictures = (
        f"It reads pictures with {_code(config.image.encoder)}."
        if config.image.encoder
        else "It was trained without pictures and does not use them."
    )
    if "valid_f1_images" in run:
        pictures += " " + effect_line(run["valid_f1_images"])
    if config.knows_names:
        pictures += "\nIt holds short hashes of the names in its training posts, against which a guess can be checked."
    return f"""---
library_name: mner
pipeline_tag: token-classification
---

# A {_ARCHITECTURES[config.model]} tagger

It finds {", ".join(map(_code, manifest.labels))} in posts, reading text with {_code(config.text.encoder)}.
{pictures}

```python
import mner

result = mner.load("path/to/this/folder").tag("Your text", image=None)
```

{_training(manifest) if run else ""}{_export(manifest.export) if manifest.export else ""}## Settings

```json
{json.dumps(config.model_dump(), indent=2)}
```
"""
