"""The rows of a results table as results."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from evaluations.imports import limits
from evaluations.imports.cells import (
    Cell,
    Numbers,
    decimal_mark,
    folded,
    gist,
    is_empty,
    outcome_word,
    plain,
    text_of,
)
from evaluations.imports.columns import find_columns, full_score, header_strength, is_header
from evaluations.imports.errors import BadResultError, ImportRefusedError, quoted
from evaluations.imports.layouts import UNKNOWN_AGENT
from evaluations.imports.sheets import Sheet
from evaluations.protocol.events import Outcome, Totals
from evaluations.protocol.plan import UserKind
from evaluations.protocol.policy import Risk

_T = TypeVar("_T")

_TIME_UNITS = {"seconds": 1, "minutes": 60, "milliseconds": 0.001}
_NUMERIC = (*_TIME_UNITS, "actions", "steps", "tokens", "cost", "score", "outcome")
_SUMS = {
    *("total", "totals", "subtotal", "grandtotal", "sum", "overall", "alltasks"),
    *("average", "avg", "mean", "median", "successrate", "passrate"),
    *("summe", "gesamt", "mittelwert", "durchschnitt", "moyenne", "promedio"),
}
_RISKS: dict[str, Risk] = {"low": "low", "medium": "medium", "med": "medium", "high": "high"}
_LEVELS = {name.lower(): name for name in ("easy", "medium", "hard", "L1", "L2", "L3")}
_USERS: dict[str, UserKind] = {"rater": "rater", "script": "script", "model": "model"}


@dataclass(frozen=True)
class Result:
    key: str
    title: str
    agent: str
    domain: str
    difficulty: str
    app_type: str
    risk: Risk | None
    user: UserKind | None
    repeat: str
    outcome: Outcome
    score: float | None
    totals: Totals
    details: dict[str, str]

    @property
    def identity(self) -> list[object]:
        """The same however the table is saved, sorted or annotated."""
        numbers = (self.score, *(value for _, value in self.totals))
        rounded = [None if each is None else f"{each:.3f}" for each in numbers]
        # A spreadsheet drops leading zeros.
        task = [folded(self.key).lstrip("0"), folded(self.domain), gist(self.title)]
        who = [self.agent.casefold(), self.user, folded(self.repeat).lstrip("0")]
        return [*task, *who, self.outcome, *rounded]


class Table:
    """A sheet from its header down."""

    def __init__(self, sheet: Sheet, header_at: int) -> None:
        self.name = sheet.name
        self._header = [text_of(cell) for cell in sheet.rows[header_at][1]]
        self._columns = find_columns(self._header)
        names = [folded(each) for each in self._header]
        if {"session", "rater", "split"} <= set(names):
            raise ImportRefusedError("it is an export of ratings; import the jsonl export instead")
        for place in self._columns.values():
            if names.count(names[place]) > 1:
                raise ImportRefusedError(f"two columns are named {quoted(self._header[place])}")
        below = {number: row for number, row in sheet.rows[header_at + 1 :] if row != self._header}
        self.rows_of_sums = [number for number, row in below.items() if self._is_sums(row)]
        for number in self.rows_of_sums:
            del below[number]
        self.rows = list(below.items())
        cells = (self._cell(row, field) for _, row in self.rows for field in _NUMERIC)
        self._numbers = Numbers(decimal_mark(cells), sheet.delimiter)
        # The cells of a row that is too long are not under their headings.
        sound = [(number, row) for number, row in self.rows if len(row) <= len(self._header)]
        self._tops = {
            field: full_score(
                self._heading(field),
                ((number, self._cell(row, field)) for number, row in sound),
                self._numbers,
            )
            for field in ("score", "outcome")
            if field in self._columns
        }

    @property
    def other_columns(self) -> list[str]:
        used = self._columns.values()
        return [name for place, name in enumerate(self._header) if name and place not in used]

    def result(self, row: list[Cell], agent: str = "") -> Result:
        if len(row) > len(self._header):
            raise BadResultError(
                f"it has {len(row)} cells under {len(self._header)} headings; "
                "a cell that holds the separator needs quotation marks"
            )
        text = partial(self._text, row)
        if not (key := text("task") if "task" in self._columns else text("title")[:255]):
            raise BadResultError("it names no task")
        if "agent" in self._columns and not (agent := agent or text("agent")):
            raise BadResultError(f"{self._heading('agent')} is empty")
        outcome, score = self._verdict(row)
        used = self._columns.values()
        return Result(
            key=key,
            title=text("title"),
            agent=agent or UNKNOWN_AGENT,
            domain=text("domain"),
            difficulty=_LEVELS.get(folded(text("difficulty")), text("difficulty")),
            app_type=plain(text("app_type")).lower().rstrip("."),
            risk=self._read(row, "risk", partial(_choice, _RISKS)),
            user=self._read(row, "user", partial(_choice, _USERS)),
            repeat=text("repeat"),
            outcome=outcome,
            score=score,
            totals=self._totals(row),
            details={
                self._header[place] or f"Column {place + 1}": text_of(cell)
                for place, cell in enumerate(row)
                if cell != "" and (place not in used or place == self._columns.get("repeat"))
            },
        )

    def _is_sums(self, row: list[Cell]) -> bool:
        labels = (next(text_of(cell) for cell in row if cell != ""), self._text(row, "task"))
        is_named = any(folded(re.sub(r"\([^()]*\)$", "", label)) in _SUMS for label in labels)
        return is_named and not outcome_word(self._cell(row, "outcome"))

    def _verdict(self, row: list[Cell]) -> tuple[Outcome, float | None]:
        score = self._read(
            row, "score", lambda cell: self._numbers.score(cell, self._tops["score"])
        )
        outcome = outcome_word(self._cell(row, "outcome"))
        if outcome in ("error", "cancelled"):
            return outcome, None
        if outcome and score is None:
            return outcome, float(outcome == "passed")
        # In a harness's own summary, the status "success" only says that it did not crash.
        if outcome and score is not None and folded(self._heading("outcome")) == "status":
            return "passed" if score >= 1 else "failed", score
        if outcome and score == float(outcome == "failed"):
            raise BadResultError(
                f"{self._heading('outcome')} and {self._heading('score')} disagree"
            )
        if outcome:
            return outcome, score
        flag = self._read(row, "outcome", self._flag)
        if (decisive := score if flag is None else flag) is None:
            column = self._heading("outcome" if "outcome" in self._columns else "score")
            raise BadResultError(f"{column} is empty; write “error” if there was no verdict")
        return "passed" if decisive >= 1 else "failed", decisive if score is None else score

    def _flag(self, cell: Cell) -> float:
        top = self._tops["outcome"]
        try:
            return self._numbers.score(cell, top)
        except ValueError:
            raise ValueError(f"is not true, false, error, or a score from 0 to {top:g}") from None

    def _totals(self, row: list[Cell]) -> Totals:
        numbers = self._numbers
        time = next((field for field in _TIME_UNITS if field in self._columns), "seconds")
        return Totals(
            steps=self._read(row, "steps", numbers.count),
            actions=self._read(row, "actions", numbers.count),
            tokens=self._read(row, "tokens", numbers.count),
            seconds=self._read(row, time, partial(numbers.seconds, unit=_TIME_UNITS[time])),
            cost=self._read(row, "cost", numbers.amount),
        )

    def _cell(self, row: list[Cell], field: str) -> Cell:
        place = self._columns.get(field, len(row))
        return row[place] if place < len(row) else ""

    def _text(self, row: list[Cell], field: str) -> str:
        return " ".join(text_of(self._cell(row, field)).split())

    def _heading(self, field: str) -> str:
        return self._header[self._columns[field]]

    def _read(self, row: list[Cell], field: str, parse: Callable[[Cell], _T]) -> _T | None:
        if is_empty(cell := self._cell(row, field)):
            return None
        try:
            return parse(plain(cell) if isinstance(cell, str) else cell)
        except ValueError as error:
            raise BadResultError(f"{self._heading(field)}: {quoted(cell)} {error}") from None


def find_table(sheet: Sheet) -> Table | None:
    top = [row for _, row in sheet.rows[: limits.ROWS_BEFORE_HEADER + 1]]
    headers = [place for place, row in enumerate(top) if is_header(find_columns(row))]
    return Table(sheet, max(headers, key=lambda n: header_strength(top[n]))) if headers else None


def _choice(choices: dict[str, _T], cell: Cell) -> _T:
    if (word := folded(text_of(cell))) not in choices:
        raise ValueError(f"is not one of {', '.join(dict.fromkeys(map(str, choices.values())))}")
    return choices[word]
