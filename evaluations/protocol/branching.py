"""What a branch inherits, and how its desktop is brought to where its parent's stood."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evaluations.protocol import events as ev
from evaluations.protocol.calls import AgentAction
from evaluations.protocol.plan import Origin, Plan
from evaluations.protocol.policy import Target
from vmcontrol import actions
from vmcontrol.actions import Action, Point, gives_input

LEAVE_THE_BUTTON_UP = (
    "left_mouse_up",
    "left_click",
    "double_click",
    "triple_click",
    "left_click_drag",
)
MOST_CORRECTION_DRIFT = 0.05
"""The share of pixels that a rewind may get wrong, for a correction still to be of that step."""


class NoSuchStepError(ValueError):
    pass


@dataclass(frozen=True)
class Route:
    """One way back: from a checkpoint, or with none from the task's setup."""

    checkpoint: str
    actions: tuple[Action, ...]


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
    done: list[Action] = []
    starts = [("", 0)]
    calls: Sequence[AgentAction] = ()
    for event in events:
        match event:
            case ev.StepTaken():
                calls = [call.action for call in event.calls]
            case ev.ActionFinished():
                done += _what_ran(calls[event.index], event)
            case ev.RaterActed() | ev.ButtonReleased():
                done += performable(event)
            case ev.Checkpointed() if event.checkpoint:
                starts.append((event.checkpoint, len(done)))
    return [Route(checkpoint, tuple(done[position:])) for checkpoint, position in reversed(starts)]


def standing_press(events: Sequence[ev.Event]) -> Point | None:
    """Where the mouse button went down, if it still is."""
    pointer, pressed_at = (0, 0), None
    for action in routes(events)[-1].actions:
        pointer = getattr(action, "coordinate", None) or pointer
        if action.action == "left_mouse_down":
            pressed_at = pressed_at or pointer
        elif action.action in LEAVE_THE_BUTTON_UP:
            pressed_at = None
    return pressed_at


def approved(events: Sequence[ev.Event]) -> list[tuple[int, Action, Target | None]]:
    """The actions that ran because someone approved them, each with its step and its target."""
    found: list[tuple[int, Action, Target | None]] = []
    calls: Sequence[AgentAction] = ()
    target, granted = None, None
    for event in events:
        match event:
            case ev.StepTaken():
                calls = [call.action for call in event.calls]
            case ev.ActionScreened():
                target = event.target
            case ev.ApprovalAnswered(approved=True):
                granted = event.step, event.index
            case ev.ActionFinished() if (event.step, event.index) == granted:
                found += [(event.step, ran, target) for ran in _what_ran(calls[event.index], event)]
    return found


def is_online(plan: Plan, capabilities: Collection[str]) -> bool:
    """Whether an action may have effects beyond the desktop, which no rewind undoes."""
    if plan.policy.network != "default":
        return plan.policy.network != "none"
    # Someone else's machine keeps its network, whether or not it was declared.
    return "network" in capabilities or plan.desktop.backend == "attach"


def performable(gesture: ev.RaterActed | ev.ButtonReleased) -> list[Action]:
    """A gesture as actions. A drag that bends takes several."""
    if isinstance(gesture, ev.ButtonReleased):
        release = actions.MouseButton(action="left_mouse_up")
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


def _what_ran(action: AgentAction, result: ev.ActionFinished) -> list[Action]:
    if not (gives_input(action) or isinstance(action, actions.Wait)):
        return []
    if result.status == "cut_short" and isinstance(action, actions.Type):
        return [actions.Type(text=action.text[: result.typed or 0])]
    return [action] if result.status in ("ok", "unknown") else []
