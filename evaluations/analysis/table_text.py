"""A table as text, for a terminal, a spreadsheet or a paper."""

import io
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from tabulate import tabulate

from evaluations.analysis.tables import Cell, Table
from evaluations.text import write_csv

_NUMBER = r"[0-9][0-9,]*(\.[0-9]+)?"
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "·": r"\textperiodcentered{}",
    "≥": r"$\geq$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def as_csv(table: Table) -> str:
    """An estimate becomes four columns of plain numbers, and a fifth if trials lack a result."""
    columns: list[list[object]] = [[table.columns[0], *table.rows]]
    for at, name in enumerate(table.columns[1:]):
        cells = [row[at] for row in table.rows.values()]
        if any(cell.estimate for cell in cells):
            headings = (name, f"{name}: low", f"{name}: high", f"{name}: count")
            columns += map(list, zip(headings, *map(_estimate_numbers, cells), strict=True))
        else:
            columns.append([name, *map(_plain_number, cells)])
        if any(cell.no_result for cell in cells):
            columns.append([f"{name}: no result", *(cell.no_result or 0 for cell in cells)])
    file = io.StringIO()
    write_csv(file, zip(*columns, strict=True))
    return file.getvalue()


def as_markdown(table: Table) -> str:
    head, *body = _grid(table, lambda text: re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", text))
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (head, rule, *body))


def as_latex(table: Table) -> str:
    """For the booktabs package."""
    grid = _grid(table, lambda text: "".join(_LATEX.get(each, each) for each in text))
    head, *body = (f"{' & '.join(line)} \\\\" for line in grid)
    columns = "l" + "r" * (len(table.columns) - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def as_text(table: Table) -> str:
    grid = _grid(table, lambda text: "".join(c if c.isprintable() else "?" for c in text))
    lines = tabulate(grid, tablefmt="plain", disable_numparse=True).splitlines()
    note = [table.note if table.rows else table.when_empty]
    return "\n".join([table.title, *filter(None, note), *(lines if table.rows else ()), ""])


def as_data(table: Table) -> dict[str, Any]:
    def cell_data(cell: Cell) -> dict[str, Any]:
        lacking = {"no_result": cell.no_result} if cell.no_result else {}
        return {"text": cell.text, **(vars(cell.estimate) if cell.estimate else {}), **lacking}

    rows = [{"name": name, "cells": [*map(cell_data, cells)]} for name, cells in table.rows.items()]
    about = {"key": table.key, "title": table.title, "note": table.note}
    return about | {"columns": table.columns[1:], "rows": rows}


FORMATS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}


def _grid(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    lines = [table.columns, *([name, *map(str, cells)] for name, cells in table.rows.items())]
    return [[escape(" ".join(text.split())) for text in line] for line in lines]


def _estimate_numbers(cell: Cell) -> list[object]:
    if not (found := cell.estimate):
        return [""] * 4
    ends = [round(end, 6) for end in found.interval] if found.interval else ["", ""]
    return [round(found.value, 6), *ends, found.count]


def _plain_number(cell: Cell) -> object:
    if cell.number is not None:
        return round(cell.number, 6)
    return Decimal(cell.text.replace(",", "")) if re.fullmatch(_NUMBER, cell.text) else cell.text
