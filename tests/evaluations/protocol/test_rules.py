"""Each row of the table of rule sets in docs/reference/sessions.md."""

import pytest

from evaluations.protocol import moves
from evaluations.protocol.commands import CommandRefusedError
from tests.support.sessions.protocol import ASK, CLICK, DONE, FAIL, Table, make_plan

both = pytest.mark.parametrize("rules", ["collaborative", "benchmark"])


def table(*triggers, **options):
    return Table(make_plan(*triggers, **options)).settle()


@both
def test_each_trigger_brings_the_next_phase(rules):
    session = table("agent_asks", 2, "agent_done", "agent_done", rules=rules)
    session.step(ASK).script_replies()
    assert session.step(CLICK).state.hold is None
    session.step(CLICK).script_replies().step(DONE).script_replies()
    assert [(said.purpose, said.text) for said in session.of_kind("user_message")] == [
        ("instruction", "phase 1"),
        ("answer", "phase 2"),
        ("interruption", "phase 3"),
        ("feedback", "phase 4"),
    ]


def test_benchmark_agents_may_ask_only_in_tasks_that_expect_it():
    session = table("agent_done", "agent_done", rules="benchmark").step(ASK)
    assert (session.statuses, session.state.questions) == (["failed"], 0)
    assert table("agent_done", "agent_asks", rules="benchmark").step(ASK).state.questions == 1


def test_a_question_past_the_limit_goes_back_to_the_agent():
    session = table(questions=1).step(ASK).script_replies().step(ASK)
    assert session.state.results[0].text == moves.NO_QUESTIONS
    assert session.move == moves.Decide()


@both
def test_an_unexpected_question_is_answered_and_the_phase_stays(rules):
    session = table("agent_done", "agent_asks", rules=rules).step(ASK).script_replies()
    assert (session.state.phase, session.state.results[0].text) == (1, "phase 1")


@both
def test_questions_count_toward_step_count(rules):
    session = table(2, "agent_asks", rules=rules).step(ASK).script_replies().step(CLICK)
    assert session.state.hold.reason == "trigger"


@pytest.mark.parametrize("trigger", [5, "agent_asks"])
def test_an_early_done_ends_a_benchmark_session(trigger):
    state = table(trigger, "agent_done", rules="benchmark").step(DONE).state
    assert (state.end.end_reason, state.phase, state.revealed) == ("done", 1, 1)


@pytest.mark.parametrize(("trigger", "missed"), [(5, 0), ("agent_asks", 1)])
def test_an_early_done_brings_the_next_phase_as_feedback(trigger, missed):
    session = table(trigger, "agent_done").step(DONE).script_replies()
    assert (session.last_said.purpose, session.state.phase) == ("feedback", 2)
    assert session.state.missed_questions == missed


def test_done_on_the_very_step_that_is_counted_is_not_early():
    session = table(2, "agent_done", rules="benchmark").step(CLICK).step(DONE)
    assert session.state.hold.phase_due


@pytest.mark.parametrize(
    ("rules", "heard"), [("collaborative", "my words"), ("benchmark", "my words\n\nphase 2")]
)
def test_what_the_agent_reads(rules, heard):
    session = table("agent_done", "agent_done", rules=rules).step(DONE)
    assert session.command("message", "my words", advance=True).state.messages == (heard,)


@pytest.mark.parametrize(("rules", "phase"), [("collaborative", 1), ("benchmark", 2)])
def test_only_the_collaborative_user_can_reject_the_work(rules, phase):
    session = table("agent_done", "agent_done", rules=rules).step(DONE)
    assert session.command("message", "Not like that", advance=False).state.phase == phase


def test_a_kept_step_count_phase_comes_due_again_after_as_many_steps():
    session = table(2, "agent_done").step(CLICK).step(CLICK).command("message", "Carry on")
    assert session.step(CLICK).state.hold is None
    assert session.step(CLICK).state.hold.phase_due


@both
def test_the_script_moves_on_after_a_fail_in_mid_task(rules):
    assert (
        table("agent_done", "agent_done", rules=rules).step(FAIL).script_replies().state.phase == 2
    )


def test_a_rater_may_accept_a_fail_but_not_a_done_in_mid_task():
    failed = table("agent_done", "agent_done").step(FAIL).command("accept").state
    assert (failed.stage, failed.claim) == ("checking", "fail")
    with pytest.raises(CommandRefusedError, match="last phase"):
        table("agent_done", "agent_done").step(DONE).command("accept")


def test_after_the_last_done():
    assert table(rules="benchmark").step(DONE).state.end.end_reason == "done"
    session = table().step(DONE).command("message", "One more thing").step(DONE).script_replies()
    assert session.state.end.end_reason == "accepted"


def test_only_the_collaborative_user_can_interrupt():
    assert table().command("message", "Wait").state.interruptions == 1
    for kind in ("message", "interrupt"):
        with pytest.raises(CommandRefusedError, match="benchmark rules"):
            table(rules="benchmark").command(kind, "Wait")


@pytest.mark.parametrize(
    ("rules", "triggers", "actions"),
    [
        ("benchmark", ["agent_done", "agent_done"], 2),
        ("benchmark", ["agent_done"], 6),
        ("collaborative", ["agent_done", "agent_done"], 6),
    ],
)
def test_what_the_budget_counts(rules, triggers, actions):
    session = table(*triggers, rules=rules, steps=2)
    while not session.state.end:
        session.step(CLICK, CLICK, CLICK)
    assert (session.state.actions, session.state.end.end_reason) == (actions, "step_limit")
