"""Letting go of what an agent holds down, without the drop or the click that it was kept from."""

from collections.abc import Mapping

from evaluations.protocol import events as ev
from evaluations.protocol.action_approval import place_to_let_go
from evaluations.protocol.branching import performable
from evaluations.protocol.held_input import Held
from evaluations.protocol.policy import Target
from vmcontrol.actions import Button, Point
from vmcontrol.interfaces import Desktop
from vmcontrol.targets import find_target


def release(desktop: Desktop, held: Held, pressed_at: Mapping[Button, Point]) -> list[ev.Event]:
    """`pressed_at` is surer than the trace, since programs and raters move the pointer too."""
    # Keys first, or Ctrl would make a copy of a drag that returns to its start.
    released: list[ev.KeysReleased | ev.ButtonReleased] = (
        [ev.KeysReleased(keys=held.keys)] if held.keys else []
    )
    width, height = desktop.size
    for button, recorded in held.buttons.items():
        # X starts with its pointer in the middle.
        point = pressed_at.get(button) or recorded or (width // 2, height // 2)
        target = Target(**vars(find_target(desktop.guest, point, label=True)))
        x, y = place_to_let_go(point, target)
        released.append(ev.ButtonReleased(coordinate=(min(x, width - 1), y), button=button))
    for event in released:
        for action in performable(event):
            desktop.perform(action)
    return list(released)
