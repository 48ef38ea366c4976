import json
from itertools import count

import pytest

from evaluations.agents.base import CutShortError
from evaluations.agents.claude import create
from evaluations.agents.claude.prompts import SUMMARY_REQUEST
from evaluations.protocol.calls import Usage
from tests.support.agents.claude_driver import CURRENT, JANUARY, NOVEMBER, TASK, Driver, billed
from tests.support.fake_anthropic import (
    HttpError,
    Reply,
    act,
    ask,
    images_in,
    text,
    user_words,
)

PRESS = Reply(text("Next."), act("key", text="Down"))
NOTES = Reply(text("Half are moved."))
FULL = Reply(text("So"), stop_reason="model_context_window_exceeded")


def wants_notes(request):
    return request["messages"][-1]["content"][-1] == text(SUMMARY_REQUEST)


def pressing(request):
    return NOTES if wants_notes(request) else PRESS


def restarts(driver):
    return [step.number for step in driver.steps if "restart" in step.record]


def under_way(fake, *arguments, **options):
    driver = Driver(*arguments, **options)
    fake.responder = pressing
    driver.step()
    driver.step()
    return driver


def slow(*values):
    return pytest.param(*values, marks=[pytest.mark.slow, pytest.mark.timeout(900)])


@pytest.mark.parametrize(
    ("model", "size", "kilobytes"),
    [
        slow(CURRENT, (1920, 1080), 100),
        slow(CURRENT, (1920, 1080), 600),
        slow("claude-opus-5", (2560, 1440), 200),
        slow(NOVEMBER, (1920, 1080), 200),
        slow("claude-opus-4-5", (1280, 800), 200),
        slow(JANUARY, (1280, 800), 100),
    ],
)
def test_three_hundred_steps_stay_in_the_limits_and_keep_the_users_words(
    fake, model, size, kilobytes
):
    turns = count(1)

    def respond(request):
        if wants_notes(request):
            return NOTES
        turn = next(turns)
        if turn % 50 == 0:
            return Reply(act("key", text="Up"), act("zoom", region=[0, 0, 300, 200]))
        return {7: Reply(ask("Which folder?")), 120: Reply(text("All moved."))}.get(turn, PRESS)

    driver = Driver(model, size, kilobytes=kilobytes)
    fake.responder = respond
    said = {30: "Leave the cat.", 121: "Now rename them.", 200: "Use lower case."}
    for number in range(1, 301):
        driver.messages += [said[number]] if number in said else []
        if number % 70 == 0:
            driver.agent = create(driver.config)
        assert driver.step().halt is None

    assert not fake.rejections
    assert 2 <= len(restarts(driver)) <= 12
    heard = user_words(fake.requests[-1])
    story = [TASK, said[30], "All moved.", said[121], said[200]]
    story[1:1] = ["Which folder?", "The blue one."]
    assert [heard.count(words) for words in story] == [1] * len(story)
    assert sorted(story, key=heard.index) == story
    assert "Half are moved." in heard
    assert max(len(json.dumps(step.record)) for step in driver.steps[1:]) < 3500
    usage = sum((step.usage for step in driver.steps), Usage())
    assert usage == billed(fake)
    assert usage.cache_read_tokens > 10 * (usage.cache_write_tokens + usage.input_tokens)


def test_heavy_screens_start_a_new_conversation_before_the_request_is_too_large(fake):
    driver = under_way(fake, kilobytes=4000)
    for _ in range(6):
        driver.step()
    assert restarts(driver) == [5]
    assert not fake.rejections


def test_many_small_screens_start_a_new_conversation_before_there_are_too_many(fake):
    driver = Driver(JANUARY, (320, 200))
    batch = Reply(*[act("key", text="Down"), act("screenshot")] * 15)
    fake.responder = lambda request: NOTES if wants_notes(request) else batch
    for _ in range(9):
        driver.step()
    assert restarts(driver) == [8]
    assert not fake.rejections


@pytest.mark.parametrize(("kilobytes", "looks", "sent"), [(0, 120, 20), (4000, 9, 2)])
def test_a_batch_with_too_many_screenshots_keeps_the_latest(fake, kilobytes, looks, sent):
    driver = Driver(kilobytes=kilobytes)
    fake.queue(Reply(*[act("key", text="Down"), act("screenshot")] * looks))
    driver.step()
    driver.decide()
    images = images_in(fake.requests[-1]["messages"][-1])
    assert (len(images), images[-1]) == (sent, driver.store[driver.screen])
    assert user_words(fake.requests[-1]).count("left out") == looks - sent


