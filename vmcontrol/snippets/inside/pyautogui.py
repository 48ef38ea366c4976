"""What a snippet imports as pyautogui: the functions of its version 0.9.54, asking for actions."""

# ruff: noqa: N802, N803, N818

import functools
import time  # noqa: F401 (agents write pyautogui.time.sleep)
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import groupby
from time import sleep as _idle
from typing import Any, NamedTuple, ParamSpec

from . import link
from .key_names import MODIFIERS, UNSHIFTED, is_text, our_name

PAUSE = 0.1
MINIMUM_DURATION = 0.1
FAILSAFE = False
LEFT, MIDDLE, RIGHT, PRIMARY, SECONDARY = "left", "middle", "right", "primary", "secondary"
BUTTONS = {LEFT: LEFT, MIDDLE: MIDDLE, RIGHT: RIGHT, PRIMARY: LEFT, SECONDARY: RIGHT}

_LONGEST_WAIT = 300
_MOST_NOTCHES = 1000
_MOST_REPEATS = 100
_MULTIPLE_CLICKS = {2: "double_click", 3: "triple_click"}
# Every toolkit counts clicks together that are no further apart.
_PAIRING_SECONDS = 0.2

_Arguments = ParamSpec("_Arguments")


class PyAutoGUIException(Exception):
    pass


class FailSafeException(PyAutoGUIException):
    pass


class ImageNotFoundException(PyAutoGUIException):
    pass


class Point(NamedTuple):
    x: int
    y: int


class Size(NamedTuple):
    width: int
    height: int


