"""What was done in a session, in a form that is the same however the agent came to write it.

Steps, reasoning, looking and waiting leave nothing here. Typing is one act for each character, and
scrolling one for each notch, so that it does not matter how they were batched.
"""

import ast
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from evaluations.protocol import events as ev
from evaluations.protocol.call_events import with_actions
from evaluations.protocol.calls import AgentAction, Code, Invalid
from evaluations.protocol.plain_code import as_run, is_plain
from evaluations.protocol.policy import Target
from evaluations.protocol.typed_text import pastes
from vmcontrol import actions
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import is_modifiers, parse_chord, text_of

NEAR = 10
"""Pixels, across and down. A row of a menu or a sheet is about twice as high."""

Point = tuple[int, int]
Keys = tuple[int, ...]


@dataclass(frozen=True)
class Act:
    kind: str
    seq: int
    """The event at which a replay shows it."""
    step: int
    what: object = None
    """What must be equal in two acts that mean the same."""
    wording: str = ""
    """For people, and not compared."""
    times: int = 1
    """Of a key or a notch. Typed text has its characters in `what`."""
    points: tuple[Point, ...] = ()
    held: Keys = ()
    held_names: str = ""
    by: str = "agent"
    """Or `rater`, at the desktop, or `user`, in words."""
    fate: str = ""
    """`refused` or `failed`, if it did not take place."""
    target: Target | None = None
    before: str = ""
    after: str = ""
    """The names of the screens just before and after it, where they were recorded."""


def acts_of(events: Iterable[ev.Event]) -> list[Act]:
    reader = _Reader()
    for event, action in with_actions(events):
        reader.read(event, action)
    return reader.acts


def are_near(one: Sequence[float], other: Sequence[float], reach: float = NEAR) -> bool:
    return all(abs(a - b) <= reach for a, b in zip(one, other, strict=True))


