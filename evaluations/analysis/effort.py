"""What success takes: steps, repeats, time and money."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

from evaluations.analysis.statistics import mean_of_shares, pass_all, pass_at
from evaluations.analysis.success_rates import measured, repeats, with_result
from evaluations.analysis.tables import Cell, Table, by_group, rate_cell, share_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.text import counted

_BUDGETS = (1, 2, 5, 10, 15, 25, 50, 75, 100, 200, 500, 1000, 10_000)
_MOST_BUDGETS = 7
_KS = (1, 2, 3, 5, 10)
_COSTS = (
    *("Actions, if passed", "Seconds, if passed", "Actions, of all", "Seconds, of all"),
    *("Tokens", "US dollars"),
)


def costs(results: Results, by: str) -> Table:
    decided = with_result(results.trials)
    note = (
        "Means over the trials that have a result and report the measure. Seconds are the agent’s "
        "own. Tokens and cost include a simulated user’s."
    )
    if any(trial.usage_is_partial for trial in decided):
        note += " ≥ marks a lower bound: a request was interrupted, or reported no usage."
    return by_group("costs", "Actions, time, tokens and cost", decided, by, (_COSTS, _costs), note)


def _costs(trials: Sequence[TrialRow]) -> list[Cell]:
    passed = [trial for trial in trials if trial.passed]
    return [
        _mean(passed, "actions", "{:,.2f}"),
        _mean(passed, "seconds", "{:,.1f}"),
        _mean(trials, "actions", "{:,.2f}"),
        _mean(trials, "seconds", "{:,.1f}"),
        _usage(trials, "tokens", "{:,.0f}"),
        _usage(trials, "cost", "{:,.4f}"),
    ]


def step_budget(results: Results, by: str) -> Table:
    counts = {
        agent: pairs
        for agent, trials in results.by_agent.items()
        if (pairs := measured(with_result(trials), "steps"))
    }
    most = max((steps for pairs in counts.values() for _, steps in pairs), default=0)
    reach = next((place for place, budget in enumerate(_BUDGETS) if budget >= most), len(_BUDGETS))
    budgets = _BUDGETS[: reach + 1][-_MOST_BUDGETS:]
    return Table(
        "budget",
        "Success against the step budget",
        ("Agent", *(counted(budget, "step") for budget in budgets)),
        {
            agent: [
                rate_cell([(f, f.passed and n <= budget) for f, n in pairs]) for budget in budgets
            ]
            for agent, pairs in counts.items()
        },
        "Of the trials that have a result, the share that passed within so many steps.",
        "No trial here has a count of steps.",
        curve=budgets,
        adds_nothing="No trial passed."
        * (not any(trial.passed for pairs in counts.values() for trial, _ in pairs)),
    )


def passes_any(results: Results, by: str) -> Table:
    note = "The chance that at least one of k trials passes, over the tasks with k results."
    return _over_repeats(results, "pass-any", "pass@k", pass_at, note)


def passes_all(results: Results, by: str) -> Table:
    note = "The chance that all of k trials pass, over the tasks with k results."
    return _over_repeats(results, "pass-all", "pass^k", pass_all, note)


def _over_repeats(
    results: Results, key: str, title: str, chance: Callable[[int, int, int], float], note: str
) -> Table:
    tasks = {
        agent: cells
        for agent, trials in results.by_agent.items()
        if (cells := list(repeats(trials).values()))
    }
    most = max((len(cell) for cells in tasks.values() for cell in cells), default=0)
    ks = sorted({k for k in (*_KS, min(most, _KS[-1])) if 0 < k <= most})

    def cell(k: int, cells: list[list[TrialRow]]) -> Cell:
        if not (enough := [each for each in cells if len(each) >= k]):
            return Cell()
        shares = [chance(k, sum(trial.passed for trial in each), len(each)) for each in enough]
        trials = [trial for each in enough for trial in each]
        return share_cell(mean_of_shares(shares), trials, counted(len(enough), "task"))

    rows = {name: [cell(k, cells) for k in ks] for name, cells in tasks.items()}
    columns = ("Agent", *(f"k = {k}" for k in ks))
    if "tasks" in results.scope.pools:
        columns = ("Agent (task versions pooled)", *columns[1:])
    elif any(
        len({each[0].task.identity for each in cells}) < len(cells) for cells in tasks.values()
    ):
        note += " Each version of a task that has changed counts as a task."
    idle = "No task was repeated." * (ks == [1])
    empty = "No trial has a result yet."
    return Table(key, title, columns, dict(rows), note, empty, adds_nothing=idle)


def _mean(trials: Sequence[TrialRow], measure: str, style: str) -> Cell:
    if not (pairs := measured(trials, measure)):
        return Cell()
    reporting, values = zip(*pairs, strict=True)
    return Cell(style.format(fmean(values)), reporting, counted(len(values), "trial"))


def _usage(trials: Sequence[TrialRow], measure: str, style: str) -> Cell:
    cell = _mean(trials, measure, style)
    if not cell.trials:
        used_a_model = any(trial.tokens or "tokens" in trial.unmeasured for trial in trials)
        return Cell("unknown", trials) if used_a_model else cell
    lacking = len(trials) - len(cell.trials)
    sign = "≥ " * any(trial.usage_is_partial for trial in cell.trials)
    return replace(cell, text=sign + cell.text, aside=f"{lacking:,} unknown" * bool(lacking))
