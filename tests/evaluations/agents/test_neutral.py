"""The agent for models that were trained on the neutral exports."""

import json
from hashlib import sha256
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError, AgentError, Prompt
from evaluations.agents.neutral import replies
from evaluations.agents.neutral.prompts import RECENT_TURNS, NeutralPrompts
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.guardrails.briefing import briefing
from evaluations.models import StoredAgent
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.marks import Mark
from evaluations.protocol.turns import turns_of
from evaluations.store.hashed_files import IMAGES
from evaluations.store.screenshots import with_marks
from tests.support.agents.fake_models import NEUTRAL
from tests.support.agents.in_memory import CLICK, DONE, Table
from tests.support.agents.neutral_requests import compare_with_the_export
from tests.support.fake_openai import Status
from tests.support.sessions.modelled import corrected
from tests.support.sessions.played import GUARDED, SIZE, Stage, click, rows_of
from vmcontrol.errors import InvalidActionError

TYPE = {"action": "type", "text": "会议\n"}


@pytest.fixture
def model(cast):
    player = cast(NEUTRAL)
    yield player
    assert not player.fake.rejections


def decide(stage, model, reply):
    """One step by a new agent, as after a change of worker. Its actions have yet to run."""
    assert stage.settle().move == moves.Decide()
    model.fake.queue(reply if isinstance(reply, str) else json.dumps(reply))
    state = stage.state
    prompt = Prompt(
        steps=stage.of_kind("step"),
        results=state.results,
        messages=state.messages,
        screen=IMAGES.put(with_marks(IMAGES.get(state.screen), state.marks), "webp"),
        screen_size=SIZE,
        may_ask=state.may_ask,
        images=IMAGES,
        notify=print,
        briefing=briefing(state.plan),
        turns=lambda: turns_of(stage.events, state.plan, with_screens=False),
        unmarked_screen=state.screen,
    )
    stage.append(model.create().decide(prompt, Event()).event(state.steps + 1))
    return stage


def test_each_request_is_the_exported_prompt_of_its_step(db, model, tmp_path):
    config = model.config().model_copy(update={"prompt": "Be brief."})
    stage = Stage("agent_asks", "agent_done", agent=config, policy=GUARDED)

    def step(reply):
        return decide(stage, model, reply).settle()

    step([{"action": "ask", "text": "Which one?"}, CLICK])
    point = Mark(box=(30, 40, 30, 40), screen=SIZE)
    stage.command("message", "The 第二 one \ud83d.", advance=True, mark=point)
    step([CLICK, TYPE])
    step("I would click it.")
    decide(stage, model, [CLICK, TYPE]).command("message", "Not there.")
    step([{"action": "right_click"}, TYPE]).answer("refuse", "Use the menu.")
    stage.drive(click(3), click(4))
    step([DONE]).command("message", "This is missing.", mark=Mark(box=(1, 2, 9, 8), screen=SIZE))
    for x in range(RECENT_TURNS + 2):
        step([{"action": "left_click", "coordinate": [x, 9]}])
    step([DONE]).command("accept").check(1).rate({1: "right", 2: "right", 6: "right"})

    requests = model.fake.requests
    assert compare_with_the_export(stage.row.id, requests, tmp_path / "parent") == 25
    for words in ("Be brief.", "Which one?", "one ?.", "points at [30, 40]", "marks a box"):
        assert words in model.heard
    for words in ("Not there.", "Use the menu.", "Steps left out"):
        assert words in model.heard
    assert "[4, 5]" in json.dumps(requests[5])

    sent_before = len(requests)
    stage = stage.rewind(4, shade=2).command("message", "Try again.")
    step([TYPE])
    step([DONE]).command("accept").check(1)
    assert compare_with_the_export(stage.row.id, requests[sent_before:], tmp_path / "branch") == 2
    assert "Not there." not in model.heard


def test_its_own_format_is_the_neutral_one(db, cast, tmp_path):
    corrected(cast(NEUTRAL, SIZE))
    pairs = {}
    for style in ("neutral", "native"):
        write_export("dpo", Selection(style=style), tmp_path / style)
        [pairs[style]] = rows_of(tmp_path / style)
    native = {key: [*map(json.loads, pairs["native"][key])] for key in ("prompt", "chosen")}
    assert native["chosen"] == pairs["neutral"]["chosen"]
    assert native["prompt"][:-1] == pairs["neutral"]["prompt"][:-1]


