"""One viewer's share of a live screen."""

import asyncio
from collections import deque

from evaluations.store.screen_packets import peek

MOST_PACKETS = 30
MOST_BYTES = 8 << 20


class ScreenQueue:
    """Bounded. A packet only makes sense on top of the one before, so a loss needs a keyframe."""

    def __init__(self) -> None:
        self._packets: deque[bytes] = deque()
        self._expected: int | None = None
        self._arrived = asyncio.Event()
        self._reader_waits = False

    @property
    def wants_keyframe(self) -> bool:
        """Not while the viewer is stalled: every other viewer would pay for each keyframe."""
        return self._expected is None and self._reader_waits

    def lose_track(self) -> None:
        self._expected = None

    def put(self, packet: bytes) -> None:
        number, keyframe = peek(packet)
        if keyframe:
            self._packets.clear()
        elif number != self._expected or self._is_full():
            self.lose_track()
            return
        self._expected = number + 1
        self._packets.append(packet)
        self._arrived.set()

    async def get(self) -> bytes:
        while not self._packets:
            self._arrived.clear()
            self._reader_waits = True
            await self._arrived.wait()
        self._reader_waits = False
        return self._packets.popleft()

    def _is_full(self) -> bool:
        return len(self._packets) >= MOST_PACKETS or sum(map(len, self._packets)) >= MOST_BYTES
