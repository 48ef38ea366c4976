"""Filling in the summaries that an earlier release stored."""

from evaluations.models import Session


def refresh_summaries() -> None:
    stale = Session.objects.filter(summary_version__lt=Session.SUMMARY_VERSION, last_seq__gt=0)
    for session_id in list(stale.values_list("id", flat=True)):
        # The events are slow to load, and a report seldom needs them.
        from evaluations.store import traces

        state = traces.load_state(session_id)
        stale.filter(id=session_id, last_seq=state.seq).update(**traces.summary(state))
