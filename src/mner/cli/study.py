from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mner
from mner.cli.display import print_json, print_table
from mner.cli.options import AsJson, Device, Settings, given_settings, pairs, reads_posts
from mner.errors import InputError


@reads_posts
def study(
    reading: dict[str, Any],
    kind: Annotated[str, Argument(help="models, ablations, gates, swaps, speed, grid, or paper (the first five).")],
    data: Annotated[Path, Argument(help="A folder of splits.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the runs and tables go. Finished runs there are reused.")],
    preset: Annotated[list[str] | None, Option(metavar="NAME", help="A model to study. Repeatable.")] = None,
    seeds: Annotated[str, Option(metavar="N,N,...", help="One run of each variant for each.")] = "0,1,2",
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B,...", help="A setting and its values, for grid. Repeatable.")
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings for every run, in TOML or JSON.")] = None,
    settings: Settings = None,
    epochs: Annotated[int | None, Option(help="The most epochs a run takes.")] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Run one of the papers' experiments, and write its table as Markdown, LaTeX, CSV and JSON."""
    from mner.studies.writing import cells, records

    if not all(seed.strip().isdecimal() for seed in seeds.split(",")):
        raise InputError(f'--seeds "{seeds}": write it as whole numbers, such as 0,1,2.')
    tables = mner.study(
        kind,
        data,
        out,
        presets=preset or (),
        seeds=[int(seed) for seed in seeds.split(",")],
        grid={key: [value.strip() for value in values.split(",")] for key, values in pairs(grid, "--grid").items()},
        config=config,
        settings=given_settings(settings) | ({} if epochs is None else {"train.epochs": epochs}),
        device=device,
        **reading,
    )
    if as_json:
        print_json({table.name: {"note": table.note, "rows": records(table)} for table in tables})
        return
    for table in tables:
        print(f"\n{table.name}")
        print_table(cells(table))
        print(table.note)
