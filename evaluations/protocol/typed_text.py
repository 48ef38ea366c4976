"""What has been typed in a row, so that a rule also finds a text that comes in pieces."""

from dataclasses import dataclass, replace

from vmcontrol import actions
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import parse_chord, text_of

_REMEMBERED = 2000


def _keys(*chords: str) -> set[int]:
    return {key.either_side for chord in chords for key in parse_chord(chord)}


_PASTES = [_keys(chord) for chord in ("ctrl+v", "ctrl+shift+v", "shift+Insert")]


@dataclass(frozen=True)
class Typed:
    text: str = ""
    """Since the last click or shortcut, either of which may have moved the caret."""
    clipboard: str = ""

    @property
    def last_line(self) -> "Typed":
        return replace(self, text=self.text.rpartition("\n")[2])

    def after(self, action: object, held: tuple[str, ...]) -> "Typed":
        if isinstance(action, actions.SetClipboard):
            return replace(self, clipboard=action.text)
        if (more := self.added_by(action, held)) is None:
            return replace(self, text="")
        first, *rest = more.split("\b")
        text = self.text + first
        for piece in rest:
            text = text[:-1] + piece
        return replace(self, text=text[-_REMEMBERED:])

    def added_by(self, action: object, held: tuple[str, ...]) -> str | None:
        """None if it ends the text."""
        match action:
            case actions.Type():
                return action.text
            case actions.Key() | actions.HoldKey() | actions.KeyChange(action="key_down"):
                try:
                    text = self.clipboard if pastes(action, held) else text_of(action.text, held)
                except InvalidActionError:
                    return ""
                return text and text * getattr(action, "repeat", 1)
            case actions.Click() | actions.MouseButton() | actions.Drag():
                return None
        return ""


def pastes(action: object, held: tuple[str, ...]) -> bool:
    if not isinstance(action, actions.Key | actions.HoldKey | actions.KeyChange):
        return False
    try:
        return _keys(action.text, *held) in _PASTES
    except InvalidActionError:
        return False
