"""Joins a rater's keystrokes and pointer movements into the actions that an agent would take."""

from math import dist

from evaluations.protocol import events as ev
from vmcontrol import actions
from vmcontrol.actions import MAX_TYPED_CHARACTERS, Action, Point

_STRAIGHT_WITHIN = 6
_MOST_PATH_POINTS = 200


class Gesture:
    """Input that is one action so far, and that more input may extend."""

    def __init__(self, first: Action, pointer: Point) -> None:
        self._action = first
        self._trail = [pointer] if _is(first, "left_mouse_down") else []
        self._released = False

    @property
    def is_dragging(self) -> bool:
        return bool(self._trail) and not self._released

    @property
    def is_complete(self) -> bool:
        match self._action:
            case actions.Type(text=text):
                return text.endswith("\n")
            case _:
                return not (
                    self.is_dragging or isinstance(self._action, actions.Scroll | actions.Key)
                )

    def takes(self, more: Action) -> bool:
        """Whether it would be absorbed."""
        if self.is_dragging:
            return not begins_gesture(more)
        return joined(self._action, more) is not None

    def absorb(self, more: Action) -> bool:
        """False if it begins another gesture."""
        if self.is_dragging:
            return self._absorb_into_drag(more)
        both = joined(self._action, more)
        self._action = both or self._action
        return both is not None

    def event(self, actor: str) -> ev.RaterActed:
        if not self._trail:
            return ev.RaterActed(actor=actor, action=self._action)
        start, *between, end = self._trail if len(self._trail) > 1 else self._trail * 2
        drag = actions.Drag(start_coordinate=start, coordinate=end)
        if all(_distance_from_line(point, start, end) <= _STRAIGHT_WITHIN for point in between):
            return ev.RaterActed(actor=actor, action=drag)
        every = len(between) // _MOST_PATH_POINTS + 1
        return ev.RaterActed(actor=actor, action=drag, path=tuple(between[::every]))

    def _absorb_into_drag(self, more: Action) -> bool:
        if isinstance(more, actions.MouseMove):
            self._trail.append(more.coordinate)
            return True
        self._released = _is(more, "left_mouse_up")
        return self._released


def begins_gesture(action: Action) -> bool:
    """A hover is passed on, and not recorded."""
    return not (_is(action, "mouse_move") or _is(action, "left_mouse_up"))


def _is(action: Action, name: str) -> bool:
    return action.action == name


def joined(action: Action, more: Action) -> Action | None:
    """The one action that does what these two do, if there is one."""
    match action, more:
        case actions.Type(text=text), actions.Type(text=added):
            fits = len(text) + len(added) <= MAX_TYPED_CHARACTERS
            return actions.Type(text=text + added) if fits else None
        # The first character may have replaced a selection, so taking it back is not nothing.
        case actions.Type(text=text), actions.Key(text="backspace", repeat=1) if (
            len(text) > 1 and text[-1] != "\t"
        ):
            return actions.Type(text=text[:-1])
        case actions.Key() as key, actions.Key() as again if key.text == again.text:
            times = key.repeat + again.repeat
            return actions.Key(text=key.text, repeat=times) if times <= 100 else None
        case actions.Scroll() as scroll, actions.Scroll() as further:
            notches = scroll.scroll_amount + further.scroll_amount
            same = further.model_copy(update={"scroll_amount": scroll.scroll_amount}) == scroll
            return (
                scroll.model_copy(update={"scroll_amount": notches})
                if same and notches <= 1000
                else None
            )
        case _:
            return None


def _distance_from_line(point: Point, start: Point, end: Point) -> float:
    (x, y), (x0, y0), (x1, y1) = point, start, end
    length = dist(start, end)
    along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / length**2 if length else 0
    along = min(max(along, 0), 1)
    return dist(point, (x0 + along * (x1 - x0), y0 + along * (y1 - y0)))
