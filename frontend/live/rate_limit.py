"""How fast one socket is listened to."""

import asyncio
import time

PER_SECOND = 100
BURST = 300
COMMAND = 20
"""What a command counts as, since it is stored. Any other message counts as 1."""


class Pace:
    """A sender that is too quick is made to wait, which loses nothing."""

    def __init__(self) -> None:
        self._paid_until = float("-inf")

    async def spend(self, cost: int) -> None:
        now = time.monotonic()
        self._paid_until = max(self._paid_until, now - BURST / PER_SECOND) + cost / PER_SECOND
        if self._paid_until > now:
            await asyncio.sleep(self._paid_until - now)
