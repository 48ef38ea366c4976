"""Whether two stored screens show the same, but for the pointer, a clock or a caret."""

from functools import cache, lru_cache
from io import BytesIO

from PIL import Image, ImageChops

from evaluations.flags.inputs import Seen
from evaluations.store.hashed_files import IMAGES
from evaluations.store.screenshots import Box, is_caret
from vmcontrol.actions import Point

_BAR_HEIGHT, _BAR_SHARE = 32, 0.045
_CLOCK_SHARE = 0.15
_POINTER = (-12, -14, 20, 24)
"""Around its place: an arrow, a hand or a beam."""
_SIZE_SLACK, _SIZE_SHARE = 2048, 0.03


class ScreenLikeness:
    """For one session: it keeps the few screens that it read last."""

    def __init__(self) -> None:
        self.same = cache(self._same)
        self._content = lru_cache(8)(IMAGES.get)
        self._image = lru_cache(4)(self._decode)

    def _same(self, one: Seen, other: Seen) -> bool:
        """A screen that is lost or damaged is like no other."""
        try:
            small, large = sorted(len(self._content(each.image)) for each in (one, other))
            # Decoding is the slow part, and a few digits hardly change a file's size.
            if large - small > max(_SIZE_SLACK, _SIZE_SHARE * large):
                return False
            images = self._image(one.image), self._image(other.image)
            return _look_alike(*images, {one.pointer, other.pointer})
        except (FileNotFoundError, ValueError):
            return False

    def _decode(self, name: str) -> Image.Image:
        try:
            return Image.open(BytesIO(self._content(name))).convert("RGB")
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(name) from error


def _look_alike(one: Image.Image, other: Image.Image, pointers: set[Point | None]) -> bool:
    if one.size != other.size:
        return False
    changed = ImageChops.difference(one, other)
    for place in _clock_places(*one.size):
        box = changed.crop(place).getbbox()
        if box and box[2] - box[0] <= _CLOCK_SHARE * one.width:
            changed.paste(0, place)
    # Under a pointer that has not moved, a change is the work of a click.
    has_moved, (left, top, right, bottom) = len(pointers) > 1, _POINTER
    for x, y in filter(None, pointers) if has_moved else ():
        changed.paste(0, (x + left, y + top, x + right, y + bottom))
    if not (box := changed.getbbox()) or is_caret(box):
        return True
    # Nothing says where the pointer was before the agent first moved it.
    fits = box[2] - box[0] <= right - left and box[3] - box[1] <= bottom - top
    return has_moved and None in pointers and fits


def _clock_places(width: int, height: int) -> tuple[Box, ...]:
    """A panel's clock is in the middle or on the right at the top, or at the bottom right."""
    bar = min(max(_BAR_HEIGHT, round(_BAR_SHARE * height)), height // 6)
    right = width * 4 // 5
    return (
        (width * 2 // 5, 0, width * 3 // 5, bar),
        (right, 0, width, bar),
        (right, height - bar, width, height),
    )
