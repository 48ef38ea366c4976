"""What sets one family of models apart: its prompt, its coordinates and its way to spell a step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import floor, sqrt

from evaluations.protocol.calls import AgentAction
from vmcontrol.actions import Screenshot
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import is_modifiers, parse_chord
from vmcontrol.scaling import Pair, View

_GRID = (1000, 1000)


@dataclass
class InputState:
    """The pointer and the held keys, which a reply need not repeat. Reading one updates them."""

    pointer: Pair | None = None
    held: tuple[str, ...] = ()
    """Modifiers, which are added to each later action."""

    def hold(self, keys: str, *, down: bool) -> Screenshot:
        """Nothing stays down on the desktop, where an interruption would leave it stuck."""
        if down and not is_modifiers(keys):
            raise InvalidActionError("Only shift, ctrl, alt and super can be held down.")
        changed = {key.either_side for key in parse_chord(keys)}
        kept = [name for name in self.held if parse_chord(name)[0].either_side not in changed]
        added = [name.strip() for name in keys.lower().split("+")] if down else []
        self.held = tuple(dict.fromkeys(kept + added))
        return Screenshot()

    def adding(self, *keys: str) -> str | None:
        """The chord of these keys and the held ones."""
        return "+".join(filter(None, (*self.held, *keys))) or None

    def check_free(self) -> None:
        if self.held:
            raise InvalidActionError(f"Let go of {', '.join(self.held)} before you type.")


@dataclass(frozen=True)
class Step:
    words: str
    actions: list[AgentAction]


@dataclass(frozen=True)
class Dialect:
    patch: int
    """The model's images have sides that are multiples of this."""
    on_grid: bool
    """Points are thousandths of the screen, not pixels of the image."""
    grammar: Callable[[bool], str]
    """Describes the actions, given whether the model may ask."""
    read: Callable[[str, View, InputState], Step]
    """Raises `InvalidActionError`."""
    spell: Callable[[Sequence[AgentAction], View], str]
    """The reverse of `read`."""
    reply_is_one_action: bool = False
    """The model's own harness runs all the calls of a reply as one."""

    def view(self, native: Pair, most_pixels: int) -> View:
        return View(native, _GRID if self.on_grid else fit(native, self.patch, most_pixels))

    def was_shrunk(self, view: View, prompt_tokens: int | None) -> bool:
        """Whether a request with one image seems too small for points in its pixels to be right."""
        patches = view.size[0] * view.size[1] // self.patch**2
        return not self.on_grid and 0 < (prompt_tokens or 0) < patches


def fit(size: Pair, patch: int, most: int) -> Pair:
    """A size that the server has no reason to change, which would move every point."""
    width, height = (max(1, round(side / patch)) * patch for side in size)
    if width * height > most:
        factor = sqrt(most / (size[0] * size[1]))
        width, height = (max(1, floor(side * factor / patch)) * patch for side in size)
    return width, height
