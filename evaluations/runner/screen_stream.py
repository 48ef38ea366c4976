"""The thread that encodes each change of the screen once, for every viewer and for the replay."""

import contextlib
import itertools
import threading
import time
from uuid import UUID

from evaluations.runner.motion_clips import Clip
from evaluations.store import pubsub
from evaluations.store.screen_packets import Packet, Tile
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Desktop, Patch

SHORTEST_FRAME_SECONDS = 1 / 30


class ScreenStream:
    def __init__(self, session_id: UUID, desktop: Desktop) -> None:
        self._channel = pubsub.screen_channel(session_id)
        self._size = desktop.size
        self._feed = desktop.changes()
        self._clip: Clip | None = None
        self._clip_started = 0.0
        self._clip_lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._stream, name="stream", daemon=True)
        self._thread.start()

    def send_keyframe(self) -> None:
        self._feed.refresh()

    def start_clip(self) -> None:
        with self._clip_lock:
            self._clip, self._clip_started = Clip(), time.monotonic()

    def finish_clip(self) -> bytes:
        with self._clip_lock:
            clip, self._clip = self._clip, None
        return clip.to_bytes() if clip else b""

    def close(self) -> None:
        self._stopping.set()
        self._feed.close()
        self._thread.join()

    def _stream(self) -> None:
        numbers = itertools.count()
        # The loop hears of a dead desktop from the keeper.
        with contextlib.suppress(DesktopError):
            while not self._stopping.is_set():
                if not (patches := self._feed.read(timeout=0.25)):
                    continue
                seen, number = time.monotonic(), next(numbers)
                # A viewer who comes later asks for a keyframe.
                if self._clip or pubsub.has_subscribers(self._channel):
                    self._send(number, patches, seen)
                self._stopping.wait(seen + SHORTEST_FRAME_SECONDS - time.monotonic())

    def _send(self, number: int, patches: list[Patch], seen: float) -> None:
        tiles = tuple(Tile.encode(patch) for patch in patches)
        whole = any(patch.image.size == self._size for patch in patches)
        pubsub.publish(self._channel, Packet(number, tiles, whole).to_bytes())
        with self._clip_lock:
            if self._clip and seen >= self._clip_started:
                self._clip.add(tiles, int((seen - self._clip_started) * 1000))
