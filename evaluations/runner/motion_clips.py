"""A clip of the screen between two observations, made from the live view's own tiles."""

from collections.abc import Iterable

from evaluations.store.screen_packets import Packet, Tile

FRAME_MILLISECONDS = 200
MAX_CLIP_BYTES = 1_000_000


class Clip:
    def __init__(self) -> None:
        self._frames: dict[int, list[Tile]] = {}
        self._size = 0

    def add(self, tiles: Iterable[Tile], milliseconds: int) -> None:
        if self._size >= MAX_CLIP_BYTES:
            return
        frame = self._frames.setdefault(milliseconds // FRAME_MILLISECONDS, [])
        self._size -= _bytes_in(frame)
        for tile in tiles:
            frame[:] = [*(shown for shown in frame if not tile.covers(shown)), tile]
        self._size += _bytes_in(frame)

    def to_bytes(self) -> bytes:
        """Empty when the observation says it all: the last frame is left to it."""
        return b"".join(
            Packet(number, tuple(tiles), milliseconds=slot * FRAME_MILLISECONDS).to_bytes()
            for number, (slot, tiles) in enumerate(list(self._frames.items())[:-1])
        )


def _bytes_in(tiles: list[Tile]) -> int:
    return sum(len(tile.data) for tile in tiles)
