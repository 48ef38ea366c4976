"""How often agents succeed."""

from collections import defaultdict
from collections.abc import Sequence

from evaluations.analysis.dimensions import DIMENSIONS, grouped
from evaluations.analysis.success_rates import bounds, changed_tasks, mean, with_result
from evaluations.analysis.tables import Cell, Table, by_group, count_cell, rate_cell, success_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import Fact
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
_FLAGS = {"touched_check": "Changed something that the check relies on"}


def success_by(results: Results, by: str) -> Table:
    note = f"{_RATE} “The rest” are those that have none."
    if changed := sum(fact.rechecked for fact in results.trials):
        note += f" A later check changed the outcome of {counted(changed, 'trial')}."
    if changed := changed_tasks(results.trials):
        note += f" Rows pool the versions of {counted(changed, 'task')} whose content changed."
    title = f"Success by {DIMENSIONS[by].title.lower()}"
    return by_group("success", title, results.trials, by, (_COLUMNS, _outcomes), note)


def headline(results: Results) -> Table:
    """Narrow enough for a terminal."""
    rows: dict[str, Sequence[Cell]] = {
        agent: [*_outcomes(facts)[:4], success_cell(facts)]
        for agent, facts in results.by_agent.items()
    }
    return Table("headline", "Success", ("Agent", *_COLUMNS[:5]), rows)


def causes(results: Results, by: str) -> Table:
    """Every trial that is not simply as its first check found it."""
    rows: dict[str, Sequence[Cell]] = {}
    for agent, facts in results.by_agent.items():
        groups: dict[str, list[Fact]] = {standing.label: [] for standing in Standing}
        for fact in facts:
            found = [fact.standing_label] * (not fact.is_checked)
            found += ["A later check changed its outcome"] * fact.rechecked
            for cause in (*found, *(_FLAGS.get(flag, flag) for flag in fact.flags)):
                groups.setdefault(cause, []).append(fact)
        for cause, group in groups.items():
            if group:
                cells = [[fact for fact in group if fact.result == each] for each in _RESULTS]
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
    by = "domain" if by == "agent" else by
    busiest = sorted(results.by_agent, key=lambda name: -len(results.by_agent[name]))
    agents = sorted(busiest[:MOST_AGENT_COLUMNS], key=str.casefold)
    rows: dict[str, Sequence[Cell]] = {}
    for name, facts in grouped(results.trials, by).items():
        within = grouped(facts, "agent")
        rows[name] = [success_cell(within.get(agent, ())) for agent in agents]
    title = DIMENSIONS[by].title
    cut = f" These are the {len(agents)} agents with most trials." * (len(busiest) > len(agents))
    return Table("agents", f"Each agent by {title.lower()}", (title, *agents), rows, _BOUNDS + cut)


def standard_and_interactive(results: Results, by: str) -> Table:
    levels = list(grouped((fact for fact in results.trials if not fact.task.interactive), "level"))
    levels = levels if 1 < len(levels) <= 6 else []
    rows: dict[str, Sequence[Cell]] = {}
    for agent, facts in results.by_agent.items():
        standard = [fact for fact in facts if not fact.task.interactive]
        by_level = grouped(standard, "level")
        parts = [*(by_level.get(level, []) for level in levels), standard]
        parts.append([fact for fact in facts if fact.task.interactive])
        rows[agent] = [success_cell(part) for part in parts]
    columns = ("Agent", *(f"Standard, {level}" for level in levels), "Standard", "Interactive")
    return Table("interactive", "Standard beside interactive", columns, rows, _BOUNDS)


def shown_apart(results: Results, by: str) -> Table:
    rows: dict[str, Sequence[Cell]] = {}
    for name, facts in sorted(not_unaided(results).items()):
        passed, failed = ([f for f in facts if f.outcome == each] for each in ("passed", "failed"))
        rate = rate_cell([(fact, fact.outcome == "passed") for fact in (*passed, *failed)])
        rows[name] = [count_cell(facts), count_cell(passed), count_cell(failed), rate]
    return Table(
        "apart",
        "What came of people’s help",
        ("Kind", "Sessions", "The check passed", "The check failed", "Passed, of those checked"),
        rows,
        "None of these is an agent’s success. Above, a take-over is a miss, a trial off the brief "
        "or with another user has no result, and branches and human baselines are left out.",
        "No session was taken over, branched, done by hand or flagged as off the brief.",
    )


def not_unaided(results: Results) -> dict[str, list[Fact]]:
    """The ended sessions whose check says nothing of an agent alone, by kind."""
    kinds: dict[str, str] = {
        Standing.TAKEN_OVER: "Taken over",
        Standing.OFF_BRIEF: "Off the brief",
        Standing.USER_REPLACED: "A rater took the user’s part",
    }
    groups = defaultdict(list)
    for fact in results.everything:
        kind = "Branches" if fact.is_branch else kinds.get(fact.standing)
        if fact.outcome and fact.user_kind == "human":
            groups["Human baseline"].append(fact)
        elif fact.outcome and kind:
            groups[f"{kind}: {fact.agent}"].append(fact)
    return groups


def _outcomes(facts: Sequence[Fact]) -> list[Cell]:
    counts = [count_cell([fact for fact in facts if fact.result == each]) for each in _RESULTS]
    decided = with_result(facts)
    score, started = mean(decided, "score"), [fact for fact in facts if fact.endings]
    return [
        count_cell(facts),
        *counts,
        success_cell(decided),
        *(Cell(f"{end:.1%}", facts, number=end) for end in bounds(facts) or ()),
        Cell() if score is None else Cell(f"{score:.2f}", decided),
        Cell(f"{sum(len(fact.endings) for fact in started):,}", started),
    ]
