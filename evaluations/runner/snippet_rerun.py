"""A snippet on a rewind's way back. It gets the actions that were screened, and no others."""

import contextlib
import math
import time
from collections import deque
from threading import Event

from evaluations.guardrails.secrets import SecretError
from evaluations.protocol.branching import Rerun
from evaluations.protocol.limits import SNIPPET_SECONDS
from evaluations.protocol.plain_code import is_plain
from evaluations.runner.agent_actions import AgentActions
from evaluations.runner.agent_snippets import start_process
from vmcontrol.actions import Action, CursorPosition, Screenshot, Zoom, button_of
from vmcontrol.errors import GuestCommandError, InvalidActionError
from vmcontrol.interfaces import Desktop
from vmcontrol.snippets.process import Exit


class _Over(Event):
    """Reads as set once its time is up, or the other event is set."""

    def __init__(self, other: Event) -> None:
        super().__init__()
        self._other = other
        self._due = math.inf

    def within(self, seconds: float) -> None:
        self._due = min(self._due, time.monotonic() + seconds)

    def is_set(self) -> bool:
        return time.monotonic() >= self._due or self._other.is_set()


def rerun(snippet: Rerun, desktop: Desktop, actions: AgentActions, cancel: Event) -> None:
    left = deque(snippet.actions)
    has_pressed = False

    def perform_next() -> None:
        nonlocal has_pressed
        action = left.popleft()
        with contextlib.suppress(InvalidActionError, GuestCommandError, SecretError):
            actions.perform(action, cancel, pairs=has_pressed)
        has_pressed |= button_of(action) is not None
        desktop.flush()

    over = _Over(cancel)
    has_other_effects = not is_plain(snippet.code.source)
    if not (left or has_other_effects):
        return
    with (
        contextlib.suppress(GuestCommandError),
        contextlib.closing(start_process(desktop, snippet.code)) as process,
    ):
        over.within(SNIPPET_SECONDS)
        while (left or has_other_effects) and not over.is_set():
            if not left and snippet.stopped_after is not None:
                over.within(snippet.stopped_after)
            asked: Action | Exit | None = process.advance(over)
            if left and asked == left[0]:
                perform_next()
            elif not isinstance(asked, Screenshot | Zoom | CursorPosition):
                break
    # If it has taken another path, the recorded actions still hold.
    while left and not cancel.is_set():
        perform_next()
