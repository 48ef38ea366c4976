"""Converts between the screen as a model sees it and the desktop's native pixels.

`deskcraft agent` imports this at every step, so it must not load pydantic or Pillow.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeGuard

from vmcontrol.errors import InvalidActionError

Pair = tuple[int, int]
Region = tuple[int, int, int, int]


def scaled(size: Pair, factor: float) -> Pair:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)


@dataclass(frozen=True)
class View:
    """A screen of `native` pixels that a model sees at `size`.

    A point or a region that is malformed, or off that screen, raises `InvalidActionError`.
    """

    native: Pair
    size: Pair

    def to_native(self, point: object) -> Pair:
        match point:
            case [x, y] if is_number(x) and is_number(y):
                self._check(x, y)
                # Models name the far edge by the size itself, which is one past the last pixel.
                pixel = min(int(x), self.size[0] - 1), min(int(y), self.size[1] - 1)
                return _convert(pixel, self.size, self.native)
        raise InvalidActionError("A coordinate is two numbers, [x, y].")

    def from_native(self, point: Pair) -> Pair:
        return _convert(point, self.native, self.size)

    def region_to_native(self, region: object) -> Region:
        """Rounds outwards, so that nothing the model asked to see is lost."""
        match region:
            case [x0, y0, x1, y1] if (
                is_number(x0)
                and is_number(y0)
                and is_number(x1)
                and is_number(y1)
                and x0 < x1
                and y0 < y1
            ):
                self._check(x0, y0)
                self._check(x1, y1)
                (native_width, native_height), (width, height) = self.native, self.size
                return (
                    int(x0 * native_width // width),
                    int(y0 * native_height // height),
                    -int(-x1 * native_width // width),
                    -int(-y1 * native_height // height),
                )
        raise InvalidActionError("A region is [x0, y0, x1, y1] with x0 < x1 and y0 < y1.")

    def native_fields(self, action: Mapping[str, object]) -> dict[str, object]:
        """Those of an action's fields that hold points, in native pixels."""
        return {
            name: self.region_to_native(value) if name == "region" else self.to_native(value)
            for name, value in action.items()
            if name in ("coordinate", "start_coordinate", "region") and value is not None
        }

    def cursor_report(self, text: str) -> str:
        """The result of `cursor_position`, in the model's pixels."""
        if found := re.fullmatch(r"X=(\d+), ?Y=(\d+)", text):
            return "X={}, Y={}".format(*self.from_native((int(found[1]), int(found[2]))))
        return text

    def _check(self, x: float, y: float) -> None:
        width, height = self.size
        if not (0 <= x <= width and 0 <= y <= height):
            point = str([x, y])[:60]
            raise InvalidActionError(f"{point} is off the screen, which is {width}x{height}.")


def _convert(point: Pair, source: Pair, target: Pair) -> Pair:
    """The pixel under the middle of the given one."""
    return (
        (2 * point[0] + 1) * target[0] // (2 * source[0]),
        (2 * point[1] + 1) * target[1] // (2 * source[1]),
    )
