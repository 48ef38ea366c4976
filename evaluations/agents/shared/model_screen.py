"""The screen as a model sees it, and the way between its pixels and the native ones."""

from dataclasses import dataclass
from math import ceil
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
    native: Pair
    size: Pair

    def to_native(self, point: Pair) -> Pair:
        return _convert(point, self.size, self.native)

    def locate(self, x: object, y: object) -> Pair:
        """The native pixel for a point that a model gave, or `InvalidActionError`."""
        if not (is_number(x) and is_number(y)):
            raise InvalidActionError("A point is two numbers, x and y.")
        width, height = self.size
        # Models name the far edge by the size itself.
        if not (0 <= x <= width and 0 <= y <= height):
            raise InvalidActionError(
                f"The point is off the screen: x runs from 0 to {width - 1}, "
                f"and y from 0 to {height - 1}."
            )
        return self.to_native((min(int(x), width - 1), min(int(y), height - 1)))

    def from_native(self, point: Pair) -> Pair:
        return _convert(point, self.native, self.size)

    def region_to_native(self, region: Region) -> Region:
        """Rounds outwards, so that nothing the model asked to see is lost."""
        left, top, right, bottom = region
        (native_width, native_height), (width, height) = self.native, self.size
        return (
            left * native_width // width,
            top * native_height // height,
            ceil(right * native_width / width),
            ceil(bottom * native_height / height),
        )


def _convert(point: Pair, source: Pair, target: Pair) -> Pair:
    """The pixel under the middle of the given one."""
    return (
        (2 * point[0] + 1) * target[0] // (2 * source[0]),
        (2 * point[1] + 1) * target[1] // (2 * source[1]),
    )
