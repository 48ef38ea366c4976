"""A provider's failure earns another try. What may be the agent's own doing does not."""

import pytest

from evaluations import stalls
from evaluations.agents.base import AgentError
from evaluations.agents.shared import retrying
from tests.support.agents.fake_models import OPENAI, PROVIDERS, QWEN
from tests.support.agents.in_memory import CLICK, DONE, Table, error
from tests.support.fake_openai import Hang


@pytest.fixture(params=PROVIDERS)
def provider(request, cast):
    return cast(request.param)


def blame_for(model, *failures, steps):
    model.play(*[CLICK] * steps)
    model.fake.queue(*failures)
    with pytest.raises(AgentError) as caught:
        Table(model.create(retries=0)).run()
    return caught.value.blame


@pytest.mark.parametrize(
    ("status", "message", "steps", "blame"),
    [
        (400, "The model takes no images.", 0, "provider"),
        (400, "A tool call in the history is malformed.", 1, "unknown"),
        (400, "Your credit balance is too low.", 1, "provider"),
        (401, "The key was revoked.", 1, "provider"),
        (429, "Slow down.", 1, "provider"),
        (500, "Oh dear.", 1, "provider"),
    ],
)
def test_only_an_objection_to_the_agents_own_history_is_in_doubt(
    provider, status, message, steps, blame
):
    assert blame_for(provider, error(provider, status, message), steps=steps) == blame


@pytest.mark.parametrize(
    ("code", "blame"),
    [
        ("invalid_prompt", "unknown"),
        ("server_error", "provider"),
        ("insufficient_quota", "provider"),
    ],
)
def test_so_it_is_for_a_response_that_failed(cast, code, blame):
    failed = {"status": "failed", "error": {"code": code, "message": "No."}}
    assert blame_for(cast(OPENAI), failed, steps=1) == blame


@pytest.mark.parametrize("reason", ["abort", "error"])
def test_a_reply_that_the_server_broke_off_is_not_the_models_unreadable_one(cast, reason):
    model = cast(QWEN)
    model.fake.queue({"message": {"content": "<tool_call>{"}, "finish_reason": reason})
    model.play(DONE)
    state = Table(model.create(parse_retries=0)).run().state
    assert (state.claim, state.steps) == ("done", 1)


def test_the_wait_before_a_retry_is_a_stall(provider):
    provider.fake.queue(error(provider, 429, headers={"retry-after": "0.2"}))
    provider.play(DONE)
    with stalls.waited_out(0):
        Table(provider.create()).run()
        assert stalls.current().seconds >= 0.2


@pytest.mark.parametrize("keeps_alive", [False, True])
def test_a_silent_model_is_given_up_with_retries_left_and_costs_the_agent_no_time(
    provider, monkeypatch, keeps_alive
):
    monkeypatch.setattr(retrying, "MOST_LOST_SECONDS", 0.5)
    provider.fake.queue(*(Hang(keeps_alive=keeps_alive) for _ in range(9)))
    with stalls.waited_out(0):
        with pytest.raises(AgentError, match=r"Gave up after \d+ s") as caught:
            Table(provider.create(silence_seconds=0.3)).run()
        assert stalls.current().seconds >= 0.5
    assert caught.value.blame == "provider"
    assert len(provider.fake.requests) <= 2
