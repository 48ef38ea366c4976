"""Having a remote agent spell a rater's actions while it is still there to be asked."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from uuid import UUID

from evaluations.exports.demonstrations import in_place_of
from evaluations.protocol import events as ev
from evaluations.protocol.calls import AgentAction
from evaluations.protocol.plan import Plan
from evaluations.protocol.turns import Decision, Turn, turns_of
from evaluations.sessions.lease import with_database
from evaluations.sessions.remote import spellings
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store import traces

WAIT_SECONDS = 5
_POLL_SECONDS = 0.02
_RIVALS = 3
"""How many of the latest steps a person's gesture may turn out to be paired with."""

Actions = tuple[AgentAction, ...]


class ActionSpellings:
    def __init__(self, trace: TraceWriter) -> None:
        self._trace = trace
        self._id = trace.lease.session_id
        self._gestures = 0
        self._wanted: list[Actions] = []

    def settle(self) -> None:
        """Call it before anything that may end the session. It waits only after new gestures."""
        state = self._trace.state
        if state.stage != "working" or not state.plan.agent.is_remote:
            return
        self._collect()
        if state.rater_actions == self._gestures:
            return
        if not with_database(partial(spellings.is_offered, self._id)):
            return
        self._gestures = state.rater_actions
        self._wanted = with_database(partial(_unspelled, self._id, state.plan))
        self._ask()
        deadline = time.monotonic() + WAIT_SECONDS
        while self._wanted and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            self._collect()

    def _ask(self) -> None:
        if self._wanted:
            state = self._trace.state
            size = state.screen_size or (state.plan.desktop.width, state.plan.desktop.height)
            with_database(partial(spellings.ask, self._id, self._wanted, size))

    def _collect(self) -> None:
        if not self._wanted or not (given := with_database(partial(spellings.collect, self._id))):
            return
        replies = {each.actions: each.reply for each in given if each.actions in self._wanted}
        self._wanted = [each for each in self._wanted if each not in replies]
        self._trace.append(*(ev.ActionsSpelled(actions=a, reply=r) for a, r in replies.items()))
        # That answer may have been to an earlier question.
        if replies:
            self._ask()


def _unspelled(session_id: UUID, plan: Plan) -> list[Actions]:
    events = list(traces.read_events(session_id))
    rewound: list[Decision] = []
    if origin := plan.origin:
        parents = turns_of(traces.read_events(UUID(origin.session)), plan, with_screens=False)
        rewound = [each for each in _steps(parents) if each.step == origin.step]
    spelled = {each.actions for each in events if isinstance(each, ev.ActionsSpelled)}
    lists = _exportable(turns_of(events, plan, with_screens=False), rewound)
    return [each for each in dict.fromkeys(lists) if each not in spelled]


def _exportable(turns: Sequence[Turn], rewound: list[Decision]) -> Iterator[Actions]:
    """What a native export may need: how each take-over began, and the steps that it replaced."""
    for index, turn in enumerate(turns):
        goes_on = index > 0 and _is_own_gesture(turns[index - 1])
        if not (isinstance(turn, Decision) and _is_own_gesture(turn)) or goes_on:
            continue
        yield tuple(turn.actions)
        own = [each for each in _steps(turns[:index]) if not each.copied]
        for step in [*rewound, *own][-_RIVALS:]:
            yield tuple(in_place_of(step, turns[index:]).actions)
            if step.is_well_formed and all(each.action != "code" for each in step.typed_actions):
                yield tuple(step.typed_actions)


def _is_own_gesture(turn: Turn) -> bool:
    return isinstance(turn, Decision) and turn.step is None and not turn.copied


def _steps(turns: Sequence[Turn]) -> list[Decision]:
    return [each for each in turns if isinstance(each, Decision) and each.step]
