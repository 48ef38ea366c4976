"""The agent's actions on their way to the desktop, and the guardrails that they pass."""

import re
from datetime import datetime
from functools import partial
from threading import Event

from django.utils import timezone

from evaluations.guardrails.secrets import SecretError
from evaluations.protocol import action_approval, moves
from evaluations.protocol import events as ev
from evaluations.protocol.branching import LEAVE_THE_BUTTON_UP, performable, standing_press
from evaluations.protocol.policy import Target
from evaluations.runner.lease_keeper import LeaseKeeper
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store import traces
from vmcontrol import actions
from vmcontrol.actions import Action, Point
from vmcontrol.errors import GuestCommandError, InvalidActionError
from vmcontrol.interfaces import Performed
from vmcontrol.targets import find_target


class AgentActions:
    def __init__(self, trace: TraceWriter, keeper: LeaseKeeper, desktop: SessionDesktop) -> None:
        self._trace = trace
        self._keeper = keeper
        self._cancel = keeper.cancel
        self._desktop = desktop
        self._policy = trace.state.plan.policy
        # An earlier worker may have pressed it, or a branch's parent before a checkpoint.
        self._pressed_at = standing_press(list(traces.read_events(trace.lease.session_id)))

    def throttle(self, until: datetime) -> None:
        self._cancel.wait((until - timezone.now()).total_seconds())
        self._trace.append(ev.Throttled())

    def screen(self, action: Action) -> None:
        target = (
            self._target(action) if action_approval.needs_target(self._policy, action) else None
        )
        self._trace.append_unless_commanded(
            action_approval.screen(self._trace.state, action, target)
        )

    def act(self, move: moves.Act) -> None:
        if not self._trace.append_unless_commanded(move.intent):
            return
        self._keeper.arm(self._trace.state)
        self._desktop.stream.start_clip()
        finished = partial(ev.ActionFinished, step=move.intent.step, index=move.intent.index)
        try:
            done = self.perform(move.action, self._cancel)
        except (InvalidActionError, GuestCommandError, SecretError) as error:
            self._trace.append(finished(status="failed", text=str(error)))
        else:
            status = "cut_short" if done.cut_short else "ok"
            self._trace.append(finished(status=status, text=done.text, typed=done.typed))

    def release_stranded_button(self) -> None:
        """Without the drop or the click that the agent was kept from making."""
        state = self._trace.state
        is_stranded = state.driving_since or any(each.strands_button for each in state.results)
        if not (self._pressed_at and is_stranded and state.stage in ("working", "checking")):
            return
        desktop = self._desktop.connected
        target = Target(**vars(find_target(desktop.guest, self._pressed_at, label=True)))
        x, y = action_approval.place_to_let_go(self._pressed_at, target)
        released = ev.ButtonReleased(coordinate=(min(x, desktop.size[0] - 1), y))
        for action in performable(released):
            self.perform(action)
        self._trace.append(released)

    def record_network(self) -> None:
        state = self._trace.state
        proxied = self._policy.network in ("allowlist", "open")
        if proxied and state.ready_at and (used := self._desktop.network_use(state)):
            self._trace.append(used)

    def _target(self, action: Action) -> Target:
        guest = self._desktop.connected.guest
        label = action_approval.reads_label(self._policy, action)
        match action:
            case actions.Drag():
                start, end = (
                    Target(**vars(find_target(guest, point, label=label)))
                    for point in (action.start_coordinate, action.coordinate)
                )
                return action_approval.target_of_drag(self._policy, start, end)
            case actions.Type() | actions.Key() | actions.HoldKey():
                found = find_target(guest, "focus", label=label)
            case _:
                point = getattr(action, "coordinate", None)
                found = find_target(guest, point or "pointer", label=label)
        return Target(**vars(found))

    def perform(self, action: Action, cancel: Event | None = None) -> Performed:
        """With no record and no screening."""
        cancel = cancel or Event()
        if isinstance(action, actions.Type):
            pieces = self._trace.vault.pieces(action.text)
            if any(secret is not None for _, secret in pieces):
                return self._type_with_secrets(pieces, cancel)
        desktop = self._desktop.connected
        done = desktop.perform(action, cancel)
        if action.action == "left_mouse_down" and not done.cut_short:
            self._pressed_at = self._pressed_at or self._pointer()
        elif action.action in LEAVE_THE_BUTTON_UP and not done.cut_short:
            self._pressed_at = None
        return done

    def _pointer(self) -> Point:
        answer = self._desktop.connected.perform(actions.CursorPosition(), Event())
        x, y = map(int, re.findall(r"\d+", answer.text))
        return x, y

    def _type_with_secrets(self, pieces: list[tuple[str, str | None]], cancel: Event) -> Performed:
        """A secret goes in whole, and progress counts its placeholder, to hide its length."""
        desktop, typed = self._desktop.connected, 0
        for written, secret in pieces:
            if cancel.is_set():
                return Performed("Cut short.", cut_short=True, typed=typed)
            if secret is None:
                done = desktop.perform(actions.Type(text=written), cancel)
                typed += done.typed or 0
                continue
            try:
                desktop.perform(actions.Type(text=secret), Event())
            except (ValueError, GuestCommandError):
                # Their messages may quote a part of it.
                raise SecretError(f"{written} holds a character that cannot be typed.") from None
            typed += len(written)
        if typed < sum(len(written) for written, _ in pieces):
            return Performed("Cut short.", cut_short=True, typed=typed)
        return Performed(typed=typed)
