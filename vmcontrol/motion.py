"""Telling the results of an action from animations and tooltips, by where the screen changes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vmcontrol.regions import Box

# Coarse enough that the frames of a spinner share a few places.
_GRID = 32
# A selection that blinks twice a second is an animation. A dialog that fades in is not.
_ANIMATION_FRAMES, _ANIMATION_SECONDS = 3, 0.9
_TOOLTIP_DISTANCE, _TOOLTIP_HEIGHT = 48, 128
_PANEL_HEIGHT, _ICON_SIZE = 56, 32


class Move(NamedTuple):
    """One change of more than a caret."""

    at: float
    box: Box

    @property
    def place(self) -> Box:
        left, top, right, bottom = (edge // _GRID for edge in self.box)
        return left, top, right, bottom

    def may_be_tooltip(self, pointer: tuple[int, int]) -> bool:
        """By its shape, since many programs draw their tooltips inside their windows."""
        (left, top, right, bottom), (x, y) = self.box, pointer
        distance = max(left - x, x - right, top - y, y - bottom)
        return distance <= _TOOLTIP_DISTANCE and bottom - top <= _TOOLTIP_HEIGHT

    def may_be_panel_icon(self, screen_height: int) -> bool:
        """GIMP draws its picture into its icon, a second after every edit."""
        left, top, right, bottom = self.box
        return (
            top >= screen_height - _PANEL_HEIGHT and max(right - left, bottom - top) <= _ICON_SIZE
        )


def without_animations(moves: Sequence[Move]) -> list[Move]:
    frames = defaultdict(list)
    for move in moves:
        frames[move.place].append(move.at)
    return [move for move in moves if not _is_animation(frames[move.place])]


def _is_animation(frames: Sequence[float]) -> bool:
    return len(frames) >= _ANIMATION_FRAMES and frames[-1] - frames[0] >= _ANIMATION_SECONDS
