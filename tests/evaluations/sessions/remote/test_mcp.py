"""`deskcraft agent mcp`, through the SDK's client. The test plays the runner."""

import io
import socket
import sys

import jsonschema
import pytest
from click.testing import CliRunner
from PIL import Image

from deskcraft.cli import main
from evaluations.agents.base import CutShortError
from evaluations.agents.remote import asked_for_watch
from evaluations.protocol.calls import Ask, Call, CallResult
from evaluations.protocol.events import StepTaken
from evaluations.store import traces
from evaluations.store.hashed_files import IMAGES
from tests.support.mcp_client import mcp_tools
from vmcontrol.actions import Zoom

CLICK = {"action": "left_click", "coordinate": [100, 50]}
BAD = [
    ("act", {"actions": [CLICK | {"coordinate": [201, 0]}]}, "off the screen, which is 200x100"),
    ("act", {"actions": [CLICK, {"action": "key", "text": "Entr"}]}, "action 2: unknown key"),
    ("act", {"actions": [{"action": "fly"}]}, "unknown action 'fly'"),
    ("act", {"actions": [{"action": "code", "source": "1"}]}, "cannot be scaled"),
    ("act", {"actions": []}, "actions: List should have at least 1"),
    ("act", {"actions": [CLICK], "observation": 2}, "not been given observation 2"),
    ("ask", {"question": " "}, "needs a question"),
    ("done", {"txet": "Saved."}, "txet"),
    ("verdict", {}, "The tools are observe"),
]


def test_a_client_plays_a_session_through_mistakes_repeats_waits_and_an_interruption(table):
    file = io.BytesIO()
    Image.new("RGB", (400, 200), "red").save(file, "WEBP", lossless=True)
    shown = {"screen": IMAGES.put(file.getvalue(), "webp"), "screen_size": (400, 200)}
    steps = []

    def taken(decided):
        decision = decided.result(60)
        number, calls = len(steps) + 1, decision.calls
        steps.append(StepTaken(seq=number, number=number, calls=calls, record=decision.record))
        traces.insert(table.id, steps[-1:])
        assert asked_for_watch(steps)
        return [call.action for call in decision.calls]

    decided = table.decide(**shown)
    with mcp_tools(table.env, "--width", "200", "--timeout", "0") as call:
        tools = call.listed()
        assert list(tools) == ["observe", "act", "ask", "done", "fail"]
        jsonschema.validate({"observation": 1, "actions": [CLICK]}, tools["act"].input_schema)
        first = call("observe")
        assert ("User: Tidy up" in first.text, first.observation) == (True, 1)
        assert [each.size for each in first.images] == [(200, 100)]
        for tool, arguments, cause in BAD:
            refused = call(tool, **{"observation": 1} | arguments)
            assert (refused.is_error, cause in refused.text) == (True, True), refused.text
        assert not decided.done()

        assert not call("act", observation=1, actions=[CLICK], message="Here.").is_error
        assert [each.coordinate for each in taken(decided)] == [(201, 101)]
        zoom = Call(id="z", action=Zoom(region=(0, 0, 100, 50)))
        zoomed = CallResult(call=zoom, status="ok", image=shown["screen"])
        decided = table.decide(**shown, steps=steps, messages=[], results=[zoomed])
        again = call("act", observation=1, actions=[CLICK], message="Here.")
        assert ("taken already" in again.text, again.observation) == (True, 2)
        assert ("unchanged" in again.text, len(again.images)) == (True, 2)
        assert call("done", observation=1).is_error

        table.cancels[-1].set()
        assert isinstance(decided.exception(60), CutShortError)
        decided = table.decide(**shown, steps=steps, messages=["No, stop."])
        overtaken = call("act", observation=2, actions=[CLICK])
        assert (overtaken.is_error, overtaken.observation) == (True, 3)
        assert "was not taken" in overtaken.text
        assert "User: No, stop." in overtaken.text

        table.row.update(waiting_for_user=True)
        waiting = call("ask", observation=3, question="Which?")
        assert (waiting.is_error, waiting.images) == (False, [])
        assert waiting.text == "Waiting for the user. Call `observe` to go on."
        assert taken(decided) == [Ask(text="Which?")]
        answer = CallResult(call=steps[-1].calls[0], status="ok", text="The red one.")
        table.decide(**shown, steps=steps, messages=[], results=[answer])
        assert "User answers: The red one." in call("observe").text

        table.row.update(stage="ended")
        late = call("done", observation=4)
        assert (late.is_error, late.text.endswith("The session has ended.")) == (True, True)


@pytest.mark.slow
def test_a_site_that_hangs_does_not_leave_a_call_unanswered():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/remote/x"
        env = {"DESKCRAFT_AGENT_URL": url, "DESKCRAFT_AGENT_TOKEN": "t"}
        with mcp_tools(env, "--timeout", "0", mode="legacy") as call:
            assert "has not answered yet" in call("observe").text


def test_a_missing_sdk_or_address_is_named(monkeypatch):
    unset = {"DESKCRAFT_AGENT_URL": None}
    assert "DESKCRAFT_AGENT_URL" in CliRunner().invoke(main, ["agent", "mcp"], env=unset).stderr
    monkeypatch.setitem(sys.modules, "mcp", None)
    done = CliRunner().invoke(main, ["agent", "mcp"])
    assert (done.exit_code, 'pip install ".[mcp]"' in done.stderr) == (2, True)