def test_a_new_conversation_carries_the_latest_results_words_and_screen(fake):
    driver = Driver(size=(800, 600))
    fake.queue(Reply(act("zoom", region=[0, 0, 60, 60]), act("key", text="hyper")), FULL, NOTES)
    driver.decide()
    driver.finish()
    driver.finish("failed", "unknown key 'hyper'")
    driver.messages = ["Hurry up."]
    decision = driver.decide()
    [opening] = fake.requests[-1]["messages"]
    heard = user_words(fake.requests[-1])
    story = [TASK, "Half are moved.", "unknown key 'hyper'", "Hurry up."]
    assert sorted(story, key=heard.index) == story
    assert images_in(opening) == [driver.store[name] for name in decision.images]
    assert decision.images[1:] == (driver.screen,)
    assert decision.record["restart"]["notes"] == "Half are moved."


def test_an_answer_that_arrives_as_the_conversation_is_cleared_is_kept(fake):
    driver = Driver()
    fake.queue(Reply(ask("Which?")), FULL, NOTES, PRESS, FULL, NOTES)
    for _ in range(3):
        driver.step()
        assert user_words(fake.requests[-1]).count("The blue one.") == (len(driver.steps) > 1)


@pytest.mark.parametrize(
    "overflow", [FULL, HttpError(413), HttpError(400, "prompt is too long: 9 tokens > 8 maximum")]
)
def test_an_overflow_that_was_not_foreseen_is_recovered_from(fake, overflow):
    driver = under_way(fake)
    fake.queue(overflow)
    assert driver.step().calls[0].action.action == "key"
    assert restarts(driver) == [3]
    assert sum((step.usage for step in driver.steps), Usage()) == billed(fake)


def test_a_model_that_acts_when_asked_for_notes_is_asked_again_without_tools(fake):
    driver = under_way(fake)
    fake.queue(FULL, Reply(act("type", text="stray")))
    assert driver.step().calls[0].action.text == "Down"
    assert fake.requests[-2]["tool_choice"] == {"type": "none"}
    assert "Half are moved." in user_words(fake.requests[-1])


@pytest.mark.parametrize("no_notes", [FULL, Reply()])
def test_without_new_notes_the_old_ones_and_the_latest_steps_are_passed_on(fake, no_notes):
    driver = under_way(fake)
    fake.queue(FULL, NOTES, PRESS, FULL, no_notes)
    driver.step()
    driver.step()
    heard = user_words(fake.requests[-1])
    assert all(words in heard for words in (TASK, "Half are moved.", 'Next. key {"text": "Down"}'))


def test_a_refusal_to_write_notes_halts_like_any_other(fake):
    driver = under_way(fake)
    fake.queue(FULL, Reply(stop_reason="refusal"))
    assert driver.decide().halt == "refused"
    assert wants_notes(fake.requests[-1])


def test_a_cancellation_while_summing_up_loses_nothing(fake):
    def interrupted(request):
        driver.cancel.set()
        return NOTES

    driver = under_way(fake)
    fake.queue(FULL, interrupted)
    with pytest.raises(CutShortError):
        driver.decide()
    driver.cancel.clear()
    driver.step()
    assert len(fake.requests[-1]["messages"]) == 5


def test_a_long_task_does_not_clear_the_conversation_at_every_step(fake):
    driver = Driver(compact_at=30_000)
    driver.messages = ["word " * 30_000]
    fake.responder = pressing
    for _ in range(12):
        driver.step()
    assert 1 <= len(restarts(driver)) <= 2


@pytest.mark.parametrize("earlier_steps", [0, 2])
def test_words_that_no_context_can_hold_halt_the_session(fake, earlier_steps):
    driver = Driver(JANUARY, (800, 600))
    fake.responder = pressing
    for _ in range(earlier_steps):
        driver.step()
    driver.messages = ["word " * 200_000]
    decision = driver.decide()
    assert (decision.halt, decision.calls) == ("context_full", ())
    assert "too long" in decision.message
