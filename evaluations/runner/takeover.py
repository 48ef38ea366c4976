"""The rater at the desktop: each input is performed at once, and recorded when its gesture ends."""

import contextlib
import time

import redis

from evaluations.accounts.people import actor_name
from evaluations.guardrails.secrets import SecretError
from evaluations.models import Session
from evaluations.protocol import events as ev
from evaluations.protocol.input_grouping import Gesture, begins_gesture
from evaluations.runner import shutdown
from evaluations.runner.agent_actions import AgentActions
from evaluations.runner.lease_keeper import LeaseKeeper
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.sessions import takeover_input
from evaluations.sessions.trace_writer import TraceWriter
from vmcontrol.actions import Action, MouseButton, Point, Type
from vmcontrol.errors import GuestCommandError, InvalidActionError

_POLL_SECONDS = 0.05
_GESTURE_ENDS_AFTER_SECONDS = 2
LOST_ON_THE_WAY = "Some keys or clicks were lost on their way to the desktop. Check the screen."


class Takeover:
    """Lasts for all the take-overs that one worker sees."""

    def __init__(
        self,
        trace: TraceWriter,
        keeper: LeaseKeeper,
        desktop: SessionDesktop,
        actions: AgentActions,
        first_seq: int,
    ) -> None:
        """`first_seq` is where the trace stood when this worker took the session."""
        self._first_seq = first_seq
        self._trace = trace
        self._keeper = keeper
        self._desktop = desktop
        self._actions = actions
        rater = Session.objects.get(id=trace.lease.session_id).rater
        assert rater, "only a rater can take over"
        self._actor = actor_name(rater)
        self._gesture: Gesture | None = None
        self._pointer: Point = (0, 0)
        self._input_at = 0.0
        self._is_unobserved = False
        self._totals: dict[str, int] = {}

    def run(self) -> None:
        while not self._keeper.cancel.is_set():
            if found := self._next_input():
                self._receive(found)
            elif self._has_paused():
                self._record()
        self.catch_up()

    def catch_up(self) -> None:
        """Input that was sent before a command, such as a hand-back, is performed before it."""
        while found := self._next_input():
            self._receive(found)
        self._record()
        # The next worker would take this screen for the start of a gesture that was cut off.
        if self._is_unobserved and not shutdown.is_asked():
            self._is_unobserved = False
            # A baseline's check comes next, and must not overtake the last key, such as Ctrl+S.
            pause = self._trace.state.plan.desktop.pause
            self._trace.append(self._desktop.observe(pause=pause))

    def report_late(self, driving_since: int) -> None:
        """Another tab can send input after the last look at the queue, and before the hand-back."""
        with contextlib.suppress(redis.RedisError):
            if takeover_input.clear_late(self._trace.lease.session_id, driving_since):
                self._lose(takeover_input.TOO_LATE)

    def _next_input(self) -> takeover_input.Input | None:
        try:
            since = self._trace.state.driving_since
            return takeover_input.next_input(self._trace.lease.session_id, since, _POLL_SECONDS)
        except redis.RedisError:
            time.sleep(_POLL_SECONDS)
            return None

    def _receive(self, found: takeover_input.Input) -> None:
        # An earlier worker's count is gone, and the rater has been told of that worker's loss.
        is_inherited = self._trace.state.driving_since <= self._first_seq
        if found.sender:
            expected = self._totals.get(found.sender, found.after if is_inherited else 0)
            self._totals[found.sender] = found.total
            if found.after > expected:
                self._lose(LOST_ON_THE_WAY)
        # The release went missing, as when the page was closed in mid-drag.
        if found.hover and self._gesture and self._gesture.is_dragging:
            self._record()
        if found.action:
            self._is_unobserved = True
            self._take(found.action)

    def _take(self, action: Action) -> None:
        self._input_at = time.monotonic()
        is_hover = not begins_gesture(action) and not (self._gesture and self._gesture.is_dragging)
        is_new = not is_hover and not (self._gesture and self._gesture.takes(action))
        if is_new:
            self._record()
            self._trace.append(self._desktop.observe(pause=0))
            self._desktop.stream.start_clip()
        try:
            self._actions.perform(action)
        except (InvalidActionError, GuestCommandError, SecretError) as error:
            if not is_hover:
                self._report(action, error)
            return
        if is_new:
            self._gesture = Gesture(action, self._pointer)
        elif self._gesture and not is_hover:
            self._gesture.absorb(action)
        self._pointer = getattr(action, "coordinate", None) or self._pointer
        if self._gesture and self._gesture.is_complete:
            self._record()

    def _report(self, action: Action, error: Exception) -> None:
        what = "The text was not typed" if isinstance(action, Type) else "The input had no effect"
        may_have_run = isinstance(error, GuestCommandError)
        if may_have_run:
            what = "The desktop failed during an input, so part of it may have had effect"
        self._lose(f"{what}: {error}", may_have_run=may_have_run)

    def _lose(self, reason: str, *, may_have_run: bool = False) -> None:
        # What came before is listed before, unless it may be the first half of a secret.
        if not self._trace.state.plan.policy.secrets:
            self._record()
        self._trace.append(
            ev.InputLost(actor=self._actor, reason=reason, may_have_run=may_have_run)
        )

    def _has_paused(self) -> bool:
        if not self._gesture or self._gesture.is_dragging:
            return False
        # A secret is redacted only when it is whole.
        is_typing = isinstance(self._gesture.event("").action, Type)
        if is_typing and self._trace.state.plan.policy.secrets:
            return False
        return time.monotonic() - self._input_at > _GESTURE_ENDS_AFTER_SECONDS

    def _record(self) -> None:
        if gesture := self._gesture:
            self._gesture = None
            if gesture.is_dragging:
                self._actions.perform(MouseButton(action="left_mouse_up"))
            self._trace.append(gesture.event(self._actor))
            self._keeper.arm(self._trace.state)
