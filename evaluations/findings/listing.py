"""Findings as JSON and as a table, for the command line, the API and the replay."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce

from evaluations.analysis.tables import Cell, Table
from evaluations.analysis.trial_groups import Results
from evaluations.findings.counts import NONE, Counts
from evaluations.models import Finding, Session, TagReview
from evaluations.sessions.exportable import exportable
from evaluations.store.stale_summaries import refresh_derived

Row = dict[str, Any]
_FIELDS = ("id", "source", "name", "step", "last_step", "seq", "note")


def overview(results: Results, page: slice = slice(None)) -> Row:
    """What `deskcraft findings --json` prints. Sessions are oldest first."""
    refresh_derived(results.sessions)
    counts = Counts(results)
    deciding = {trial.id for trials in counts.by_agent.values() for trial in trials}
    chosen = counts.sessions.order_by("created_at", "id")
    latest = chosen.annotate(latest=Coalesce("recheck__outcome", "outcome"))
    rows = list(latest.values_list("id", "task__key", "agent", "latest")[page])
    ids = chosen.values("id") if page == slice(None) else [row[0] for row in rows]
    found, reviewed = _findings(ids), _reviewed(ids)
    return {
        "sessions": [
            {"session": str(pk), "task": task, "agent": agent, "outcome": outcome}
            | {"decides_trial": pk in deciding}
            | _said(found[pk], pk in reviewed)
            for pk, task, agent, outcome in rows
        ],
        "trials": counts.trials,
        "counts": [each.as_json() for each in counts.causes],
        "count": chosen.count(),
        "hidden": results.hidden + counts.kept_back,
    }


def table(results: Results) -> Table:
    refresh_derived(results.sessions)
    counts = Counts(results)
    rows: dict[str, Sequence[Cell]] = {}
    for cause in (*counts.causes, counts.unexplained):
        kind = "scanner, model-labelled" if cause.is_model_labelled else cause.source
        name = cause.title if cause.source == NONE else f"{cause.name} ({kind})"
        if cause.trials:
            rows[name] = [
                Cell(f"{bar.share:.0%}", detail=f"{len(bar.trials):,}/{bar.of:,}")
                if bar.of
                else Cell()
                for bar in cause.bars
            ]
    note = "Of each agent's trials that have a result. A trial can have several findings."
    columns = ("Finding", *counts.by_agent)
    return Table("findings", "Findings by agent", columns, rows, note, "Nothing was found.")


def of_session(session: Session) -> Row:
    refresh_derived(Session.objects.filter(id=session.id))
    return _said(_findings([session.id])[session.id], bool(_reviewed([session.id])))


def _said(findings: Sequence[Row], reviewed: bool) -> Row:
    names = {
        f"{source}s": sorted({each["name"] for each in findings if each["source"] == source})
        for source in Finding.Source.values
    }
    return names | {"reviewed": reviewed, "findings": findings}


def _findings(ids: Iterable[UUID] | QuerySet[Any, Any]) -> dict[UUID, list[Row]]:
    rows = exportable(Finding.objects.filter(session__in=ids))
    in_order = rows.order_by(F("step").asc(nulls_last=True), "id")
    found = defaultdict(list)
    for session, author, *values in in_order.values_list("session", "author__username", *_FIELDS):
        row = dict(zip(_FIELDS, values, strict=True))
        row |= {"author": author, "model_labelled": row["source"] == Finding.Source.SCANNER}
        found[session].append(row)
    return found


def _reviewed(ids: Iterable[UUID] | QuerySet[Any, Any]) -> set[UUID]:
    rows = exportable(TagReview.objects.filter(session__in=ids))
    return set(rows.values_list("session", flat=True))
