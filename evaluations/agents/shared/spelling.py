"""Writing a person's actions as a model would have. Each raises `InvalidActionError`."""

import re
from collections.abc import Iterator, Sequence

from evaluations.agents.shared.json_request import Json
from evaluations.protocol.calls import AgentAction
from vmcontrol.actions import Click, Drag, Key, Scroll
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import parse_chord
from vmcontrol.scaling import View

_POINTS = ("coordinate", "start_coordinate")


def in_view(action: AgentAction, view: View) -> Json:
    """Its fields, with its points in the model's pixels."""
    fields = action.model_dump(mode="json", exclude_defaults=True)
    points = {name: [*view.from_native(fields[name])] for name in _POINTS if name in fields}
    if region := fields.get("region"):
        points["region"] = [*view.from_native(region[:2]), *view.from_native(region[2:])]
    return {"action": action.action} | fields | points


def key_names(chord: str) -> list[str]:
    """A capital letter on its own stands for Shift and that letter."""
    if len(chord) == 1:
        return ["shift", chord.lower()] if chord.isupper() else [chord]
    return [name.strip() for name in re.findall(r"(\+|[^+]+)\+", f"{chord}+")]


def unspellable(action: AgentAction) -> InvalidActionError:
    return InvalidActionError(f"The model has no way to write this {action.action}.")


def check_spelling(meant: Sequence[AgentAction], read: Sequence[AgentAction], view: View) -> None:
    """`read` is what the adapter makes of the spelling. A wrong example is worse than none."""
    if list(_effects(meant, view)) != list(_effects(read, view)):
        raise InvalidActionError("The spelling would be read as another action.")


def _effects(actions: Sequence[AgentAction], view: View) -> Iterator[Json]:
    """Alike for two lists that do the same, as nearly as the model can aim."""
    for action, following in zip(actions, [*actions[1:], None], strict=True):
        fields: Json = {"action": action.action} | action.model_dump()
        for name in _POINTS:
            if fields.get(name):
                fields[name] = view.to_native(view.from_native(fields[name]))
        if isinstance(action, Click | Drag | Key | Scroll) and action.text:
            fields["text"] = parse_chord(action.text)
        if not (action.action == "mouse_move" and isinstance(following, Drag)):
            yield from [fields] * fields.pop("repeat", fields.pop("scroll_amount", 1))
