"""Following one session as one person."""

import json
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from evaluations import models
from evaluations.protocol.events import BaseEvent, Event, parse_event
from evaluations.protocol.fold import fold
from evaluations.store import traces
from evaluations.visibility.access import Viewer
from evaluations.visibility.milestone_status import MilestoneLog, project_rechecks
from evaluations.visibility.projection import project_event
from evaluations.visibility.session_cache import Reading, cache_of, reading_of
from evaluations.visibility.status import project_status
from evaluations.visibility.trial_standing import project_standing

_Event = TypeVar("_Event", bound=BaseEvent)

MOST_EVENTS_AT_ONCE = 50


class SessionFeed:
    """Each `read` gives the events that are new to the reader, and the present status.

    `identify` says who they are, or raises `ObjectDoesNotExist` if they may no longer look. An
    account can change at any time, so the caller passes a fresh answer to `doubt` now and then.
    """

    def __init__(self, session_id: UUID, identify: Callable[[], Viewer], after: int = 0) -> None:
        self.cache = cache_of(session_id)
        self._identify = identify
        self._after, self._seen = after, 0
        self._milestones = MilestoneLog()
        self._viewer: Viewer | None = None
        self._rater: int | None = None

    def read(self, since: float) -> dict[str, Any]:
        """As it stood at or after this time of `time.monotonic`."""
        reading = self.cache.since(since)
        return self._catch_up(reading, self._known_viewer(reading) or self._ask_who(reading))

    def read_at_once(self, since: float) -> dict[str, Any] | None:
        """The same, if it takes no query and little time, so that an event loop may call it."""
        reading = self.cache.known_since(since)
        if reading is None or reading.state.seq - self._seen > MOST_EVENTS_AT_ONCE:
            return None
        viewer = self._known_viewer(reading)
        return self._catch_up(reading, viewer) if viewer else None

    def doubt(self, viewer: Viewer) -> bool:
        """True if the reader is no longer as last identified. The next read then asks again."""
        if changed := viewer != self._viewer:
            self._viewer = None
        return changed

    def _catch_up(self, reading: Reading, viewer: Viewer) -> dict[str, Any]:
        events = self.cache.events[self._seen : reading.state.seq]
        self._seen = reading.state.seq
        return _update(reading, viewer, events, self._milestones, self._after)

    def _known_viewer(self, reading: Reading) -> Viewer | None:
        """While the agent works, the session changes what a person may see only by its rater."""
        is_working = reading.state.stage in ("preparing", "working")
        return self._viewer if is_working and reading.session.rater_id == self._rater else None

    def _ask_who(self, reading: Reading) -> Viewer:
        self._viewer = viewer = self._identify()
        self._rater = reading.session.rater_id
        return viewer


def whole_trace(session: models.Session, viewer: Viewer, after: int = 0) -> dict[str, Any]:
    """What a feed's first `read` gives."""
    events = list(traces.read_events(session.id))
    return _update(reading_of(session, fold(events)), viewer, events, MilestoneLog(), after)


def _update(
    reading: Reading, viewer: Viewer, events: list[Event], milestones: MilestoneLog, after: int
) -> dict[str, Any]:
    session, state, commands, pool_wait = reading
    viewer = viewer.knowing(state.plan)
    for event in events:
        milestones.add(event)
    return {
        "events": [project_event(event, viewer) for event in events if event.seq > after],
        "status": {
            **project_status(session, state, commands, viewer),
            "pool_wait": "" if viewer.blind else pool_wait,
            "progress": milestones.project(state, viewer),
            "rechecks": project_rechecks(session, state, viewer),
            "meaning": project_standing(session, state, viewer),
        },
    }


def find_event(session: models.Session, seq: int, kind: type[_Event]) -> _Event | None:
    """Files are reached through the event that names them, and so only through their session."""
    if seq > session.last_seq:
        return None
    row = session.events.filter(seq=seq).first()
    event = parse_event(json.loads(row.body)) if row else None
    return event if isinstance(event, kind) else None
