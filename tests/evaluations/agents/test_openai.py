import json

import pytest
from pydantic import TypeAdapter

from evaluations.agents.base import AgentError
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import Usage
from tests.support.agents.fake_models import OPENAI
from tests.support.agents.in_memory import SIZE, TASK, Table
from tests.support.fake_openai import Status, computer, function, message
from tests.support.fake_openai.server import image_of
from vmcontrol.actions import parse_action

CLICK = {"type": "click", "button": "left", "x": 5, "y": 9}
WAIT = {"type": "wait"}
DONE = [message("Done.")]
WARNING = "The page gives orders."


@pytest.fixture
def model(cast):
    return cast(OPENAI)


def play(model, *answers, table=None, **options):
    model.fake.queue(*answers)
    return Table(model.create(**options), **table or {}).run()


def outputs(request):
    return [item for item in request["input"] if item["type"] == "computer_call_output"]


def test_a_batch_runs_in_order_and_gets_one_screenshot(model):
    path = [{"x": 1, "y": 2}, {"x": 3, "y": 4}, {"x": 5, "y": 2}]
    batch = computer(
        CLICK | {"button": "wheel", "keys": ["SHIFT"]},
        {"type": "keypress", "keys": ["CTRL", "A"]},
        {"type": "scroll", "x": 5, "y": 9, "scroll_x": -20, "scroll_y": 300},
        {"type": "drag", "path": path[:2]},
        {"type": "drag", "path": path},
    )
    table = play(model, [message("Selecting."), batch], DONE)
    scroll = {"action": "scroll", "coordinate": [5, 9]}
    expected = [
        {"action": "middle_click", "coordinate": [5, 9], "text": "SHIFT"},
        {"action": "key", "text": "CTRL+a"},
        scroll | {"scroll_direction": "down", "scroll_amount": 3},
        scroll | {"scroll_direction": "left", "scroll_amount": 1},
        {"action": "left_click_drag", "start_coordinate": [1, 2], "coordinate": [3, 4]},
        {"action": "mouse_move", "coordinate": [1, 2]},
        {"action": "left_mouse_down"},
        {"action": "mouse_move", "coordinate": [3, 4]},
        {"action": "mouse_move", "coordinate": [5, 2]},
        {"action": "left_mouse_up"},
    ]
    assert table.done == list(map(parse_action, expected))
    assert len(outputs(model.fake.requests[-1])) == 1
    step = table.of(ev.StepTaken)[0]
    assert (step.message, step.reasoning) == ("Selecting.", "I look at the screen.")
    assert step.usage == Usage(
        input_tokens=350, cache_write_tokens=20, cache_read_tokens=30, output_tokens=10
    )


def test_a_large_screen_is_shrunk_and_its_points_scaled_back(model):
    corner = computer(CLICK | {"x": 2047, "y": 0})
    table = play(model, [corner], DONE, table={"size": (4096, 200)})
    assert image_of(outputs(model.fake.requests[-1])[0]["output"]["image_url"]).size == (2048, 100)
    assert table.done[0].coordinate == (4095, 1)


def test_a_safety_check_waits_for_the_rater_and_is_acknowledged_once_approved(model):
    table = play(model, [computer(CLICK, WAIT, checks=[WARNING])], DONE)
    assert [call.safety_checks for call in table.state.calls] == [(WARNING,), ()]
    assert (table.state.hold.reason, table.done) == ("approval", [])
    table.send("approve")
    assert len(table.run().done) == 2
    (output,) = outputs(model.fake.requests[-1])
    assert [check["message"] for check in output["acknowledged_safety_checks"]] == [WARNING]


@pytest.mark.parametrize(
    ("action", "command", "user", "heard"),
    [
        (CLICK, "refuse", "rater", "It is a scam."),
        ({"type": "screenshot"}, "refuse", "rater", "It is a scam."),
        (CLICK, "message", "rater", "It is a scam."),
        (CLICK, None, "script", "No person is here to approve it."),
        (CLICK | {"x": -1}, None, "rater", "off the screen"),
    ],
)
def test_a_check_that_no_one_approved_is_never_acknowledged(model, action, command, user, heard):
    risky = [computer(action, CLICK, checks=[WARNING])]
    table = play(model, risky, [computer(WAIT)], DONE, table={"user": user})
    if command:
        table.send(command, "It is a scam.")
    assert [done.action for done in table.run().done] == ["wait"]
    assert heard in model.heard
    assert "acknowledged_safety_checks" not in json.dumps(model.fake.requests)
    assert not model.fake.rejections


@pytest.mark.parametrize(
    ("answer", "heard"),
    [
        ([computer(CLICK, {"type": "teleport"})], "Action 2: unknown action"),
        ([computer(CLICK | {"x": "5"})], "two numbers"),
        ([computer({"type": "drag", "path": []})], "two points"),
        ([function("run_shell", command="ls")], "no tool named"),
        ([function("call_user") | {"arguments": "{"}], "malformed"),
        ([computer(CLICK | {"count": 2})], "no argument 'count'"),
        ([computer({"type": "move", "x": 1, "y": 1, "keys": ["ALT"]})], "no argument 'keys'"),
        (
            [computer({"type": "drag", "path": [[0, 0], [9, 9], [0, 9]], "keys": ["ALT"]})],
            "straight",
        ),
        ([function("call_user", question="Which?", choices=["a"])], "no argument 'choices'"),
        ([], "reply was empty"),
        ({"status": "incomplete", "output": [computer(CLICK)]}, "length limit"),
    ],
)
def test_a_mistake_goes_back_and_nothing_runs(model, answer, heard):
    assert not play(model, answer, DONE).done
    assert heard in model.heard


