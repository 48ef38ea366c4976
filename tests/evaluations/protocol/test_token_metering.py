"""Usage that nobody reported is unknown, and a limit on it is refused."""

import pytest

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import AgentConfig
from evaluations.store import traces
from tests.support.sessions.protocol import ASK, CLICK, DONE, PRICES, Table, make_plan

COUNTED = Usage(input_tokens=1000, output_tokens=100)
MODEL = AgentConfig(kind="openai", model="gpt", prices=PRICES)
EXACT = (1100, 0.003, [], False)
AT_LEAST = (1100, 0.003, [], True)
UNKNOWN = (0, None, ["tokens"], False)


def table_of(*triggers, agent=MODEL, plan=None, **fields):
    return Table(make_plan(*triggers, **fields).model_copy(update={"agent": agent, **(plan or {})}))


def figures(table):
    summary = traces.summary(table.state)
    return tuple(summary[name] for name in ("tokens", "cost", "unmeasured", "usage_is_partial"))


def user_replies(table, usage):
    table.append(ev.UserModelCalled(purpose="reply", usage=usage, record={"replies": []}))


def test_steps_without_counts_are_unknown_and_among_counted_ones_a_lower_bound():
    table = table_of().step(CLICK)
    assert figures(table) == UNKNOWN
    assert figures(table.step(CLICK, usage=COUNTED)) == AT_LEAST


def test_a_reply_that_is_taken_back_is_counted_exactly():
    table = table_of(tokens=5000).settle()
    table.append(ev.StepAbandoned(usage=COUNTED, answered=True))
    assert figures(table) == EXACT


def test_what_made_no_request_is_exactly_free():
    assert figures(Table(make_plan()).step(CLICK)) == (0, 0, [], False)
    table = table_of(tokens=5000).step(CLICK, usage=COUNTED).step(CLICK, without_model=True)
    assert table.step(halt="context_full").state.end.end_reason == "context_full"
    assert figures(table) == EXACT


@pytest.mark.parametrize(
    "event", [ev.StepAbandoned(), ev.Recovered(), ev.failure("host_lost", "infrastructure", "")]
)
def test_a_request_that_was_cut_makes_a_lower_bound_and_offends_no_limit(event):
    table = table_of(tokens=5000).step(CLICK, usage=COUNTED)
    table.append(event)
    assert figures(table) == AT_LEAST
    assert table.settle().move == (None if event.kind == "session_ended" else moves.Decide())


def test_a_crash_while_no_model_is_asked_loses_nothing():
    acting = table_of().decide(CLICK, usage=COUNTED)
    waiting = table_of().step(ASK, usage=COUNTED)
    for table in (acting, waiting):
        table.append(ev.Recovered())
        assert figures(table) == EXACT


@pytest.mark.parametrize(("trigger", "action"), [("agent_done", ASK), ("llm_judge", CLICK)])
def test_a_crash_while_the_simulated_user_is_asked_makes_a_lower_bound(trigger, action):
    table = table_of(trigger, "agent_done", user="model").step(action, usage=COUNTED)
    table.append(ev.Recovered())
    assert (figures(table), table.state.user_cost) == (AT_LEAST, None)
    assert not table.state.usage.has_gaps


def test_the_simulated_users_figures_never_pass_for_the_sessions():
    silent = table_of(user="model").step(ASK)
    unpriced = table_of(user="model", agent=AgentConfig(kind="remote")).step(ASK, usage=COUNTED)
    for table in (silent, unpriced):
        user_replies(table, COUNTED)
    assert figures(silent)[1:] == UNKNOWN[1:]
    assert figures(unpriced) == (2200, None, [], False)


def test_a_simulated_user_without_counts_or_prices_is_not_free():
    scripted = Table(make_plan(user="model")).step(ASK)
    silent = table_of(user="model").step(ASK, usage=COUNTED)
    for table in (scripted, silent):
        user_replies(table, Usage())
    assert (figures(scripted), figures(silent)) == (UNKNOWN, AT_LEAST)
    plan = {"user_model": AgentConfig(kind="openai", model="m")}
    unpriced = table_of(user="model", plan=plan).step(ASK, usage=COUNTED)
    user_replies(unpriced, COUNTED)
    assert figures(unpriced) == (2200, 0.003, [], True)


@pytest.mark.parametrize("bound", [{"tokens": 5000}, {"cost": 1}, {"plan": {"metered": True}}])
def test_the_first_reply_without_counts_ends_a_limited_session_before_it_acts(bound):
    table = table_of(**bound).step(CLICK, usage=COUNTED).step(CLICK)
    end = table.state.end
    assert (end.outcome, end.blame) == ("error", "infrastructure")
    assert (end.end_reason, table.state.actions) == ("usage_unreported", 1)
    assert table.statuses == ["skipped"]
    assert "gpt" in end.cause
    assert "Use an endpoint that reports usage, or remove the" in end.cause


def test_the_refusal_names_who_did_not_count():
    remote = table_of(agent=AgentConfig(kind="remote"), tokens=5000).step(DONE)
    assert 'send "usage" with every step' in remote.state.end.cause
    table = table_of(user="model", tokens=5000).step(DONE, usage=COUNTED)
    user_replies(table, Usage())
    assert table.answer("accept").state.end.cause.startswith("The simulated user, m,")


def test_a_model_that_refuses_without_counts_is_not_tried_again():
    assert table_of(tokens=5000).step(halt="refused").state.end.end_reason == "refused"
