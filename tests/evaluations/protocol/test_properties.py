"""Whatever the agent, the user, the clock and crashes do, in whatever order."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.protocol import moves
from evaluations.protocol.branching import Rerun, routes
from evaluations.protocol.call_events import with_actions
from evaluations.protocol.calls import Code, Invalid
from evaluations.protocol.commands import CommandRefusedError, allowed_commands
from evaluations.protocol.events import parse_event
from evaluations.protocol.fold import fold
from evaluations.protocol.held_input import Held
from evaluations.protocol.policy import Policy
from evaluations.protocol.turns import Decision, turns_of
from evaluations.store import traces
from evaluations.visibility.access import Viewer
from evaluations.visibility.projection import project_event
from tests.support.sessions.protocol import (
    ASK,
    CLICK,
    DONE,
    FAIL,
    OTHER,
    PLAIN,
    SHIFT_DOWN,
    Table,
    make_plan,
)
from vmcontrol.actions import KeyChange, MouseButton, Wait

CODE = [PLAIN, PLAIN, PLAIN, OTHER]
SHIFT_UP = KeyChange(action="key_up", text="shift")
RIGHT_DOWN = MouseButton(action="right_mouse_down")

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

plans = st.builds(
    lambda triggers, **options: make_plan(*triggers, **options),
    st.lists(
        st.sampled_from(["agent_done", "agent_asks", "agent_idle", "llm_judge", 1, 3]),
        min_size=1,
        max_size=4,
    ),
    rules=st.sampled_from(["collaborative", "benchmark"]),
    edition=st.sampled_from([2, 2, 1]),
    policy=st.sampled_from(
        [Policy(), Policy(approval="every_step", approval_seconds=4), Policy(programs=["other"])]
    ),
    actions_per_minute=st.sampled_from([None, 2]),
    idle_seconds=st.sampled_from([None, 8]),
    wall_seconds=st.sampled_from([None, 40]),
    steps=st.integers(1, 15),
    questions=st.integers(0, 3),
    working_seconds=st.sampled_from([20, None]),
    reply_seconds=st.sampled_from([10, 900]),
)
batches = st.lists(
    st.sampled_from(
        [CLICK, CLICK, Wait(duration=1), ASK, DONE, FAIL, Invalid(error="?"), *CODE, SHIFT_DOWN]
    ),
    max_size=3,
)
parts = st.sampled_from(
    [CLICK, SHIFT_DOWN, "ok", "ok", "failed", Wait(duration=1), SHIFT_UP, RIGHT_DOWN]
)
kinds = st.sampled_from(
    ["message"] * 6
    + ["interrupt", "pause", "resume", "accept", "refuse"] * 2
    + ["approve"] * 6
    + ["stop"]
)
texts = st.text(st.sampled_from("a 好\0\n<"), max_size=3)


@st.composite
def sessions(draw):
    session = Table(draw(plans))
    for _ in range(80):
        if session.state.end:
            break
        session.wait(draw(st.sampled_from([0, 0, 1, 3])))
        move, luck = session.move, draw(st.integers(0, 9))
        if luck == 9 or (move == moves.AwaitUser() and luck > 2):
            _try_command(session, draw(kinds), draw(texts), draw(st.booleans()))
        elif luck == 8:
            if isinstance(move, moves.Act):
                session.append(move.intent)
            session.append(*moves.recover(session.state))
        elif luck == 7 and isinstance(move, moves.Act):
            session.append(move.intent)
            session.finish_action(draw(st.sampled_from(["failed", "cut_short"])))
        elif move == moves.RunSnippet():
            session.snippet_gives(draw(parts))
        elif move == moves.Decide():
            session.decide(*draw(batches), uncounted=draw(st.sampled_from([(), (0, 1), (2,)])))
        elif move == moves.AwaitUser() and "message" in allowed_commands(session.state):
            session.script_replies()
        else:
            session.tick()
    return session


def _try_command(session, kind, text, advance):
    try:
        session.command(kind, text, advance=advance, seen_seq=session.state.seq)
    except CommandRefusedError as refusal:
        return str(refusal)
    return None


def with_states_before(session):
    return [(fold(session.events[:n]), session.events[n]) for n in range(1, len(session.events))]


@seeded
@given(sessions())
def test_the_stored_trace_folds_to_the_live_state(session):
    stored = [parse_event(json.loads(traces.to_text(event))) for event in session.events]
    assert stored == session.events
    assert fold(stored) == session.state


@seeded
@given(sessions())
def test_the_agent_acts_only_with_the_floor_on_a_fresh_screen_and_never_twice(session):
    started = [(each.step, each.index, each.part) for each in session.of_kind("action_started")]
    assert len(started) == len(set(started))
    for before, event in with_states_before(session):
        if event.kind in ("action_started", "step"):
            assert before.agent_has_floor
            assert before.screen_is_fresh or before.snippet
        if event.kind == "action_started":
            assert not before.user_spoke_last, "it was decided before the user spoke"
            assert not any(result.stops_step for result in before.results)
            assert not (before.snippet and before.snippet.setback)
        if event.kind == "step":
            assert len(before.results) == len(before.calls)


@seeded
@given(sessions())
def test_no_input_gets_past_the_policy(session):
    policy = session.state.plan.policy
    approved = {each.step for each in session.of_kind("approval_answered") if each.approved}
    starts = [
        event
        for event, action in with_actions(session.events)
        if event.kind == "action_started" and not isinstance(action, Code)
    ]
    for before, event in with_states_before(session):
        if event.kind == "action_started" and before.next_action == CLICK:
            assert not policy.programs
            assert policy.approval == "never" or event.step in approved
        if event.kind == "action_started" and before.next_action == OTHER:
            assert before.approved or policy == Policy()
    if session.state.plan.limits.actions_per_minute:
        assert all((c.at - a.at).seconds >= 60 for a, c in zip(starts, starts[2:], strict=False))


@seeded
@given(sessions())
def test_limits_hold_and_no_call_is_left_open(session):
    state = session.state
    assert state.budget_used <= state.plan.limits.steps
    assert state.questions <= state.plan.limits.questions
    if state.budget_counts_actions:
        assert sum(each.index == each.part == 0 for each in session.of_kind("action_started")) <= (
            state.plan.limits.steps
        )
    if state.end:
        assert not state.pending_calls
        assert (state.end.score is None) == (state.end.outcome in ("error", "cancelled"))


@seeded
@given(sessions())
def test_snippets_never_resume_and_what_is_held_is_released_and_can_be_rebuilt(session):
    actions, stopped = dict(enumerate(action for _, action in with_actions(session.events))), False
    for number, (before, event) in enumerate(with_states_before(session), 1):
        if event.kind == "action_started":
            assert actions[number] == before.next_action
        if event.kind in ("action_started", "step", "check_started"):
            assert not (stopped and before.held)
            stopped = False
        if event.kind == "step":
            held = Held()
            for each in routes(session.events[:number])[-1].actions:
                for action in each.actions if isinstance(each, Rerun) else [each]:
                    held = held.after(action)
            assert (held.keys, set(held.buttons)) == (before.held.keys, set(before.held.buttons))
        if event.kind in ("recovered", "interrupted", "user_message", "work_ended"):
            assert not before.snippet or session.events[number + 1].kind == "action_finished"
        stopped |= event.kind in ("interrupted", "turn_ended", "work_ended")
        stopped |= getattr(event, "status", "") == "refused"
    *_, last = [None, *turns_of(session.events, session.state.plan, with_screens=True)]
    if isinstance(last, Decision):
        assert [each.status for each in last.results] == session.statuses


@seeded
@given(sessions())
def test_phases_come_in_order_and_none_reaches_the_rater_early(session):
    rater = Viewer(researcher=False, drives=True, has_rated=False)
    due = 1
    for event in session.events:
        if event.kind == "trigger_fired":
            assert event.next_phase in (due, due + 1)
            due = event.next_phase
        if event.kind == "user_message":
            assert event.phase in (due - 1, due)
        shown = json.dumps(project_event(event, rater))
        assert not any(f"phase {later}" in shown for later in range(due + 1, 5))
        assert "passed" not in shown


@seeded
@given(plans, st.lists(batches, min_size=1, max_size=6))
def test_every_agent_comes_to_an_end_with_the_script_as_user(plan, repertoire):
    session = Table(plan).settle()
    most = plan.limits.steps + plan.limits.questions
    while not session.state.end:
        assert session.state.steps <= most
        if session.state.hold and session.state.hold.reason == "approval":
            session.answer("refuse")
        elif session.state.hold:
            session.script_replies()
        else:
            session.step(*repertoire[session.state.steps % len(repertoire)])
    assert session.state.end.outcome == "passed"
