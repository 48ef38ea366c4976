"""The tables that have a row for each task: the grid, and where one of two agents did better."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from django.db.models import Q

from evaluations.analysis.compare.matchup import Matchup, TaskPair, in_natural_order, matchup_of
from evaluations.analysis.statistics import Estimate, wilson
from evaluations.analysis.success_rates import TaskVersion, with_result
from evaluations.analysis.tables import Cell, Table
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Task
from evaluations.text import storable

LISTS = {"a-passed": "A passed, B failed", "b-passed": "B passed, A failed"}
NO_MATCHUP = "No two agents have a result on the same task under the same conditions yet."
_MOST_KEYS_IN_A_QUERY = 500

Grid = dict[TaskVersion, dict[str, list[TrialRow]]]
"""By task and by agent, the trials with a result or without."""


def grid_of(results: Results) -> Grid:
    found: Grid = defaultdict(lambda: defaultdict(list))
    for trial in results.trials:
        found[trial.task.identity, trial.content][trial.agent].append(trial)
    in_order = sorted(found, key=lambda task: (in_natural_order("/".join(task[0])), task))
    return {task: dict(found[task]) for task in in_order}


def row_names(results: Results) -> dict[TaskVersion, str]:
    """A task that has trials in several versions has a row for each."""
    tasks = {(trial.task.identity, trial.content) for trial in results.trials}
    versions = Counter(identity for identity, _ in tasks)
    return {
        (identity, content): "/".join(identity)
        + f" · version {content[:8] or 'unknown'}" * (versions[identity] > 1)
        for identity, content in tasks
    }


def passes_cell(trials: Sequence[TrialRow]) -> Cell:
    """One agent's repeats of one task."""
    decided = with_result(trials)
    count, lacking = len(decided), len(trials) - len(decided)
    if not decided:
        return Cell("No result", trials, no_result=lacking) if trials else Cell()
    passed = sum(trial.passed for trial in decided)
    return Cell(
        f"{passed:,} of {count:,}" if count > 1 else "Passed" if passed else "Failed",
        trials,
        estimate=Estimate(passed / count, count, wilson(passed / count, count)),
        no_result=lacking or None,
        aside=f"{lacking:,} with no result" if lacking else "",
    )


def grid(results: Results, by: str) -> Table:
    names = row_names(results)
    rows = {
        names[task]: [passes_cell(by_agent.get(agent, ())) for agent in results.by_agent]
        for task, by_agent in grid_of(results).items()
    }
    note = "“2 of 3” is two passes in three repeats. A trial with no result is not a failure."
    return Table("grid", "Tasks by agents", ("Task", *results.by_agent), rows, note)


def passed_and_failed(key: str, results: Results, by: str) -> Table:
    matchup = matchup_of(results)
    a, b = (f"A: {matchup.a}", f"B: {matchup.b}") if matchup else ("A", "B")
    columns = ("Task", "Instruction", a, b, "A’s session", "B’s session")
    if not matchup:
        return Table(key, LISTS[key], columns, {}, "", NO_MATCHUP)
    pairs, names = listed(matchup, key), row_names(results)
    said = instructions(pair.a[0] for pair in pairs)
    rows = {
        names[pair.task]: [
            Cell(said.get(task_key(pair.a[0]), "")),
            passes_cell(pair.a),
            passes_cell(pair.b),
            *(Cell(str(trial.id), [trial]) for trial in pair.example),
        ]
        for pair in pairs
    }
    sides = f"A is {matchup.a}, and B is {matchup.b}."
    gap = f" B minus A is {matchup.cells[2]}." if matchup.cells else ""
    note = f"{sides}{gap} With repeats, a task is listed if that side passed a greater share."
    return Table(key, LISTS[key], columns, rows, note, f"{sides}{gap} There is no such task.")


def compared(results: Results) -> dict[str, Any] | None:
    """For a script: which agents the two lists are about, and B's success less A's."""
    if not (matchup := matchup_of(results)):
        return None
    gap = matchup.cells[2].estimate if matchup.cells else None
    return {"a": matchup.a, "b": matchup.b, "difference": gap and vars(gap)}


def listed(matchup: Matchup, key: str) -> list[TaskPair]:
    return matchup.led_by(key[0])


def task_key(trial: TrialRow) -> tuple[int, str]:
    return trial.task.pack, trial.task.identity[1]


def instructions(trials: Iterable[TrialRow]) -> dict[tuple[int, str], str]:
    """By `task_key`, in one query. Of a task that only imported results name, just its title."""
    wanted = set(map(task_key, trials))
    rows = Task.objects.filter(_holding(wanted)).order_by()
    return {
        (pack, key): storable(_first_instruction(definition)) or title
        for pack, key, title, definition in rows.values_list("pack", "key", "title", "definition")
        if (pack, key) in wanted
    }


def _holding(tasks: Collection[tuple[int, str]]) -> Q:
    packs = Q(pack__in={pack for pack, _ in tasks})
    is_few = len(tasks) <= _MOST_KEYS_IN_A_QUERY
    return packs & Q(key__in={key for _, key in tasks}) if is_few else packs


def _first_instruction(definition: Mapping[str, Any]) -> str:
    match definition:
        case {"interactive": True, "phases": [{"instruction": str(text)}, *_]} | {
            "instruction": str(text)
        }:
            return text
    return ""


TABLES: dict[str, Callable[[Results, str], Table]] = {
    "grid": grid,
    **{key: partial(passed_and_failed, key) for key in LISTS},
}
