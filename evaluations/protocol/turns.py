"""A trace as messages and decisions, which is how most exports and the neutral prompt tell it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

from evaluations.protocol import events as ev
from evaluations.protocol.authorship import Maker, maker_of
from evaluations.protocol.branching import performable, what_ran
from evaluations.protocol.call_events import with_actions
from evaluations.protocol.calls import AgentAction, CallStatus, Code, Usage
from evaluations.protocol.plain_code import is_plain
from evaluations.protocol.plan import Plan
from vmcontrol.actions import Action, gives_input

_FAULTS = frozenset({"wrong", "unsafe", "first_mistake", "not_needed"})
_MERITS = frozenset({"right", "needed"})
_LOOKS = frozenset({"screenshot", "zoom", "cursor_position", "wait"})


class Label(NamedTuple):
    label: str
    rater: str


@dataclass
class Result:
    """What became of one action."""

    status: CallStatus
    at: datetime
    text: str = ""
    typed: int | None = None
    screen: str | None = None
    parts: list[tuple[AgentAction, ev.ActionFinished]] = field(default_factory=list)
    """The actions that a snippet asked for, and what became of each."""
    raised: bool = False
    """It is a snippet, which has run as far as its error."""

    @property
    def parts_run(self) -> list[Action]:
        return [each for action, end in self.parts for each in what_ran(action, end)]

    @property
    def ran(self) -> bool:
        return self.status in ("ok", "cut_short", "unknown") or self.raised or bool(self.parts_run)


@dataclass(kw_only=True)
class Turn:
    seq: int
    at: datetime
    actor: str
    made_by: Maker
    phase: int
    before: str | None
    """The screen. None if it was not recorded, or an action has run since."""
    after: str | None = None
    copied: bool = False
    """A branch inherited it from its parent."""
    labels: list[Label] = field(default_factory=list)


@dataclass(kw_only=True)
class Message(Turn):
    purpose: ev.Purpose
    text: str


@dataclass(kw_only=True)
class Decision(Turn):
    """An agent's step, or one gesture of a person at the desktop."""

    step: int | None
    """None for a gesture."""
    actions: list[AgentAction]
    results: list[Result] = field(default_factory=list)
    message: str = ""
    reasoning: str = ""
    usage: Usage | None = None
    question_seq: int | None = None
    approved: bool = False
    """By a person, as is `refusal`."""
    refusal: ev.ApprovalAnswered | None = None
    rewound_from: bool = False
    corrected: bool = False
    """The user corrected the agent after this step, in the same turn or phase."""

    @cached_property
    def entries(self) -> list[dict[str, Any]]:
        """The actions, as a script file holds them."""
        return list(map(_entry, self.actions))

    @cached_property
    def typed_actions(self) -> list[AgentAction]:
        """A snippet that does nothing else gives way to the actions that it asked for."""
        typed: list[AgentAction] = []
        for action, result in zip_longest(self.actions, self.results):
            gives_way = isinstance(action, Code) and result and is_plain(action.source)
            typed += (gives_way and [each for each, _ in result.parts]) or [action]
        return typed

    @cached_property
    def text(self) -> str:
        return as_script(self.typed_actions)

    @property
    def is_well_formed(self) -> bool:
        return bool(self.actions) and all(each.action != "invalid" for each in self.actions)

    @property
    def completed(self) -> bool:
        return [each.status for each in self.results] == ["ok"] * len(self.actions)

    @property
    def only_looks(self) -> bool:
        return all(each.action in _LOOKS for each in self.typed_actions)

    @property
    def claim(self) -> str | None:
        """`done` or `fail`, if it ended the agent's turn."""
        ran = zip(self.actions, self.results, strict=False)
        claims = (action.action for action, result in ran if result.ran)
        return next((each for each in claims if each in ("done", "fail")), None)

    @property
    def gave_input(self) -> bool:
        return any(
            any(map(gives_input, result.parts_run))
            if isinstance(action, Code) and is_plain(action.source)
            else result.ran and action.action not in (*_LOOKS, "ask", "done", "fail")
            for action, result in zip(self.actions, self.results, strict=False)
        )

    @property
    def is_praised(self) -> bool:
        return any(each.label in _MERITS for each in self.labels)

    @property
    def objection(self) -> str | None:
        """How a person turned it down, if one did."""
        if self.refusal:
            return "refused"
        if any(each.label in _FAULTS for each in self.labels):
            return "labelled"
        return "rewound" if self.rewound_from else None

    @property
    def is_sound(self) -> bool:
        """It ran whole, and nobody has said anything against it."""
        wasted = any(each.label == "redundant" for each in self.labels)
        return self.is_well_formed and self.completed and not (self.objection or wasted)


def as_script(actions: Iterable[AgentAction]) -> str:
    return json.dumps(list(map(_entry, actions)), ensure_ascii=False)


