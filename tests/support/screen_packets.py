"""Reading packets, as the browser does."""

import io
from collections.abc import Iterator

from evaluations.store.screen_packets import _HEADER, _TILE, Packet, Tile


def read_packets(data: bytes) -> Iterator[Packet]:
    source = io.BytesIO(data)
    while header := source.read(_HEADER.size):
        flags, number, milliseconds, count = _HEADER.unpack(header)
        tiles = []
        for _ in range(count):
            x, y, width, height, length = _TILE.unpack(source.read(_TILE.size))
            tiles.append(Tile(x, y, width, height, source.read(length)))
        yield Packet(number, tuple(tiles), bool(flags & 1), milliseconds)
