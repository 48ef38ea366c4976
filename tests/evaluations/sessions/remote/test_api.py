"""The HTTP API on a real server, against the real mailbox. The test plays the runner."""

import base64
import io
import json
import threading
from uuid import uuid4

import pytest
from PIL import Image

from evaluations.agents.base import AgentError, CutShortError
from evaluations.agents.remote import JOINED
from evaluations.models import Event, RemoteTurn
from evaluations.protocol.branching import inherit
from evaluations.protocol.calls import Call, CallResult
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import Origin
from evaluations.sessions import remote
from evaluations.sessions.remote import spellings, tokens
from evaluations.store import traces
from evaluations.store.hashed_files import IMAGES
from frontend.live.hub import hub
from tests.support.installation import wait_for
from tests.support.sessions import protocol as played
from tests.support.sessions.remote_table import DONE
from vmcontrol.actions import CursorPosition, Key, Zoom


def test_an_agent_that_joins_a_branch_is_told_the_task_and_all_since(table):
    parent = played.Table(played.make_plan()).step(played.ASK).answer("message", "The red one.")
    parent.step(played.CLICK).answer("message", "Slowly.").step(played.CLICK).step(played.DONE)
    *copied, branched = inherit(parent.events, Origin(session="parent", step=4), "rater:x")
    traces.insert(table.id, [*copied, *traces.stamp([branched], after=len(copied))])
    table.row.update(branch_step=4)
    notices = []
    steps = parent.of_kind("step")
    decided = table.decide(
        steps=steps[:3], messages=["Try again."], briefing="Be brief.", notify=notices.append
    )
    assert notices == []
    seen = table.observe()
    asked = "[You asked: Which one?]\nThe red one."
    assert seen["messages"] == ["phase 1", asked, "Slowly.", "Try again."]
    assert [(s["step"], s["results"][0]["status"]) for s in seen["earlier_steps"]] == [
        (1, "ok"),
        (2, "ok"),
    ]
    assert "Briefing: Be brief." in table.shell("observe").output
    table.step()
    decided.result(60)
    assert notices == [JOINED]
    table.decide(steps=steps, messages=[])
    assert (table.observe()["messages"], table.observe()["earlier_steps"]) == ([], [])


def test_history_tells_the_conversation_and_what_became_of_each_step(table):
    past = played.Table(played.make_plan()).step(played.ASK).answer("message", "The red one.")
    past.step(played.CLICK).answer("message", "Slowly.")
    traces.insert(table.id, past.events)
    table.decide(steps=past.of_kind("step"))
    assert "history" not in table.observe()
    history = table.call("observation?with=history")[1]["history"]
    told = ["phase 1", "Which one?", "The red one.", "Slowly.", "Step 1", "Step 2", "left_click"]
    assert sorted(told, key=history.index) == told


def test_the_worker_reads_the_desktop_only_when_asked_and_only_once(table):
    reads = []
    table.decide(read_desktop=lambda name: reads.append(name) or f"{name}\0")
    assert ("terminal" in table.observe(), reads) == (False, [])
    assert table.call("observation?with=terminal")[1]["terminal"] == "terminal\0"
    both = table.call("observation?with=accessibility_tree,terminal")[1]
    assert (both["accessibility_tree"], both["observation"]) == ("accessibility_tree\0", 1)
    assert reads == ["terminal", "accessibility_tree"]
    assert table.call("observation?wait=0&after=1")[1] == {"status": "working"}
    for query in ("with=verdict", "after=-1"):
        assert table.call(f"observation?{query}")[0] == 400


def test_a_slow_reading_does_not_hold_up_an_interruption(table):
    began, may_end = threading.Event(), threading.Event()
    decided = table.decide(read_desktop=lambda name: began.set() or may_end.wait(60))
    assert table.call("observation?wait=0&with=terminal")[1] == {"status": "working"}
    assert began.wait(60)
    table.cancels[0].set()
    assert isinstance(decided.exception(30), CutShortError)
    may_end.set()


def test_an_error_in_place_of_actions_is_the_agents_failure(table):
    decided = table.decide()
    assert "not both" in table.step(error="Broken")[1]["error"]
    assert table.call("step", {"observation": 1, "error": "Traceback"})[0] == 200
    error = decided.exception(60)
    assert (type(error), str(error), error.blame) == (AgentError, "Traceback", "agent")


def picture_of(holder):
    return Image.open(io.BytesIO(base64.b64decode(holder["png"])), formats=["PNG"])


