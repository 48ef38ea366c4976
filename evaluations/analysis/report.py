"""The tables of the results page, and the same as data."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from evaluations.analysis import (
    collaboration,
    effort,
    head_to_head,
    human_comparison,
    success_tables,
)
from evaluations.analysis.compare import task_tables
from evaluations.analysis.dimensions import grouped
from evaluations.analysis.success_rates import summarise
from evaluations.analysis.table_text import as_data
from evaluations.analysis.tables import Table
from evaluations.analysis.trial_groups import Results

Builder = Callable[[Results, str], Table]


@dataclass(frozen=True)
class Section:
    title: str
    tables: dict[str, Builder]


def _paper(results: Results, by: str) -> Table:
    # It reads traces, and so loads far more than the other tables need.
    from evaluations.analysis.paper.table import paper_table

    return paper_table(results)


SECTIONS = {
    "success": Section(
        "Success",
        {
            "success": success_tables.success_by,
            "agents": success_tables.agents_by,
            "interactive": success_tables.standard_and_interactive,
            "causes": success_tables.causes,
            "apart": success_tables.shown_apart,
        },
    ),
    "paper": Section("For a paper", {"paper": _paper}),
    "effort": Section(
        "Effort",
        {
            "budget": effort.step_budget,
            "costs": effort.costs,
            "pass-any": effort.passes_any,
            "pass-all": effort.passes_all,
        },
    ),
    "collaboration": Section("Collaboration", {"collaboration": collaboration.collaboration}),
    "rivals": Section(
        "Head to head", {"paired": head_to_head.paired, "ranking": head_to_head.ranking}
    ),
    "people": Section(
        "People and simulation",
        {
            "gap": human_comparison.gap,
            "order": human_comparison.order,
            "confusion": human_comparison.confusion,
        },
    ),
}
TABLES = {key: build for section in SECTIONS.values() for key, build in section.tables.items()}
USUAL = [key for key in TABLES if key != "paper"]
"""What a report holds unless more is asked for."""
TABLES |= task_tables.TABLES


def report(results: Results, by: str, asked: Collection[str] = ()) -> dict[str, Any]:
    """What `deskcraft report --json` prints."""
    by_task = [key for key in task_tables.TABLES if key in asked]
    found: dict[str, Any] = {
        "by": by,
        "pooled": list(results.scope.pools),
        "total": summarise("all", results.trials),
        "groups": [summarise(name, trials) for name, trials in grouped(results.trials, by).items()],
        "shown_apart": sum(map(len, success_tables.not_unaided(results).values())),
        "tables": [as_data(TABLES[key](results, by)) for key in (*USUAL, *by_task)],
    }
    if task_tables.LISTS.keys() & asked:
        found["compared"] = task_tables.compared(results)
    if "paper" in asked:
        from evaluations.analysis.paper.table import entries_of, table_of

        entries = entries_of(results)
        found["tables"].append(as_data(table_of(entries)))
        found["paper"] = [entry.as_data() for entry in entries]
    return found
