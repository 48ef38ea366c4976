import json

import pytest

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError, AgentError, CutShortError
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.plan import Phase, Trigger
from evaluations.users.model import TRIES
from tests.support.agents.fake_models import PROVIDERS, QWEN
from tests.support.agents.in_memory import cancel_on
from tests.support.agents.simulated_user import ASK, PHASES, Scene, move
from tests.support.fake_anthropic import Reply
from tests.support.fake_openai import Status
from tests.support.fake_openai import message as said

DONE = {"action": "done", "text": "It is written."}


@pytest.fixture(params=PROVIDERS)
def model(request, cast):
    return cast(request.param)


def test_a_model_plays_a_whole_session_and_hears_of_no_phase_before_it_is_due(model):
    scene = Scene(model, ASK, *[DONE] * 5)
    for reply, phase, known in [
        (move("answer", "Nothing yet."), 1, ["ALPHA"]),
        (move("reject", "It is misspelt."), 1, ["ALPHA", "BRAVO"]),
        (move("next", "Now the second word."), 2, ["ALPHA", "BRAVO"]),
        (move("next", "And the third."), 3, ["ALPHA", "BRAVO", "CHARLIE"]),
        (move("reject", "Save it."), 3, ["ALPHA", "BRAVO", "CHARLIE"]),
    ]:
        exchange = scene.respond(reply).exchange
        assert [word for word in ("ALPHA", "BRAVO", "CHARLIE") if word in model.heard] == known
        spoke = scene.of(ev.UserSpoke)[-1]
        assert (spoke.text, spoke.phase) == (reply["message"], phase)
        assert spoke.actor == exchange.actor == f"model:{model.model}"
        assert exchange.record["replies"] == [json.dumps(reply)]
    for words in ("curt", ASK["text"], "It is misspelt.", "base64"):
        assert words in model.heard
    scene.respond(f"```json\n{json.dumps(move('accept'))}\n```")
    assert scene.state.work_end == "accepted"
    assert scene.state.user_usage.output_tokens
    assert not model.fake.rejections


def test_it_is_asked_for_no_reasoning_and_its_last_object_counts(model):
    question = {"action": "ask", "text": "Well. " * 1000 + "Which one?"}
    scene = Scene(model, question)
    draft, final = (json.dumps(move("answer", text)) for text in ("A draft.", 'Use {"a": 1}.'))
    reply = scene.respond(f"{draft} or {final[:-1]}", f"In {{short}}: {draft}. Rather:\n{final}")
    assert (reply.command.text, reply.exchange.reasoning) == ('Use {"a": 1}.', "So it seems.")
    assert question["text"] in model.heard
    assert "reasoning" not in model.heard


def test_a_refusal_is_reported_as_one_and_not_asked_for_again(model):
    scene = Scene(model, ASK)
    refusals = {
        "anthropic": Reply(stop_reason="refusal"),
        "openai": [said("") | {"content": [{"type": "refusal", "refusal": "No."}]}],
        "qwen": {"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"},
    }
    model.fake.queue(refusals[model.kind])
    with pytest.raises(AgentError, match="The model refused") as caught:
        scene.respond()
    assert caught.value.usage.tokens
    assert len(model.fake.requests) == 1


def test_under_the_benchmark_rules_it_can_only_deliver_the_phase(cast):
    scene = Scene(cast(QWEN), DONE, rules="benchmark")
    reply = scene.respond(move("reject"), move("accept"), move("next"))
    assert (scene.state.phase, len(reply.exchange.record["replies"])) == (2, 3)
    assert "The move must be next." in scene.model.heard


@pytest.mark.parametrize(
    "bad",
    ["Sure!", move("stop"), move(["answer"]), move("answer", " "), move("answer", "x" * 10_001)],
    ids=range(5),
)
def test_unusable_replies_end_in_an_error_that_counts_their_tokens(cast, bad):
    scene = Scene(cast(QWEN), ASK)
    with pytest.raises(AgentError, match="unusable") as caught:
        scene.respond(*[bad] * TRIES)
    assert caught.value.usage.output_tokens == 10 * TRIES


def test_it_is_cut_short_with_what_it_has_used(model):
    scene = Scene(model, ASK)
    scene.queue("Hm.")
    cancel_on(model.hang(), scene.cancel)
    with pytest.raises(CutShortError) as caught:
        scene.respond()
    assert caught.value.usage.output_tokens


def test_it_judges_a_condition_without_the_next_phase(model):
    trigger = Trigger(type="llm_judge", condition="The menu is open.")
    phases = [Phase(instruction="Write ALPHA.", trigger=trigger), PHASES[1]]
    scene = Scene(model, *[{"action": "screenshot"}] * 2, phases=phases)
    scene.queue({"met": "no"}, {"met": False}, {"met": True})
    for _ in range(2):
        scene.append(scene.user.judge(scene.run(until=moves.Judge).cue, scene.cancel))
    assert [judged.condition_met for judged in scene.of(ev.UserModelCalled)] == [False, True]
    assert "The menu is open." in model.heard
    assert "BRAVO" not in json.dumps(model.fake.requests)
    assert scene.run().cue.due_instruction == "Add BRAVO."


def test_a_server_that_takes_no_schema_is_asked_without(cast):
    scene = Scene(cast(QWEN), ASK)
    scene.model.fake.queue(Status(400, "Unknown field response_format."))
    scene.respond(move("answer"))
    assert ["response_format" in request for request in scene.model.fake.requests] == [True, False]


@pytest.mark.parametrize("spec", ["noop", "remote", "openai:", "chat:with-no-url"])
def test_only_a_model_that_can_be_reached_plays_the_user(spec):
    with pytest.raises(AgentConfigError):
        registry.parse_user_spec(spec)
