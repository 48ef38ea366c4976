"""The one place that writes what follows from an ended session's trace: its flags and its words.

A session is due while its `derived_version` is behind. Whatever changes its trace or its verdict
sets that to 0 in its own transaction, so a crash can delay these rows but cannot lose them.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction

from evaluations.flags.kinds import Flag
from evaluations.flags.rules import Circumstances, find_flags
from evaluations.models import Event, Finding, SearchChunk, Session
from evaluations.protocol import events as ev
from evaluations.store.screen_likeness import ScreenLikeness
from evaluations.store.search.index import chunks_of
from evaluations.text import storable

log = logging.getLogger(__name__)
_GIVEN = ("last_seq", "ended_at", "recheck", "off_brief", "withdrawn")
"""If one of these changes meanwhile, what was worked out is dropped."""


@dataclass(frozen=True)
class Derived:
    session: Session
    """With its task and its latest re-check."""
    events: Sequence[ev.Event]
    flags: Sequence[Flag]
    chunks: Sequence[SearchChunk] = ()


def write(ids: Sequence[UUID]) -> None:
    """Of a few sessions. Safe to repeat, and to run twice at once."""
    ended = Session.objects.filter(id__in=ids, stage="ended", last_seq__gt=0)
    sessions = list(ended.select_related("task", "recheck"))
    bodies = defaultdict(list)
    rows = Event.objects.filter(session__in=ids).order_by("session_id", "seq")
    for session_id, body in rows.values_list("session", "body"):
        bodies[session_id].append(body)
    # Before the transaction, since it may read screens.
    store([_read(each, bodies[each.id]) for each in sessions])


def write_or_leave_due(session_id: UUID) -> None:
    """For a caller whose own work is stored, and must not fail for this."""
    try:
        write([session_id])
    except Exception:
        log.exception("The flags of session %s are left for later.", session_id)


def store(worked_out: Sequence[Derived]) -> None:
    with transaction.atomic():
        rows = Session.objects.filter(id__in=[each.session.id for each in worked_out])
        now = set(rows.select_for_update().order_by("id").values_list("id", *_GIVEN))
        current = [each for each in worked_out if _as_read(each.session) in now]
        _store_flags(current)
        SearchChunk.objects.filter(session__in=[each.session for each in current]).delete()
        SearchChunk.objects.bulk_create(chunk for each in current for chunk in each.chunks)
        done = Session.objects.filter(id__in=[each.session.id for each in current])
        done.update(derived_version=Session.DERIVED_VERSION)


def derive(session: Session, events: Sequence[ev.Event]) -> Derived:
    """A fault costs a session its flags or its words. Raised, it would stop every reader."""
    flags: Sequence[Flag] = ()
    chunks: Sequence[SearchChunk] = ()
    try:
        flags = find_flags(events, _circumstances(session))
    except Exception:
        log.exception("Session %s cannot be flagged.", session.id)
    try:
        chunks = () if session.withdrawn else chunks_of(session.id, events)
    except Exception:
        log.exception("Session %s cannot be indexed.", session.id)
    return Derived(session, events, flags, chunks)


def _circumstances(session: Session) -> Circumstances:
    evaluator = session.task.definition.get("evaluator")
    return Circumstances(
        recheck=session.recheck.verdict if session.recheck else None,
        off_brief=session.off_brief,
        feasible=evaluator.get("func") != "infeasible" if isinstance(evaluator, dict) else None,
        same_screen=ScreenLikeness().same,
    )


def _read(session: Session, bodies: Sequence[str]) -> Derived:
    try:
        events = [ev.parse_event(json.loads(body)) for body in bodies]
    except ValueError as error:
        log.warning("The trace of session %s cannot be read: %s", session.id, error)
        return Derived(session, (), ())
    return derive(session, events)


def _as_read(session: Session) -> tuple[Any, ...]:
    return session.id, *(session.serializable_value(name) for name in _GIVEN)


def _store_flags(sessions: Sequence[Derived]) -> None:
    ids = [each.session.id for each in sessions]
    Finding.objects.filter(session__in=ids, source=Finding.Source.FLAG).delete()
    rows, by_names = [], defaultdict(list)
    for each in sessions:
        seqs = {step.number: step.seq for step in each.events if isinstance(step, ev.StepTaken)}
        rows += [
            Finding(
                session_id=each.session.id,
                source=Finding.Source.FLAG,
                name=flag.name,
                step=flag.step,
                last_step=flag.last_step,
                seq=seqs.get(flag.step or 0),
                note=storable(flag.note),
            )
            for flag in each.flags
        ]
        # The check's own flags stay even where a rater may be to blame: the verdict is in doubt.
        verdicts = [
            one for one in each.events if isinstance(one, ev.CheckFinished | ev.SessionEnded)
        ]
        names = {*(flag.name for flag in each.flags), *(n for one in verdicts for n in one.flags)}
        if each.events and sorted(names) != each.session.flags:
            by_names[tuple(sorted(names))].append(each.session.id)
    Finding.objects.bulk_create(rows)
    for flags, changed in by_names.items():
        Session.objects.filter(id__in=changed).update(flags=list(flags))
