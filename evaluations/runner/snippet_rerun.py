"""A snippet on a rewind's way back. It gets the actions that were screened, and no others."""

import contextlib
from collections import deque
from threading import Event, Timer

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


class _Either(Event):
    """Reads as set once it, or the other event, is."""

    def __init__(self, other: Event) -> None:
        super().__init__()
        self._other = other

    def is_set(self) -> bool:
        return super().is_set() or self._other.is_set()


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

    over = _Either(cancel)
    timer = Timer(min(snippet.stopped_after or SNIPPET_SECONDS, SNIPPET_SECONDS), over.set)
    has_other_effects = not is_plain(snippet.code.source)
    if not (left or has_other_effects):
        return
    with (
        contextlib.suppress(GuestCommandError),
        contextlib.closing(start_process(desktop, snippet.code)) as process,
        contextlib.ExitStack() as stack,
    ):
        timer.start()
        stack.callback(timer.cancel)
        while (left or has_other_effects) and not over.is_set():
            asked: Action | Exit | None = process.advance(over)
            if left and asked == left[0]:
                perform_next()
            elif not isinstance(asked, Screenshot | Zoom | CursorPosition):
                break
    # If it has taken another path, the recorded actions still hold.
    while left and not cancel.is_set():
        perform_next()