def test_the_instructions_do_not_change_by_accident():
    [[system], _] = NeutralPrompts([], (1920, 1080), "").before(0)
    assert sha256(system.text.encode()).hexdigest().startswith("39a762433a1f")


def test_a_large_screen_is_sent_at_its_own_size(model):
    model.play({"action": "left_click", "coordinate": [2500, 1400]}, DONE)
    table = Table(model.create(), size=(2560, 1440)).run(until=moves.Act)
    assert [image.size for image in model.fake.images(model.fake.requests[0])] == [(2560, 1440)]
    assert table.state.pending_calls[0].action.coordinate == (2500, 1400)


@pytest.mark.parametrize(
    "reply",
    [json.dumps([CLICK]), json.dumps(CLICK), f"```json\n{json.dumps([CLICK])}\n```"],
)
def test_a_lone_action_and_a_fence_are_read_too(model, reply):
    model.fake.queue(f"<think>It is there.</think> {reply}")
    decision = Table(model.create()).run(until=moves.Decide).decide()
    assert [call.action.coordinate for call in decision.calls] == [(70, 42)]
    assert decision.reasoning == "It is there."
    assert decision.exchange.request == model.fake.requests[0]
    assert reply in decision.exchange.reply["choices"][0]["message"]["content"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Click the folder.", "It is not JSON."),
        ("", "It is not JSON."),
        pytest.param("[" * 5000, "It is not JSON.", id="deep"),
        ("[]", "one or more actions"),
        ("7", "one or more actions"),
        (json.dumps([CLICK, {"action": "fly"}]), "step 2: unknown action 'fly'"),
        (json.dumps([{"action": "invalid", "error": "x"}]), "unknown action 'invalid'"),
        (json.dumps([CLICK | {"button": "right"}]), "button"),
        ({"message": {"content": json.dumps([CLICK])}, "finish_reason": "length"}, "length limit"),
    ],
)
def test_nothing_of_an_unreadable_reply_runs_and_the_model_is_told_why(model, reply, cause):
    model.fake.queue(reply)
    model.play(DONE)
    assert not Table(model.create()).run().done
    told, _ = model.fake.requests[-1]["messages"][-1]["content"]
    assert "nothing was done" in told["text"]
    assert cause in told["text"]


def test_only_unreadable_replies_in_a_row_end_the_work(model):
    model.fake.queue("One.", json.dumps([CLICK]), "Two.", "Three.")
    table = Table(model.create(parse_retries=1)).run()
    assert (table.state.work_end, table.state.steps) == ("unparseable", 4)
    assert [step.message for step in table.of(ev.StepTaken)][:3] == ["One.", "", "Two."]


def test_a_prompt_that_does_not_fit_is_not_shortened(model):
    model.fake.queue(Status(400, "The maximum context length is 512 tokens."), Status(413))
    assert Table(model.create()).run().state.work_end == "context_full"
    with pytest.raises(AgentError, match="too large"):
        Table(model.create()).run()
    assert len(model.fake.requests) == 2


_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(), lambda each: st.lists(each, max_size=4)
)
_ACTIONS = st.fixed_dictionaries(
    {"action": st.sampled_from(["left_click", "type", "wait", "done"]) | _VALUES},
    optional=dict.fromkeys(("coordinate", "text", "duration", "note"), _VALUES),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text() | st.lists(_ACTIONS | _VALUES, max_size=3).map(json.dumps))
def test_any_reply_is_read_whole_or_refused(reply):
    try:
        entries = replies.read(reply)
    except InvalidActionError:
        return
    assert [each.action for each, _ in entries] == [each["action"] for each in json.loads(reply)]


@pytest.mark.parametrize("option", ["version=3", "screenshots=2", "max_pixels=100000"])
def test_an_option_that_would_change_the_prompt_is_refused(option):
    config = registry.parse_spec("neutral:m", "http://127.0.0.1:1/v1", [option])
    with pytest.raises(AgentConfigError, match=f"has no option {option.partition('=')[0]}"):
        registry.check_config(config)


def test_it_is_stored_with_its_server_and_can_act(admin_client):
    add, form = "/admin/evaluations/storedagent/add/", {"name": "ours", "kind": "neutral"}
    assert "Give the URL" in admin_client.post(add, form | {"model": "m"}).text
    admin_client.post(add, form | {"model": "m", "endpoint": "http://127.0.0.1:1/v1"})
    stored = StoredAgent.objects.get()
    assert (stored.can_act, stored.can_play_user) == (True, False)
