"""The agent's actions on their way to the desktop, and the guardrails that they pass."""

import re
from datetime import datetime
from functools import partial
from threading import Event

from django.utils import timezone

from evaluations.guardrails.releasing import release
from evaluations.guardrails.secrets import SecretError
from evaluations.protocol import action_approval
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Code
from evaluations.protocol.policy import Target
from evaluations.runner.lease_keeper import LeaseKeeper
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.sessions.trace_writer import TraceWriter
from vmcontrol import actions
from vmcontrol.actions import Action, Button, Point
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
        self._pressed_at: dict[Button, Point] = {}

    def throttle(self, until: datetime) -> None:
        self._cancel.wait((until - timezone.now()).total_seconds())
        self._trace.append(ev.Throttled())

    def screen(self, action: Action | Code) -> None:
        target = (
            self._target(action) if action_approval.needs_target(self._policy, action) else None
        )
        self._trace.append_unless_commanded(
            action_approval.screen(self._trace.state, action, target)
        )

    def act(self, intent: ev.ActionStarted, action: Action) -> None:
        if not self._trace.append_unless_commanded(intent):
            return
        self._keeper.arm(state := self._trace.state)
        # A snippet's actions share the clip between two observations.
        if state.screen_is_fresh:
            self._desktop.stream.start_clip()
        finished = partial(ev.ActionFinished, **state.next_place)
        pairs = bool(state.snippet and state.snippet.has_pressed)
        try:
            done = self.perform(action, self._cancel, pairs=pairs)
        except (InvalidActionError, GuestCommandError, SecretError) as error:
            self._trace.append(finished(status="failed", text=str(error)))
        else:
            status = "cut_short" if done.cut_short else "ok"
            self._trace.append(finished(status=status, text=done.text, typed=done.typed))

    def release_if_due(self) -> None:
        state = self._trace.state
        if state.must_release:
            self._trace.append(*release(self._desktop.connected, state.held, self._pressed_at))
            self._pressed_at.clear()

    def restore_held_keys(self) -> None:
        """A new connection to the desktop releases them."""
        state = self._trace.state
        if state.stage == "working" and not state.must_release:
            for key in state.held.keys:
                self.perform(actions.KeyChange(action="key_down", text=key))

    def record_network(self) -> None:
        state = self._trace.state
        proxied = self._policy.network in ("allowlist", "open")
        if proxied and state.ready_at and (used := self._desktop.network_use(state)):
            self._trace.append(used)

    def _target(self, action: Action | Code) -> Target:
        guest = self._desktop.connected.guest
        label = action_approval.reads_label(self._policy, action)
        match action:
            case actions.Drag():
                start, end = (
                    Target(**vars(find_target(guest, point, label=label)))
                    for point in (action.start_coordinate, action.coordinate)
                )
                return action_approval.target_of_drag(self._policy, start, end)
            case actions.Type() | actions.Key() | actions.HoldKey() | actions.KeyChange():
                found = find_target(guest, "focus", label=label)
            case _:
                point = getattr(action, "coordinate", None)
                found = find_target(guest, point or "pointer", label=label)
        return Target(**vars(found))

    def perform(
        self, action: Action, cancel: Event | None = None, *, pairs: bool = False
    ) -> Performed:
        """With no record and no screening."""
        cancel = cancel or Event()
        if isinstance(action, actions.Type | actions.SetClipboard):
            pieces = self._trace.vault.pieces(action.text)
            if isinstance(action, actions.SetClipboard):
                text = "".join(written if secret is None else secret for written, secret in pieces)
                action = action.model_copy(update={"text": text})
            elif any(secret is not None for _, secret in pieces):
                return self._type_with_secrets(pieces, cancel)
        done = self._desktop.connected.perform(action, cancel, pairs=pairs)
        if (button := actions.button_of(action)) and not done.cut_short:
            if not action.action.endswith("down"):
                self._pressed_at.pop(button, None)
            elif button not in self._pressed_at:
                self._pressed_at[button] = self._pointer()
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
