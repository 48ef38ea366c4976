"""What the agent did between one screen and the next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evaluations.protocol import events as ev
from evaluations.protocol.call_events import with_actions
from evaluations.protocol.calls import AgentAction, Code, Invalid
from evaluations.protocol.plain_code import is_plain
from vmcontrol.actions import Point, Screenshot, Wait, Zoom, gives_input

# What the screen does after any of these says nothing of the agent's inputs before.
_BREAKS = (
    *(ev.UserSpoke, ev.ControlTaken, ev.RaterActed, ev.ControlReturned, ev.InputLost),
    *(ev.Recovered, ev.Unparked, ev.Branched, ev.Rewound, ev.TurnEnded, ev.WorkEnded),
)


class Seen(NamedTuple):
    image: str
    pointer: Point | None = None
    """Where the agent had last put it, since screens show it."""


@dataclass
class Move:
    """A screen is None if it was not recorded."""

    step: int
    before: Seen | None
    after: Seen | None = None
    inputs: list[AgentAction] = field(default_factory=list)
    waits: bool = False
    """It waited, or only looked."""


def stretches_of(events: Sequence[ev.Event]) -> list[list[Move]]:
    """The agent's moves, parted wherever anyone else had a hand in the session."""
    stretches: list[list[Move]] = [[]]
    screen: Seen | None = None
    pointer: Point | None = None
    move: Move | None = None
    step, in_snippet = 0, False
    for event, action in with_actions(events):
        match event:
            case ev.StepTaken():
                step, move, in_snippet = event.number, None, False
            case ev.ActionStarted() if action and not event.part:
                if move is None:
                    move, screen = Move(step, screen), None
                    stretches[-1].append(move)
                in_snippet = isinstance(action, Code)
            case ev.ActionFinished() if move and action:
                _add(move, action, event)
                if event.status == "ok":
                    pointer = getattr(action, "coordinate", None) or pointer
                in_snippet = in_snippet and bool(event.part)
            case ev.ScreenObserved() if not in_snippet:
                seen = Seen(event.image, pointer)
                if move:
                    move.after = seen
                elif stretches[-1] and screen and screen != seen:
                    # A late repaint, or a program at work while the agent thought.
                    stretches[-1].append(Move(step, screen, seen))
                screen, move = seen, None
            case _ if isinstance(event, _BREAKS):
                stretches.append([])
                move, in_snippet = None, False
                if not isinstance(event, ev.UserSpoke | ev.TurnEnded):
                    screen = pointer = None
    return [each for each in stretches if each]


def _add(move: Move, action: AgentAction, result: ev.ActionFinished) -> None:
    if isinstance(action, Code):
        # A plain snippet does only what its parts show.
        if result.status == "ok" and not is_plain(action.source):
            move.inputs.append(action)
    elif result.status != "ok":
        return
    elif gives_input(action) or isinstance(action, Invalid):
        move.inputs.append(action)
    elif isinstance(action, Wait | Screenshot | Zoom) and not result.part:
        move.waits = True
