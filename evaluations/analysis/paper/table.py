"""The table `paper`: for each agent and pack, the authors' figures beside ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evaluations.analysis.dimensions import UNKNOWN, grouped
from evaluations.analysis.paper.authors_score import Scores, mean_score, scores_of
from evaluations.analysis.paper.coverage import Catalogue, Coverage
from evaluations.analysis.paper.records import read_records
from evaluations.analysis.paper.statement import statement
from evaluations.analysis.statistics import Estimate
from evaluations.analysis.success_rates import summarise
from evaluations.analysis.tables import NOTHING, Cell, Statement, Table, success_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.text import counted

_CATEGORIES = {
    "Office": ("libreoffice_calc", "libreoffice_impress", "libreoffice_writer"),
    "Daily": ("chrome", "thunderbird", "vlc"),
    "Professional": ("gimp", "vs_code"),
}
"""OSWorld's groups of domains."""
_OURS = (
    *("trials", "passed", "failed", "no_result"),
    *("success_rate", "success_interval", "success_bounds"),
)
_NOTE = (
    "Mean score is the authors' figure: partial scores count, and trials that crashed are left "
    "out. Success is Deskcraft's: the share that scored 1, of the trials that have a result."
)

Groups = dict[str, list[TrialRow]]


@dataclass(frozen=True)
class Entry:
    """One version of an agent, under one set of conditions, on one pack."""

    name: str
    trials: Sequence[TrialRow]
    scores: Scores
    coverage: Coverage
    statement: Statement

    def breakdowns(self, trials: Sequence[TrialRow]) -> dict[str, Groups]:
        """The paper gives levels only for standard tasks."""
        levels = grouped((trial for trial in trials if not trial.task.interactive), "level")
        categories = {
            name: [trial for trial in trials if trial.task.domain in domains]
            for name, domains in _CATEGORIES.items()
            if self.coverage.benchmark == "OSWorld"
        }
        return {
            "domains": grouped(trials, "domain"),
            "categories": {name: group for name, group in categories.items() if group},
            "levels": {} if set(levels) == {UNKNOWN} else levels,
        }

    def as_data(self) -> dict[str, Any]:
        about, coverage = summarise(self.name, self.trials), self.coverage
        splits = {"all": self.trials, **_splits(self.trials)}
        return {
            **{name: about[name] for name in ("name", "agent", "agent_version", "conditions")},
            "pack": coverage.packs[-1].name,
            "pack_versions": [pack.version for pack in coverage.packs],
            "benchmark": coverage.benchmark or None,
            **{name.lower(): self._with_breakdowns(trials) for name, trials in splits.items()},
            "coverage": {
                "tasks": len(coverage.tasks),
                "with_result": len(coverage.with_result),
                "without_result": [
                    {"reason": reason.kind, "text": reason.words, "tasks": keys}
                    for reason, keys in coverage.without_result.items()
                ],
            },
            "mixed": self.statement.mixed,
            "statement": "\n\n".join(self.statement.paragraphs),
        }

    def _with_breakdowns(self, trials: Sequence[TrialRow]) -> dict[str, Any]:
        return self._figures(trials) | {
            kind: {name: self._figures(group) for name, group in groups.items()}
            for kind, groups in self.breakdowns(trials).items()
        }

    def _figures(self, trials: Sequence[TrialRow]) -> dict[str, Any]:
        theirs, ours = mean_score(trials, self.scores), summarise("", trials)
        return {
            "mean_score": theirs.mean,
            "scored_tasks": theirs.tasks,
            "left_out": theirs.left_out,
            **{name: ours[name] for name in _OURS},
            "mean_score_with_crashes": ours["mean_score"],
        }


def paper_table(results: Results) -> Table:
    return table_of(entries_of(results))


def entries_of(results: Results) -> list[Entry]:
    records = read_records(results)
    scores = scores_of(results.trials, records)
    catalogue = Catalogue(results.trials, results.scope.pools)
    has_several_packs = len(grouped(results.trials, "pack")) > 1
    entries = []
    for agent, own in results.by_agent.items():
        for pack, trials in grouped(own, "pack").items():
            name = f"{agent} on {pack}" if has_several_packs else agent
            coverage = catalogue.coverage(trials, records)
            said = statement(name, trials, coverage, records, scores)
            entries.append(Entry(name, trials, scores, coverage, said))
    return entries


def table_of(entries: Sequence[Entry]) -> Table:
    splits = list(_splits([]))
    columns = [f"{split}: {figure}" for split in splits for figure in ("mean score", "success")]
    rows: dict[str, Sequence[Cell]] = {}
    parts = {}
    for entry in entries:
        rows[entry.name] = _cells(entry.trials, entry.scores)
        for kind, groups in entry.breakdowns(entry.trials).items():
            for name, trials in groups.items():
                part = {"levels": f"Level {name}", "categories": f"{name} domains"}.get(kind, name)
                parts[row := f"{entry.name}: {part}"] = part
                rows[row] = _cells(trials, entry.scores)
    statements = [entry.statement for entry in entries]
    title = "The authors' figures beside ours"
    return Table(
        "paper", title, ("Agent", *columns), rows, _NOTE, parts=parts, statements=statements
    )


def _splits(trials: Sequence[TrialRow]) -> Groups:
    return {
        "Standard": [trial for trial in trials if not trial.task.interactive],
        "Interactive": [trial for trial in trials if trial.task.interactive],
    }


def _cells(trials: Sequence[TrialRow], scores: Scores) -> list[Cell]:
    return [
        cell
        for split in _splits(trials).values()
        for cell in (_score_cell(split, scores), success_cell(split))
    ]


def _score_cell(trials: Sequence[TrialRow], scores: Scores) -> Cell:
    found = mean_score(trials, scores)
    aside = f"{counted(found.left_out, 'trial')} left out" * bool(found.left_out)
    if found.mean is None:
        return Cell(NOTHING, trials, no_result=found.left_out or None, aside=aside)
    return Cell(
        f"{found.mean:.1%}",
        found.scored,
        counted(found.tasks, "task"),
        Estimate(found.mean, found.tasks, None),
        no_result=found.left_out or None,
        aside=aside,
    )