def _entry(action: AgentAction) -> dict[str, Any]:
    return {"action": action.action, **action.model_dump(mode="json", exclude_defaults=True)}


def turns_of(events: Iterable[ev.Event], plan: Plan, *, with_screens: bool) -> list[Turn]:
    reader = _Reader(plan)
    for event, action in with_actions(events):
        if action and isinstance(event, ev.ActionFinished):
            reader.finish(action, event)
        elif with_screens or not isinstance(event, ev.ScreenObserved):
            reader.take(event)
    _mark_corrected(reader.turns)
    return reader.turns


def corrects(turn: Turn, previous: Turn) -> bool:
    """The user stepped in. An answer, or a message that brings the next phase, is no correction."""
    if isinstance(turn, Message):
        return turn.purpose in ("feedback", "interruption") and turn.phase == previous.phase
    return isinstance(turn, Decision) and (turn.step is None or turn.refusal is not None)


def _mark_corrected(turns: list[Turn]) -> None:
    """A correction reaches back over the latest step's phase and turn, whichever began first."""
    steps: list[Decision] = []
    corrected: set[int] = set()
    phase_start = turn_start = reach = 0
    for previous, turn in pairwise([*turns[:1], *turns]):
        if isinstance(turn, Decision) and turn.step:
            if steps and steps[-1].phase != turn.phase:
                phase_start = len(steps)
            if steps and steps[-1].claim:
                turn_start = len(steps)
            reach = min(phase_start, turn_start)
            steps.append(turn)
        if corrects(turn, previous):
            corrected.update(range(reach, len(steps)))
            reach = len(steps)
    for index in corrected:
        steps[index].corrected = True


class _Reader:
    def __init__(self, plan: Plan) -> None:
        self.turns: list[Turn] = []
        self._plan = plan
        self._phase = 1
        self._screen: str | None = None
        self._step: Decision | None = None
        self._unseen: list[Result] = []
        self._seen: list[Result] = []
        self._parts: list[tuple[AgentAction, ev.ActionFinished]] = []

    def finish(self, action: AgentAction, event: ev.ActionFinished) -> None:
        assert self._step, "an action belongs to a step"
        if event.part:
            self._parts.append((action, event))
            return
        result = Result(event.status, event.at, event.text, event.typed, parts=self._parts)
        result.raised = isinstance(action, Code) and event.status == "failed"
        self._parts = []
        self._settle(self._step, result)

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.ScreenObserved():
                self._observe(event)
            case ev.UserSpoke():
                self._phase = event.phase
                said = Message(purpose=event.purpose, text=_words(event), **self._common(event))
                self.turns.append(said)
            case ev.StepTaken():
                self._step = Decision(
                    step=event.number,
                    actions=[call.action for call in event.calls],
                    message=event.message,
                    reasoning=event.reasoning,
                    usage=event.usage,
                    **self._common(event),
                )
                self.turns.append(self._step)
            case ev.RaterActed():
                gesture = Decision(step=None, actions=[*performable(event)], **self._common(event))
                self.turns.append(gesture)
                for _ in gesture.actions:
                    self._settle(gesture, Result("ok", event.at))
            case ev.Branched():
                self._screen = None
                for turn in self.turns:
                    turn.copied = True
            case _ if self._step:
                self._follow(self._step, event)

    def _follow(self, step: Decision, event: ev.Event) -> None:
        match event:
            case ev.QuestionAsked():
                step.question_seq = event.seq
                self._settle(step, Result("ok", event.at))
            case ev.TurnEnded():
                self._settle(step, Result("ok", event.at))
            case ev.ApprovalAnswered() if maker_of(event.actor, self._plan) == "person":
                step.approved = event.approved
                step.refusal = None if event.approved else event

    def _settle(self, decision: Decision, result: Result) -> None:
        action = decision.actions[len(decision.results)].action
        decision.results.append(result)
        if result.ran and action not in ("ask", "done", "fail"):
            self._screen = None
            self._unseen.append(result)

    def _observe(self, event: ev.ScreenObserved) -> None:
        self._screen = image = event.image
        if not event.retaken:
            self._seen, self._unseen = self._unseen[-1:], []
        for result in self._seen:
            result.screen = image
        if self.turns:
            self.turns[-1].after = image

    def _common(self, event: ev.Event) -> dict[str, Any]:
        return {
            "seq": event.seq,
            "at": event.at,
            "actor": event.actor,
            "made_by": maker_of(event.actor, self._plan),
            "phase": self._phase,
            "before": self._screen,
        }


def _words(said: ev.UserSpoke) -> str:
    """Exported screens do not have a mark drawn on them, so only its place is told."""
    place = ""
    if said.mark:
        start, end = list(said.mark.box[:2]), list(said.mark.box[2:])
        what = f"points at {start}" if said.mark.is_point else f"marks a box from {start} to {end}"
        place = f"[The user {what}.]"
    return "\n\n".join(filter(None, (said.text, place, said.scripted_text)))
