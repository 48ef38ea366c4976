"""A table as text, for a terminal, a spreadsheet or a paper."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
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
    "“": "``",
    "”": "''",
    "·": r"\textperiodcentered{}",
    "≥": r"$\geq$",
    "×": r"$\times$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def as_csv(table: Table) -> str:
    """An estimate becomes four columns of plain numbers, and a fifth if trials lack a result."""
    names = [table.name_columns or table.columns[:1], *map(table.names_of, table.rows)]
    columns: list[list[object]] = [*map(list, zip(*names, strict=True))]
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
    head, *body = _grid(table, _in_markdown, "&emsp;")
    rule = [{"l": "---", "r": "--:"}[side] for side in _alignment(table)]
    grid = "".join(f"| {' | '.join(line)} |\n" for line in (head, rule, *body))
    return grid + _prose(table, _in_markdown, "**{}**")


def as_latex(table: Table) -> str:
    """For the booktabs package."""
    head, *body = (f"{' & '.join(line)} \\\\" for line in _grid(table, _in_latex, r"\quad "))
    columns = _alignment(table)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
    grid = "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
    return grid + _prose(table, _in_latex, r"\paragraph{{{}}}")


def as_text(table: Table) -> str:
    grid = _grid(table, _in_terminal, "  ")
    lines = tabulate(grid, tablefmt="plain", disable_numparse=True, preserve_whitespace=True)
    note = [table.note if table.rows else table.when_empty]
    head = [table.title, *filter(None, note), *(lines.splitlines() if table.rows else ()), ""]
    return "\n".join(head) + _prose(table, _in_terminal, "{}")


def as_data(table: Table) -> dict[str, Any]:
    def cell_data(cell: Cell) -> dict[str, Any]:
        lacking = {"no_result": cell.no_result} if cell.no_result else {}
        return {"text": cell.text, **(vars(cell.estimate) if cell.estimate else {}), **lacking}

    def names(row: str) -> dict[str, Any]:
        texts = dict(zip(table.name_columns, table.names.get(row, ()), strict=True))
        return {"name": row, "names": texts} if texts else {"name": row}

    rows = [names(row) | {"cells": [*map(cell_data, cells)]} for row, cells in table.rows.items()]
    about = {"key": table.key, "title": table.title, "note": table.note}
    return about | {"columns": table.columns[1:], "rows": rows}


FORMATS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}


def _in_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", text)


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(each, each) for each in text)


def _in_terminal(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)


def _grid(table: Table, escape: Callable[[str], str], indent: str) -> list[list[str]]:
    def shown(text: object) -> str:
        return escape(" ".join(str(text).split()))

    body = [
        [*([indent + shown(part)] if part else map(shown, names)), *map(shown, cells)]
        for (_, part, cells), names in zip(table.lines, _fresh_names(table), strict=True)
    ]
    return [[*map(shown, table.headings)], *body]


def _fresh_names(table: Table) -> Iterator[list[str]]:
    """A row does not repeat the names with which the one above begins."""
    above: Sequence[str] = ()
    for names in map(table.names_of, table.rows):
        same = sum(names[:at] == above[:at] for at in range(1, len(names)))
        yield [*[""] * same, *names[same:]]
        above = names


def _alignment(table: Table) -> str:
    return ("r" * (len(table.columns) - 1)).rjust(len(table.headings), "l")


def _prose(table: Table, escape: Callable[[str], str], heading: str) -> str:
    """A paragraph is one line, so that it can be pasted."""
    blocks = []
    for statement in table.statements:
        texts = (statement.title, *statement.paragraphs)
        title, *paragraphs = (escape(" ".join(text.split())) for text in texts)
        blocks += [heading.format(title), *paragraphs]
    return "".join(f"\n{block}\n" for block in blocks)


def _estimate_numbers(cell: Cell) -> list[object]:
    if not (found := cell.estimate):
        return [""] * 4
    ends = [round(end, 6) for end in found.interval] if found.interval else ["", ""]
    return [round(found.value, 6), *ends, found.count]


def _plain_number(cell: Cell) -> object:
    if cell.number is not None:
        return round(cell.number, 6)
    return Decimal(cell.text.replace(",", "")) if re.fullmatch(_NUMBER, cell.text) else cell.text
