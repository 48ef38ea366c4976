"""A table of results, whose every number knows the trials behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from evaluations.analysis.dimensions import DIMENSIONS, with_total
from evaluations.analysis.statistics import Estimate
from evaluations.analysis.success_rates import bounds, rate_of, with_result
from evaluations.analysis.trial_rows import TrialRow
from evaluations.text import counted

NOTHING = "–"


@dataclass(frozen=True)
class Cell:
    text: str = NOTHING
    trials: Sequence[TrialRow] = ()
    detail: str = ""
    estimate: Estimate | None = None
    span: tuple[float, float] = (0, 1)
    """What the whole width of its bar stands for."""
    number: float | None = None
    """For a spreadsheet, where the text is no plain number."""
    no_result: int | None = None
    """Beside a rate: how many more trials have none."""
    aside: str = ""
    agents: tuple[str, str] | None = None
    """The two that it sets against each other, task by task."""

    def __str__(self) -> str:
        details = "; ".join(filter(None, (self.detail, self.aside)))
        return f"{self.text} ({details})" if details else self.text


@dataclass(frozen=True)
class Statement:
    """Prose about some of a table's rows."""

    title: str
    paragraphs: Sequence[str]
    mixed: Sequence[str] = ()
    """What its sessions do not have in common, though they share a row."""


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    columns: Sequence[str]
    """The first heads the rows' names."""
    rows: Mapping[str, Sequence[Cell]] = field(default_factory=dict)
    note: str = ""
    when_empty: str = "There are no such trials."
    curve: Sequence[int] = ()
    """If the rows are lines in a chart, where each column lies along its axis."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """The rows that break down one above them, each with its name there."""
    statements: Sequence[Statement] = ()
    name_columns: Sequence[str] = ()
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Where it takes several texts to name a row: their headings, and each row's."""
    adds_nothing: str = ""
    """Why it is shown only to a reader who asks for it."""

    @property
    def is_worth_showing(self) -> bool:
        return bool(self.rows) and not self.adds_nothing

    @property
    def headings(self) -> list[str]:
        """Of all that names a row, and then of its cells."""
        return [*(self.name_columns or self.columns[:1]), *self.columns[1:]]

    def names_of(self, row: str) -> Sequence[str]:
        return self.names.get(row, [row])

    @property
    def lines(self) -> list[tuple[str, str, Sequence[Cell]]]:
        """Each row's name, its name as a part if it is one, and its cells."""
        return [(name, self.parts.get(name, ""), cells) for name, cells in self.rows.items()]


Layout = tuple[Sequence[str], Callable[[Sequence[TrialRow]], list[Cell]]]
"""The headings of a row's cells, and what makes them."""


def named_rows(
    table: Table,
    name_columns: Sequence[str],
    columns: Sequence[str],
    rows: Mapping[str, tuple[Sequence[str], Sequence[Cell]]],
) -> Table:
    """Each row has its names in columns of their own, by which a spreadsheet can sort."""
    return replace(
        table,
        columns=(name_columns[0], *columns),
        rows={key: cells for key, (_, cells) in rows.items()},
        name_columns=name_columns,
        names={key: names for key, (names, _) in rows.items()},
    )


def count_cell(trials: Sequence[TrialRow]) -> Cell:
    return Cell(f"{len(trials):,}", trials)


def rate_cell(observations: Sequence[tuple[TrialRow, bool]]) -> Cell:
    if not (rate := rate_of(observations)):
        return Cell()
    trials = list({trial.id: trial for trial, _ in observations}.values())
    return share_cell(rate, trials, f"{round(rate.value * rate.count):,} of {rate.count:,}")


def success_cell(trials: Sequence[TrialRow]) -> Cell:
    """Over those with a result. The others stand beside it, with what they could make of it."""
    decided = with_result(trials)
    cell = rate_cell([(trial, trial.passed) for trial in decided])
    if not (lacking := len(trials) - len(decided)):
        return cell
    least, most = bounds(trials) or (0, 1)
    aside = f"{lacking:,} with no result: {least * 100:.0f}–{most:.0%}"
    return replace(cell, trials=trials, no_result=lacking, aside=aside)


def share_cell(share: Estimate, trials: Sequence[TrialRow], count: str) -> Cell:
    assert share.interval
    low, high = share.interval
    return Cell(f"{share.value:.1%}", trials, f"{count}; {low * 100:.0f}–{high:.0%}", share)


def difference_cell(gap: Estimate, trials: Sequence[TrialRow]) -> Cell:
    ends = " to ".join(f"{end * 100:+.0f}" for end in gap.interval or ()) or "no interval"
    detail = f"{counted(gap.count, 'task')}; {ends}"
    return Cell(f"{gap.value * 100:+.1f} points", trials, detail, gap, (-1, 1))


def by_group(
    key: str, title: str, trials: Sequence[TrialRow], by: str, layout: Layout, note: str
) -> Table:
    """A row for each group. One that pools unlike agents says how many."""
    columns, cells_of = layout
    groups = with_total(trials, by)
    rows = {name: cells_of(group) for name, group in groups.items()}
    agents = {name: len({trial.agent for trial in group}) for name, group in groups.items()}
    if by != "agent" and max(agents.values(), default=0) > 1:
        columns = (*columns, "Agents pooled")
        for name, count in agents.items():
            rows[name].append(Cell(f"{count:,}", groups[name]))
        note += " A row pools all agents, versions and conditions that it holds."
    elif len(groups) > 1:
        note += " The last row pools the others."
    return Table(key, title, (DIMENSIONS[by].title, *columns), rows, note)
