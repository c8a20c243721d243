from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

import mner
from mner.cli.display import print_json, print_table, printable
from mner.cli.options import AsJson, reads_posts


@reads_posts
def check(
    reading: dict[str, Any],
    data: Annotated[Path, Argument(help="A folder of splits, or one file.")],
    as_json: AsJson = False,
) -> None:
    """Count posts, labels and images, and list problems, before any training."""
    report = mner.check(data, **reading)
    if as_json:
        print_json(report)
    else:
        _print_counts(report.get("splits", {data.name: report}))
        _print_problems(report["problems"])
    if any(problem["severity"] == "error" for problem in report["problems"]):
        raise Exit(1)


def _print_counts(splits: dict[str, Any]) -> None:
    def both(strict: int, lenient: int) -> str:
        return str(strict) if strict == lenient else f"{strict} ({lenient})"

    columns = list(splits.values())
    rows = [["", *splits]]
    for label in sorted({label for split in columns for label in split["labels"]}):
        rows.append([label, *(both(**split["labels"].get(label, {"strict": 0, "lenient": 0})) for split in columns)])
    rows.append(["entities", *(both(split["entities_strict"], split["entities"]) for split in columns)])
    rows.append(["posts", *(split["posts"] for split in columns)])
    for group in ("words", "images"):
        rows += [[f"{group}, {key}", *(split[group][key] for split in columns)] for key in columns[0][group]]
    print_table(rows)
    if any(split["entities"] != split["entities_strict"] for split in columns):
        print("Entities are counted strictly, and in brackets leniently.")
    for name, split in splits.items():
        if split["benchmark"] and split["benchmark"]["original_labels"]:
            print(f"{printable(name)} is the standard {split['benchmark']['name']} split, with its original labels.")


def _print_problems(problems: list[dict[str, Any]]) -> None:
    print("" if problems else "No problems found.")
    for problem in problems:
        place = f"{problem['split']}: " if "split" in problem else ""
        print(f"{problem['severity']}: {place}{problem['count']} {problem['message']}")
        for example in problem["examples"]:
            print(f"    {printable(example)}")
