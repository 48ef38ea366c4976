"""A desktop made of a screen and a guest server, whichever backend provides them."""

import time
from collections.abc import Sequence
from threading import Event
from typing import Protocol, assert_never

from vmcontrol import actions, clipboard, pointer
from vmcontrol.actions import Action
from vmcontrol.encoding import FrameEncoder
from vmcontrol.errors import DesktopError, InvalidActionError
from vmcontrol.guest.client import GuestClient
from vmcontrol.guest.transport import Connect
from vmcontrol.interfaces import ChangeFeed, Observation, Performed
from vmcontrol.keyboard import Keyboard, Stroke
from vmcontrol.keys import KeyCap, parse_chord, parse_key
from vmcontrol.rfb.connection import Connection
from vmcontrol.rfb.framebuffer import Feed
from vmcontrol.screen_input import ScreenInput
from vmcontrol.settling import Cause, Settler, SettleRule, let_guest_follow

_CLICKS = {
    "left_click": (pointer.LEFT, 1),
    "middle_click": (pointer.MIDDLE, 1),
    "right_click": (pointer.RIGHT, 1),
    "double_click": (pointer.LEFT, 2),
    "triple_click": (pointer.LEFT, 3),
}
_DONE = Performed()
_CUT_SHORT = Performed("Cut short.", cut_short=True)


class Input(Protocol):
    """How keys and the pointer reach a desktop. One call's events follow with no pause."""

    def send_keys(self, strokes: Sequence[Stroke]) -> None: ...

    def send_pointer(self, states: Sequence[pointer.PointerState]) -> None: ...


