"""The keys and mouse buttons that an agent has left down."""

from dataclasses import dataclass, field

from vmcontrol import actions
from vmcontrol.actions import Button, Point, button_of
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import is_modifiers, parse_chord

_WITH_KEYS = (actions.Key, actions.HoldKey, actions.Click, actions.Drag, actions.Scroll)


@dataclass(frozen=True)
class Held:
    keys: tuple[str, ...] = ()
    buttons: dict[Button, Point | None] = field(default_factory=dict)
    """Where each went down, if an action had placed the pointer."""
    pointer: Point | None = None

    def __bool__(self) -> bool:
        return bool(self.keys or self.buttons)

    @property
    def can_be_restored(self) -> bool:
        """To press any other key or a button again would repeat an action."""
        return not self.buttons and all(map(is_modifiers, self.keys))

    def after(self, action: object) -> "Held":
        pointer = getattr(action, "coordinate", None) or self.pointer
        buttons = self.buttons
        if isinstance(action, actions.MouseButton) and action.action.endswith("down"):
            buttons = {button_of(action) or "left": pointer, **buttons}
        elif buttons:
            buttons = {each: at for each, at in buttons.items() if each != button_of(action)}
        return Held(self._keys_after(action), buttons, pointer)

    def _keys_after(self, action: object) -> tuple[str, ...]:
        is_change = isinstance(action, actions.KeyChange)
        if not (is_change or (self.keys and isinstance(action, _WITH_KEYS))):
            return self.keys
        text: str = getattr(action, "text", None) or ""
        named = _caps(text)
        # A chord ends with all of its keys up, whoever pressed them.
        others = tuple(key for key in self.keys if not _caps(key) & named)
        goes_down = isinstance(action, actions.KeyChange) and action.action == "key_down"
        return (*others, text) if goes_down and len(named) == 1 else others


def _caps(chord: str) -> set[int]:
    try:
        return {key.scan_code or key.keysym << 8 for key in parse_chord(chord)} if chord else set()
    except InvalidActionError:
        return set()
