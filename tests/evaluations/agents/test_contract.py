"""What every adapter does, whatever its provider."""

import logging

import pytest

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError, AgentError, CutShortError
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.policy import Policy
from tests.support.agents.fake_models import CLAUDE, MODELS, NEUTRAL, OPENAI, PROVIDERS, QWEN
from tests.support.agents.in_memory import CLICK, DONE, TASK, Table, cancel_on, error
from vmcontrol.actions import Type

TYPE = {"action": "type", "text": '<a href="u">it\'s São João 会议</a>\n'}
ASK = {"action": "ask", "text": "Which photos?"}


@pytest.fixture(params=[*MODELS, "remote"])
def model(request, cast):
    player = cast(request.param)
    yield player
    assert not player.fake.rejections


@pytest.fixture(params=[*PROVIDERS, NEUTRAL])
def provider(request, cast):
    return cast(request.param)


def test_a_question_is_put_and_its_answer_heard(model):
    model.play(ASK, CLICK, TYPE, DONE)
    table = Table(model.create(), briefing="Never use the terminal.").run()
    assert TASK in model.heard
    assert [asked.text for asked in table.of(ev.QuestionAsked)] == ["Which photos?"]
    table.send("message", "Those from Köln.")
    table.run(until=moves.Act)
    assert "Those from Köln." in model.heard
    assert "Never use the terminal." in model.heard
    click, typed = table.run().done
    assert (click.coordinate, typed) == ((70, 42), Type(text=TYPE["text"]))
    assert [(end.claim, end.text) for end in table.of(ev.TurnEnded)] == [("done", DONE["text"])]
    assert all(step.usage.output_tokens for step in table.of(ev.StepTaken))


def test_an_interruption_drops_the_action_or_the_request_and_is_heard(model):
    model.play(CLICK)
    table = Table(model.create()).run(until=moves.Act)
    table.send("message", "Not that folder.")
    hang = model.hang()
    cancel_on(hang, table.cancel)
    with pytest.raises(CutShortError):
        table.run()
    assert hang.disconnected.wait(60)
    table.cancel.clear()
    table.send("message", "Use Archive.")
    model.play(DONE)
    assert not table.run().done
    for words in ("The user interrupted first.", "Not that folder.", "Use Archive."):
        assert model.heard.count(words) == 1


@pytest.mark.parametrize("claim", ["done", "fail"])
def test_feedback_is_heard(model, claim):
    model.play({"action": claim, "text": "That is all."}, DONE)
    table = Table(model.create()).run()
    assert table.state.claim == claim
    table.send("message", "One is missing.")
    assert table.run().state.steps == 2
    assert "One is missing." in model.heard


def test_a_refusal_is_heard_with_its_reason(model):
    model.play(CLICK, DONE)
    table = Table(model.create(), policy=Policy(approval="every_step")).run()
    table.send("refuse", "That is my only copy.")
    assert not table.run().done
    assert "That is my only copy." in model.heard


def test_claude_gets_the_users_words_after_the_results_and_never_inside_one(cast):
    model = cast(CLAUDE)
    model.play(ASK, CLICK, DONE)
    table = Table(model.create(), policy=Policy(approval="every_step")).run()
    for kind, words in [("message", "The blue ones."), ("refuse", "That is my only copy.")]:
        table.send(kind, words)
        table.run()
        result, said = model.fake.requests[-1]["messages"][-1]["content"]
        assert (result["type"], said["type"]) == ("tool_result", "text")
        assert words in said["text"]
        assert words not in str(result)


def test_a_new_worker_sends_what_the_old_one_would_have(model):
    model.play(CLICK, ASK, DONE, DONE)
    table = Table(model.create()).run()
    table.send("message", "All of them.")
    table.run(until=moves.Decide).decide()
    table.agent = model.create()
    table.run()
    assert model.fake.requests[-1] == model.fake.requests[-2]
    assert "All of them." in model.heard


def test_a_failure_is_retried_and_the_wait_can_be_cut_short(provider):
    provider.fake.queue(error(provider, 500), error(provider, 429, headers={"retry-after": "100"}))
    table = Table(provider.create())

    class Notices(list):
        def append(self, text):
            super().append(text)
            if "100.0 s" in text:
                table.cancel.set()

    table.notices = Notices()
    with pytest.raises(CutShortError):
        table.run()
    assert len(table.notices) == len(provider.fake.requests) == 2


def test_a_key_that_the_server_repeats_is_in_no_notice_error_or_log(provider, caplog):
    caplog.set_level(logging.DEBUG)
    key = provider.fake.api_key
    provider.fake.queue(error(provider, 503, f"Bad {key}"), error(provider, 401, f"Bad {key}"))
    table = Table(provider.create())
    with pytest.raises(AgentError, match=rf"Check {provider.variable}.*Bad \[key\]") as caught:
        table.run()
    assert key not in f"{caught.value} {table.notices} {caplog.text}"
    assert caught.value.__context__ is None


def test_a_configuration_is_checked_without_its_key(provider, monkeypatch):
    monkeypatch.delenv(provider.variable)
    registry.check_config(provider.config(effort="low"))
    with pytest.raises(AgentConfigError, match="effort"):
        registry.check_config(provider.config(effort="huge"))
    with pytest.raises(AgentConfigError, match=f"Set {provider.variable}"):
        provider.create()


@pytest.mark.parametrize(
    ("spec", "spelled"),
    [(CLAUDE, '"effort": "low"'), (OPENAI, '"effort": "low"'), (QWEN, '"reasoning_effort": "low"')],
)
def test_effort_is_sent(cast, spec, spelled):
    model = cast(spec)
    model.play(DONE)
    Table(model.create(effort="low")).run()
    assert spelled in model.heard


def test_trying_the_connection_makes_one_request(provider):
    provider.fake.queue(provider.say("Blue."), error(provider, 500))
    assert "answered “Blue.”" in registry.try_connection(provider.config())
    with pytest.raises(AgentError, match="500"):
        registry.try_connection(provider.config())
    assert len(provider.fake.requests) == 2
