"""Encoding frames in the background, so that the wait for a quiet screen is not wasted."""

import io
from concurrent.futures import Future, ThreadPoolExecutor

from PIL import WebPImagePlugin
from PIL.Image import Image

from vmcontrol.rfb.framebuffer import Framebuffer

_AT_ONCE = 2
# In lossless mode these trade only time for size. Method 0 is no faster, and its files are several
# times as large. Higher methods take half as long again, to save 3%.
_EFFORT = {"method": 1, "quality": 0}


class FrameEncoder:
    def __init__(self, framebuffer: Framebuffer) -> None:
        self._framebuffer = framebuffer
        self._pool = ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="webp")
        self._running: list[Future[bytes]] = []
        self._latest: tuple[int, Image, Future[bytes]] | None = None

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
            self._running.append(self._pool.submit(_encode, image))
            self._latest = (version, image, self._running[-1])
        return self._latest


def _encode(image: Image) -> bytes:
    output = io.BytesIO()
    # With this plug-in loaded, Pillow does not load all its others to look for it.
    image.save(output, WebPImagePlugin.WebPImageFile.format, lossless=True, **_EFFORT)
    return output.getvalue()