def test_an_observation_holds_the_prompt_and_a_step_becomes_the_decision(table):
    refused = CallResult(call=Call(id="a", action=Key(text="F2")), status="refused", text="No.")
    zoom = Call(id="b", action=Zoom(region=(0, 0, 40, 10)))
    zoomed = CallResult(call=zoom, status="ok", image=table.prompt.screen)
    decided = table.decide(results=[refused, zoomed], briefing="Be brief.")
    seen = table.observe()
    assert not RemoteTurn.objects.filter(was_joined=False).exists()
    assert (seen["messages"], seen["briefing"], seen["may_ask"]) == (["Tidy up"], "Be brief.", True)
    assert (seen["results"][0]["status"], seen["results"][0]["text"]) == ("refused", "No.")
    assert picture_of(seen["results"][1]).size == (80, 20)
    assert picture_of(seen["screen"]).getpixel((79, 59)) == (1, 2, 3)
    actions = [{"action": "type", "text": "你\0好"}, {"action": "ask", "text": "Where?"}]
    table.step(actions=actions, message="Hi", reasoning="Hm", usage={"output_tokens": 7})
    decision = decided.result()
    assert [call.action.model_dump() for call in decision.calls] == actions
    assert (decision.message, decision.reasoning, decision.usage.tokens) == ("Hi", "Hm", 7)
    assert table.observe() == {"status": "working"}


def test_many_requests_wait_without_a_thread_each_and_all_hear(table):
    table.observe()
    before = set(threading.enumerate())
    waiting = [table.in_background(table.call, "observation?wait=60") for _ in range(20)]
    audiences = hub._audiences
    wait_for(lambda: table.id in audiences and len(audiences[table.id].followers) == 20, "waiters")
    clients = table._pool._threads
    assert len(set(threading.enumerate()) - before - clients) < 5
    table.decide()
    assert {each.result()[1]["observation"] for each in waiting} == {1}


def test_a_resent_step_is_accepted_and_a_different_one_is_not(table):
    decided = table.decide()
    assert [table.step()[0], table.step()[0]] == [200, 200]
    assert table.step(message="Second thoughts")[1]["code"] == "answered"
    taken = StepTaken(number=1, **vars(decided.result()) | {"exchange": ""})
    Event.objects.create(session_id=table.id, seq=2, kind="step", body=taken.model_dump_json())
    table.decide(steps=[taken], messages=())
    assert table.step()[0] == 200
    assert table.observe()["observation"] == 2


def test_a_step_that_comes_after_an_interruption_is_stale(table):
    decided = table.decide()
    table.cancels[0].set()
    with pytest.raises(CutShortError):
        decided.result()
    status, answer = table.step()
    assert (status, answer["code"]) == (409, "stale")
    table.decide(messages=["Tidy up", "No, stop"])
    assert table.step()[0] == 409
    assert table.step(observation=2)[0] == 200


def test_a_step_that_gets_in_before_the_closing_is_used(table, monkeypatch):
    monkeypatch.setattr("evaluations.agents.remote.POLL_SECONDS", 300)
    decided = table.decide()
    table.step(message="In time")
    table.cancels[0].set()
    assert decided.result().message == "In time"


def test_the_next_worker_keeps_the_observation_and_the_last_cannot_close_it(table):
    lost = table.decide()
    table.change_worker()
    decided = table.decide()
    table.cancels[0].set()
    assert isinstance(lost.exception(), CutShortError)
    assert table.step(message="Kept")[0] == 200
    assert decided.result().message == "Kept"


def test_an_accepted_step_outlives_its_worker_unless_the_user_has_spoken(table):
    table.decide()
    table.step(message="Kept")
    table.change_worker()
    assert table.decide().result().message == "Kept"
    table.change_worker()
    table.decide(messages=["Tidy up", "No, stop"])
    seen = table.observe()
    assert (seen["observation"], seen["step_dropped"]) == (2, True)


def test_malformed_steps_name_their_cause_and_leave_the_observation_open(table):
    def step(*actions, **more):
        return {"observation": 1, "actions": list(actions), **more}

    table.decide()
    for body, cause in [
        (b"{", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'"\xff"', "UTF-8"),
        (b"[1]", "JSON object"),
        (step(), "1 to 50"),
        (step(*[{"action": "screenshot"}] * 51), "1 to 50"),
        ({"actions": DONE}, "observation: Field required"),
        (step(*DONE, observation=2**70), "observation"),
        (step({"action": "fly"}), "action 1: unknown action 'fly'"),
        (step({"action": "invalid"}), "unknown action"),
        (step({"action": "left_click", "coordinate": [-1, 2]}), "coordinate"),
        (step(*DONE, {"action": "screenshot"}), "done must be the step's last"),
        (step({"action": "ask", "text": " "}), "needs a question"),
        (step(*DONE, message="\ud800"), "UTF-8"),
        (step(*DONE, message="x" * 20_001), "message"),
        (step(*DONE, usage={"input_tokens": -1}), "from 0"),
        (step(*DONE, mesage="Hi"), "mesage"),
    ]:
        status, answer = table.call("step", body)
        assert (status, cause in answer["error"]) == (400, True), answer
    assert table.step(reasoning="x" * 270_000)[0] == 413
    for resource, status in [("observation?wait=nan", 400), ("step", 405), ("verdict", 404)]:
        assert table.call(resource)[0] == status
    assert table.observe()["observation"] == 1