class _Reader:
    def __init__(self) -> None:
        self.acts: list[Act] = []
        self._place = Act("", 0, 0)
        """What the acts of the present event have in common."""
        self._started = 0
        self._target: Target | None = None
        self._pointer: tuple[Point, ...] = ()
        self._held: list[str] = []
        self._lone_keys: list[str] = []
        """The modifiers that are down, while nothing else has been done with them."""
        self._clipboard: Act | None = None
        self._screen = ""
        self._parts = 0

    def read(self, event: ev.Event, action: AgentAction | None) -> None:
        step = event.number if isinstance(event, ev.StepTaken) else self._place.step
        self._place = Act("", event.seq, step)
        match event:
            case ev.ScreenObserved():
                self._see(event)
            case ev.ActionScreened():
                self._target = event.target or self._target
            case ev.SnippetAsked():
                self._parts += 1
            case ev.ActionStarted():
                self._started = event.seq
                if isinstance(action, Code):
                    self._begin_code(action)
            case ev.ActionFinished() if action:
                self._finish(event, action)
            case ev.RaterActed():
                self._place = replace(self._place, by="rater")
                self._perform(event.action)
            case ev.KeysReleased():
                self._held, self._lone_keys = [], []
            case ev.QuestionAsked():
                self._add("ask", wording=event.text)
            case ev.TurnEnded(actor="agent"):
                self._add(event.claim)
            case ev.UserSpoke():
                self._add("say", what=event.purpose, wording=event.heard, by="user")

    def _see(self, event: ev.ScreenObserved) -> None:
        self._screen = event.image
        if self.acts and (event.retaken or not self.acts[-1].after):
            self.acts[-1] = replace(self.acts[-1], after=event.image)

    def _begin_code(self, code: Code) -> None:
        self._parts = 0
        if not is_plain(code.source):
            self._add("code", what=_meaning(code.source), wording=code.source)
            self._screen = ""

    def _finish(self, event: ev.ActionFinished, action: AgentAction) -> None:
        fate = event.status if event.status in ("refused", "failed") else ""
        seq, target = self._started or event.seq, self._target
        self._place = replace(self._place, seq=seq, fate=fate, target=target)
        self._started, self._target = 0, None
        match action:
            case _ if event.status == "skipped":
                pass
            case Invalid(source=""):
                self._add("invalid", fate="")
            case Invalid():
                self._add("code", what=_meaning(action.source), wording=action.source)
                self._screen = ""
            case Code():
                # Otherwise its actions, or its start, have told all that there is.
                if fate == "refused" or (fate and not self._parts and is_plain(action.source)):
                    self._add("code", what=_meaning(action.source), wording=action.source)
            case actions.Type() if event.status == "cut_short":
                self._perform(actions.Type(text=action.text[: event.typed or 0]))
            case _:
                self._perform(action)

    def _perform(self, action: AgentAction) -> None:
        if not actions.gives_input(action):
            return
        match action:
            case actions.MouseMove():
                self._drop_hover()
                self._pointer = (action.coordinate,)
                self._add("hover", points=self._pointer)
            case actions.Click():
                self._point(action.action, action.coordinate, action.text)
            case actions.Drag():
                self._point("drag", action.start_coordinate, action.text, what="left")
                self._end_drag(action.coordinate)
            case actions.MouseButton():
                self._change_button(action)
            case actions.Scroll() if action.scroll_amount:
                way, times = action.scroll_direction, action.scroll_amount
                self._point("scroll", action.coordinate, action.text, what=way, times=times)
            case actions.Type():
                self._type(action.text)
            case actions.Key():
                self._press(action, action.repeat)
            case actions.HoldKey():
                self._add("hold", what=_keys(action.text, *self._held), wording=action.text)
            case actions.KeyChange():
                self._change_key(action)
            case actions.SetClipboard():
                self._clipboard = self._add("copy", what=action.text, wording=action.text)
        self._screen = ""

    def _point(self, kind: str, at: Point | None, modifiers: str | None, **more: Any) -> None:
        """Moving there first is part of it."""
        if not at or (self._pointer and are_near(at, self._pointer[0])):
            self._drop_hover()
        self._pointer = (at,) if at else self._pointer
        held = [*self._held, *filter(None, [modifiers])]
        self._add(kind, points=self._pointer, held=_keys(*held), held_names="+".join(held), **more)

    def _drop_hover(self) -> None:
        if self.acts and self.acts[-1].kind == "hover":
            self.acts.pop()

    def _change_button(self, action: actions.MouseButton) -> None:
        button = actions.button_of(action)
        if action.action.endswith("down"):
            self._point("button_down", None, None, what=button)
            return
        self._drop_hover()
        last = self.acts[-1] if self.acts else None
        if not (last and last.kind == "button_down" and last.what == button):
            self._point("button_up", None, None, what=button)
        elif self._pointer and not (last.points and are_near(last.points[0], self._pointer[0], 2)):
            self._end_drag(self._pointer[0])
        else:
            self.acts[-1] = replace(last, kind=f"{button}_click", what=None, after="")

    def _end_drag(self, end: Point) -> None:
        last, self._pointer = self.acts[-1], (end,)
        self.acts[-1] = replace(last, kind="drag", points=(*last.points, end), after="")

    def _type(self, text: str) -> None:
        if text:
            self._add("type", what=text.replace("\r\n", "\n"))

    def _press(self, action: actions.Key | actions.KeyChange, times: int = 1) -> None:
        text = None
        with suppress(InvalidActionError):
            text = text_of(action.text, self._held)
        if self._clipboard and pastes(action, tuple(self._held)):
            self.acts = [act for act in self.acts if act.seq != self._clipboard.seq]
            text = self._clipboard.wording
        if text:
            self._type(text * times)
            return
        # It may copy something else.
        self._clipboard = None
        chord = [*self._held, action.text]
        self._add("key", what=_keys(*chord), wording="+".join(chord), times=times)

    def _change_key(self, action: actions.KeyChange) -> None:
        is_modifier = False
        with suppress(InvalidActionError):
            is_modifier = is_modifiers(action.text)
        if action.action == "key_down" and is_modifier:
            self._held.append(action.text)
            self._lone_keys = list(self._held)
        elif action.action == "key_down":
            self._press(action)
        elif is_modifier:
            if lone := self._lone_keys:
                self._add("key", what=_keys(*lone), wording="+".join(lone))
            self._held = [each for each in self._held if _keys(each) != _keys(action.text)]

    def _add(self, kind: str, **fields: Any) -> Act:
        self._lone_keys = []
        self.acts.append(replace(self._place, kind=kind, before=self._screen, **fields))
        return self.acts[-1]


def _keys(*chords: str) -> Keys:
    """The same whatever the keys are called, and in whichever order the modifiers come."""
    try:
        return tuple(sorted({key.either_side for each in chords for key in parse_chord(each)}))
    except InvalidActionError:
        return tuple("+".join(chords).casefold().encode(errors="replace"))


def _meaning(source: str) -> str:
    """Without its comments and its layout."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(as_run(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return " ".join(source.split())
