"""Where two sessions first differ in what was done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evaluations.analysis.compare import act_words
from evaluations.analysis.compare.acts import NEAR, Act, acts_of, are_near
from evaluations.flags.inputs import Seen
from evaluations.protocol import events as ev
from evaluations.protocol.end_reasons import END_REASONS
from evaluations.protocol.fold import fold
from evaluations.store.screen_likeness import ScreenLikeness
from evaluations.text import storable

SCROLL_REACH = 200
"""Pixels. Anywhere in a pane will do for scrolling it."""
_LARGEST_CONTROL = (600, 60)
"""In anything larger, such as a canvas, it matters where a click lands."""

Kind = Literal["differ", "prefix", "same", "unrecorded"]


@dataclass(frozen=True)
class Place:
    """One session at the difference."""

    words: str
    seq: int | None = None
    step: int | None = None
    """Both are None at the session's end."""


@dataclass(frozen=True)
class Difference:
    kind: Kind
    """With `prefix`, one stops where the other goes on."""
    summary: str
    a: Place
    b: Place
    remarks: Sequence[str] = ()
    matched: Sequence[tuple[int, int]] = ()
    """Before it: the `seq` of an event of A's and of B's in which they do the same."""


class _Unit(NamedTuple):
    """One character, key or notch of an act, or else all of it."""

    act: Act
    at: int
    """The act's index."""
    offset: int

    @property
    def what(self) -> object:
        return str(self.act.what)[self.offset] if self.act.kind == "type" else self.act.what


class _Side:
    def __init__(self, name: str, events: Sequence[ev.Event]) -> None:
        self.name, self.state, self.acts = name, fold(events), acts_of(events)
        self.has_screens = any(isinstance(event, ev.ScreenObserved) for event in events)
        self._units = self._all_units()
        self.unit = next(self._units, None)

    def advance(self) -> None:
        self.unit = next(self._units, None)

    def _all_units(self) -> Iterator[_Unit]:
        for at, act in enumerate(self.acts):
            count = len(str(act.what)) if act.kind == "type" else act.times
            yield from (_Unit(act, at, offset) for offset in range(count))

    @property
    def is_unrecorded(self) -> bool:
        imported = self.state.imported
        return bool(imported and (imported.source == "table" or "actions" in imported.unmeasured))

    @property
    def place(self) -> Place:
        if unit := self.unit:
            words = act_words.describe(self.name, self.acts, unit.at, unit.offset)
            return Place(storable(words), unit.act.seq, unit.act.step)
        if not (end := self.state.end):
            return Place(f"{self.name} is still running, and has got no further.")
        reason = END_REASONS.get(end.end_reason)
        return Place(f"{self.name} ends here." + f" {reason}." * bool(reason))


def first_difference(first: Sequence[ev.Event], second: Sequence[ev.Event]) -> Difference:
    a, b = _Side("A", first), _Side("B", second)
    if a.is_unrecorded or b.is_unrecorded:
        places = [
            Place(f"{side.name} was imported without its actions." * side.is_unrecorded)
            for side in (a, b)
        ]
        return Difference("unrecorded", "Their actions cannot be compared.", places[0], places[1])
    matched: dict[tuple[int, int], None] = {}
    worded_apart: list[Act] = []
    judge = _Judge(_scale(a, b))
    while True:
        if a.unit and b.unit and judge.mean_the_same(a.unit, b.unit):
            one, other = a.unit.act, b.unit.act
            matched[one.seq, other.seq] = None
            if one.kind == "say" and one.wording.split() != other.wording.split():
                worded_apart.append(one)
            a.advance()
            b.advance()
        elif idle := [side for side in (a, b) if side.unit and judge.is_idle(side.unit.act)]:
            idle[0].advance()
        else:
            break
    remarks = [*_remarks(a, b), *map(act_words.worded_apart, worded_apart[:1])]
    kind, summary = _summary(a, b)
    return Difference(kind, summary, a.place, b.place, remarks, list(matched))


