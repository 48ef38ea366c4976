"""Encoding frames in the background, so that the wait for a quiet screen is not wasted."""

import io
import time
from concurrent.futures import Future, ThreadPoolExecutor

from PIL.Image import Image

from vmcontrol.rfb.framebuffer import Framebuffer

_AT_ONCE = 2
# In lossless mode these trade only time for size. On most screens the first is under half the
# size of the second, in little more time. On photographs and dense text it takes ten times as long.
_COMPACT = {"method": 1, "quality": 0}
_STEADY = {"method": 0, "quality": 100}
_TOO_SLOW_SECONDS = 0.5
_STEADY_FRAMES = 20


class FrameEncoder:
    def __init__(self, framebuffer: Framebuffer) -> None:
        self._framebuffer = framebuffer
        self._pool = ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="webp")
        self._running: list[Future[bytes]] = []
        self._latest: tuple[int, Image, Future[bytes]] | None = None
        self._steady_frames_left = 0

    def get_ahead(self) -> None:
        """Start on the present frame, unless every thread is taken."""
        self._running = [job for job in self._running if not job.done()]
        if len(self._running) < _AT_ONCE:
            self._start()

    def finish(self) -> tuple[Image, bytes]:
        """The present frame and its encoding."""
        _, image, job = self._start()
        return image.copy(), job.result()

    def _start(self) -> tuple[int, Image, Future[bytes]]:
        if self._latest is None or self._latest[0] != self._framebuffer.version:
            version, image = self._framebuffer.snapshot()
            self._running.append(self._pool.submit(self._encode, image))
            self._latest = (version, image, self._running[-1])
        return self._latest

    def _encode(self, image: Image) -> bytes:
        steady = self._steady_frames_left > 0
        self._steady_frames_left -= steady
        output = io.BytesIO()
        started = time.thread_time()
        image.save(output, "WEBP", lossless=True, **(_STEADY if steady else _COMPACT))
        if time.thread_time() - started > _TOO_SLOW_SECONDS:
            self._steady_frames_left = _STEADY_FRAMES
        return output.getvalue()
