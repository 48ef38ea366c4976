"""From the arguments of Inspect's computer tool to a desktop's actions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from PIL.Image import Image, Resampling

from vmcontrol.actions import Action, Zoom, parse_action
from vmcontrol.errors import InvalidActionError

# What Inspect's providers tell a model that the screen is.
_VIEW = (1366, 768)
_FIELDS = {
    name: kind.model_fields.keys()
    for kind in get_args(Action)
    for name in get_args(kind.model_fields["action"].annotation)
}

Gesture = dict[str, Any]
"""One action, in the model's pixels."""


@dataclass(frozen=True)
class View:
    """The screen as the model sees it."""

    screen: tuple[int, int]
    scaled: bool

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.screen
        # By one ratio, 1920x1080 would come out one pixel narrower than is claimed.
        if self.scaled and width > _VIEW[0] and width * 9 == height * 16:
            return _VIEW
        ratio = min(1, _VIEW[0] / width, _VIEW[1] / height) if self.scaled else 1
        return round(width * ratio), round(height * ratio)

    def action(self, gesture: Gesture) -> Action:
        """Raises `InvalidActionError`, in the model's pixels."""
        action = parse_action(gesture)
        moved = {}
        for field in ("coordinate", "start_coordinate", "region"):
            if numbers := getattr(action, field, None):
                edge = field == "region"
                if any(n >= self.size[i % 2] + edge for i, n in enumerate(numbers)):
                    raise InvalidActionError(
                        "{} {} is off the {}x{} screen".format(field, list(numbers), *self.size)
                    )
                moved[field] = tuple(
                    round(n * self.screen[i % 2] / self.size[i % 2]) for i, n in enumerate(numbers)
                )
        return action.model_copy(update=moved)

    def position(self, report: str) -> str:
        """What `cursor_position` says, in the model's pixels."""
        native = map(int, re.findall(r"\d+", report))
        return "X={}, Y={}".format(
            *(round(n * self.size[i] / self.screen[i]) for i, n in enumerate(native))
        )

    def picture(self, screen: Image, after: Action | None = None) -> Image:
        if isinstance(after, Zoom):
            part = screen.crop(after.region)
            part.thumbnail(self.size, Resampling.LANCZOS)
            return part
        return screen.resize(self.size, Resampling.LANCZOS)


def split(arguments: Mapping[str, Any]) -> list[Gesture]:
    """One call may hold a list of actions, and `type` may click first and press Return after."""
    batch = arguments.get("actions") or [arguments]
    if not (isinstance(batch, list) and all(isinstance(each, Mapping) for each in batch)):
        raise InvalidActionError("actions must be a list of objects")
    return [gesture for each in batch for gesture in _gestures(each)]


def _gestures(arguments: Mapping[str, Any]) -> list[Gesture]:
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