def _summary(a: _Side, b: _Side) -> tuple[Kind, str]:
    if a.unit and b.unit:
        if not any(act.by != "user" for act in a.acts[: a.unit.at]) and not a.unit.offset:
            return "differ", "They differ from the first action."
        one, other = a.unit.act.step, b.unit.act.step
        where = f"step {one}" if one == other else f"step {one} of A and step {other} of B"
        return "differ", f"They first differ at {where}."
    if a.unit or b.unit:
        longer, shorter = (a, b) if a.unit else (b, a)
        return "prefix", f"They do the same until {shorter.name} stops, and {longer.name} goes on."
    if not (a.state.end and b.state.end):
        return "same", "They have done the same so far."
    return "same", "They do the same from start to end."


def _remarks(a: _Side, b: _Side) -> Iterator[str]:
    one, other = a.state.plan, b.state.plan
    if (one.pack, one.task) != (other.pack, other.task):
        yield "These are sessions of different tasks."
    elif one.task_hash and other.task_hash and one.task_hash != other.task_hash:
        yield "These are sessions of different versions of the task."
    for side in (a, b):
        if origin := side.state.plan.origin:
            yield f"{side.name} is a branch: before step {origin.step} it is a copy of its parent."
        if side.state.imported and not side.has_screens:
            yield f"{side.name} was imported without screens."
    if _scale(a, b) != (1, 1):
        yield "Their screens differ in size."


def _scale(a: _Side, b: _Side) -> tuple[float, float]:
    """From B's pixels to A's."""
    one, other = a.state.screen_size, b.state.screen_size
    return (one[0] / other[0], one[1] / other[1]) if one and other and all(other) else (1, 1)


class _Judge:
    """Screens are slow to read, so it looks at them only to acquit what seems a difference."""

    def __init__(self, scale: tuple[float, float]) -> None:
        self._scale, self._likeness = scale, ScreenLikeness()

    def mean_the_same(self, first: _Unit, second: _Unit) -> bool:
        one, other = first.act, second.act
        if (one.kind, one.by, one.fate, one.held) != (other.kind, other.by, other.fate, other.held):
            return False
        if first.what != second.what:
            return False
        if one.kind not in act_words.CLICKS:
            return self._are_in_one_place(one, other)
        mine, theirs = _control(one), _control(other)
        if mine and theirs and (mine == theirs or mine[0] != theirs[0]):
            return mine == theirs
        return self._are_in_one_place(one, other) or self._have_one_effect(one, other)

    def is_idle(self, act: Act) -> bool:
        """A hover that changed nothing was only a way of waiting."""
        return act.kind == "hover" and self._look_alike(act.before, act.after)

    def _are_in_one_place(self, one: Act, other: Act) -> bool:
        if len(one.points) != len(other.points):
            # One never put the pointer anywhere, which only a scroll can do without.
            return one.kind == "scroll"
        reach, (across, down) = SCROLL_REACH if one.kind == "scroll" else NEAR, self._scale
        # On a larger screen, some things keep their place and others move in proportion.
        return all(
            are_near(mine, (x, y), reach) or are_near(mine, (x * across, y * down), reach)
            for mine, (x, y) in zip(one.points, other.points, strict=True)
        )

    def _have_one_effect(self, one: Act, other: Act) -> bool:
        return (
            self._look_alike(one.after, other.after)
            and self._look_alike(one.before, other.before)
            and not self._look_alike(one.before, one.after)
        )

    def _look_alike(self, one: str, other: str) -> bool:
        if not (one and other):
            return False
        return one == other or self._likeness.same(Seen(one, None), Seen(other, None))


def _control(act: Act) -> tuple[str, tuple[int, ...]] | None:
    """Its label and its box, where a guardrail looked them up."""
    target = act.target
    if not (target and target.label and target.box and not target.doubt):
        return None
    left, top, right, bottom = target.box
    is_small = right - left <= _LARGEST_CONTROL[0] and bottom - top <= _LARGEST_CONTROL[1]
    return (target.label, target.box) if is_small else None
