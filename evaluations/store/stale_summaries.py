"""Filling in the summaries and derived rows that are out of date, as after an upgrade."""

import logging
import math
import time

from django.db.models import QuerySet

from evaluations.models import Session

log = logging.getLogger(__name__)
_SESSIONS_AT_ONCE, _EVENTS_AT_ONCE = 100, 1000


def refresh_summaries(deadline: float = math.inf) -> bool:
    """False if the deadline, by `time.monotonic`, came first."""
    stale = Session.objects.filter(summary_version__lt=Session.SUMMARY_VERSION, last_seq__gt=0)
    for session_id in list(stale.order_by().values_list("id", flat=True)):
        # The events are slow to load, and a report seldom needs them.
        from evaluations.store import traces

        row = stale.filter(id=session_id)
        try:
            state = traces.load_state(session_id)
        except (ValueError, LookupError) as error:
            log.warning("Session %s keeps its older summary: %s", session_id, error)
            row.update(summary_version=Session.SUMMARY_VERSION)
        else:
            row.filter(last_seq=state.seq).update(**traces.summary(state), derived_version=0)
        if time.monotonic() > deadline:
            return not stale.exists()
    return True


def refresh_derived(sessions: QuerySet[Session] | None = None, seconds: float = math.inf) -> int:
    """Write the derived rows that are due, newest first. Gives how many sessions still are.

    A page allows it a moment, and leaves the rest to the workers' sweep.
    """
    deadline = time.monotonic() + seconds
    due = Session.objects.filter(
        derived_version__lt=Session.DERIVED_VERSION, stage="ended", last_seq__gt=0
    )
    if sessions is not None:
        due = due.filter(id__in=sessions.values("id"))
    if not refresh_summaries(deadline):
        return due.count()
    while found := list(due.values_list("id", "last_seq")[:_SESSIONS_AT_ONCE]):
        from evaluations.store import derived_rows

        while found:
            batch, events = [], 0
            while found and events < _EVENTS_AT_ONCE:
                session_id, length = found.pop(0)
                batch.append(session_id)
                events += length
            derived_rows.write(batch)
            if time.monotonic() > deadline:
                return due.count()
    return 0
