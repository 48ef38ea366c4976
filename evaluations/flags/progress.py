"""The flags `loop` and `no_effect`, which set the agent's inputs against its screens."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, takewhile
from typing import Literal

from evaluations.flags.inputs import Move, Seen
from evaluations.flags.kinds import Flag
from evaluations.protocol.calls import AgentAction
from vmcontrol import actions, keys
from vmcontrol.errors import InvalidActionError

SameScreen = Callable[[Seen, Seen], bool]
"""Whether two stored screens, which have different names, show the same."""

LONGEST_CYCLE = 4
INPUTS_WITHOUT_EFFECT = 3
UNSEEN_REPEATS = 12
"""For keys that move a caret, which a screen may not show, and for waiting."""
_NEAR_PIXELS = 5
_CARET_KEYS = ("Up", "Down", "Left", "Right", "Home", "End", "Tab")
_SILENT_CHORDS = ("ctrl+c", "ctrl+shift+c", "ctrl+s", "Insert", "Caps_Lock")
_KeyKind = Literal["caret", "silent", "visible"]
_VISIBLE = (actions.Click, actions.Drag, actions.Scroll, actions.Type)


class Progress:
    """The rules over one stretch of the agent's own moves."""

    def __init__(self, moves: Sequence[Move], same: SameScreen) -> None:
        self._moves, self._same_screen = moves, same
        self._acts = [at for at, move in enumerate(moves) if move.inputs]
        self._in_loop: set[int] = set()

    def flags(self, *, repeats: int, passed: bool) -> Iterator[Flag]:
        """The inputs of a loop are not flagged again for having had no effect."""
        for period in range(1, LONGEST_CYCLE + 1):
            yield from self._cycles(period, repeats)
        if not passed:
            yield from self._idling()
        yield from self._without_effect()

    def _same(self, one: Seen | None, other: Seen | None) -> bool:
        return bool(one and other and (one.image == other.image or self._same_screen(one, other)))

    def _cycles(self, period: int, repeats: int) -> Iterator[Flag]:
        acts = [self._moves[at] for at in self._acts]
        needed = period * (repeats - 1)
        # Actions first, since comparing screens can mean reading them.
        for alike in _runs(
            range(period, len(acts)), lambda n: _alike(acts[n].inputs, acts[n - period].inputs)
        ):
            if len(alike) < needed:
                continue
            for run in _runs(alike, lambda n: self._same(acts[n].after, acts[n - period].after)):
                first, last = run[0] - period, run[-1]
                began = acts[first].before
                # The move that brought the screen to where it then stayed was progress.
                if began and not self._same(began, acts[first + period - 1].after):
                    first += 1
                places = self._acts[first : last + 1]
                times = len(places) // period
                cycle = acts[first : first + period]
                is_seen = any(not _moves_a_caret(each) or self._changed(each) for each in cycle)
                if times < (repeats if is_seen else max(repeats, UNSEEN_REPEATS)):
                    continue
                is_polling = any(each.waits for each in self._moves[places[0] : places[-1]])
                if self._moved_on(places[-1]) or (is_polling and last < alike[-1]):
                    self._in_loop.update(places)
                elif not self._in_loop.issuperset(places[period:-period] or places):
                    self._in_loop.update(places)
                    what = _name(acts[first]) if period == 1 else f"a cycle of {period} actions"
                    yield self._flag("loop", places, f"Repeated {what} {times} times.")

    def _changed(self, move: Move) -> bool:
        return bool(move.before and move.after) and not self._same(move.before, move.after)

    def _moved_on(self, at: int) -> bool:
        """The screen changed after this input with no further one, so a program was only slow."""
        for move in self._moves[at + 1 :]:
            if move.inputs:
                break
            if self._changed(move):
                return True
        return False

    def _idling(self) -> Iterator[Flag]:
        """Waiting is fine if anything comes of it, so only the last of the moves can be idle."""
        moves = self._moves
        idle = list(takewhile(lambda at: not moves[at].inputs, reversed(range(len(moves)))))
        if len(idle) < UNSEEN_REPEATS:
            return
        idle = list(takewhile(lambda at: self._same(moves[at].before, moves[-1].after), idle))
        if (steps := len({moves[at].step for at in idle if moves[at].waits})) >= UNSEEN_REPEATS:
            yield self._flag("loop", idle[::-1], f"Only waited or looked, for {steps} steps.")

    def _without_effect(self) -> Iterator[Flag]:
        moves = self._moves
        counted = [at for at in self._acts if at not in self._in_loop and _may_show(moves[at])]
        start = 0
        while (end := start + INPUTS_WITHOUT_EFFECT) <= len(counted):
            # From the last, so that a change rules out all the runs that would hold it.
            screen = moves[counted[end - 1]].after
            back = range(end - 1, start - 1, -1)
            broken = next((n for n in back if not self._stays(counted, n, end, screen)), None)
            if broken is not None:
                start = broken + 1
                continue
            while end < len(counted) and self._rests(counted[end - 1] + 1, counted[end], screen):
                end += 1
            run, start = counted[start:end], end
            if not self._moved_on(run[-1]):
                yield self._flag("no_effect", run, f"{len(run)} inputs in a row changed nothing.")

    def _stays(self, counted: Sequence[int], n: int, end: int, screen: Seen | None) -> bool:
        return self._rests(counted[n], counted[n + 1] - 1 if n + 1 < end else counted[n], screen)

    def _rests(self, first: int, last: int, screen: Seen | None) -> bool:
        """Whether that screen was all there was to see, from one move to another."""
        return all(
            at not in self._in_loop
            and self._same(self._moves[at].before, screen)
            and self._same(self._moves[at].after, screen)
            for at in range(first, last + 1)
        )

    def _flag(self, name: str, places: Sequence[int], note: str) -> Flag:
        first, last = self._moves[places[0]].step, self._moves[places[-1]].step
        return Flag(name, first, note, last if last > first else None)


