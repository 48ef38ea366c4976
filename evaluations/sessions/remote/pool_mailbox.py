"""The mailbox of a pooled session. It also minds whether the pool's server is still there."""

import time
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from evaluations import stalls
from evaluations.agents.base import AgentError
from evaluations.agents.remote.wire import Step
from evaluations.catalog import pools
from evaluations.models import PoolSession
from evaluations.sessions.lease import with_database
from evaluations.sessions.remote.mailbox import RowMailbox

JOINING_SECONDS = 900
"""For a server to fetch a session's first observation. It may be loading a model."""


class PoolMailbox(RowMailbox):
    """A wait for an absent server is a stall, so no clock runs and the trace gains no event.

    A notice, as other remote agents get, would tell a blind rater that this agent is a pool.
    """

    def __init__(self, session_id: UUID) -> None:
        super().__init__(session_id)
        self._has_joined = False
        self._absent_since: float | None = None

    def is_joined(self) -> bool:
        return True

    def collect(self) -> Step | None:
        if step := super().collect():
            self._note(is_absent=False)
            return step
        try:
            with_database(self._mind_the_server)
        except AgentError:
            if step := self.close():
                return step
            raise
        return None

    def close(self) -> Step | None:
        self._note(is_absent=False)
        return super().close()

    def _mind_the_server(self) -> None:
        row = PoolSession.objects.select_related("server").filter(pk=self._session_id).first()
        if not (row and row.server):
            raise AgentError("The process that served the agent has left.", "infrastructure")
        if row.fault:
            raise AgentError(row.fault, "provider")
        self._has_joined = self._has_joined or super().is_joined()
        is_present = pools.present().filter(pk=row.server.pk).exists()
        waited = self._note(is_absent=not (is_present and self._has_joined))
        where = f"The agent’s server on {row.server.machine or 'an unnamed machine'}"
        silence = timezone.now() - row.server.seen_at
        is_silent = silence > timedelta(seconds=settings.DESKCRAFT_POOL_SECONDS)
        # After an outage of the site every server is silent, so each gets time to be heard.
        if is_silent and waited > 2 * pools.heartbeat_seconds():
            cause = f"{where} has been silent since {row.server.seen_at:%H:%M:%S} UTC."
            raise AgentError(cause, "infrastructure")
        if not self._has_joined and waited > JOINING_SECONDS:
            raise AgentError(f"{where} did not join within {JOINING_SECONDS} seconds.", "provider")

    def _note(self, *, is_absent: bool) -> float:
        """Gives how long this absence has lasted."""
        now = time.monotonic()
        self._absent_since = (self._absent_since or now) if is_absent else None
        stalls.current().mark(self, waits=is_absent)
        return now - (self._absent_since or now)