def test_a_step_brings_its_exchange_which_may_be_larger_than_the_rest(table):
    decided = table.decide()
    messages = [{"role": "user", "content": "x" * 300_000}]
    status, answer = table.step(exchange={"request": "x", "reply": ""})
    assert (status, "exchange.request" in answer["error"]) == (400, True)
    assert table.step(reasoning="x" * 270_000, exchange={"request": [], "reply": ""})[0] == 413
    assert table.step(exchange={"request": messages, "reply": "Done."})[0] == 200
    assert dict(decided.result(60).exchange) == {
        "request": {"messages": messages},
        "reply": "Done.",
    }


def test_spellings_are_asked_for_apart_from_observations(table):
    assert table.call("spelling?wait=0")[1] == {"status": "working"}
    spellings.ask(table.id, [[Key(text="F5")]], (80, 60))
    asked = table.call("spelling?wait=0")[1]
    assert (asked["screen"], asked["wanted"][0][0]["text"]) == ({"width": 80, "height": 60}, "F5")
    assert table.call("spelling", {"spellings": [{"reply": "F5!"}]})[0] == 400
    table.call("spelling", {"spellings": [{"actions": asked["wanted"][0], "reply": "F5!"}]})
    assert [(each.actions, each.reply) for each in spellings.collect(table.id)] == [
        ((Key(text="F5"),), "F5!")
    ]
    assert table.call("spelling?wait=0")[1] == {"status": "working"}
    table.row.update(stage="ended")
    assert table.call("spelling")[1] == {"status": "ended"}


def test_a_token_is_good_for_its_own_session_only(table):
    table.decide()
    for token in ("", "é", tokens.token_for(uuid4())):
        assert table.call("observation", token=token)[0] == 401
        assert table.call("step", {"observation": 1, "actions": DONE}, token=token)[0] == 401
    assert table.observe()["status"] == "ready"


def test_the_end_gives_nothing_away_and_leaves_no_row(table):
    table.decide()
    remote.forget_ended()
    assert RemoteTurn.objects.exists()
    for stage in ("checking", "ended"):
        table.row.update(stage=stage, outcome="passed", score=1)
        assert table.observe() == {"status": "ended"}
        assert table.step()[1]["code"] == "ended"
    remote.forget_ended()
    assert not RemoteTurn.objects.exists()


def test_the_shell_does_not_act_over_a_message_that_it_has_not_shown(table):
    table.decide()
    assert "observe` first" in table.shell("done").stderr
    assert "User: Tidy up" in table.shell("observe").stdout
    assert Image.open("screen.png").format == "PNG"
    table.change_worker()
    decided = table.decide(messages=["Stop\x1b[2J"])
    overtaken = table.shell("key", "Delete")
    assert (overtaken.exit_code, "not taken" in overtaken.stderr) == (2, True)
    assert "User: Stop\\x1b[2J" in overtaken.stdout
    assert table.shell("click", "3", "4", "--double", "-m", "Opening it").exit_code == 0
    (call,) = decided.result().calls
    assert (call.action.action, call.action.coordinate) == ("double_click", (3, 4))


@pytest.mark.parametrize(
    ("point", "native"),
    [([1024, 360], (1536, 540)), ([1024.0, 360.0], (1536, 540)), ([1280, 720], (1919, 1079))],
)
def test_a_point_in_a_shrunken_screen_lands_on_the_same_thing(table, point, native):
    screen, file = Image.new("RGB", (1920, 1080)), io.BytesIO()
    screen.paste("red", (1530, 534, 1542, 546))
    screen.save(file, "WEBP", lossless=True, method=0)
    cursor = CallResult(
        call=Call(id="1", action=CursorPosition()), status="ok", text="X=1536, Y=540"
    )
    name = IMAGES.put(file.getvalue(), "webp")
    decided = table.decide(screen=name, screen_size=screen.size, results=[cursor])
    assert "1920x1080" in table.shell("observe", "--width", "4000").stdout
    assert "X=1024, Y=360" in table.shell("observe", "--width", "1280").stdout
    small = Image.open("screen.png")
    assert (small.size, small.getpixel((1024, 360))[0] > 200) == ((1280, 720), True)
    outside = table.shell("click", "1281", "0")
    assert (outside.exit_code, "off the screen, which is 1280x720" in outside.stderr) == (2, True)
    table.shell("act", json.dumps({"action": "left_click", "coordinate": point}))
    assert decided.result().calls[0].action.coordinate == native


@pytest.mark.parametrize(
    ("words", "action"),
    [
        ("drag 1 2 3 4", "left_click_drag"),
        ("scroll 1 2 down", "scroll"),
        ("type hello --enter", "type"),
        ("wait", "wait"),
        ("zoom 0 0 9 9", "zoom"),
        ("ask Where?", "ask"),
        ("fail", "fail"),
    ],
)
def test_each_shortcut_makes_a_valid_step(words, action, table):
    decided = table.decide()
    table.shell("observe")
    assert table.shell(*words.split()).exit_code == 0
    assert [call.action.action for call in decided.result().calls] == [action]
