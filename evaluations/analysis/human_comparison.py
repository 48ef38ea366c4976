"""People against simulation, and against the check."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from evaluations.analysis.head_to_head import paired_cells, pass_share
from evaluations.analysis.success_rates import TaskVersion, repeats
from evaluations.analysis.tables import Cell, Table, count_cell, rate_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.protocol.setups import Setup, labels
from evaluations.studies.adjudication import final_verdicts
from evaluations.text import counted

_NEEDS_BOTH = "No agent has run a task with both a rater and a simulated user yet."

Runs = dict[TaskVersion, list[TrialRow]]


def gap(results: Results, by: str) -> Table:
    rows: dict[str, Sequence[Cell]] = {
        f"{agent}, with {simulation}": paired_cells(*pair)
        for simulation, agents in _run_both_ways(results).items()
        for agent, pair in agents.items()
    }
    columns = ("Agent and simulation", "With a rater", "Simulated", "The gap")
    note = (
        "Success on the tasks that have a result both ways. "
        "The gap is positive where the agent did better with a rater."
    )
    return Table("gap", "Raters against simulated users", columns, rows, note, _NEEDS_BOTH)


def order(results: Results, by: str) -> Table:
    rows: dict[str, Sequence[Cell]] = {}
    for simulation, both in _run_both_ways(results).items():
        if len(both) < 2:
            continue
        if common := set.intersection(*(set(runs) for pair in both.values() for runs in pair)):
            real, simulated = (
                _ranked(
                    {
                        agent: {task: pair[side][task] for task in common}
                        for agent, pair in both.items()
                    }
                )
                for side in (0, 1)
            )
            changes = "No" if real.text == simulated.text else "Yes"
            behind = [*real.trials, *simulated.trials]
            rows[simulation[0].upper() + simulation[1:]] = [
                real,
                simulated,
                Cell(changes, behind, counted(len(common), "task")),
            ]
    columns = ("Simulated by", "Order with a rater", "Order when simulated", "It changes")
    note = "On the tasks that every agent ran both ways. Close rates can change places by chance."
    empty = "This takes two agents that have run a task with both a rater and a simulated user."
    return Table("order", "The agents’ order", columns, rows, note, empty)


def confusion(results: Results, by: str) -> Table:
    verdicts = final_verdicts(results.sessions)
    cells: dict[tuple[bool, bool | None], list[TrialRow]] = defaultdict(list)
    for trial in results.trials:
        if trial.id and trial.is_checked and (verdict := verdicts.get(trial.id)):
            cells[trial.passed, verdict.success].append(trial)
    rows: dict[str, Sequence[Cell]] = {}
    for name, passed in (("The check passed", True), ("The check failed", False)) if cells else ():
        agreed = [
            (trial, said == passed) for said in (True, False) for trial in cells[passed, said]
        ]
        rows[name] = [
            *(count_cell(cells[passed, said]) for said in (True, False, None)),
            rate_cell(agreed),
        ]
    columns = ("Verdict", "Raters: success", "Raters: no success", "Undecided", "Raters agree")
    note = "Only an agent’s own work. The raters’ verdict is a ruling, or else their majority."
    empty = "No checked session has been rated yet."
    return Table("confusion", "The check against the raters", columns, rows, note, empty)


def _run_both_ways(results: Results) -> dict[str, dict[str, tuple[Runs, Runs]]]:
    """By simulation and then agent: its trials with a rater, and those that were simulated."""
    agents: dict[Setup, dict[str, list[TrialRow]]] = defaultdict(lambda: defaultdict(list))
    for trials in results.by_agent.values():
        agent, model = (
            trials[0].setup.pooled(["users"]),
            trials[0].setup.conditions.get("user_model"),
        )
        words = {"rater": "rater", "script": "the script", "model": model or "a model"}
        for trial in trials:
            if user := words.get(trial.user_kind):
                agents[agent][user].append(trial)
    names = labels(agents)
    found: dict[str, dict[str, tuple[Runs, Runs]]] = defaultdict(dict)
    for agent, users in agents.items():
        real = repeats(users.pop("rater", ()))
        for simulation, trials in users.items():
            if real.keys() & (simulated := repeats(trials)).keys():
                found[simulation][names[agent]] = real, simulated
    return found


def _ranked(agents: dict[str, Runs]) -> Cell:
    def standing(agent: str) -> float:
        return -round(sum(map(pass_share, agents[agent].values())), 9)

    tiers = groupby(sorted(sorted(agents), key=standing), standing)
    trials = [trial for runs in agents.values() for each in runs.values() for trial in each]
    return Cell(" > ".join(" = ".join(tier) for _, tier in tiers), trials)
