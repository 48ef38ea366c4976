"""An interactive starter task, through the real runner and on a real sandbox."""

import json

import pytest

from evaluations.catalog import library
from evaluations.fleet import backends
from evaluations.protocol.plan import DesktopConfig
from evaluations.sessions import control
from tests.support.agents.fake_models import MODELS, OPENAI, QWEN
from tests.support.installation import wait_for
from tests.support.sessions.live import Live

SIZE = (1920, 1080)


@pytest.fixture
def solve(site, transactional_db, cast):
    started = []

    def solve(spec, user=None):
        task = library.resolve_pack("starter").tasks.get(key__endswith="09-delete-proposal")
        model = cast(spec, SIZE)
        model.play(*task.definition["solution"])
        plan = control.plan_session(
            task,
            model.config(),
            with_rater=False,
            user_model=user and user.config(),
            desktop=DesktopConfig(),
        )
        started.append(Live(control.start_session(task, plan)))
        started[-1].end(240)
        assert not model.fake.rejections
        return started[-1], model

    yield solve
    for live in started:
        control.stop_session(live.id)
    wait_for(lambda: not backends.backend("sandbox").names(), "every desktop to be destroyed")


def test_a_simulated_user_answers_and_accepts(solve, cast):
    user = cast(QWEN)
    user.fake.queue(
        json.dumps({"move": "next", "message": "The meadow one: proposal-green.txt."}),
        json.dumps({"move": "accept"}),
    )
    live, model = solve(OPENAI, user)
    assert (live.state.end.outcome, live.state.end.end_reason) == ("passed", "accepted")
    assert [said.actor for said in live.events("user_message")] == ["script", "model:Qwen3-VL-8B"]
    assert "The meadow one" in model.heard
    assert model.fake.api_key not in "".join(event.model_dump_json() for event in live.events())


@pytest.mark.slow
def test_a_simulated_user_that_fails_is_an_error_and_the_script_does_not_speak(solve, cast):
    user = cast(QWEN)
    user.fake.queue(*["I am not sure."] * 3)
    live, _ = solve(OPENAI, user)
    assert (live.state.end.outcome, live.state.end.end_reason) == ("error", "user_error")
    assert [said.purpose for said in live.events("user_message")] == ["instruction"]


@pytest.mark.slow
@pytest.mark.parametrize("spec", MODELS)
def test_each_adapter_asks_and_finishes(solve, spec):
    live, model = solve(spec)
    assert (live.state.end.outcome, live.state.questions) == ("passed", 1), live.state.end
    assert "Keep the other two." in model.heard
