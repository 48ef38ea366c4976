"""A real session, saved and played again."""

import json

import pytest

from evaluations.agents.registry import parse_spec
from evaluations.catalog import library, solutions
from evaluations.sessions import control
from tests.support.sessions.live import Live
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task

pytestmark = pytest.mark.usefixtures("site")


@pytest.mark.slow
def test_work_that_a_rater_sent_back_replays_to_the_same_verdict(start, site):
    save = {"action": "key", "text": "ctrl+s"}
    script = [
        {"action": "ask", "text": "What shall I write?"},
        {"action": "type", "text": "Grüße"},
        {"action": "left_click", "coordinate": [5000, 5000]},
        {"action": "done"},
        {"action": "type", "text": ", Maya"},
        save,
    ]
    live = start(script, task(config=OPEN_NOTE, evaluator=output_is(f"cat {NOTE}", "Grüße, Maya")))
    live.until("question")
    assert "still running" in site.cli("solution", "save", live.id, status=2).stderr
    live.send("message", "A greeting.")
    live.until("turn_ended")
    live.send("message", "Sign it too.")
    live.until("turn_ended", 2)
    live.send("accept")
    assert live.end().outcome == "passed"

    assert "5 steps as the solution in pack (version 2)" in (
        site.cli("solution", "save", live.id).stdout
    )
    saved = library.resolve_pack("pack").tasks.get()
    assert saved.definition["solution"] == solutions.session_script(live.row)
    assert saved.definition["solution"] == json.loads(site.cli("solution", "show", live.id).stdout)

    desktop = live.state.plan.desktop
    plan = control.plan_session(saved, parse_spec("solution"), with_rater=False, desktop=desktop)
    again = Live(control.start_session(saved, plan))
    assert (again.end().outcome, again.state.questions) == ("passed", 1)
