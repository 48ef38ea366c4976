"""The tables of the results page, and the same as data."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from evaluations.analysis import (
    collaboration,
    effort,
    head_to_head,
    human_comparison,
    rating_tables,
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


def _of_ratings(*keys: str) -> dict[str, Builder]:
    def builder(key: str) -> Builder:
        return lambda results, by: rating_tables.TABLES[key](rating_tables.said_of(results))

    return {key: builder(key) for key in keys}


SECTIONS = {
    "success": Section(
        "Success",
        {
            "success": success_tables.success_by,
            **_of_ratings("ratings"),
            "agents": success_tables.agents_by,
            "interactive": success_tables.standard_and_interactive,
            "causes": success_tables.causes,
            "apart": success_tables.shown_apart,
        },
    ),
    "said": Section(
        "What people said",
        _of_ratings("answers", "differences", "agreement", "labels", "moments", "comments"),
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
        "Head to head",
        {
            "paired": head_to_head.paired,
            **_of_ratings("preferences"),
            "ranking": head_to_head.ranking,
        },
    ),
    "people": Section(
        "People and simulation",
        {
            "with-people": human_comparison.with_people,
            "gap": human_comparison.gap,
            "order": human_comparison.order,
            "confusion": human_comparison.confusion,
        },
    ),
}
TABLES = {key: build for section in SECTIONS.values() for key, build in section.tables.items()}
USUAL = sorted(
    (key for key in TABLES if key not in ("paper", *rating_tables.LISTS)),
    key=lambda key: key in rating_tables.TABLES,
)
"""What a report holds unless more is asked for. The tables of ratings stand together."""
TABLES |= task_tables.TABLES


def report(results: Results, by: str, asked: Collection[str] = ()) -> dict[str, Any]:
    """What `deskcraft report --json` prints."""
    lists = [key for key in (*task_tables.TABLES, *rating_tables.LISTS) if key in asked]
    found: dict[str, Any] = {
        "by": by,
        "pooled": list(results.scope.pools),
        "pilots_left_out": results.pilots_left_out,
        "total": summarise("all", results.trials),
        "groups": [summarise(name, trials) for name, trials in grouped(results.trials, by).items()],
        "shown_apart": sum(map(len, success_tables.not_unaided(results).values())),
        "questions": rating_tables.questions_data(rating_tables.said_of(results)),
        "tables": [as_data(TABLES[key](results, by)) for key in (*USUAL, *lists)],
    }
    if task_tables.LISTS.keys() & asked:
        found["compared"] = task_tables.compared(results)
    if "paper" in asked:
        from evaluations.analysis.paper.table import entries_of, table_of

        entries = entries_of(results)
        found["tables"].append(as_data(table_of(entries)))
        found["paper"] = [entry.as_data() for entry in entries]
    return found
