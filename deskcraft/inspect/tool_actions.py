"""From the arguments of Inspect's computer tool to a desktop's actions."""

from collections.abc import Mapping
from typing import Any, get_args

from PIL.Image import Image, Resampling

from vmcontrol.actions import Action, Zoom
from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import Pair, View, scaled

# What Inspect's providers tell a model that the screen is.
_VIEW = (1366, 768)
_FIELDS = {
    name: kind.model_fields.keys()
    for kind in get_args(Action)
    for name in get_args(kind.model_fields["action"].annotation)
}

Arguments = dict[str, Any]
"""Of one action, in the model's pixels."""


def view_of(native: Pair, is_scaled: bool) -> View:
    width, height = native
    if not is_scaled:
        return View(native, native)
    # By one ratio, 1920x1080 would come out one pixel narrower than is claimed.
    if width > _VIEW[0] and width * 9 == height * 16:
        return View(native, _VIEW)
    return View(native, scaled(native, min(1, _VIEW[0] / width, _VIEW[1] / height)))


def picture(screen: Image, view: View, after: Action | None = None) -> Image:
    if isinstance(after, Zoom):
        part = screen.crop(after.region)
        part.thumbnail(view.size, Resampling.LANCZOS)
        return part
    return screen.resize(view.size, Resampling.LANCZOS)


def split(arguments: Mapping[str, Any]) -> list[Arguments]:
    return [action for group in grouped(arguments) for action in group]


def grouped(arguments: Mapping[str, Any]) -> list[list[Arguments]]:
    """One call may hold a list of actions, and `type` may click first and press Return after."""
    batch = arguments.get("actions") or [arguments]
    if not (isinstance(batch, list) and all(isinstance(each, Mapping) for each in batch)):
        raise InvalidActionError("actions must be a list of objects")
    return list(map(_single_actions, batch))


def _single_actions(arguments: Mapping[str, Any]) -> list[Arguments]:
    given = {key: value for key, value in arguments.items() if value is not None}
    name, point = str(given.get("action")), given.get("coordinate")
    # Some models fill in every parameter, whatever the action.
    main = {key: value for key, value in given.items() if key in _FIELDS.get(name, ["action"])}
    if name == "wait":
        return [{"duration": 1, **main}]
    if name in ("left_mouse_down", "left_mouse_up") and point:
        return [{"action": "mouse_move", "coordinate": point}, main]
    if name != "type":
        return [main]
    clears = given.get("clear_before_typing")
    if clears and not point:
        raise InvalidActionError("clear_before_typing needs a coordinate")
    if clears and main.get("text") == "":
        main = {"action": "key", "text": "BackSpace"}
    click = {"action": "triple_click" if clears else "left_click", "coordinate": point}
    enter = {"action": "key", "text": "Return"}
    return [*([click] if point else []), main, *([enter] if given.get("press_enter") else [])]
