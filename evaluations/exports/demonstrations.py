"""What a person did in the place of an agent's step, and whether that was anything else."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeGuard

from evaluations.protocol.calls import AgentAction
from evaluations.protocol.input_grouping import joined
from evaluations.protocol.turns import Decision, Turn
from vmcontrol.actions import Click, Key, MouseMove, Scroll, Type, gives_input
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import parse_chord

_POINTS = {"coordinate", "start_coordinate"}
_SAME_SPOT = (3, 3)
_SAME_CONTROL = (40, 12)
"""Across and down, in pixels. Points so near may be on one button, or on its neighbour."""

Stroke = list[AgentAction]
"""One action, or the several of a drag that bends."""


def in_place_of(rejected: Decision, turns: Sequence[Turn]) -> Decision:
    """The gestures with which `turns` begins, as one decision of at most the rejected's length."""
    length = max(1, len(_strokes_of(rejected)))
    gestures: list[Decision] = []
    for turn in turns:
        if not isinstance(turn, Decision) or turn.step:
            break
        if len(_merged(each.actions for each in (*gestures, turn))) > length:
            break
        gestures.append(turn)
    actions = [each for stroke in _merged(each.actions for each in gestures) for each in stroke]
    results = [gestures[-1].results[-1]] * len(actions)
    return replace(gestures[0], actions=actions, results=results, after=gestures[-1].after)


def repeats(
    shown: Decision, rejected: Decision, *, whole: bool, ends_alike: Callable[[], bool]
) -> bool:
    """Whether the person did what the agent did, or unless `whole` the start of it.

    No hand hits the very same pixel, so points that are near are judged by `ends_alike`.
    """
    ours, theirs = (
        [each for stroke in _strokes_of(side) for each in stroke] for side in (shown, rejected)
    )
    if len(ours) > len(theirs) or (whole and len(ours) < len(theirs)):
        return False

    def all_within(reach: tuple[int, int]) -> bool:
        return all(_alike(one, other, reach) for one, other in zip(ours, theirs, strict=False))

    return all_within(_SAME_SPOT) or (all_within(_SAME_CONTROL) and ends_alike())


def _strokes_of(decision: Decision) -> list[Stroke]:
    """As a take-over would have recorded them: with no looks, and with Return as typed text."""
    return _merged(
        [Type(text="\n" * each.repeat) if _is_return(each) else each]
        for each in decision.typed_actions
        if gives_input(each) or each.action in ("ask", "done", "fail", "code")
    )


def _merged(strokes: Iterable[Stroke]) -> list[Stroke]:
    """A pause or a line's end parts a person's typing into several gestures."""
    merged: list[Stroke] = []
    for stroke in strokes:
        last, first = merged[-1][-1] if merged else None, stroke[0]
        if gives_input(last) and gives_input(first) and (both := joined(last, first)):
            merged[-1] = [both]
        elif isinstance(last, MouseMove) and isinstance(first, Click | Scroll):
            # A person's hover is not recorded.
            aim = {"coordinate": first.coordinate or last.coordinate}
            merged[-1] = [first.model_copy(update=aim)]
        else:
            merged.append(stroke)
    return merged


def _alike(one: AgentAction, other: AgentAction, reach: tuple[int, int]) -> bool:
    if isinstance(one, Key) and isinstance(other, Key):
        return (_keys(one.text), one.repeat) == (_keys(other.text), other.repeat)
    if one.model_dump(exclude=_POINTS) != other.model_dump(exclude=_POINTS):
        return False
    points = ((getattr(one, name, None), getattr(other, name, None)) for name in _POINTS)
    return all(
        all(abs(a - b) <= most for a, b, most in zip(here, there, reach, strict=True))
        if here and there
        else here == there
        for here, there in points
    )


def _is_return(action: AgentAction) -> TypeGuard[Key]:
    return isinstance(action, Key) and _keys(action.text) == _keys("Return")


def _keys(chord: str) -> object:
    """A browser and a model have different names for one key."""
    try:
        return [key.either_side for key in parse_chord(chord)]
    except InvalidActionError:
        return chord
