"""A live session as one process last read it. Ten viewers cost the database no more than one."""

import threading
import time
from functools import reduce
from typing import NamedTuple
from uuid import UUID
from weakref import WeakValueDictionary

from evaluations.models import Session
from evaluations.protocol.events import Event
from evaluations.protocol.fold import advance, fold
from evaluations.protocol.state import State
from evaluations.sessions import pool_slots
from evaluations.store import traces
from evaluations.visibility.status import recent_commands


class Reading(NamedTuple):
    session: Session
    state: State
    commands: list[dict[str, str]]
    pool_wait: str


def reading_of(session: Session, state: State) -> Reading:
    pool_wait = pool_slots.why_waiting(session) if session.is_queued else ""
    return Reading(session, state, recent_commands(session), pool_wait)


class SessionCache:
    def __init__(self, session_id: UUID) -> None:
        self.events: list[Event] = []
        """The list only grows, and may be ahead of a reading."""
        self._session_id = session_id
        self._lock = threading.Lock()
        self._latest: tuple[float, Reading] | None = None

    def since(self, moment: float) -> Reading:
        """A reading that began after this time of `time.monotonic`."""
        with self._lock:
            if reading := self.known_since(moment):
                return reading
            self._latest = (time.monotonic(), self._read())
            return self._latest[1]

    def known_since(self, moment: float) -> Reading | None:
        """The same, if it has been made already. This never waits."""
        latest = self._latest
        return latest[1] if latest and latest[0] > moment else None

    def _read(self) -> Reading:
        session = Session.objects.get(id=self._session_id)
        before = self._latest and self._latest[1].state
        new = list(traces.read_events(session.id, after=before.seq if before else 0))
        state = reduce(advance, new, before) if before else fold(new)
        reading = reading_of(session, state)
        self.events += new
        return reading


_open: WeakValueDictionary[UUID, SessionCache] = WeakValueDictionary()


def cache_of(session_id: UUID) -> SessionCache:
    """The session's one cache, which lasts while anyone holds it."""
    return _open.setdefault(session_id, SessionCache(session_id))
