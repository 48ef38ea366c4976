"""Every adapter says when its endpoint has not counted."""

import json

import pytest

from evaluations.agents import registry
from evaluations.agents.remote.wire import parse_step
from evaluations.protocol import moves
from evaluations.protocol.plan import Limits
from tests.support import fake_anthropic as claude
from tests.support.agents.fake_models import CLAUDE, PROVIDERS, QWEN
from tests.support.agents.in_memory import CLICK, DONE, Table, error
from tests.support.agents.simulated_user import ASK, Scene, move
from tests.support.fake_openai import Status

GATEWAYS = {
    "sends none": lambda usage: None,
    "sends zeros": lambda usage: {name: 0 for name, n in usage.items() if isinstance(n, int)},
    "sends nulls": dict.fromkeys,
}


def without_output(usage):
    return {name: n for name, n in usage.items() if not name.startswith(("output", "completion"))}


@pytest.fixture(params=PROVIDERS)
def provider(request, cast):
    return cast(request.param)


@pytest.mark.parametrize("gateway", GATEWAYS)
def test_usage_that_a_gateway_spoils_is_unknown(provider, gateway):
    provider.fake.recount = GATEWAYS[gateway]
    provider.play(CLICK, DONE)
    state = Table(provider.create()).run().state
    assert (state.claim, state.unmeasured, state.usage.unreported) == ("done", ("tokens",), 2)


@pytest.mark.parametrize("gateway", [GATEWAYS["sends none"], without_output])
def test_a_limit_is_refused_at_the_first_reply_that_is_not_wholly_counted(provider, gateway):
    provider.fake.recount = gateway
    provider.play(CLICK, DONE)
    table = Table(provider.create(), limits=Limits(tokens=10**6)).run()
    assert (table.state.end.end_reason, table.done) == ("usage_unreported", [])
    assert len(provider.fake.requests) == 1


def test_so_it_is_for_a_simulated_user(provider):
    provider.fake.recount = GATEWAYS["sends none"]
    scene = Scene(provider, ASK, limits=Limits(tokens=10**6))
    scene.respond(move("answer"))
    assert scene.run().state.end.end_reason == "usage_unreported"
    assert scene.state.unmeasured == ("tokens",)


def test_trying_the_connection_tells_beforehand(provider):
    provider.fake.recount = GATEWAYS["sends none"]
    provider.fake.queue(provider.say("Blue."))
    assert "does not report usage" in registry.try_connection(provider.config())


def test_a_request_that_was_declined_leaves_the_count_exact(provider):
    provider.fake.queue(error(provider, 429), error(provider, 500))
    provider.play(DONE)
    state = Table(provider.create()).run().state
    assert state.tokens
    assert not state.usage_is_partial


@pytest.mark.parametrize(
    ("spec", "broken"),
    [(CLAUDE, claude.Reply(claude.text("Hm"), breaks="drop")), (QWEN, Status(200, body=b'{"cho'))],
)
def test_a_reply_that_broke_off_makes_a_lower_bound(cast, spec, broken):
    model = cast(spec)
    model.fake.queue(broken)
    model.play(DONE)
    state = Table(model.create(), limits=Limits(tokens=10**6)).run().state
    assert (state.claim, state.usage_is_partial) == ("done", True)


@pytest.mark.parametrize(
    ("given", "unmeasured"),
    [({}, ("tokens",)), ({"usage": {}}, ("tokens",)), ({"usage": {"input_tokens": 0}}, ())],
)
def test_a_remote_agent_is_free_only_if_it_says_so(cast, given, unmeasured):
    remote = cast("remote")
    step = parse_step(json.dumps({"observation": 1, "actions": [CLICK], **given}).encode())
    remote.fake.queue(type(step).model_validate_json(step.model_dump_json()))
    assert Table(remote.create()).run(until=moves.Act).state.unmeasured == unmeasured
