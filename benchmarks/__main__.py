"""Times mner beside a plain and a tuned PyTorch port of CUA-MNER, on this machine, in one run."""

import argparse
import json
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import inputs, serving
from benchmarks.measure import WARM_UP
from mner.config import preset_config
from mner.folder import read_manifest
from mner.threads import usable_cores

# How many posts each case has, for a fast path and for a slow one.
_TAGGING = {"many": (720, 120), "one": (60, 12), "long": (48, 12), "12mp": (24, 12)}
_CASES = [*_TAGGING, "train", "command", "server", "ray"]


def _hardware() -> str:
    import torch

    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    features = [flag for flag in ("avx2", "avx512_vnni", "avx512_bf16", "amx_bf16") if flag in info]
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return f"{name[1] if name else platform.machine()}, {usable_cores()} cores ({', '.join(features)}){gpu}"


def _table(case: str, job: str, paths: dict[str, dict[str, Any]]) -> None:
    """The first path is the tuned port."""
    print(f"\n| {case} | posts/s | ms a post | against the tuned port | pictures skipped | peak GB |\n{'| --- ' * 6}|")
    yardstick = None
    for name, arguments in paths.items():
        command = [sys.executable, "-m", "benchmarks.measure", job, json.dumps(arguments, default=str)]
        if (ran := subprocess.run(command, capture_output=True, text=True)).returncode:
            sys.exit(ran.stderr)
        found = json.loads(ran.stdout.splitlines()[-1])
        speed, skipped = found["speed"], f"{found['skipped']:.0%}" if found.get("skipped") else ""
        yardstick = yardstick or speed
        figures = (
            f"{speed:.1f} | {1000 / speed:.1f} | {speed / yardstick:.2f} | {skipped} | {found['peak_bytes'] / 1e9:.2f}"
        )
        print(f"| {name} | {figures} |", flush=True)


def _ways(models: dict[str, Path]) -> dict[str, dict[str, Any]]:
    ways: dict[str, dict[str, Any]] = {}
    for name, folder in models.items():
        ways[name] = {"model": folder}
        if (export := read_manifest(folder).export) is None:
            ways[f"{name}, half"] = {"model": folder, "half": True}
        elif export.skip_above is not None:
            ways[f"{name}, every image"] = {"model": folder, "skip_images": False}
    return ways


def main() -> None:
    cua = preset_config("cua")
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=_CASES, default=_CASES)
    parser.add_argument("--model", action="append", metavar="NAME=DIR", help="by default, each preset on the sample")
    parser.add_argument("--posts", type=Path, help="labelled posts whose text is used; by default, the sample's")
    parser.add_argument("--context", type=Path, help="their contexts")
    parser.add_argument("--photos", type=Path, help="a folder of .jpg photos; by default, drawn pictures")
    parser.add_argument("--encoders", nargs=2, default=[cua.text.encoder, cua.image.encoder], metavar=("TEXT", "IMAGE"))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of posts")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"))
    given = parser.parse_args()
    models = {name: Path(folder) for name, _, folder in (pair.partition("=") for pair in given.model or [])}
    if not models and given.cases != ["train"]:
        models = inputs.sample_models(given.work)
    ports = {f"{name} port": {"port": [name == "tuned", *given.encoders]} for name in ("tuned", "plain")}

    def posts(case: str, count: int, extra: int = 0) -> Path:
        total = round(count * given.scale) + extra
        return inputs.write_case(given.work / str(count), case, total, given.posts, given.photos, given.context)

    print(_hardware())
    for case in given.cases:
        if case in _TAGGING:
            many, few = (posts(case, count, WARM_UP) for count in _TAGGING[case])
            paths = {name: way | {"posts": many} for name, way in (ports | _ways(models)).items()}
            paths["plain port"]["posts"] = few
            _table(case, "tagging", {name: way | {"one": case == "one"} for name, way in paths.items()})
        elif case == "train":
            own, encoders = posts(case, 240), dict(zip(("text_encoder", "image_encoder"), given.encoders, strict=True))
            paths = {"tuned port": ports["tuned port"], "cua": {"preset": "cua", **encoders}}
            paths["cua, image encoder frozen"] = paths["cua"] | {"settings": {"image.frozen": True}}
            _table(case, "training", {name: way | {"posts": own} for name, way in paths.items()})
        else:
            name = "base export" if "base export" in models else next(iter(models))
            timer, count = {
                "command": (serving.command_line, 1),
                "server": (serving.server, 720),
                "ray": (serving.on_ray, 20_000),
            }[case]
            print(f"\n{case}, with {name}")
            for line in timer(models[name], posts(case, count, 1)):
                print(f"- {line}", flush=True)


main()
