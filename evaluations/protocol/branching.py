"""What a branch inherits, and how its desktop is brought to where its parent's stood."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from evaluations.protocol import events as ev
from evaluations.protocol.call_events import with_actions
from evaluations.protocol.calls import AgentAction, Code
from evaluations.protocol.plain_code import is_plain
from evaluations.protocol.plan import Origin, Plan
from evaluations.protocol.policy import Target
from vmcontrol import actions
from vmcontrol.actions import Action, gives_input

MOST_CORRECTION_DRIFT = 0.05
"""The share of pixels that a rewind may get wrong, for a correction still to be of that step."""
_RECORDING_SECONDS = 1


class NoSuchStepError(ValueError):
    pass


@dataclass(frozen=True)
class Rerun:
    """A snippet runs again, for its pace and its other effects, but gets only the same actions."""

    code: Code
    actions: tuple[Action, ...]
    stopped_after: float | None
    """If it did not end by itself: for how many seconds it ran past the last of those actions."""


@dataclass(frozen=True)
class Route:
    """One way back: from a checkpoint, or with none from the task's setup."""

    checkpoint: str
    actions: tuple[Action | Rerun, ...]

    @property
    def inputs(self) -> int:
        """How many of them change the desktop."""
        return sum(
            not is_plain(each.code.source) or any(map(gives_input, each.actions))
            if isinstance(each, Rerun)
            else gives_input(each)
            for each in self.actions
        )


def inherit(
    parent: Sequence[ev.Event], origin: Origin, actor: str, *, correcting: bool = False
) -> list[ev.Event]:
    """The branch's first events. The last is yet to be stamped."""
    started = parent[0]
    assert isinstance(started, ev.SessionStarted)
    cut = next(
        (e.seq for e in parent if isinstance(e, ev.StepTaken) and e.number == origin.step), 0
    )
    if not cut:
        raise NoSuchStepError(f"The session has no step {origin.step}.")
    plan = started.plan.model_copy(update={"origin": origin, "user": "rater"})
    return [
        started.model_copy(update={"plan": plan}),
        *parent[1 : cut - 1],
        ev.Branched(actor=actor, correcting=correcting),
    ]


def routes(events: Sequence[ev.Event]) -> list[Route]:
    """The shortest first. The last starts from the setup, and is always possible."""
    done: list[Action | Rerun] = []
    starts = [("", 0)]
    parts: list[Action] = []
    since_part: list[ev.Event] = []
    for event, action in with_actions(events):
        if since_part:
            since_part.append(event)
        match event, action:
            case ev.ActionStarted(), Code():
                parts, since_part = [], [event]
            case ev.ActionFinished(), Code() if since_part:
                ended = event.status in ("ok", "failed")
                done.append(Rerun(action, tuple(parts), None if ended else _run_time(since_part)))
                since_part = []
            case ev.ActionFinished(part=0), _:
                done += what_ran(action, event)
            case ev.ActionFinished(), _ if ran := what_ran(action, event):
                parts, since_part = parts + ran, [event]
            case ev.RaterActed() | ev.ButtonReleased() | ev.KeysReleased(), _:
                done += performable(event)
            case ev.Checkpointed(), _ if event.checkpoint:
                starts.append((event.checkpoint, len(done)))
    return [Route(checkpoint, tuple(done[position:])) for checkpoint, position in reversed(starts)]


def _run_time(events: Sequence[ev.Event]) -> float:
    seconds, is_paused = 0.0, False
    for earlier, later in pairwise(events):
        gap = (later.at - earlier.at).total_seconds()
        # A pause that came during an action is recorded before the snippet is let go on.
        held_at_once = isinstance(later, ev.Paused) and gap <= _RECORDING_SECONDS
        seconds += 0 if is_paused or held_at_once else gap
        is_paused = isinstance(later, ev.Paused) or (is_paused and later.kind != "resumed")
    return seconds


def approved(events: Sequence[ev.Event]) -> list[tuple[int, Action | Code, Target | None]]:
    """The actions that ran because someone approved them, each with its step and its target."""
    found: list[tuple[int, Action | Code, Target | None]] = []
    target, granted = None, None
    for event, action in with_actions(events):
        place = isinstance(event, ev.CallEvent) and (event.step, event.index, event.part)
        match event:
            case ev.ActionScreened():
                target = event.target
            case ev.ApprovalAnswered(approved=True):
                granted = place
            case ev.ActionStarted() if place == granted and isinstance(action, Code):
                found.append((event.step, action, None))
            case ev.ActionFinished() if place == granted:
                found += [(event.step, ran, target) for ran in what_ran(action, event)]
    return found


def is_online(plan: Plan, capabilities: Collection[str]) -> bool:
    """Whether an action may have effects beyond the desktop, which no rewind undoes."""
    if plan.policy.network != "default":
        return plan.policy.network != "none"
    # Someone else's machine keeps its network, whether or not it was declared.
    return "network" in capabilities or plan.desktop.backend == "attach"


def performable(gesture: ev.RaterActed | ev.ButtonReleased | ev.KeysReleased) -> list[Action]:
    """A gesture as actions. A drag that bends takes several."""
    if isinstance(gesture, ev.KeysReleased):
        return [actions.KeyChange(action="key_up", text=key) for key in reversed(gesture.keys)]
    if isinstance(gesture, ev.ButtonReleased):
        release = actions.MouseButton.of(gesture.button, down=False)
        return [actions.MouseMove(coordinate=gesture.coordinate), release]
    drag = gesture.action
    if not (gesture.path and isinstance(drag, actions.Drag)):
        return [drag]
    return [
        actions.MouseMove(coordinate=drag.start_coordinate),
        actions.MouseButton(action="left_mouse_down"),
        *(actions.MouseMove(coordinate=point) for point in (*gesture.path, drag.coordinate)),
        actions.MouseButton(action="left_mouse_up"),
    ]


def what_ran(action: AgentAction | None, result: ev.ActionFinished) -> list[Action]:
    """As far as it changed the desktop, or let time pass."""
    if not (gives_input(action) or isinstance(action, actions.Wait)):
        return []
    if result.status == "cut_short" and isinstance(action, actions.Type):
        return [actions.Type(text=action.text[: result.typed or 0])]
    return [action] if result.status in ("ok", "unknown") else []
