"""The bytes of the protocol. The server is not trusted: no length is believed unchecked."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from vmcontrol.rfb.security import log_in
from vmcontrol.rfb.tight import TightDecoder
from vmcontrol.rfb.wire import ProtocolError, Read, Write, read_text

MAX_SIDE = 4096
_MAX_SCREENS_PER_UPDATE = 3
_UPDATE, _BELL, _CUT_TEXT = 0, 2, 3
RAW, TIGHT, DESKTOP_SIZE, SCAN_CODES, LED_STATE = 0, 7, -223, -258, -261
# Below level 3, QEMU cuts the screen into very many rectangles. Above it, zlib works harder.
_COMPRESSION_LEVEL = -256 + 3


@dataclass(frozen=True)
class Rectangle:
    x: int
    y: int
    width: int
    height: int
    pixels: bytes
    """Blue, green, red and one unused byte for each."""


@dataclass
class Update:
    size: tuple[int, int]
    rectangles: list[Rectangle] = field(default_factory=list)
    takes_scan_codes: bool = False


def handshake(
    read: Read, write: Write, *, password: str = "", compressed: bool = False
) -> tuple[int, int]:
    """Become the server's only client, and learn the screen's size."""
    log_in(read, write, password)
    write(b"\0")  # Not shared: the server drops other clients and releases their keys.
    width, height = struct.unpack("!HH16x", read(20))
    read_text(read)
    write(struct.pack("!B3xBB??HHHBBB3x", 0, 32, 24, False, True, 255, 255, 255, 16, 8, 0))
    # No cursor encoding, so the server draws the pointer into the picture. Without LED_STATE,
    # TigerVNC would toggle Caps Lock by itself to suit the case of each letter.
    encodings = [RAW, DESKTOP_SIZE, SCAN_CODES, LED_STATE]
    if compressed:
        # Naming no quality level rules out JPEG.
        encodings = [TIGHT, *encodings, _COMPRESSION_LEVEL]
    write(struct.pack(f"!BxH{len(encodings)}i", 2, len(encodings), *encodings))
    return _checked_size(width, height)


def read_update(
    read: Read,
    size: tuple[int, int],
    tight: TightDecoder | None = None,
    *,
    on_start: Callable[[], None] = lambda: None,
) -> Update:
    """Read up to the end of the next update, passing over bells and clipboard texts."""
    while (kind := read(1)[0]) != _UPDATE:
        if kind == _CUT_TEXT:
            read(3)
            read_text(read)
        elif kind != _BELL:
            raise ProtocolError(f"the screen sent an unknown message, type {kind}")
    on_start()
    update = Update(size)
    pixels_left = _MAX_SCREENS_PER_UPDATE * size[0] * size[1]
    for _ in range(struct.unpack("!xH", read(3))[0]):
        x, y, width, height, encoding = struct.unpack("!HHHHi", read(12))
        if encoding == RAW or (encoding == TIGHT and tight):
            pixels_left -= width * height
            if x + width > update.size[0] or y + height > update.size[1] or pixels_left < 0:
                raise ProtocolError("the screen sent more pixels than it has")
            if encoding == TIGHT and tight:
                pixels = tight.read_pixels(read, width, height)
            else:
                pixels = read(4 * width * height)
            if pixels:
                update.rectangles.append(Rectangle(x, y, width, height, pixels))
        elif encoding == DESKTOP_SIZE:
            update.size = _checked_size(width, height)
            update.rectangles.clear()
        elif encoding == SCAN_CODES:
            update.takes_scan_codes = True
        elif encoding == LED_STATE:
            read(1)
        else:
            raise ProtocolError(f"the screen used an encoding that was not offered: {encoding}")
    return update


def update_request(width: int, height: int, *, incremental: bool) -> bytes:
    return struct.pack("!B?HHHH", 3, incremental, 0, 0, width, height)


def key_event(keysym: int, down: bool, scan_code: int = 0) -> bytes:
    if scan_code:
        return struct.pack("!BBHII", 255, 0, down, keysym, scan_code)
    return struct.pack("!B?2xI", 4, down, keysym)


def pointer_event(x: int, y: int, buttons: int) -> bytes:
    return struct.pack("!BBHH", 5, buttons, x, y)


def _checked_size(width: int, height: int) -> tuple[int, int]:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ProtocolError(f"the screen is {width}x{height}; each side may be 1 to {MAX_SIDE}")
    return width, height
