"""A table as Markdown, LaTeX, CSV and JSON."""

import io
import json
import re
from pathlib import Path
from typing import Any

from mner.files import replacing
from mner.formats.table import write_table
from mner.studies.tables import Figure, Table

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " "}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def _cell(cell: str | Figure | None) -> str:
    if not isinstance(cell, Figure):
        return cell or ""
    return f"{cell.mean:.{cell.digits}f}" + ("" if cell.sd is None else f" ± {cell.sd:.{cell.digits}f}")


def cells(table: Table) -> list[list[str]]:
    return [table.columns, *([_cell(row.get(column)) for column in table.columns] for row in table.rows)]


def records(table: Table) -> list[dict[str, Any]]:
    """Numbers as numbers, with each spread in a column of its own."""
    rows: list[dict[str, Any]] = []
    for row in table.rows:
        rows.append({})
        for column in table.columns:
            cell = row.get(column)
            rows[-1][column] = cell.mean if isinstance(cell, Figure) else cell
            if isinstance(cell, Figure) and cell.sd is not None:
                rows[-1][f"{column} sd"] = cell.sd
    return rows


def markdown(table: Table) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\|`*_<\[&]", r"\\\g<0>", " ".join(cell.split()))

    header, *rows = ([text(cell) for cell in row] for row in cells(table))
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join([*lines, "", table.note, ""])


def latex(table: Table) -> str:
    escapes = str.maketrans(_LATEX)
    header, *rows = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in cells(table))
    opening = [r"\begin{table}", rf"\caption{{{table.note.translate(escapes)}}}"]
    opening.append(rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}")
    return "\n".join([*opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}", ""])


def write_forms(table: Table, folder: Path) -> None:
    write_table(records(table), spreadsheet := io.StringIO(), ",")
    as_json = json.dumps({"note": table.note, "rows": records(table)}, indent=2) + "\n"
    for suffix, text in {
        "md": markdown(table),
        "tex": latex(table),
        "csv": spreadsheet.getvalue(),
        "json": as_json,
    }.items():
        with replacing(folder / f"{table.name}.{suffix}") as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