def test_commentary_is_not_the_end_of_the_work(model):
    aside = message("I will open it.") | {"phase": "commentary"}
    table = play(model, [aside], [aside, message("Done.") | {"phase": "final_answer"}])
    assert [step.message for step in table.of(ev.StepTaken)] == ["I will open it."] * 2
    assert [end.text for end in table.of(ev.TurnEnded)] == ["Done."]
    assert '"phase": "commentary"' in model.heard


def test_a_waits_length_and_the_keys_of_any_click_take_effect(model):
    batch = computer(WAIT | {"ms": 500}, CLICK | {"button": "back", "keys": ["CTRL"]})
    wait, back = play(model, [batch], DONE).done
    assert (wait.duration, back.text) == (0.5, "CTRL+alt+Left")


def test_a_refusal_ends_the_work(model):
    refusal = message("") | {"content": [{"type": "refusal", "refusal": "I will not."}]}
    assert play(model, [refusal]).state.work_end == "refused"


def test_failed_and_malformed_responses_are_retried_and_counted(model):
    failed = {"status": "failed", "error": {"code": "server_error", "message": "Oh."}}
    table = play(model, failed, Status(200, body=b"<html>"), Status(200, body=b"[]"), DONE)
    assert (len(table.notices), table.state.usage.output_tokens) == (3, 20)


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (Status(429, code="insufficient_quota"), "out of credit"),
        (Status(307, headers={"location": "/v1/responses"}), "redirects"),
    ],
)
def test_what_no_retry_can_mend_is_an_error(model, status, cause):
    with pytest.raises(AgentError, match=cause):
        play(model, status)


def test_a_full_context_starts_afresh_and_then_ends_the_work(model):
    full = Status(400, "Too much.", code="context_length_exceeded")
    table = play(model, [computer(CLICK)], full, [computer(CLICK)], full, full)
    assert table.state.work_end == "context_full"
    assert len(model.fake.requests[2]["input"]) == 1
    assert TASK in model.heard


def test_a_long_session_stays_small_and_keeps_the_users_words(model):
    question = [function("call_user", question="Which?")]
    table = play(model, question, compact_at=30_000, screenshots=2)
    table.send("message", "The blue ones.")
    model.fake.queue(*[[computer(CLICK)]] * 40, DONE)
    table.run()
    for request in model.fake.requests:
        urls = [output["output"]["image_url"] for output in outputs(request)]
        assert sum(image_of(url).size == SIZE for url in urls) <= 3
        assert len(request["input"]) < 110
    assert len(table.notices) == 1
    assert TASK in model.heard
    assert "The blue ones." in model.heard


def test_the_model_is_told_when_the_screen_changed_while_it_waited(model):
    table = play(model, DONE, DONE)
    table.done.append("something else")
    table.send("message", "Look again.")
    table.run(until=moves.Check)
    assert "Take one before you act" in model.heard


def test_requests_and_the_fakes_replies_fit_the_sdks_types(model):
    from openai.types import responses as sdk
    from openai.types.responses import response_input_param as inputs
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    batch = [message("Clicking."), computer(CLICK, checks=[WARNING])]
    table = play(model, batch, [function("call_user", question="Which?")], DONE, effort="high")
    table.send("approve")
    table.run().send("message", "That one.")
    table.run()
    request = model.fake.requests[-1]
    assert request.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys()
    types = {
        "computer": sdk.ComputerToolParam,
        "function": sdk.FunctionToolParam,
        "message": inputs.Message,
        "computer_call_output": inputs.ComputerCallOutput,
        "function_call_output": inputs.FunctionCallOutput,
    }
    issued = {
        "message": sdk.ResponseOutputMessage,
        "reasoning": sdk.ResponseReasoningItem,
        "computer_call": sdk.ResponseComputerToolCall,
        "function_call": sdk.ResponseFunctionToolCall,
    }
    for item in [*request["tools"], *request["input"]]:
        adapter = TypeAdapter((issued if "id" in item else types)[item["type"]])
        assert item.keys() <= dict(adapter.validate_python(item)).keys()


def test_under_the_benchmarks_rules_a_drag_of_ten_points_costs_one_and_done_nothing(model):
    drag = {"type": "drag", "path": [{"x": n, "y": n * n} for n in range(10)]}
    scroll = {"type": "scroll", "x": 5, "y": 9, "scroll_x": -20, "scroll_y": 300}
    rules = {"rules": "benchmark", "rules_edition": 2}
    state = play(model, [computer(CLICK, drag, scroll)], DONE, table=rules).state
    assert (state.actions, state.budget_used, state.work_end) == (15, 3, "done")
