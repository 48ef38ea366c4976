"""Our copy of a screen, and readers that follow its changes."""

import threading
import time
from collections.abc import Callable

from PIL import Image

from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Patch
from vmcontrol.motion import Move
from vmcontrol.regions import Box, add_box, area, changed_box
from vmcontrol.rfb.messages import Update

_CARET_WIDTH, _CARET_HEIGHT = 4, 64
_UPHEAVAL_SHARE = 0.1
_MOST_MOVES = 10_000


class Framebuffer:
    def __init__(self, size: tuple[int, int]) -> None:
        self.changed = threading.Condition()
        """Guards everything here and in the feeds."""
        self.image = Image.new("RGB", size)
        self.version = 0
        """Grows whenever a pixel takes another colour."""
        self.moved_at = time.monotonic()
        """When something other than a caret last changed."""
        self.upheaved_at = 0.0
        """When much of the screen last changed at once, as when a window opens or closes."""
        self.feeds: set[Feed] = set()
        self._moves: list[Move] = []
        self._ended: str | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.image.size

    def apply(self, update: Update) -> None:
        with self.changed:
            boxes: list[Box] = []
            changed_area = 0
            if update.size != self.size:
                self.image = Image.new("RGB", update.size)
                boxes = [(0, 0, *update.size)]
            for part in update.rectangles:
                piece = Image.frombytes(
                    "RGB", (part.width, part.height), part.pixels, "raw", "BGRX"
                )
                if box := changed_box(self.image, part.x, part.y, piece):
                    self.image.paste(piece, (part.x, part.y))
                    boxes = add_box(boxes, box)
                    changed_area += area(box)
            if boxes:
                self.version += 1
                if len(boxes) > 1 or not _is_caret(boxes[0]):
                    self.moved_at = time.monotonic()
                    if len(self._moves) < _MOST_MOVES:
                        self._moves += [Move(self.moved_at, b) for b in boxes if not _is_caret(b)]
                if changed_area > _UPHEAVAL_SHARE * area((0, 0, *self.size)):
                    self.upheaved_at = time.monotonic()
                for feed in self.feeds:
                    feed.mark(boxes)
            self.changed.notify_all()

    def moves(self) -> list[Move]:
        """The changes since `forget_moves`, oldest first."""
        with self.changed:
            return list(self._moves)

    def forget_moves(self) -> None:
        with self.changed:
            self._moves.clear()

    def snapshot(self) -> tuple[int, Image.Image]:
        with self.changed:
            return self.version, self.image.copy()

    def wait_for(self, condition: Callable[[], bool], timeout: float) -> bool:
        """False after `timeout`. Raises `DesktopError` as soon as the screen is gone."""
        with self.changed:
            self.changed.wait_for(lambda: self._ended is not None or condition(), timeout)
            self.check_alive()
            return condition()

    def end(self, cause: str) -> None:
        with self.changed:
            self._ended = self._ended or cause
            self.changed.notify_all()

    def check_alive(self) -> None:
        if self._ended is not None:
            raise DesktopError(self._ended)


class Feed:
    """Implements `ChangeFeed`. A slow reader costs nothing: it just gets larger patches."""

    def __init__(self, framebuffer: Framebuffer) -> None:
        self._framebuffer = framebuffer
        self._shown: Image.Image | None = None
        self._stale: list[Box] = []
        self._closed = False
        with framebuffer.changed:
            framebuffer.feeds.add(self)

    def mark(self, boxes: list[Box]) -> None:
        for box in boxes:
            self._stale = add_box(self._stale, box)

    def read(self, timeout: float) -> list[Patch]:
        deadline = time.monotonic() + timeout
        with self._framebuffer.changed:
            while not self._closed:
                if not self._framebuffer.wait_for(self._has_news, deadline - time.monotonic()):
                    break
                if not self._closed and (patches := self._take_patches()):
                    return patches
        return []

    def refresh(self) -> None:
        with self._framebuffer.changed:
            self._shown = None
            self._framebuffer.changed.notify_all()

    def close(self) -> None:
        with self._framebuffer.changed:
            self._closed = True
            self._framebuffer.feeds.discard(self)
            self.refresh()

    def _has_news(self) -> bool:
        return self._shown is None or bool(self._stale)

    def _take_patches(self) -> list[Patch]:
        screen = self._framebuffer.image
        stale, self._stale = self._stale, []
        if self._shown is None or self._shown.size != screen.size:
            self._shown = screen.copy()
            return [Patch(0, 0, screen.copy())]
        patches = []
        for box in stale:
            # Pixels may have changed back since the last read.
            if differing := changed_box(self._shown, box[0], box[1], screen.crop(box)):
                patches.append(Patch(differing[0], differing[1], screen.crop(differing)))
                self._shown.paste(patches[-1].image, differing)
        return patches


def _is_caret(box: Box) -> bool:
    return box[2] - box[0] <= _CARET_WIDTH and box[3] - box[1] <= _CARET_HEIGHT
