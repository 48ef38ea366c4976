"""How often agents succeed."""

from collections import defaultdict
from collections.abc import Sequence

from evaluations.analysis.dimensions import DIMENSIONS, grouped
from evaluations.analysis.success_rates import bounds, changed_tasks, mean, with_result
from evaluations.analysis.tables import Cell, Table, by_group, count_cell, rate_cell, success_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.flags.kinds import DOUBTS, FLAGS
from evaluations.sessions.trials import Standing
from evaluations.text import counted

MOST_AGENT_COLUMNS = 8
_COLUMNS = (
    *("Trials", "Passed", "Failed", "No result", "Success"),
    *("If the rest fail", "If the rest pass", "Mean score", "Sessions"),
)
_RATE = "Success is over the trials that have a result."
_BOUNDS = f"{_RATE} Where some have none, the range is from their all failing to all passing."
_RESULTS = ("passed", "failed", None)


def success_by(results: Results, by: str) -> Table:
    note = f"{_RATE} “The rest” are those that have none."
    if changed := sum(trial.rechecked for trial in results.trials):
        note += f" A later check changed the outcome of {counted(changed, 'trial')}."
    if changed := changed_tasks(results.trials):
        note += f" Rows pool the versions of {counted(changed, 'task')} whose content changed."
    title = f"Success by {DIMENSIONS[by].title.lower()}"
    return by_group("success", title, results.trials, by, (_COLUMNS, _outcomes), note)


def headline(results: Results) -> Table:
    """Narrow enough for a terminal."""
    rows: dict[str, Sequence[Cell]] = {
        agent: [*_outcomes(trials)[:4], success_cell(trials)]
        for agent, trials in results.by_agent.items()
    }
    return Table("headline", "Success", ("Agent", *_COLUMNS[:5]), rows)


def causes(results: Results, by: str) -> Table:
    """Every trial that is not simply as its first check found it."""
    rows: dict[str, Sequence[Cell]] = {}
    for agent, trials in results.by_agent.items():
        groups: dict[str, list[TrialRow]] = {standing.label: [] for standing in Standing}
        for trial in trials:
            found = [trial.standing_label] * (not trial.is_checked)
            found += ["A later check changed its outcome"] * trial.rechecked
            for cause in (*found, *(FLAGS[flag].meaning for flag in DOUBTS if flag in trial.flags)):
                groups.setdefault(cause, []).append(trial)
        for cause, group in groups.items():
            if group:
                cells = [[trial for trial in group if trial.result == each] for each in _RESULTS]
                rows[f"{agent}: {cause}"] = [count_cell(each) for each in cells]
    return Table(
        "causes",
        "Misses, missing results and flags",
        ("Agent and cause", "Passed", "Failed", "No result"),
        rows,
        "How the trials count that have a flag, or that their first check did not decide.",
        "Every trial stands as its check found it.",
    )


def agents_by(results: Results, by: str) -> Table:
    """The agents side by side. Where they are the rows already, by domain."""
    repeats_success = by != "agent" and len(results.by_agent) == 1
    by = "domain" if by == "agent" else by
    busiest = sorted(results.by_agent, key=lambda name: -len(results.by_agent[name]))
    agents = sorted(busiest[:MOST_AGENT_COLUMNS], key=str.casefold)
    rows: dict[str, Sequence[Cell]] = {}
    for name, trials in grouped(results.trials, by).items():
        within = grouped(trials, "agent")
        rows[name] = [success_cell(within.get(agent, ())) for agent in agents]
    title = DIMENSIONS[by].title
    cut = f" These are the {len(agents)} agents with most trials." * (len(busiest) > len(agents))
    idle = (
        "There is one agent."
        if repeats_success
        else f"There is one {title.lower()}." * (len(rows) == 1)
    )
    columns, note = (title, *agents), _BOUNDS + cut
    return Table("agents", f"Each agent by {title.lower()}", columns, rows, note, adds_nothing=idle)


def standard_and_interactive(results: Results, by: str) -> Table:
    levels = list(
        grouped((trial for trial in results.trials if not trial.task.interactive), "level")
    )
    levels = levels if 1 < len(levels) <= 6 else []
    rows: dict[str, Sequence[Cell]] = {}
    for agent, trials in results.by_agent.items():
        standard = [trial for trial in trials if not trial.task.interactive]
        by_level = grouped(standard, "level")
        parts = [*(by_level.get(level, []) for level in levels), standard]
        parts.append([trial for trial in trials if trial.task.interactive])
        rows[agent] = [success_cell(part) for part in parts]
    columns = ("Agent", *(f"Standard, {level}" for level in levels), "Standard", "Interactive")
    is_alike = not levels and len({trial.task.interactive for trial in results.trials}) == 1
    title, idle = "Standard beside interactive", "The tasks are all of one kind." * is_alike
    return Table("interactive", title, columns, rows, _BOUNDS, adds_nothing=idle)


def shown_apart(results: Results, by: str) -> Table:
    rows: dict[str, Sequence[Cell]] = {}
    for name, trials in sorted(not_unaided(results).items()):
        passed, failed = ([f for f in trials if f.outcome == each] for each in ("passed", "failed"))
        rate = rate_cell([(trial, trial.outcome == "passed") for trial in (*passed, *failed)])
        rows[name] = [count_cell(trials), count_cell(passed), count_cell(failed), rate]
    return Table(
        "apart",
        "What came of people’s help",
        ("Kind", "Sessions", "The check passed", "The check failed", "Passed, of those checked"),
        rows,
        "None of these is an agent’s success. Above, a take-over is a miss, a trial off the brief "
        "or with another user has no result, and branches and human baselines are left out.",
        "No session was taken over, branched, done by hand or flagged as off the brief.",
    )


def not_unaided(results: Results) -> dict[str, list[TrialRow]]:
    """The ended sessions whose check says nothing of an agent alone, by kind."""
    kinds: dict[str, str] = {
        Standing.TAKEN_OVER: "Taken over",
        Standing.OFF_BRIEF: "Off the brief",
        Standing.USER_REPLACED: "A rater took the user’s part",
    }
    groups = defaultdict(list)
    for trial in results.everything:
        kind = "Branches" if trial.is_branch else kinds.get(trial.standing)
        if trial.outcome and trial.user_kind == "human":
            groups["Human baseline"].append(trial)
        elif trial.outcome and kind:
            groups[f"{kind}: {trial.agent}"].append(trial)
    return groups


def _outcomes(trials: Sequence[TrialRow]) -> list[Cell]:
    counts = [count_cell([trial for trial in trials if trial.result == each]) for each in _RESULTS]
    decided = with_result(trials)
    score, started = mean(decided, "score"), [trial for trial in trials if trial.endings]
    return [
        count_cell(trials),
        *counts,
        success_cell(decided),
        *(Cell(f"{end:.1%}", trials, number=end) for end in bounds(trials) or ()),
        Cell() if score is None else Cell(f"{score:.2f}", decided),
        Cell(f"{sum(len(trial.endings) for trial in started):,}", started),
    ]
