"""The neutral prompt, for both the `sft` and `dpo` exports and the agent.

Models have been trained on these words, so change them only with need.
"""

from collections.abc import Sequence
from typing import NamedTuple

from evaluations.protocol.authorship import Maker
from evaluations.protocol.turns import Decision, Message, Turn

RECENT_TURNS = 20
"""Of earlier turns only the conversation stays, or a dataset would grow as the square of steps."""

_SYSTEM = """You operate a desktop for a user. Its screen is {width} by {height} pixels. \
A point is [x, y], from the top left.

Reply with only a JSON list of one or more actions, which run in order. Each is an object with \
"action" and that action's fields. Fields in brackets may be left out.

left_click, right_click, middle_click, double_click, triple_click: (coordinate), (text)
left_click_drag: start_coordinate, coordinate, (text)
scroll: scroll_direction (up, down, left or right), scroll_amount, (coordinate), (text)
mouse_move: coordinate
left_mouse_down, left_mouse_up, right_mouse_down, right_mouse_up, middle_mouse_down, \
middle_mouse_up
type: text
key: text, such as ctrl+s or Return, (repeat)
hold_key: text, duration in seconds
key_down, key_up: text, one key
set_clipboard: text
code: source, Python that runs on the desktop and may use pyautogui
wait: duration in seconds
screenshot, cursor_position
zoom: region, as [left, top, right, bottom]
ask: text, a question for the user
done, fail: (text), which end your turn

With a click, a drag or a scroll, text names the keys to hold."""
_CONTINUE = "Continue."


class Part(NamedTuple):
    role: str
    text: str | None
    """None for the screen."""
    made_by: Maker


class NeutralPrompts:
    """One session's. A prompt depends only on the turns before it, so it can be made again."""

    def __init__(self, turns: Sequence[Turn], screen_size: tuple[int, int], briefing: str) -> None:
        width, height = screen_size
        told = (_SYSTEM.format(width=width, height=height), briefing)
        self._system = Part("system", "\n\n".join(filter(None, told)), "system")
        self._parts = [_parts(turn) for turn in turns]
        self._lasting = [
            index
            for index, turn in enumerate(turns)
            if not isinstance(turn, Decision) or _speaks(turn)
        ]

    def before(self, index: int) -> list[list[Part]]:
        """The messages for a decision in this place. The parts of one have the same role."""
        recent = max(0, index - RECENT_TURNS)
        shown = [*(each for each in self._lasting if each < recent), *range(recent, index)]
        parts, previous = [self._system], -1
        for each in shown:
            if each > previous + 1:
                parts.append(Part("user", f"[Steps left out: {each - previous - 1}]", "system"))
            parts += self._parts[each]
            previous = each
        parts.append(Part("user", None, "system"))
        return _alternating(parts)


def _speaks(decision: Decision) -> bool:
    speaks = any(each.action in ("ask", "done", "fail") for each in decision.actions)
    return speaks or decision.refusal is not None


def _parts(turn: Turn) -> list[Part]:
    if isinstance(turn, Message):
        return [Part("user", turn.text, turn.made_by)]
    assert isinstance(turn, Decision)
    if not turn.actions:
        return []
    parts = [Part("assistant", turn.text, turn.made_by)]
    for action, result in zip(turn.actions, turn.results, strict=False):
        if result.status != "ok" or result.text:
            said = f"[{action.action}: {result.status}] {result.text}".strip()
            by_person = result.status == "refused" and turn.refusal
            parts.append(Part("user", said, "person" if by_person else "system"))
    return parts


def _alternating(parts: list[Part]) -> list[list[Part]]:
    """Chat templates demand that the user and the assistant take turns, the user first."""
    messages: list[list[Part]] = []
    last = ""
    for part in parts:
        if part.role == "assistant" and last != "user":
            messages.append([Part("user", _CONTINUE, "system")])
        if part.role != "user" or last != "user":
            messages.append([])
        messages[-1].append(part)
        last = part.role
    return messages
