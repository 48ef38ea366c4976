import json
from dataclasses import replace

import pytest

from evaluations.agents.claude import create, offered_models, prompts
from evaluations.protocol.calls import Ask, EndTurn, Usage
from evaluations.protocol.commands import INTERRUPTED
from tests.support.agents.claude_driver import CURRENT, JANUARY, NOVEMBER, TASK, Driver, billed
from tests.support.fake_anthropic import (
    Reply,
    act,
    ask,
    fail,
    images_in,
    redacted_thinking,
    text,
    thinking,
    user_words,
)
from vmcontrol.actions import Click, Type

CLICK = act("left_click", coordinate=[0, 0])
AFTER_FAILURE = "Not executed: an earlier computer action in this turn failed."


def last_message(fake):
    return fake.requests[-1]["messages"][-1]


def kinds(content):
    return [block["type"] for block in content]


def result_texts(fake):
    results = [block for block in last_message(fake)["content"] if block["type"] == "tool_result"]
    return [(block.get("is_error", False), block["content"][0]["text"]) for block in results]


@pytest.mark.parametrize(
    "model",
    [*offered_models(), "claude-opus-4-5", "claude-haiku-4-5-20251001", "claude-mythos-5-2"],
)
def test_every_model_acts_asks_finishes_and_takes_feedback(fake, model):
    driver = Driver(model, (1024, 768))
    fake.queue(
        Reply(thinking("A field."), text("Typing."), CLICK, act("type", text="São 東京\n")),
        Reply(redacted_thinking(), ask("Which one?")),
        Reply(text("Moved them.")),
        Reply(fail("There is no such folder.")),
    )

    first = driver.step()
    assert (first.reasoning, first.message) == ("A field.", "Typing.")
    assert [call.action for call in first.calls] == [
        Click(action="left_click", coordinate=(0, 0)),
        Type(text="São 東京\n"),
    ]
    assert driver.step().calls[0].action == Ask(text="Which one?")
    done = driver.step()
    assert result_texts(fake) == [(False, prompts.ANSWER_FOLLOWS)]
    assert last_message(fake)["content"][1]["text"] == "The blue one."
    assert (done.message, done.calls[0].action) == ("", EndTurn(action="done", text="Moved them."))
    driver.messages = ["Use Archive instead."]
    assert driver.step().calls[0].action == EndTurn(action="fail", text="There is no such folder.")
    assert last_message(fake)["content"] == [text("Use Archive instead.")]
    driver.messages = ["Then make it."]
    driver.step()
    assert kinds(last_message(fake)["content"]) == ["tool_result", "text"]
    assert sum((step.usage for step in driver.steps), Usage()) == billed(fake)
    assert not fake.rejections


@pytest.mark.parametrize(
    ("model", "options", "version"),
    [
        (CURRENT, {}, "computer_toolset_20260801"),
        ("claude-opus-5", {}, "computer_toolset_20260801"),
        ("claude-opus-5", {"tool_version": "computer_20251124"}, "computer_20251124"),
        (NOVEMBER, {}, "computer_20251124"),
        (JANUARY, {}, "computer_20250124"),
    ],
)
def test_the_tool_version_follows_the_model_and_the_option(fake, model, options, version):
    Driver(model, (800, 600), **options).decide()
    computer = fake.requests[0]["tools"][0]
    assert computer["type"] == version
    assert computer.get("enable_zoom", False) == (version == "computer_20251124")
    assert ("zoom" in fake.requests[0]["system"][0]["text"]) == (version != "computer_20250124")


def test_effort_and_cache_lifetime_reach_the_request(fake):
    Driver(effort="xhigh", cache_ttl="5m").decide()
    assert fake.requests[0]["output_config"] == {"effort": "xhigh"}
    assert fake.requests[0]["cache_control"]["ttl"] == "5m"


@pytest.mark.parametrize("may_ask", [True, False])
def test_asking_is_offered_only_where_it_is_allowed(fake, may_ask):
    Driver(may_ask=may_ask).decide()
    assert ("ask_user" in [tool.get("name") for tool in fake.requests[0]["tools"]]) == may_ask
    assert ("ask_user" in fake.requests[0]["system"][0]["text"]) == may_ask


def test_the_first_message_is_the_task_and_then_the_native_frame_untouched(fake):
    driver = Driver()
    decision = driver.decide()
    assert last_message(fake)["content"][0] == text(TASK)
    assert images_in(last_message(fake)) == [driver.store[driver.screen]]
    assert decision.images == (driver.screen,)
    assert len(driver.store) == 1


def test_a_batch_is_answered_with_one_screenshot_inside_its_last_result(fake):
    driver = Driver()
    fake.queue(Reply(CLICK, CLICK, CLICK))
    driver.step()
    driver.decide()
    content = last_message(fake)["content"]
    assert [kinds(block["content"]) for block in content] == [["text"], ["text"], ["text", "image"]]
    assert images_in(last_message(fake)) == [driver.store[driver.screen]]


def test_a_batch_that_ends_with_a_screenshot_gets_no_second_one(fake):
    driver = Driver()
    fake.queue(Reply(CLICK, act("screenshot")))
    driver.step()
    driver.decide()
    assert images_in(last_message(fake)) == [driver.store[driver.screen]]


def test_a_screenshot_in_the_middle_of_a_batch_shows_that_moment(fake):
    driver = Driver()
    before = driver.screen
    fake.queue(Reply(act("screenshot"), CLICK))
    driver.step()
    driver.decide()
    assert images_in(last_message(fake)) == [driver.store[before], driver.store[driver.screen]]