def _paced(function: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    @functools.wraps(function)
    def paced(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        function(*args, **kwargs)
        if kwargs.get("_pause", True):
            _idle(PAUSE)

    return paced


def linear(share: float) -> float:
    return share


def __getattr__(name: str) -> Any:
    if name.startswith("ease"):
        return linear
    if name.startswith(("locate", "pixel")):
        return getattr(import_module("pyscreeze"), name)
    raise AttributeError(f"pyautogui.{name} is not available here")


def size() -> Size:
    return Size(*link.screen().size())


def position(x: Any = None, y: Any = None) -> Point:
    link.perform("cursor_position")
    return _point(x, y)


def onScreen(x: Any, y: Any = None) -> bool:
    return (point := _point(x, y)) == _clamped(*point)


def center(box: Sequence[Any]) -> Point:
    return Point(int(box[0] + int(box[2] / 2)), int(box[1] + int(box[3] / 2)))


def isValidKey(key: str) -> bool:
    return (len(key) == 1 or key.islower()) and bool(_name(key))


def sleep(seconds: float) -> None:
    if seconds <= 0:
        _idle(seconds)
    else:
        link.perform("wait", duration=min(seconds, _LONGEST_WAIT))


def screenshot(imageFilename: Any = None, region: Any = None) -> Any:
    link.perform("screenshot")
    try:
        image = import_module("PIL.ImageGrab").grab()
    except ImportError:
        # Agents call it bare, to say that they only look.
        if imageFilename or region:
            raise
        return None
    if region:
        left, top, width, height = region
        image = image.crop((left, top, left + width, top + height))
    if imageFilename:
        image.save(imageFilename)
    return image


# fmt: off

@_paced
def moveTo(
    x: Any = None, y: Any = None, duration: float = 0.0, tween: Any = linear,
    logScreenshot: Any = False, _pause: bool = True,
) -> None:
    _move(_point(x, y), duration)


@_paced
def moveRel(
    xOffset: Any = None, yOffset: Any = None, duration: float = 0.0, tween: Any = linear,
    logScreenshot: Any = False, _pause: bool = True,
) -> None:
    if any(offset := _point(xOffset, yOffset)):
        _move(_beside(*offset), duration)


@_paced
def mouseDown(
    x: Any = None, y: Any = None, button: str = PRIMARY, duration: float = 0.0,
    tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    _change_button(_button(button), "down", _point(x, y))


@_paced
def mouseUp(
    x: Any = None, y: Any = None, button: str = PRIMARY, duration: float = 0.0,
    tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    _change_button(_button(button), "up", _point(x, y))


@_paced
def click(
    x: Any = None, y: Any = None, clicks: int = 1, interval: float = 0.0, button: str = PRIMARY,
    duration: float = 0.0, tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    _click(_point(x, y), _button(button), clicks, interval, duration)


@_paced
def leftClick(
    x: Any = None, y: Any = None, interval: float = 0.0, duration: float = 0.0,
    tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    click(x, y, 1, interval, LEFT, duration, _pause=_pause)


@_paced
def rightClick(
    x: Any = None, y: Any = None, interval: float = 0.0, duration: float = 0.0,
    tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    click(x, y, 1, interval, RIGHT, duration, _pause=_pause)


@_paced
def middleClick(
    x: Any = None, y: Any = None, interval: float = 0.0, duration: float = 0.0,
    tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    click(x, y, 1, interval, MIDDLE, duration, _pause=_pause)


@_paced
def doubleClick(
    x: Any = None, y: Any = None, interval: float = 0.0, button: str = LEFT,
    duration: float = 0.0, tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    _click(_point(x, y), _button(button), 2, interval, duration)


@_paced
def tripleClick(
    x: Any = None, y: Any = None, interval: float = 0.0, button: str = LEFT,
    duration: float = 0.0, tween: Any = linear, logScreenshot: Any = None, _pause: bool = True,
) -> None:
    _click(_point(x, y), _button(button), 3, interval, duration)


@_paced
def dragTo(
    x: Any = None, y: Any = None, duration: float = 0.0, tween: Any = linear,
    button: str = PRIMARY, logScreenshot: Any = None, _pause: bool = True,
    mouseDownUp: bool = True,
) -> None:
    _drag(_point(x, y), duration, _button(button) if mouseDownUp else None)


@_paced
def dragRel(
    xOffset: Any = 0, yOffset: Any = 0, duration: float = 0.0, tween: Any = linear,
    button: str = PRIMARY, logScreenshot: Any = None, _pause: bool = True,
    mouseDownUp: bool = True,
) -> None:
    x, y = xOffset[:2] if isinstance(xOffset, tuple | list) else (xOffset or 0, yOffset or 0)
    if x or y:
        _drag(_beside(int(x), int(y)), duration, _button(button) if mouseDownUp else None)


@_paced
def scroll(
    clicks: float, x: Any = None, y: Any = None, logScreenshot: Any = None, _pause: bool = True
) -> None:
    _scroll("up" if int(clicks) > 0 else "down", abs(int(clicks)), _point(x, y))


@_paced
def hscroll(
    clicks: float, x: Any = None, y: Any = None, logScreenshot: Any = None, _pause: bool = True
) -> None:
    _scroll("right" if int(clicks) > 0 else "left", abs(int(clicks)), _point(x, y))

# fmt: on


@_paced
def keyDown(key: str, logScreenshot: Any = None, _pause: bool = True) -> None:
    _key_down(key)


@_paced
def keyUp(key: str, logScreenshot: Any = None, _pause: bool = True) -> None:
    _key_up(key)


@_paced
def press(
    keys: Any,
    presses: int = 1,
    interval: float = 0.0,
    logScreenshot: Any = None,
    _pause: bool = True,
) -> None:
    listed, rounds = _listed(keys), len(range(presses))
    if len(listed) == 1 and not float(interval):
        _tap(listed[0], rounds)
        return
    for _ in range(rounds):
        _tap_each(listed)
        _idle(float(interval))


@contextmanager
def hold(keys: Any, logScreenshot: Any = None, _pause: bool = True) -> Iterator[None]:
    _idle(PAUSE if _pause else 0)
    for key in (listed := _listed(keys)):
        _key_down(key)
    try:
        yield
    finally:
        for key in listed:
            _key_up(key)


@_paced
def typewrite(
    message: Any, interval: float = 0.0, logScreenshot: Any = None, _pause: bool = True
) -> None:
    """Text goes as one action, and as fast as the program reads it."""
    if isinstance(message, str):
        _type(message)
        _idle(float(interval))
    else:
        _tap_each(list(message), float(interval))


@_paced
def hotkey(*args: Any, **kwargs: Any) -> None:
    keys = list(args[0] if args and isinstance(args[0], tuple | list) else args)
    names = [name for key in keys if (name := _name(key))]
    is_chord = names == sorted(dict.fromkeys(names), key=lambda name: name not in MODIFIERS)
    if len(keys) == 1:
        _tap(keys[0])
    elif names and is_chord:
        # Within a chord, a capital would only name its key.
        shift = ["shift"] if "shift" not in names and any(map(_is_capital, names)) else []
        held = [name for name in names if name in MODIFIERS]
        pressed = ["plus" if name == "+" else name for name in names[len(held) :]]
        link.perform("key", text="+".join([*held, *shift, *pressed]))
    elif names:
        for key in keys:
            _key_down(key)
        for key in reversed(keys):
            _key_up(key)
    _idle(float(kwargs.get("interval", 0.0)))


move, drag, write, vscroll, shortcut, resolution = moveRel, dragRel, typewrite, scroll, hotkey, size


def _point(x: Any, y: Any) -> Point:
    """What is left out is where the pointer is."""
    if isinstance(x, str) and y is None:
        if not (found := import_module("pyscreeze").locateOnScreen(x)):
            raise ImageNotFoundException(x)
        return center(found)
    if isinstance(x, Sequence):
        if isinstance(x, str) or y is not None or len(x) not in (2, 4):
            raise PyAutoGUIException(f"{x!r} and {y!r} are not a point")
        return center(x) if len(x) == 4 else Point(int(x[0]), int(x[1]))
    now = link.screen().pointer()
    return Point(int(now[0] if x is None else x), int(now[1] if y is None else y))


def _beside(right: int, down: int) -> Point:
    x, y = link.screen().pointer()
    return Point(x + right, y + down)


def _clamped(x: int, y: int) -> Point:
    width, height = size()
    return Point(max(0, min(x, width - 1)), max(0, min(y, height - 1)))


def _button(name: str) -> str:
    if name.lower() not in BUTTONS:
        raise PyAutoGUIException(f"button must be one of {', '.join(BUTTONS)}")
    return BUTTONS[name.lower()]


def _travel(duration: float) -> None:
    if duration > MINIMUM_DURATION:
        _idle(duration)


def _move(point: Point, duration: float = 0) -> None:
    _travel(duration)
    link.perform("mouse_move", coordinate=_clamped(*point))


def _change_button(button: str, way: str, point: Point) -> None:
    if _clamped(*point) != link.screen().pointer():
        _move(point)
    link.perform(f"{button}_mouse_{way}")


def _click(point: Point, button: str, clicks: int, interval: float, duration: float) -> None:
    _travel(duration)
    if not (left := len(range(clicks))):
        _move(point)
    elif link.screen().is_down(button):
        _change_button(button, "up", point)
        left -= 1
    while left:
        together = min(left, 3) if button == LEFT and interval <= _PAIRING_SECONDS else 1
        link.perform(_MULTIPLE_CLICKS.get(together, f"{button}_click"), coordinate=_clamped(*point))
        left -= together
        _idle(interval)


def _drag(end: Point, duration: float, button: str | None) -> None:
    if button == LEFT:
        start = link.screen().pointer()
        link.perform("left_click_drag", start_coordinate=start, coordinate=_clamped(*end))
    elif button:
        link.perform(f"{button}_mouse_down")
        _move(end, duration)
        link.perform(f"{button}_mouse_up")
    else:
        _move(end, duration)


def _scroll(direction: str, notches: int, point: Point) -> None:
    for amount in _portions(notches, _MOST_NOTCHES):
        place = _clamped(*point)
        link.perform("scroll", scroll_direction=direction, scroll_amount=amount, coordinate=place)


def _portions(total: int, most: int) -> Iterator[int]:
    return (min(most, total - done) for done in range(0, total, most))


def _listed(keys: str | Iterable[str]) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)


def _name(key: str) -> str:
    return our_name(key, num_lock=link.screen().num_lock())


def _is_capital(name: str) -> bool:
    return len(name) == 1 and name.isupper()


def _key_down(key: str) -> None:
    if (name := _name(key)) in UNSHIFTED:
        link.perform("key_down", text="shift")
        link.perform("key_down", text=UNSHIFTED[name])
        link.perform("key_up", text="shift")
    elif name:
        link.perform("key_down", text=name)
    elif len(key) == 1:
        _type(key)


def _key_up(key: str) -> None:
    if name := _name(key):
        link.perform("key_up", text=UNSHIFTED.get(name, name))


def _tap(key: str, times: int = 1) -> None:
    if name := _name(key):
        for repeat in _portions(times, _MOST_REPEATS):
            link.perform("key", text=name, repeat=repeat)
    elif len(key) == 1:
        _type(key * times)


def _tap_each(keys: list[str], interval: float = 0) -> None:
    for are_characters, group in groupby(keys, lambda key: len(key) == 1):
        if len(run := list(group)) > 1 and are_characters:
            _type("".join(run))
            continue
        for key in run:
            _tap(key)
            _idle(interval)


def _type(text: str) -> None:
    text = "".join(filter(is_text, text)).replace("\r", "\n")
    # Our typing is deaf to Caps Lock, and pyautogui's is not. A secret must go in as it is.
    if link.screen().caps_lock() and "{{" not in text:
        text = "".join(each.swapcase() if each.isascii() else each for each in text)
    for start in range(0, len(text), link.MAX_TEXT_CHARACTERS):
        link.perform("type", text=text[start : start + link.MAX_TEXT_CHARACTERS])
