"""Ended sessions that say chosen things, and what a list finds of them."""

from benchmarks.scripted_traces import Script, plan_of
from evaluations.listing.session_list import SessionList
from evaluations.models import Session
from evaluations.protocol.fold import fold
from evaluations.store import derived_rows, traces
from tests.support.sessions.result_rows import task_named

SCREEN = "0" * 64 + ".webp"


def script(**plan):
    return Script(SCREEN, plan_of(**plan))


def stored(events, key="task", agent="alpha", *, indexed=True, **columns):
    summary = traces.summary(fold(events))
    session = Session.objects.create(task=task_named(key), agent=agent, **summary | columns)
    traces.insert(session.id, events)
    if indexed:
        derived_rows.write([session.id])
    return session


def saying(*thoughts, score=1, **columns):
    """It takes a step for each thought."""
    played = script()
    for at, thought in enumerate(thoughts):
        played.click(50 * at % 1000, 5, why=thought)
    return stored(played.end("accepted", score), **columns)


def asking(user, /, **asked):
    return SessionList(user, {k: [v] if isinstance(v, str) else v for k, v in asked.items()})


def found(user, /, **asked):
    """Oldest first, unless it is sorted."""
    return list(asking(user, **asked).sessions("created_at"))