def _runs(places: Sequence[int], holds: Callable[[int], bool]) -> Iterator[list[int]]:
    return (list(run) for held, run in groupby(places, holds) if held)


def _alike(one: Sequence[AgentAction], other: Sequence[AgentAction]) -> bool:
    return len(one) == len(other) and all(map(_is_repeat, one, other))


def _is_repeat(one: AgentAction, other: AgentAction) -> bool:
    """A model seldom hits the very same pixel twice."""
    if one.action != other.action:
        return False
    here, there = getattr(one, "coordinate", None), getattr(other, "coordinate", None)
    if here and there and all(abs(a - b) <= _NEAR_PIXELS for a, b in zip(here, there, strict=True)):
        return one.model_copy(update={"coordinate": there}) == other
    return one == other


def _may_show(move: Move) -> bool:
    """Whether its effect, had it any, would have been on the screen."""
    return any(isinstance(each, _VISIBLE) or _key_kind(each) == "visible" for each in move.inputs)


def _moves_a_caret(move: Move) -> bool:
    return all(_key_kind(each) == "caret" for each in move.inputs)


def _key_kind(action: AgentAction) -> _KeyKind | None:
    return _chord_kind(action.text) if isinstance(action, actions.Key | actions.HoldKey) else None


@lru_cache(256)
def _chord_kind(chord: str) -> _KeyKind:
    try:
        pressed = keys.parse_chord(chord)
    except InvalidActionError:  # Another harness's name for a key.
        return "visible"
    if pressed[-1] in map(keys.parse_key, _CARET_KEYS):
        return "caret"
    is_silent = keys.is_modifiers(chord) or pressed in map(keys.parse_chord, _SILENT_CHORDS)
    return "silent" if is_silent else "visible"


def _name(move: Move) -> str:
    action = move.inputs[0]
    if len(move.inputs) > 1 or not actions.gives_input(action):
        return "the same step"
    if isinstance(action, actions.Key):
        return f"the key {action.text}"
    if isinstance(action, actions.Type):
        return "the same typing"
    return f"the same {action.action.replace('_', ' ')}"
