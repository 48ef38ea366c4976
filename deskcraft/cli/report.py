"""`deskcraft report`."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import click

from deskcraft.cli.common import Refused, open_home, printable, say

if TYPE_CHECKING:
    from evaluations.analysis.trial_groups import Results

_FILTERS = (
    click.option(
        "--study", "studies", multiple=True, metavar="NAME", help="Only this study or run."
    ),
    click.option("--agent", "agents", multiple=True, metavar="NAME", help="Only this agent."),
    click.option("--pack", "packs", multiple=True, metavar="NAME", help="Only this pack."),
    click.option(
        "--user", "users", multiple=True, metavar="KIND", help="Only rater, script, model or mixed."
    ),
    click.option(
        "--pool",
        "pools",
        multiple=True,
        metavar="WHAT",
        help="Count together trials that differ only in versions, rules, users, limits or tasks.",
    ),
)


def result_filters(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_FILTERS):
        command = option(command)
    return command


def chosen_results(filters: Mapping[str, Sequence[str]], a: str = "", b: str = "") -> "Results":
    """A misspelt filter is refused, and not taken for one that nothing matches."""
    from evaluations.analysis.trial_groups import POOLS, Results, Scope, choices

    _require("things to pool", filters["pools"], POOLS)
    for name, known in choices().items():
        _require(f"{name} that have trials", filters[name], known)
    results = Results(Scope(**filters, viewer=None, pilots=False, a=a, b=b))
    if names := results.pilots_left_out:
        say(f"Pilots are left out unless --study names them: {', '.join(names)}.")
    return results


@click.command()
@click.option(
    "--by",
    default="agent",
    metavar="FIELD",
    help="Group trials by agent, domain, level, scenario, trigger, risk, app_type, user, rules, "
    "study, pack or task.",
)
@result_filters
@click.option(
    "--table",
    "keys",
    multiple=True,
    metavar="KEY",
    help="Print only this table, even if it adds nothing: success, agents, interactive, causes, "
    "apart, budget, costs, pass-any, pass-all, collaboration, paired, ranking, "
    "with-people, gap, order, confusion, "
    "ratings, answers, differences, agreement, labels or preferences. Or paper, "
    "which is printed only on request, also with --json: a benchmark's own figures beside "
    "Deskcraft's, and a statement for a paper's appendix. So are comments, "
    "moments (every label and first mistake), grid (tasks by agents), "
    "a-passed (the tasks that A passed and B failed) and b-passed (the reverse).",
)
@click.option("--a", default="", metavar="AGENT", help="Agent A of a-passed and b-passed.")
@click.option(
    "--b",
    default="",
    metavar="AGENT",
    help="Agent B. By default, A and B are the two newest comparable versions, and A is the older.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "markdown", "latex"]),
    default="text",
    help="How tables are written. Without --table, csv prints only the success table.",
)
@click.option("--json", "as_json", is_flag=True, help="Print everything as one JSON object.")
def report(
    *,
    by: str,
    keys: Sequence[str],
    a: str,
    b: str,
    style: str,
    as_json: bool,
    **filters: Sequence[str],
) -> None:
    """Print success rates and the other tables of the results page.

    The filters, --pool and --table can each be repeated. With --a or --b and no --table, it prints
    the tasks on which the two differ.
    """
    open_home()
    from evaluations.analysis import report as tables
    from evaluations.analysis.compare.matchup import MatchupRefusedError, matchup_of
    from evaluations.analysis.compare.task_tables import LISTS
    from evaluations.analysis.dimensions import ALIASES, DIMENSIONS
    from evaluations.analysis.table_text import FORMATS, as_text

    by = ALIASES.get(by, by)
    _require("fields", [by], DIMENSIONS)
    _require("tables", keys, tables.TABLES)
    results = chosen_results(filters, a=a, b=b)
    if a or b:
        keys = keys or list(LISTS)[: 1 if style == "csv" else None]
        try:
            matchup_of(results)
        except MatchupRefusedError as refusal:
            raise Refused(printable(str(refusal))) from None
    if as_json:
        click.echo(json.dumps(tables.report(results, by, keys)))
    elif not results.everything:
        say("There are no trials yet.")
    else:
        # Several tables in one CSV file would be no table.
        shown = keys or (["success"] if style == "csv" else tables.USUAL)
        built = (tables.TABLES[key](results, by) for key in shown)
        kept = (table for table in built if keys or table.is_worth_showing)
        click.echo("\n".join(map(FORMATS.get(style, as_text), kept)), nl=False)


def _require(noun: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        if name not in known:
            listed = printable(", ".join(list(known)[:30])) or "none"
            raise Refused(f"{name!r} is not one of the {noun}: {listed}.")
