"""The geometry of the results page's charts, which templates draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from django import template

from evaluations.analysis.tables import Cell, Table

LEFT, RIGHT, TOP, BOTTOM = 48, 930, 12, 212
MOST_LINES = 8

register = template.Library()


@dataclass(frozen=True)
class Bar:
    """In hundredths of its width."""

    start: float
    length: float
    zero: float
    whisker: tuple[float, float] | None


@dataclass(frozen=True)
class Line:
    name: str
    points: list[tuple[float, float]]
    band: list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    across: list[tuple[float, int]]
    up: list[tuple[float, str]]


@register.filter
def bar(cell: Cell) -> Bar | None:
    if not (estimate := cell.estimate):
        return None
    least, most = cell.span

    def place(value: float) -> float:
        return round(100 * (value - least) / (most - least), 1)

    zero = place(max(0, least))
    start, end = sorted((zero, place(estimate.value)))
    whisker = estimate.interval and (place(estimate.interval[0]), place(estimate.interval[1]))
    return Bar(start, round(end - start, 1), zero, whisker)


@register.filter
def names_of(table: Table, row: str) -> Sequence[str]:
    return table.names_of(row)


@register.filter
def heading_at(table: Table, column: int) -> str:
    return table.columns[column]


@register.filter
def chart(table: Table) -> Chart | None:
    """Budgets grow by factors, so their axis is logarithmic."""
    if len(table.curve) < 2 or not table.rows:
        return None
    first, last = table.curve[0], table.curve[-1]
    xs = [round(LEFT + (RIGHT - LEFT) * log(x / first) / log(last / first), 1) for x in table.curve]
    lines = []
    for name, cells in list(table.rows.items())[:MOST_LINES]:
        known = [
            (x, e, e.interval)
            for x, cell in zip(xs, cells, strict=True)
            if (e := cell.estimate) and e.interval
        ]
        upper = [(x, _height(high)) for x, _, (_, high) in known]
        lower = [(x, _height(low)) for x, _, (low, _) in reversed(known)]
        lines.append(Line(name, [(x, _height(e.value)) for x, e, _ in known], upper + lower))
    up = [(_height(share), f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)]
    return Chart(lines, list(zip(xs, table.curve, strict=True)), up)


def _height(share: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * share, 1)
