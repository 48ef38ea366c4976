"""What a step of an agent with its own memory shows, and to whom."""

from evaluations.protocol import events as ev
from evaluations.visibility.access import Viewer
from evaluations.visibility.projection import project_event

BLIND = Viewer(researcher=False, drives=True, has_rated=True, blind=True)
RESEARCHER = Viewer(researcher=True, drives=False, has_rated=False)


def test_a_blind_rater_sees_no_restart_no_raw_reply_and_no_traceback():
    step = ev.StepTaken(number=2, restarted=True, record={"reply": "<tool_call>"})
    assert project_event(step, BLIND) == project_event(ev.StepTaken(number=2), BLIND)
    assert project_event(step, RESEARCHER)["restarted"]
    end = ev.failure("agent_error", "agent", "Traceback")
    assert not project_event(end, BLIND).get("cause")
    assert project_event(end, RESEARCHER)["cause"] == "Traceback"
