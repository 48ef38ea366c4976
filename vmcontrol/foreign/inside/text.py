"""Typing text, as our own guest server does."""

import time

from vmcontrol.guest.server.text_input import TextInput
from vmcontrol.guest.server.x11 import Display

_TYPING_SECONDS = 0.5


class _OneCallTextInput(TextInput):
    """Knows nothing of the text before, so each call leaves the program caught up."""

    def type_for(self, text: str, seconds: float) -> int:
        self._caught_up_at = started = time.monotonic()
        done = 0
        while done < len(text) and time.monotonic() < started + seconds:
            done += self.type_some(text[done:])
        while not self._wait_for_reader():
            pass
        return done


def type_some(text: str) -> int:
    return _OneCallTextInput(Display()).type_for(text, _TYPING_SECONDS)