class ConnectedDesktop:
    """Implements `Desktop`. Connecting cuts any earlier connection and releases what it held."""

    def __init__(
        self,
        connect_screen: Connect,
        connect_guest: Connect,
        *,
        token: str = "",
        password: str = "",
        compressed: bool = False,
    ) -> None:
        self.settle_rule = SettleRule()
        self.guest = self._open_guest(connect_guest, token)
        try:
            self._screen = Connection(connect_screen(), password=password, compressed=compressed)
        except OSError as error:
            raise DesktopError(f"the desktop is not running: {error}") from error
        self._encoder = FrameEncoder(self._screen.framebuffer)
        self._settler = Settler(self._screen, self.guest, self._encoder.get_ahead)
        self._cause = Cause.OTHER
        try:
            devices = self._open_input()
            self._keyboard = Keyboard(self._screen, self.guest, devices.send_keys)
            self._pointer = pointer.Pointer(self._screen, self.guest, devices.send_pointer)
            self._pointer.move(self._pointer.position())
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> tuple[int, int]:
        return self._screen.framebuffer.size

    @property
    def moved_at(self) -> float:
        """When more than a caret last changed, by `time.monotonic`."""
        return self._screen.framebuffer.moved_at

    def perform(
        self, action: Action, cancel: Event | None = None, *, pairs: bool = False
    ) -> Performed:
        self.check_alive()
        self._check_bounds(action)
        if pairs and actions.button_of(action):
            self._pointer.allow_double_click()
        self._settler.review(self.settle_rule)
        performed = self._perform(action, cancel or Event())
        self._cause = _cause(action)
        return performed

    def flush(self) -> None:
        self._screen.sync()

    def observe(
        self, cancel: Event | None = None, *, pause: float | None = None, provisional: bool = False
    ) -> Observation:
        self.check_alive()
        cancel = cancel or Event()
        started = time.monotonic()
        if pause is None:
            settled = self._settle(cancel, provisional)
        else:
            settled = self._wait(pause, cancel) is _DONE
            self._screen.sync()
        waited = time.monotonic() - started
        # Until the next action, whatever happens has a cause that we do not know.
        self._cause = Cause.OTHER
        image, webp = self._encoder.finish()
        return Observation(image, webp, settled, waited)

    def await_timers(self, cancel: Event) -> None:
        self._settler.await_trusted(self.settle_rule, cancel)

    def observed_too_soon(self) -> bool:
        return self._settler.was_too_soon(self.settle_rule)

    def changes(self) -> ChangeFeed:
        self.check_alive()
        return Feed(self._screen.framebuffer)

    def check_alive(self) -> None:
        self._screen.framebuffer.check_alive()

    def close(self) -> None:
        self._screen.close()

    def _open_guest(self, connect: Connect, token: str) -> GuestClient:
        return GuestClient(connect, token)

    def _open_input(self) -> Input:
        return ScreenInput(self._screen)

    def _settle(self, cancel: Event, provisional: bool) -> bool:
        return self._settler.settle(self.settle_rule, cancel, self._cause, provisional=provisional)

    def _let_guest_follow(self, cancel: Event) -> None:
        let_guest_follow(self._screen, self.guest, self.settle_rule, cancel)

    def _check_bounds(self, action: Action) -> None:
        width, height = self.size
        for field in ("start_coordinate", "coordinate"):
            point = getattr(action, field, None)
            if point and (point[0] >= width or point[1] >= height):
                raise InvalidActionError(
                    f"{field} {list(point)} is off the {width}x{height} screen"
                )
        if isinstance(action, actions.Zoom) and (
            action.region[2] > width or action.region[3] > height
        ):
            raise InvalidActionError(
                f"region {list(action.region)} is off the {width}x{height} screen"
            )

    def _perform(self, action: Action, cancel: Event) -> Performed:
        match action:
            case actions.Screenshot() | actions.Zoom():
                return _DONE
            case actions.CursorPosition():
                return Performed("X={}, Y={}".format(*self._pointer.position()))
            case actions.Click():
                return self._click(action, cancel)
            case actions.MouseButton():
                return self._use_button(action, cancel)
            case actions.Drag():
                return self._drag(action, cancel)
            case actions.MouseMove():
                return self._move(action.coordinate, cancel)
            case actions.Scroll():
                return self._scroll(action)
            case actions.Type():
                return self._type(action.text, cancel)
            case actions.Key() | actions.HoldKey() | actions.KeyChange():
                return self._use_keys(action, cancel)
            case actions.SetClipboard():
                clipboard.put(self.guest, action.text)
                return _DONE
            case actions.Wait():
                return self._wait(action.duration, cancel)
            case _:
                assert_never(action)

    def _click(self, action: actions.Click, cancel: Event) -> Performed:
        modifiers = _modifiers(action.text)
        button, times = _CLICKS[action.action]
        point = action.coordinate or self._pointer.position()
        if not self._pointer.avoid_double_click(button, point, cancel, times):
            return _CUT_SHORT
        with self._keyboard.holding(modifiers):
            self._pointer.click(button, point, times)
        return _DONE

    def _use_button(self, action: actions.MouseButton, cancel: Event) -> Performed:
        point = self._pointer.position()
        name, _, way = action.action.partition("_mouse_")
        button = pointer.BUTTONS[name]
        if way == "up":
            self._pointer.release(button, point)
        elif self._pointer.avoid_double_click(button, point, cancel):
            self._pointer.press(button, point)
        else:
            return _CUT_SHORT
        return _DONE

    def _drag(self, action: actions.Drag, cancel: Event) -> Performed:
        modifiers = _modifiers(action.text)
        if not self._pointer.avoid_double_click(pointer.LEFT, action.start_coordinate, cancel):
            return _CUT_SHORT
        with self._keyboard.holding(modifiers):
            self._pointer.press(pointer.LEFT, action.start_coordinate)
            self._glide(action.start_coordinate, action.coordinate, cancel)
            self._pointer.release(pointer.LEFT, action.coordinate)
        return _DONE

    def _move(self, point: pointer.Point, cancel: Event) -> Performed:
        if self._pointer.is_dragging:
            self._glide(self._pointer.position(), point, cancel)
        else:
            self._pointer.move(point)
        return _DONE

    def _glide(self, start: pointer.Point, end: pointer.Point, cancel: Event) -> None:
        # Cancelling hurries a drag but does not stop it: a drop halfway would do harm.
        self._pointer.glide(start, end, lambda: self._let_guest_follow(cancel))

    def _scroll(self, action: actions.Scroll) -> Performed:
        modifiers = _modifiers(action.text)
        point = action.coordinate or self._pointer.position()
        with self._keyboard.holding(modifiers):
            self._pointer.click(pointer.WHEEL[action.scroll_direction], point, action.scroll_amount)
        return _DONE

    def _type(self, text: str, cancel: Event) -> Performed:
        typed = self._keyboard.type_text(text, cancel)
        if typed == len(text):
            return Performed(typed=typed)
        message = f"Cut short after {typed} of {len(text)} characters."
        return Performed(message, cut_short=True, typed=typed)

    def _use_keys(
        self, action: actions.Key | actions.HoldKey | actions.KeyChange, cancel: Event
    ) -> Performed:
        if isinstance(action, actions.Key):
            return self._press(action, cancel)
        if isinstance(action, actions.HoldKey):
            with self._keyboard.holding(parse_chord(action.text)):
                return self._wait(action.duration, cancel)
        self._keyboard.change(parse_key(action.text), down=action.action == "key_down")
        return _DONE

    def _press(self, action: actions.Key, cancel: Event) -> Performed:
        keys = parse_chord(action.text)
        character = keys[0].character
        if len(keys) == 1 and not character.isascii():
            # The screen has only a few spare keys for characters outside its layout.
            typed = self._keyboard.type_text(character * action.repeat, cancel)
            return _DONE if typed == action.repeat else _CUT_SHORT
        self._keyboard.press(keys, action.repeat)
        return _DONE

    def _wait(self, seconds: float, cancel: Event) -> Performed:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if cancel.wait(min(left, 0.1)):
                return _CUT_SHORT
            self.check_alive()
        return _DONE


def _cause(action: Action) -> Cause:
    match action:
        case actions.Type() | actions.Key() | actions.HoldKey() | actions.KeyChange():
            return Cause.KEYS
        case actions.Scroll():
            return Cause.WHEEL
        case actions.MouseMove():
            return Cause.OTHER
    return Cause.BUTTON if actions.button_of(action) else Cause.LOOK


def _modifiers(text: str | None) -> list[KeyCap]:
    return parse_chord(text) if text else []