def test_an_unchanged_screen_is_said_to_be_so_and_not_sent_again(fake):
    driver = Driver()
    fake.queue(Reply(CLICK))
    driver.decide()
    driver.finish()
    driver.decide()
    assert last_message(fake)["content"][0]["content"] == [
        text("OK"),
        text("The screen has not changed."),
    ]


def test_a_screen_that_changed_during_a_question_follows_the_answer(fake):
    driver = Driver()
    fake.queue(Reply(ask("Which?")))
    driver.step()
    driver.decide()
    assert kinds(last_message(fake)["content"]) == ["tool_result", "text", "image"]


@pytest.mark.parametrize("model", [CURRENT, NOVEMBER])
def test_calls_after_a_failed_action_get_the_prescribed_sentence(fake, model):
    driver = Driver(model, (800, 600))
    fake.queue(Reply(CLICK, act("key", text="hyper"), CLICK, ask("Fine?")))
    driver.decide()
    driver.change_screen()
    driver.finish()
    driver.finish("failed", "unknown key 'hyper'")
    driver.finish("skipped", "It did not complete.")
    driver.finish("skipped", "It did not complete.")
    driver.decide()
    assert result_texts(fake) == [
        (False, "OK"),
        (True, "unknown key 'hyper'"),
        (True, AFTER_FAILURE),
        (True, "Not executed. It did not complete."),
    ]
    assert images_in(last_message(fake)) == [driver.store[driver.screen]]


def test_an_interruption_says_what_ran_and_follows_the_results(fake):
    driver = Driver()
    fake.queue(Reply(act("type", text="0123456789"), CLICK))
    driver.decide()
    driver.change_screen()
    driver.finish("cut_short", typed=4)
    driver.finish("skipped", INTERRUPTED)
    driver.messages = ["Stop.", "Use <b>Archive</b>."]
    driver.decide()
    assert result_texts(fake) == [
        (True, "Stopped before it finished. Only the first 4 of 10 characters were typed."),
        (True, f"Not executed. {INTERRUPTED}"),
    ]
    rest = last_message(fake)["content"][2:]
    assert rest[:2] == [text("Stop."), text("Use <b>Archive</b>.")]
    assert kinds(rest) == ["text", "text", "image"]


def test_an_action_of_unknown_result_is_not_called_a_failure(fake):
    driver = Driver()
    fake.queue(Reply(CLICK, CLICK))
    driver.decide()
    driver.finish("unknown", "It may or may not have run.")
    driver.finish("skipped", "It did not complete.")
    driver.decide()
    assert result_texts(fake) == [
        (True, "It may or may not have run."),
        (True, "Not executed. It did not complete."),
    ]


def test_a_refused_question_is_an_error_and_no_failed_computer_action(fake):
    driver = Driver()
    fake.queue(Reply(ask("Which?"), CLICK))
    driver.decide()
    driver.finish("failed", "No more questions.")
    driver.finish("skipped", "It did not complete.")
    driver.decide()
    assert result_texts(fake) == [
        (True, "No more questions."),
        (True, "Not executed. It did not complete."),
    ]


def test_a_claim_that_was_interrupted_and_then_resumed_still_makes_a_valid_request(fake):
    driver = Driver()
    driver.decide()
    driver.finish("skipped", INTERRUPTED)
    driver.decide()
    assert last_message(fake)["content"] == [text("Go on.")]


def _reversed_keys(value):
    if isinstance(value, dict):
        return {name: _reversed_keys(value[name]) for name in reversed(value)}
    return [_reversed_keys(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("model", [CURRENT, JANUARY])
def test_another_worker_sends_the_same_bytes_whatever_order_keys_were_stored_in(fake, model):
    driver = Driver(model)
    drag = act("left_click_drag", start_coordinate=[1, 2], coordinate=[3, 4])
    fake.queue(Reply(drag), Reply(ask("Which?")), Reply(CLICK, act("zoom", region=[0, 0, 90, 60])))
    for _ in range(3):
        driver.step()
    stored = [s.model_copy(update={"record": _reversed_keys(s.record)}) for s in driver.steps]

    driver.agent.decide(driver.prompt, driver.cancel)
    create(driver.config).decide(replace(driver.prompt, steps=stored), driver.cancel)
    assert fake.digests[-1] == fake.digests[-2]


def test_an_upgrade_in_the_middle_of_a_session_keeps_the_signatures_valid(fake, monkeypatch):
    driver = Driver()
    fake.queue(Reply(CLICK))
    driver.step()
    monkeypatch.setattr(prompts, "system_prompt", lambda *_, **__: "Reworded.")
    monkeypatch.setattr(prompts, "ASK_DESCRIPTION", "Reworded.")
    driver.agent = create(driver.config)
    driver.decide()
    assert "Reworded." not in json.dumps(fake.requests[-1])
    assert not fake.rejections


def test_a_record_names_its_images_and_keeps_the_raw_reply(fake):
    driver = Driver(JANUARY, kilobytes=100)
    fake.queue(Reply(CLICK))
    first, second = driver.step(), driver.step()
    assert [driver.store[name] for name in second.images] == images_in(last_message(fake))
    assert first.record["replies"][0]["content"] == fake.requests[1]["messages"][1]["content"]
    assert "preamble" in first.record
    assert len(json.dumps(second.record)) < 1500
    assert TASK in user_words(fake.requests[-1])


@pytest.mark.parametrize("batch", [1, 30])
def test_each_request_reads_all_of_the_one_before_from_the_cache(fake, batch):
    driver = Driver()
    fake.responder = lambda request: Reply(*[CLICK] * batch)
    before = driver.step().usage
    for _ in range(3):
        usage = driver.step().usage
        assert usage.cache_read_tokens == before.cache_read_tokens + before.cache_write_tokens > 0
        before = usage
