"""Who may drive a desktop, or branch a session."""

import asyncio
import json

import pytest

from evaluations.catalog import library
from evaluations.models import Session, Study
from evaluations.protocol import events as ev
from evaluations.sessions import takeover_input
from evaluations.store import pubsub, traces
from evaluations.studies.branches import MOST_LIVE_BRANCHES
from tests.support.sessions.recorded import failed_check, record, working
from tests.support.sockets import Socket, until
from vmcontrol.actions import Key

pytestmark = pytest.mark.django_db(transaction=True)

KEY = {"action": "key", "text": "a"}


def send(client, session, inputs):
    """The refusal, or None."""

    async def exchange():
        async with Socket(client, session) as socket:
            socket.send(json.dumps({"type": "input", "inputs": inputs}))
            socket.send("not JSON")
            await until(
                lambda: any("Send a JSON" in each["reason"] for each in socket.of_type("error"))
            )
            return next((each["reason"] for each in socket.of_type("error")[:-1]), None)

    return asyncio.run(exchange())


@pytest.mark.parametrize(
    ("name", "taken", "inputs", "refusal"),
    [
        ("rater", True, [KEY], None),
        ("researcher", True, [KEY], "Only this session's rater"),
        ("rater", False, [KEY], "Take over before"),
        ("rater", True, [KEY, {"action": "wait", "duration": 9}], "mouse or the keyboard"),
        ("rater", True, [{"action": "hold_key", "text": "ctrl", "duration": 9}], "no key down"),
        ("rater", True, [KEY, 7], "was dropped"),
    ],
)
def test_only_the_driving_raters_input_reaches_the_worker(
    people, visit, private_redis, name, taken, inputs, refusal
):
    session = record(people["rater"], [*working(), *[ev.ControlTaken()] * taken])
    said = send(visit(name), session, inputs)
    assert refusal in said if refusal else said is None
    waiting = takeover_input.next_input(session.id, session.driving_since, 0.01)
    assert (waiting and waiting.action) == (None if refusal else Key(text="a"))


def test_input_that_is_queued_after_the_hand_back_is_refused(people, private_redis):
    session = record(people["rater"], [*working(), ev.ControlTaken()])
    Session.objects.filter(id=session.id).update(driving_since=0)
    with pytest.raises(takeover_input.InputRefusedError, match="just as the take-over ended"):
        takeover_input.send_input(session, people["rater"], [KEY])
    assert takeover_input.next_input(session.id, session.driving_since, 0.01) is None


def test_input_outlasts_a_long_paste_and_hovers_do_not_crowd_it_out(people, private_redis):
    session = record(people["rater"], [*working(), ev.ControlTaken()])
    hover = {"action": "mouse_move", "coordinate": [1, 1]}
    for _ in range(3 * takeover_input.MOST_BEFORE_A_HOVER):
        takeover_input.send_input(session, people["rater"], [hover], {"hover": True})
    takeover_input.send_input(
        session, people["rater"], [KEY, hover, KEY], {"sender": "a", "after": 4}
    )
    (key,) = pubsub.client().keys(f"deskcraft:input*{session.id}*")
    assert pubsub.client().ttl(key) > 3600
    waiting = list(
        iter(lambda: takeover_input.next_input(session.id, session.driving_since, 0.01), None)
    )
    assert len(waiting) == takeover_input.MOST_BEFORE_A_HOVER + 4
    assert [each.after for each in waiting[-3:]] == [4, 5, 5]
    with pytest.raises(takeover_input.InputRefusedError, match="after"):
        takeover_input.send_input(session, people["rater"], [KEY], {"after": -1})


def test_a_researcher_can_connect_the_remote_agent_that_they_chose_in_a_blind_study(
    people, visit, private_redis
):
    study = Study.objects.create(name="blind", blind=True)
    task = library.ensure_starter().tasks.first()
    chosen = {"task": task.pk, "agent": "remote", "study": study.pk}
    client = visit("researcher")
    page = client.post("/start/", chosen, follow=True)
    assert "DESKCRAFT_AGENT_TOKEN" in page.text


def test_branches_leave_the_parent_alone_and_make_a_tree(people, visit, private_redis):
    parent = record(people["rater"], [*working(3), *failed_check()])
    before = list(traces.read_events(parent.id))

    def branch(name, step, of=parent):
        return visit(name).post(f"/sessions/{of.id}/branch/", {"step": step})

    assert branch("other", 2).status_code == 404
    assert "no step 4" in branch("rater", 4).json()["error"]
    assert {branch("rater", step).status_code for step in ("0", "", "²", "-1")} == {400}
    url = branch("rater", 3).json()["url"]
    child = Session.objects.get(parent=parent)
    assert (child.assisted, child.is_queued, child.steps, child.outcome) == (True, True, 2, "")
    branch("researcher", 1, of=child)
    assert list(traces.read_events(parent.id)) == before
    assert visit("researcher").get(url + "replay/").text.count("data-depth") == 3
    assert visit("rater").get(url + "replay/").text.count("data-depth") == 2
    assert visit("rater").get("/").text.count("Branch from step 3") == 1
    statuses = [branch("rater", 1).status_code for _ in range(MOST_LIVE_BRANCHES)]
    assert statuses == [200] * (MOST_LIVE_BRANCHES - 1) + [400]
