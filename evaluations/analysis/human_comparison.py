"""People against simulation, and against the check."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from evaluations.analysis.head_to_head import paired_cells, pass_share
from evaluations.analysis.success_rates import TaskVersion, repeats
from evaluations.analysis.tables import Cell, Table, count_cell, rate_cell, share_cell, success_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Study
from evaluations.protocol.setups import Setup, labels
from evaluations.studies.adjudication import final_verdicts
from evaluations.text import counted

if TYPE_CHECKING:
    from evaluations.analysis.drawn_trials import DrawnStudy, DrawnTrials

_NEEDS_BOTH = "No agent has run a task with both a rater and a simulated user yet."
_NOT_DRAWN = "No study drew these raters’ tasks as a random share of the simulated user’s."
_NO_HELP = "it did not help"

Runs = dict[TaskVersion, list[TrialRow]]


def with_people(results: Results, by: str) -> Table:
    """A study that drew its raters' tasks has rows of its own, with no other trial in them."""
    studies, rows = _drawn_studies(results), {}
    for agent, users in _by_agent_and_user(results).items():
        real = users.pop("rater", [])
        chosen = [trial for trial in real if not any(study.planned(trial) for study in studies)]
        for simulation, simulated in users.items():
            name = f"{agent}, with {simulation}"
            for study in studies:
                if (drawn := study.of_agent(real, simulated)).real:
                    rows[f"{name}, in {study.name}"] = _estimated(drawn)
            if _is_a_share(chosen, simulated):
                rows[name] = _refused(chosen, simulated, _NOT_DRAWN)
    columns = ("Agent and simulation", "With people", "Raters alone", "Simulation alone")
    return Table(
        "with-people",
        "Success with people, estimated",
        (*columns, "Rater sessions saved", "Basis"),
        rows,
        "The rate that raters would find on all tasks, by prediction-powered inference: their "
        "results on a random share correct the simulated user’s on the rest. Raters alone would "
        "need the saved sessions for as narrow an interval.",
        "This takes a study in which raters play a random share of the tasks, "
        "and a simulated user plays all.",
    )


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
        is_shown = trial.is_checked and trial.id not in results.to_judge
        if trial.id and is_shown and (verdict := verdicts.get(trial.id)):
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
    found: dict[str, dict[str, tuple[Runs, Runs]]] = defaultdict(dict)
    for agent, users in _by_agent_and_user(results).items():
        real = repeats(users.pop("rater", ()))
        for simulation, trials in users.items():
            if real.keys() & (simulated := repeats(trials)).keys():
                found[simulation][agent] = real, simulated
    return found


def _by_agent_and_user(results: Results) -> dict[str, dict[str, list[TrialRow]]]:
    agents: dict[Setup, dict[str, list[TrialRow]]] = defaultdict(lambda: defaultdict(list))
    for trials in results.by_agent.values():
        agent, model = (
            trials[0].setup.pooled(["users"]),
            trials[0].setup.conditions.get("user_model"),
        )
        words = {"rater": "rater", "script": "the script", "model": model or "a model"}
        for trial in trials:
            if user := words.get(trial.planned_user):
                agents[agent][user].append(trial)
    names = labels(agents)
    return {names[agent]: users for agent, users in agents.items()}


def _drawn_studies(results: Results) -> list["DrawnStudy"]:
    names = {trial.study for trial in results.trials if trial.user_kind == "rater"}
    drawing = Study.objects.filter(name__in=names).exclude(rater_draw=None)
    if not (studies := list(drawing.order_by("name"))):
        return []
    # It loads NumPy and SciPy, which a report of other studies does without.
    from evaluations.analysis.drawn_trials import DrawnStudy

    return [DrawnStudy(study) for study in studies]


def _is_a_share(real: list[TrialRow], simulated: list[TrialRow]) -> bool:
    """Where raters had none of the tasks, or all, there is no estimate to refuse."""
    theirs, every = ({trial.task.identity for trial in each} for each in (real, simulated))
    return bool(theirs & every and every - theirs)


def _estimated(drawn: "DrawnTrials") -> list[Cell]:
    if drawn.refusal:
        return _refused(drawn.real, drawn.simulated, drawn.refusal)
    found, everything = drawn.estimates(), [*drawn.real, *drawn.simulated]
    passed = f"{sum(trial.passed for trial in drawn.real):,} of {found.raters_alone.count:,}"
    saved = f"beyond the {found.raters_alone.count:,} played"
    basis = f"{counted(drawn.raters, 'rater')} played {len(drawn.drawn):,} tasks, drawn at random."
    if drawn.in_doubt:
        basis += (
            f" The intervals allow for any result of {counted(drawn.in_doubt, 'trial')}"
            " that had none, or that a rater left."
        )
    return [
        share_cell(found.with_people, everything, counted(drawn.tasks, "task")),
        share_cell(found.raters_alone, drawn.real, passed),
        success_cell(drawn.simulated),
        Cell(f"{found.sessions_saved:,}", everything, saved if found.sessions_saved else _NO_HELP),
        Cell(basis),
    ]


def _refused(real: list[TrialRow], simulated: list[TrialRow], reason: str) -> list[Cell]:
    return [Cell("No estimate"), success_cell(real), success_cell(simulated), Cell(), Cell(reason)]


def _ranked(agents: dict[str, Runs]) -> Cell:
    def standing(agent: str) -> float:
        return -round(sum(map(pass_share, agents[agent].values())), 9)

    tiers = groupby(sorted(sorted(agents), key=standing), standing)
    trials = [trial for runs in agents.values() for each in runs.values() for trial in each]
    return Cell(" > ".join(" = ".join(tier) for _, tier in tiers), trials)
