"""Each row of the table of rule sets in docs/reference/sessions.md."""

import pytest

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.commands import CommandRefusedError
from evaluations.protocol.plan import AgentConfig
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


def test_benchmark_agents_are_invited_to_ask_only_in_tasks_that_expect_it():
    assert not table("agent_done", "agent_done", rules="benchmark").state.may_ask
    assert table("agent_done", "agent_asks", rules="benchmark").state.may_ask
    assert table(rules="benchmark").step(ASK).statuses == ["failed"]


def test_an_uninvited_question_in_an_interactive_task_is_answered_for_free_but_not_as_in_0_3():
    state = table("agent_done", "agent_done", rules="benchmark").step(ASK).script_replies().state
    assert (state.results[0].text, state.phase, state.budget_used) == ("phase 1", 1, 0)
    old = table("agent_done", "agent_done", rules="benchmark", edition=1).step(ASK)
    assert (old.statuses, old.state.budget_used) == (["failed"], 1)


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


@pytest.mark.parametrize(("edition", "actions"), [(2, 6), (1, 2)])
def test_an_action_in_several_parts_costs_one_and_is_not_cut_in_two(edition, actions):
    session = table("agent_done", "agent_done", rules="benchmark", edition=edition, steps=2)
    session.step(*[CLICK] * 7, uncounted=(1, 2, 4, 5))
    assert (session.state.actions, session.state.end.end_reason) == (actions, "step_limit")


def test_no_step_but_the_end_of_a_turn_is_free():
    session = table("agent_done", "agent_done", rules="benchmark", steps=2)
    session.step(CLICK, uncounted=(0,)).step(DONE, uncounted=(0,)).script_replies()
    assert (session.state.budget_used, session.state.phase) == (1, 2)


@pytest.mark.parametrize(
    ("rules", "uncounted", "forfeits"),
    [("benchmark", (), True), ("benchmark", (0,), False), ("collaborative", (0,), True)],
)
def test_a_fail_in_words_alone_does_not_forfeit_a_benchmark_task(rules, uncounted, forfeits):
    state = table(rules=rules).step(FAIL, uncounted=uncounted).state
    assert state.gave_up(task_is_infeasible=False) == forfeits
    assert state.gave_up(task_is_infeasible=True)


@pytest.mark.parametrize(("edition", "heard"), [(2, "my words"), (1, "my words\n\nphase 2")])
def test_openais_models_read_only_the_users_words(edition, heard):
    plan = make_plan("agent_done", "agent_done", rules="benchmark", edition=edition)
    session = Table(plan.model_copy(update={"agent": AgentConfig(kind="openai", model="m")}))
    assert session.step(DONE).answer("message", "my words").state.messages == (heard,)


def test_working_time_can_be_unlimited():
    session = table(working_seconds=None)
    session.wait(10**6)
    assert session.move == moves.Decide()


def test_the_wait_for_the_check_is_not_the_agents_time_and_only_its_rater_cannot_stop_it():
    session = table(rules="benchmark").decide(DONE)
    session.tick()
    session.append(ev.CheckDelayed(seconds=20))
    session.wait(15)
    with pytest.raises(CommandRefusedError, match="work has ended"):
        session.command("stop", by_its_rater=True, why="leaving")
    state = session.command("stop").state
    assert (state.end.outcome, state.working_seconds) == ("cancelled", 0)
