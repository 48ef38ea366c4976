"""What a full score is in a column. It is decided once, since a 1 can be all or a hundredth."""

import re
from collections.abc import Iterable
from contextlib import suppress

from evaluations.imports.cells import Cell, Numbers, plain, text_of
from evaluations.imports.errors import ImportRefusedError, quoted

_UNIT = re.compile(
    r"(?:\bin\s+)?(?P<percent>%|(?<![a-z])(?:pct|percent|percentage|prozent)\b)"
    r"|(?:(?<![\d.])0\s*(?:-|–|to|\.\.)|/|out[\s_]+of|max\.?)[\s_]*(?P<top>[1-9]\d{0,3})\b",
    re.IGNORECASE,
)


def without_scale(heading: str) -> str:
    return _UNIT.sub("", plain(heading))


def full_score(heading: str, cells: Iterable[tuple[int, Cell]], numbers: Numbers) -> float:
    """For the numbers that have no percent sign. `cells` come with their rows' numbers."""
    bare: list[tuple[float, int, Cell]] = []
    has_signs = False
    for row, cell in cells:
        text = plain(cell) if isinstance(cell, str) else cell
        # Any other is a word, or is refused with its row.
        with suppress(ValueError):
            if text_of(text).endswith("%"):
                numbers.amount(text_of(text)[:-1])
                has_signs = True
            elif value := numbers.amount(text):
                bare.append((value, row, cell))
    unit = _UNIT.search(plain(heading))
    top = (100 if unit["percent"] else int(unit["top"])) if unit else 1
    if not bare:
        return top
    highest, row, cell = max(bare, key=lambda each: each[0])
    name = without_scale(heading).strip(" _()[]")
    if unit and unit["percent"] and highest <= 1:
        doubt = "no value is over 1, so they could be fractions or percentages"
        ways = f"“{name} (0-1)” or “{name} (0-100)”"
    elif not unit and highest > 1 + Numbers.ROUNDING:
        doubt = f"row {row} has {quoted(text_of(cell))}, so a full score is not 1"
        ways = f"“{name} (%)” or “{name} (0-10)”"
    elif not unit and has_signs:
        doubt = f"some cells have a percent sign, and {quoted(text_of(cell))} in row {row} has none"
        ways = f"“{name} (0-1)” or “{name} (0-100)”"
    else:
        return top
    raise ImportRefusedError(
        f"the scale of {quoted(heading)} cannot be told: {doubt}. "
        f"State it in the heading, as in {ways}"
    )
