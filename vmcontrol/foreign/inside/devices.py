"""The keyboard and the pointer, through the X server's XTEST extension."""

import ctypes

from vmcontrol.guest.server.x11 import Display

_KEYCODES = range(8, 256)
_SPARE_KEYS = range(191, 203)  # Where F13 to F24 would be. `text_input` binds others.
_BUTTONS = range(1, 8)
_SHIFT = 0xFFE1
_FOLLOW_SECONDS = 0.5


class _Devices(Display):
    def size(self) -> tuple[int, int]:
        return self._x.XDisplayWidth(self._display, 0), self._x.XDisplayHeight(self._display, 0)

    def has_window_manager(self) -> bool:
        return bool(self._property(self._root.value, "_NET_SUPPORTING_WM_CHECK"))

    def move(self, x: int, y: int) -> None:
        self._xtest.XTestFakeMotionEvent(self._display, 0, x, y, ctypes.c_ulong(0))

    def button(self, number: int, down: bool) -> None:
        self._xtest.XTestFakeButtonEvent(self._display, number, down, ctypes.c_ulong(0))

    def held_keys(self) -> list[int]:
        bits = ctypes.create_string_buffer(32)
        self._x.XQueryKeymap(self._display, bits)
        return [code for code in _KEYCODES if bits.raw[code // 8] >> code % 8 & 1]

    def keycodes(self) -> dict[int, int]:
        """The first key that bears each keysym."""
        keys = zip(_KEYCODES, self.keysyms(_KEYCODES), strict=True)
        return {keysym: code for code, pair in reversed(list(keys)) for keysym in pair}


def missing_libraries() -> list[str]:
    missing = []
    for library in ("libX11.so.6", "libXtst.so.6"):
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(library)
    return missing


def has_window_manager() -> bool:
    return _Devices().has_window_manager()


def take_over() -> tuple[int, int]:
    """Release whatever is held, and give the display's size."""
    devices = _Devices()
    for keycode in devices.held_keys():
        devices.key(keycode, False)
    for button in _BUTTONS:
        devices.button(button, False)
    # X shows the layout of the keyboard that was used last. A tap makes that ours, and also wakes
    # a blanked screen.
    shift = devices.keycodes()[_SHIFT]
    devices.key(shift, True)
    devices.key(shift, False)
    devices.sync()
    return devices.size()


def pointer() -> tuple[int, int]:
    return _Devices().pointer()


def use_pointer(held: int, states: list[tuple[tuple[int, int], int]]) -> None:
    devices = _Devices()
    for point, buttons in states:
        if devices.pointer() != tuple(point):
            devices.move(*point)
        for number in _BUTTONS:
            if (held ^ buttons) >> number - 1 & 1:
                devices.button(number, bool(buttons >> number - 1 & 1))
        held = buttons
    devices.sync()


def set_num_lock(on: bool) -> None:
    _Devices().set_num_lock(on)


def use_keys(strokes: list[tuple[int, bool, bool]]) -> None:
    """Each is a keysym, whether a US keyboard has it, and whether it goes down."""
    devices = _Devices()
    keycodes = devices.keycodes()
    unusual = sorted({key for key, usual, _ in strokes if not usual or key not in keycodes})
    if unusual:
        if len(unusual) > len(_SPARE_KEYS):
            raise ValueError("the combination has too many keys that the keyboard lacks")
        devices.bind(_SPARE_KEYS.start, unusual)
        keycodes.update(zip(unusual, _SPARE_KEYS, strict=False))
    for keysym, _, down in strokes:
        devices.key(keycodes[keysym], down)
    devices.sync()
    if unusual:
        from . import idle  # Late, as loading it would slow every click and key.

        idle.follow(_FOLLOW_SECONDS)
