"""The screen as bytes, for the live view and for the replay's motion.

A packet is a header and then its tiles; a clip is packets end to end. All numbers are big-endian.

    header  u8 flags (1: keyframe), u32 number, u32 milliseconds, u16 tiles
    tile    u16 x, u16 y, u16 width, u16 height, u32 length, then that many bytes of PNG or JPEG

A keyframe covers the whole screen. Live packets are numbered in order, so that a gap shows.
In a clip, milliseconds count from the start of the action.
"""

import io
import struct
from dataclasses import dataclass

from vmcontrol.interfaces import Patch

LARGEST_PNG_PIXELS = 160_000

_HEADER = struct.Struct(">BIIH")
_TILE = struct.Struct(">HHHHI")


@dataclass(frozen=True)
class Tile:
    x: int
    y: int
    width: int
    height: int
    data: bytes

    @classmethod
    def encode(cls, patch: Patch) -> "Tile":
        width, height = patch.image.size
        buffer = io.BytesIO()
        if width * height <= LARGEST_PNG_PIXELS:
            patch.image.save(buffer, "PNG", compress_level=1)
        else:
            # Without subsampling, coloured text stays readable.
            patch.image.save(buffer, "JPEG", quality=85, subsampling=0)
        return cls(patch.x, patch.y, width, height, buffer.getvalue())

    def covers(self, other: "Tile") -> bool:
        return (
            self.x <= other.x
            and self.y <= other.y
            and self.x + self.width >= other.x + other.width
            and self.y + self.height >= other.y + other.height
        )


@dataclass(frozen=True)
class Packet:
    number: int
    tiles: tuple[Tile, ...]
    keyframe: bool = False
    milliseconds: int = 0

    def to_bytes(self) -> bytes:
        parts = [_HEADER.pack(self.keyframe, self.number, self.milliseconds, len(self.tiles))]
        for tile in self.tiles:
            parts += [
                _TILE.pack(tile.x, tile.y, tile.width, tile.height, len(tile.data)),
                tile.data,
            ]
        return b"".join(parts)


def peek(packet: bytes) -> tuple[int, bool]:
    """A packet's number, and whether it is a keyframe."""
    flags, number, _, _ = _HEADER.unpack_from(packet)
    return number, bool(flags & 1)
