"""The thread that keeps the lease, and says when the loop must drop what it is doing."""

import logging
import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from datetime import datetime, timedelta
from types import TracebackType

import redis
from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.utils import timezone

from evaluations import stalls
from evaluations.protocol.commands import preempts
from evaluations.protocol.limits import deadline
from evaluations.protocol.state import State
from evaluations.runner import shutdown
from evaluations.sessions.lease import Lease, LeaseLostError, drop_broken_connection, with_database
from evaluations.sessions.trace_writer import pending_rows, read_command
from evaluations.store import pubsub
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Desktop

log = logging.getLogger(__name__)

# Redis wakes this thread early. It also polls the database, in case a message is lost.
POLL_SECONDS = 0.25


class LeaseKeeper:
    def __init__(self, lease: Lease) -> None:
        self.cancel = threading.Event()
        self.desktop: Desktop | None = None
        self.on_keyframe_wanted: Callable[[], None] = lambda: None
        self._lease = lease
        self._fault: Exception | None = None
        self._state: State | None = None
        self._due: datetime | None = None
        self._stalls = stalls.current()
        self._stalled_before = 0.0
        self._database_is_away = False
        self._state_lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=copy_context().run, args=[self._watch], name="keeper", daemon=True
        )

    def __enter__(self) -> "LeaseKeeper":
        self._thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        self._stopping.set()
        self._thread.join()

    def arm(self, state: State, *, timed: bool = True) -> None:
        """Watch over a move that starts from this state. Unless `timed`, only commands cut it."""
        with self._state_lock:
            self._state = state
            self._due = deadline(state) if timed else None
            self._stalled_before = self._stalls.recorded
        # A command that came a moment ago has been announced already.
        with_database(self._check)

    def disarm(self) -> None:
        """Forget the last move, so that its cause cannot cut the next. Raises any fault seen."""
        with self._state_lock:
            self._state = None
            self.cancel.clear()
        if self._fault:
            raise self._fault

    def _watch(self) -> None:
        subscription = pubsub.client().pubsub(ignore_subscribe_messages=True)
        renewed = time.monotonic()
        try:
            while not self._stopping.is_set():
                if self._next_message(subscription) == pubsub.KEYFRAME_WANTED:
                    self.on_keyframe_wanted()
                try:
                    if time.monotonic() - renewed > settings.DESKCRAFT_LEASE_SECONDS / 5:
                        self._lease.renew()
                        renewed = time.monotonic()
                    self._look()
                    self._note_database(is_away=False)
                except LeaseLostError as fault:
                    self._fail(fault)
                except (DatabaseError, InterfaceError) as error:
                    if not self._database_is_away:
                        log.warning("Session %s: %s", self._lease.session_id, error)
                    drop_broken_connection()
                    self._note_database(is_away=True)
        finally:
            subscription.close()
            connection.close()

    def _next_message(self, subscription: redis.client.PubSub) -> bytes | None:
        try:
            if not subscription.subscribed:
                subscription.subscribe(pubsub.runner_channel(self._lease.session_id))
            message = subscription.get_message(timeout=POLL_SECONDS)
        except redis.RedisError:
            subscription.reset()
            self._stopping.wait(POLL_SECONDS)
            return None
        return bytes(message["data"]) if message else None

    def _look(self) -> None:
        try:
            if self.desktop:
                self.desktop.check_alive()
        except DesktopError as fault:
            self._fail(fault)
        self._check()

    def _note_database(self, *, is_away: bool) -> None:
        """A rater and a remote agent can answer only through it."""
        self._database_is_away, state = is_away, self._state
        is_needed = bool(state and (state.hold or state.plan.agent.is_remote))
        self._stalls.mark(self, waits=is_away and is_needed)

    def _check(self) -> None:
        with self._state_lock:
            if not (state := self._state):
                return
            now = timezone.now() - timedelta(seconds=self._stalls.seconds - self._stalled_before)
            commands = (read_command(row) for row in pending_rows(self._lease.session_id))
            is_over = shutdown.cuts_short(state) or (self._due and now >= self._due)
            if is_over or any(preempts(state, each) for each in commands):
                self.cancel.set()

    def _fail(self, fault: Exception) -> None:
        self._fault = self._fault or fault
        self.cancel.set()
