"""Which runs each study needs."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from mner.config import preset_config
from mner.errors import InputError

KINDS = ("models", "ablations", "gates", "swaps", "speed", "grid", "paper")

_ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "cua": {
        "no alignment": {"cua.alignment": False},
        "no contrastive loss": {"cua.contrastive_weight": 0},
        "plain gate": {"cua.fusion": "gate"},
        "plain gate, no contrastive loss": {"cua.fusion": "gate", "cua.contrastive_weight": 0},
        "no KL": {"cua.kl_weight": 0},
        "epistemic only": {"cua.fusion": "epistemic"},
        "aleatoric only": {"cua.fusion": "aleatoric"},
    },
    "mfd": {
        "no boundary task": {"mfd.boundary_task": False},
        "no category task": {"mfd.category_task": False},
        "no boundary clue": {"mfd.boundary_clue": False},
        "no category clue": {"mfd.category_clue": False},
        "random label embeddings": {"mfd.label_embeddings": "random"},
        "plain combination": {"mfd.combine": "plain"},
        "predicted clues": {"mfd.clues": "predicted"},
        "noised clues": {"mfd.clues": "noised"},
    },
}
_USUAL_PRESETS = {"models": ("text", "cua", "mfd", "base"), "swaps": ("cua", "mfd", "base"), "speed": ("text", "cua")}


class Variant(NamedTuple):
    name: str
    preset: str
    settings: Mapping[str, Any] = {}


def plan(kind: str, presets: Sequence[str], grid: Mapping[str, Sequence[Any]]) -> dict[str, list[Variant]]:
    """Each table of the study, and the variants that are its rows."""
    if kind not in KINDS:
        raise InputError(f'"{kind}" is not a study. Choose one of {", ".join(KINDS)}.')
    if bool(grid) != (kind == "grid"):
        raise InputError("The grid study, and no other, takes --grid KEY=VALUE,VALUE.")
    if kind == "paper":
        tables = {"models": presets or ("text", "cua"), "speed": presets or ("text", "cua")}
        return {name: plan(name, tables.get(name, ("cua",)), {})[name] for name in KINDS[:5]}
    presets = presets or _USUAL_PRESETS.get(kind, ("cua",))
    models = {preset: preset_config(preset).model for preset in presets}
    if kind == "grid":
        points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        names = [", ".join(f"{key}={value}" for key, value in point.items()) for point in points]
        rows = zip(names, points, strict=True)
        return {kind: [Variant(f"{preset}: {name}", preset, point) for preset, (name, point) in product(presets, rows)]}
    needs = {"ablations": ("cua", "mfd"), "gates": ("cua",), "swaps": ("cua", "mfd", "guarded")}.get(kind)
    if unfit := [preset for preset, model in models.items() if needs and model not in needs]:
        raise InputError(f"The {kind} study is for {' or '.join(needs or ())} models, and {unfit[0]} is not one.")
    if kind != "ablations":
        return {kind: [Variant(preset, preset) for preset in presets]}
    return {
        f"ablations-{preset}" if len(presets) > 1 else kind: [
            Variant(preset, preset),
            *(Variant(name, preset, settings) for name, settings in _ABLATIONS[model].items()),
        ]
        for preset, model in models.items()
    }
