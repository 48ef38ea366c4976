import pytest

from evaluations.agents.base import AgentError
from evaluations.protocol.calls import EndTurn
from tests.support.agents.claude_driver import Driver, billed
from tests.support.fake_anthropic import Reply, act, text, thinking, user_words

PRESS = act("key", text="Return")


def actions(decision):
    return [call.action.action for call in decision.calls]


def test_a_stop_sequence_ends_the_turn(fake):
    fake.queue(Reply(text("Finished."), stop_reason="stop_sequence"))
    assert Driver().decide().calls[0].action == EndTurn(action="done", text="Finished.")


def test_a_refusal_halts_with_its_category_and_runs_nothing(fake):
    details = {"type": "refusal", "category": "cyber", "explanation": "Not this."}
    fake.queue(Reply(PRESS, stop_reason="refusal", stop_details=details))
    decision = Driver().decide()
    assert (decision.halt, decision.calls) == ("refused", ())
    assert decision.message == "The model refused (category: cyber). Not this."
    assert decision.record["replies"][0]["stop_details"] == details


def test_a_refusal_without_details_still_halts(fake):
    fake.queue(Reply(stop_reason="refusal"))
    assert Driver().decide().halt == "refused"


def test_a_truncated_reply_is_not_run_but_asked_for_again_with_more_room(fake):
    fake.queue(Reply(act("type", text="rm"), stop_reason="max_tokens"), Reply(PRESS))
    decision = Driver().decide()
    assert actions(decision) == ["key"]
    assert [request["max_tokens"] for request in fake.requests] == [16_000, 64_000]
    assert fake.requests[0]["messages"] == fake.requests[1]["messages"]
    assert decision.usage == billed(fake)


def test_a_reply_too_long_for_any_room_costs_a_step_and_the_model_is_told(fake):
    driver = Driver()
    fake.queue(*[Reply(text("So"), PRESS, stop_reason="max_tokens")] * 2)
    assert actions(driver.step()) == ["invalid"]
    driver.decide()
    assert [message["role"] for message in fake.requests[-1]["messages"]] == ["user", "user"]
    assert "none of it was carried out" in user_words(fake.requests[-1])


@pytest.mark.parametrize("blocks", [[], [text(" \n")], [thinking("Hm.")]])
def test_an_empty_reply_is_no_claim_that_the_work_is_done(fake, blocks):
    driver = Driver()
    fake.queue(Reply(*blocks))
    assert actions(driver.step()) == ["invalid"]
    assert actions(driver.step()) == ["done"]
    assert "Your reply was empty" in user_words(fake.requests[-1])


def test_blank_text_beside_a_call_is_not_sent_back(fake):
    driver = Driver()
    fake.queue(Reply(text(""), PRESS))
    driver.step()
    driver.decide()
    content = fake.requests[-1]["messages"][1]["content"]
    assert [block["type"] for block in content] == ["thinking", "tool_use"]


def test_a_paused_turn_is_continued_and_kept_as_one(fake):
    driver = Driver()
    fake.queue(Reply(text("First."), stop_reason="pause_turn"), Reply(text("Second."), PRESS))
    decision = driver.step()
    assert (decision.message, actions(decision)) == ("First.\n\nSecond.", ["key"])
    assert fake.requests[1]["messages"][-1]["role"] == "assistant"
    driver.decide()
    assert [m["role"] for m in fake.requests[-1]["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize(
    "reason", ["schema_enforcement_failed", "server_timeout", "compaction", "not_invented_yet"]
)
def test_a_reply_that_stopped_for_another_reason_is_discarded(fake, reason):
    driver = Driver()
    fake.queue(Reply(act("type", text="wrong"), stop_reason=reason), Reply(PRESS))
    decision = driver.decide()
    assert actions(decision) == ["key"]
    assert reason in driver.notices[0]
    assert decision.usage == billed(fake)


@pytest.mark.parametrize("reason", ["pause_turn", "schema_enforcement_failed"])
def test_a_turn_that_never_finishes_is_not_put_down_to_the_provider(fake, reason):
    fake.responder = lambda request: Reply(text("And"), stop_reason=reason)
    with pytest.raises(AgentError, match=reason) as caught:
        Driver().decide()
    assert (caught.value.blame, caught.value.usage) == ("unknown", billed(fake))
