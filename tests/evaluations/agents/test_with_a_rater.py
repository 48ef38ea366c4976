"""What a provider is sent when a rater steps in, through the real runner and on a real sandbox."""

import json
import re
from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from tests.support import fake_anthropic, fake_openai
from tests.support.agents.fake_models import CLAUDE, NEUTRAL, OPENAI
from tests.support.agents.neutral_requests import compare_with_the_export
from tests.support.installation import wait_for
from tests.support.sessions.rewinding import SAVE, drive, note_is, typing

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("site")]

SIZE = (1024, 768)
POINT = (700, 500)
DONE = {"action": "done", "text": "It is written."}
PASTED = 'a "long" line ' * 40
LOOK = {
    "anthropic": fake_anthropic.Reply(fake_anthropic.act("screenshot")),
    "openai": [fake_openai.computer({"type": "screenshot"})],
}


def users_words(request):
    """Those outside any tool's result."""
    turns = [t for t in request.get("messages") or request["input"] if t.get("role") == "user"]
    return "\n".join(part.get("text", "") for turn in turns for part in turn["content"])


def shows_the_point(request):
    *_, encoded = re.findall(r'(?:base64,|"data": ")([\w+/=]+)', json.dumps(request))
    x, y = POINT
    around = Image.open(BytesIO(b64decode(encoded))).convert("RGB")
    colours = around.crop((x - 40, y - 40, x + 40, y + 40)).getcolors(80 * 80)
    return any(red > 200 and green < 60 and blue > 200 for _, (red, green, blue) in colours)


@pytest.mark.parametrize("spec", [CLAUDE, OPENAI])
def test_after_a_take_over_a_point_and_a_branch(spec, cast, start, branch):
    model = cast(spec, SIZE)
    requests = model.fake.requests
    model.play(typing("one "), typing("WRONG"), DONE)
    parent = start(model.config(), note_is("one two"))
    parent.until("turn_ended")

    model.play(DONE)
    parent.send("take_control")
    drive(parent, typing(PASTED), SAVE)
    parent.send("hand_back", "I added a line.")
    parent.until("turn_ended", 2)
    told = users_words(requests[-1])
    actions = [json.loads(line) for line in told.splitlines() if line.startswith("{")]
    assert [action["text"] for action in actions] == [PASTED, "ctrl+s"]
    assert told.count("I added a line.") == 1
    assert not shows_the_point(requests[-1])

    # OpenAI's API takes no image with a later message, so its model has to look.
    model.fake.queue(LOOK[model.kind])
    model.play(DONE)
    parent.send("message", "Look here.", mark={"box": [*POINT, *POINT], "screen": SIZE})
    parent.until("turn_ended", 3)
    assert "points at pixel (700, 500)" in users_words(requests[-2])
    assert shows_the_point(requests[-2]) == (spec == CLAUDE)
    assert shows_the_point(requests[-1])

    model.play(typing("two"), SAVE, DONE)
    sent_before = len(requests)
    child = branch(parent, 2)
    child.until("rewound")
    child.send("message", "Write two instead.")
    child.until("turn_ended")
    first = requests[sent_before]
    assert parent.state.plan.phases[0].instruction in users_words(first)
    assert "Write two instead." in users_words(first)
    assert '"one "' in json.dumps(first)
    for undone in ("WRONG", "took over", "Look here."):
        assert undone not in json.dumps(first)
    child.send("accept", seen_seq=child.state.seq)
    assert child.end().outcome == "passed"
    assert not model.fake.rejections


def test_a_neutral_agent_is_sent_the_exported_prompts(cast, start, tmp_path):
    model = cast(NEUTRAL, SIZE)
    question, wait = {"action": "ask", "text": "Which word?"}, {"action": "wait", "duration": 300}
    model.play(question, wait, {"action": "right_click"}, DONE, SAVE, DONE)
    policy = {"approval": "matching", "rules": {"actions": ["right_click"]}}
    live = start(model.config(), note_is("one"), policy=policy)
    live.until("question")
    live.send("message", "One.")
    live.until("action_started")
    live.send("message", "Do not wait.")
    wait_for(lambda: live.state.hold and live.state.hold.reason == "approval", "the approval")
    live.send("refuse", "No menus.", seen_seq=live.state.seq)
    live.until("turn_ended")
    live.send("take_control")
    drive(live, typing("one"))
    live.send("hand_back")
    live.until("control_returned")
    live.send("message", "Save this.", mark={"box": [*POINT, *POINT], "screen": SIZE})
    live.until("turn_ended", 2)
    live.send("accept", seen_seq=live.state.seq)
    assert live.end().outcome == "passed"

    assert compare_with_the_export(live.id, model.fake.requests, tmp_path / "sft") >= 2
    assert not any(map(shows_the_point, model.fake.requests))
    assert all(step.exchange for step in live.events("step"))
