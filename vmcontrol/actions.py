"""What an agent can do to a desktop, as plain data.

Points are pixels of the native screen. On pointer actions, `text` names the modifiers to hold.
"""

from typing import Annotated, Literal, TypeGuard

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from vmcontrol.errors import InvalidActionError

MAX_SECONDS = 300
MAX_TYPED_CHARACTERS = 20_000

Pixel = Annotated[int, Field(ge=0, le=65_535)]
Point = tuple[Pixel, Pixel]
Seconds = Annotated[float, Field(ge=0, le=MAX_SECONDS)]
Button = Literal["left", "middle", "right"]
Chord = Annotated[str, Field(min_length=1, max_length=200)]


class BaseAction(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Screenshot(BaseAction):
    action: Literal["screenshot"] = "screenshot"


class Zoom(BaseAction):
    action: Literal["zoom"] = "zoom"
    region: tuple[Pixel, Pixel, Pixel, Pixel]

    @model_validator(mode="after")
    def _has_area(self) -> "Zoom":
        left, top, right, bottom = self.region
        if right <= left or bottom <= top:
            raise ValueError("region must be [x0, y0, x1, y1] with x0 < x1 and y0 < y1")
        return self


class CursorPosition(BaseAction):
    action: Literal["cursor_position"] = "cursor_position"


class Click(BaseAction):
    action: Literal["left_click", "right_click", "middle_click", "double_click", "triple_click"]
    coordinate: Point | None = None
    text: str | None = None


class MouseButton(BaseAction):
    action: Literal[
        "left_mouse_down",
        "left_mouse_up",
        "middle_mouse_down",
        "middle_mouse_up",
        "right_mouse_down",
        "right_mouse_up",
    ]

    @classmethod
    def of(cls, button: Button, *, down: bool) -> "MouseButton":
        return cls.model_validate({"action": f"{button}_mouse_{'down' if down else 'up'}"})


class Drag(BaseAction):
    action: Literal["left_click_drag"] = "left_click_drag"
    start_coordinate: Point
    coordinate: Point
    text: str | None = None


class MouseMove(BaseAction):
    action: Literal["mouse_move"] = "mouse_move"
    coordinate: Point


class Scroll(BaseAction):
    action: Literal["scroll"] = "scroll"
    scroll_direction: Literal["up", "down", "left", "right"]
    scroll_amount: int = Field(ge=0, le=1000)
    coordinate: Point | None = None
    text: str | None = None


class Type(BaseAction):
    action: Literal["type"] = "type"
    text: str = Field(max_length=MAX_TYPED_CHARACTERS)


class Key(BaseAction):
    action: Literal["key"] = "key"
    text: Chord
    repeat: int = Field(default=1, ge=1, le=100)


class HoldKey(BaseAction):
    action: Literal["hold_key"] = "hold_key"
    text: Chord
    duration: Seconds


class KeyChange(BaseAction):
    """One key goes down and stays there, or comes up."""

    action: Literal["key_down", "key_up"]
    text: Chord


class SetClipboard(BaseAction):
    action: Literal["set_clipboard"] = "set_clipboard"
    text: str = Field(max_length=MAX_TYPED_CHARACTERS)


class Wait(BaseAction):
    action: Literal["wait"] = "wait"
    duration: Seconds


Action = (
    Screenshot
    | Zoom
    | CursorPosition
    | Click
    | MouseButton
    | Drag
    | MouseMove
    | Scroll
    | Type
    | Key
    | HoldKey
    | KeyChange
    | SetClipboard
    | Wait
)

Input = (
    Click
    | MouseButton
    | Drag
    | MouseMove
    | Scroll
    | Type
    | Key
    | HoldKey
    | KeyChange
    | SetClipboard
)

_ACTION: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])


def parse_action(data: object) -> Action:
    """Read an action from JSON-like data, or raise `InvalidActionError`."""
    try:
        return _ACTION.validate_python(data)
    except ValidationError as error:
        raise InvalidActionError(describe_problems(error)) from None


def gives_input(action: object) -> TypeGuard[Input]:
    """The other actions only look or wait."""
    return isinstance(action, Input)


def button_of(action: object) -> Button | None:
    """The mouse button that it presses or releases."""
    if not isinstance(action, Click | Drag | MouseButton):
        return None
    others: tuple[Button, ...] = ("middle", "right")
    return next((each for each in others if action.action.startswith(each)), "left")


def describe_problems(error: ValidationError) -> str:
    """Put a validation error in one line that a person or a model can act on."""
    problems = []
    for problem in error.errors():
        if problem["type"] == "union_tag_invalid":
            problems.append(f"unknown action {problem['ctx']['tag'][:80]!r}")
        elif problem["type"] == "union_tag_not_found":
            problems.append('the field "action" is missing')
        else:
            place = ".".join(str(part) for part in problem["loc"])
            message = problem["msg"].removeprefix("Value error, ")
            problems.append(f"{place}: {message}" if place else message)
    return "; ".join(problems)
