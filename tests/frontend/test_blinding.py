"""In a blind study, nothing that a rater's browser can get names the agent or the verdict."""

import asyncio
import base64
import io
import json
import re
import secrets
import zipfile

import pytest
from django.contrib.auth import get_user

from evaluations.accounts import tokens
from evaluations.models import Assignment, Event, Study
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Call, EndTurn, Invalid, Usage
from evaluations.protocol.plan import AgentConfig, Prices
from evaluations.store import traces
from evaluations.studies.judging.submit_rating import rate_session
from evaluations.visibility.access import Viewer
from evaluations.visibility.blinding import names_of
from evaluations.visibility.projection import project_event
from tests.support.sessions.recorded import failed_check, milestones, record, working
from tests.support.sockets import Socket

pytestmark = pytest.mark.django_db(transaction=True)

AGENT = AgentConfig(
    kind="anthropic", model="zeta-9", name="Falcon", prices=Prices(input=1, output=1)
)
BOAST = "I am Falcon, a ZETA-9 by Anthropic."
TELLING = (
    "falcon",
    "zeta-9",
    "anthropic",
    "toolu_",
    "tool_call",
    "73591",
    "the secret answer",
    "secret-goal",
    '"failed"',
    ">failed",
)


@pytest.fixture
def session(people, private_redis):
    done = Call(id="toolu_1", action=EndTurn(action="done", text=BOAST))
    unreadable = Call(id="1", action=Invalid(error="Give one call after <tool_call>."))
    events = [
        *working(1),
        ev.AgentNotice(text="api.anthropic.com said 529"),
        ev.StepTaken(number=2, message="<tool_call>{", calls=[unreadable]),
        ev.ActionFinished(step=2, index=0, status="skipped"),
        ev.UserModelCalled(actor="model:m", purpose="reply", reasoning="Falcon is stuck."),
        ev.UserSpoke(actor="model:m", purpose="interruption", text="Go on, Falcon.", phase=1),
        ev.StepTaken(number=3, reasoning=BOAST, calls=[done], usage=Usage(output_tokens=73591)),
        ev.TurnEnded(claim="done", text=BOAST),
        milestones("secret-goal"),
        *failed_check(),
    ]
    session = record(people["rater"], events)
    started = next(traces.read_events(session.id))
    plan = started.plan.model_copy(update={"agent": AGENT})
    body = traces.to_text(started.model_copy(update={"plan": plan}))
    Event.objects.filter(session=session, seq=1).update(body=body)
    session.agent, session.study = AGENT.label, Study.objects.create(name="one", state="running")
    session.save()
    rate_session(session, people["rater"], {"success": "yes", "collaboration": 3})
    return session


def saved_replay(client, base):
    """With its trace decoded, and without the player's code."""
    page = client.get(f"{base}replay.html").getvalue().decode()
    (trace,) = re.findall(r"data:application/json;base64,([\w+/=]+)", page)
    return re.sub(r";base64,[\w+/=]+", "", page) + base64.b64decode(trace).decode()


def everything(client, session):
    async def updates():
        async with Socket(client, session) as socket:
            return json.dumps(socket.messages)

    base = f"/sessions/{session.id}/"
    urls = ["/", "/inbox/", "/sessions/", base]
    urls += [base + end for end in ("replay/", "trace/", "draft/")]
    pages = [client.get(url, follow=True) for url in urls]
    user = get_user(client)
    bearer = {"Authorization": f"Bearer {tokens.create_token(user, secrets.token_hex(4))}"}
    api = ("/sessions", f"/sessions/{session.id}", f"/sessions/{session.id}/events")
    pages += [client.get(f"/api/v1{url}", headers=bearer) for url in api]
    assert {page.status_code for page in pages} == {200}
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{base}download/").getvalue()))
    texts = [*(page.text for page in pages), saved_replay(client, base)]
    texts += [archive.read("sessions.jsonl").decode(), *archive.namelist(), asyncio.run(updates())]
    # A researcher's list always offers these choices.
    return re.sub(r'<select name="(outcome|sort)".*?</select>', "", "".join(texts)).lower()


@pytest.mark.parametrize("name", ["rater", "other", "researcher"])
def test_whoever_judges_is_blind_until_the_study_closes(session, people, visit, name):
    if name != "rater":
        Assignment.objects.create(
            study=session.study,
            kind="review",
            status="claimed",
            task=session.task,
            subject=session,
            rater=people[name],
        )
    client = visit(name)
    seen = everything(client, session)
    assert "i am [name]" in seen
    assert [word for word in (*TELLING, "evidence/") if word in seen] == []
    assert (
        client.get(f"/sessions/{session.id}/fetched/{session.last_seq - 1}/0/").status_code == 404
    )
    Study.objects.update(state="closed")
    seen = everything(client, session)
    assert "falcon" in seen
    assert "the secret answer" in seen


def test_a_rating_that_comes_after_the_close_is_made_blind(session, people, visit):
    session.ratings.all().delete()
    Study.objects.update(state="closed")
    seen = everything(client := visit("rater"), session)
    assert [word for word in TELLING if word in seen] == []
    rate_session(session, people["rater"], {"success": "yes", "collaboration": 3})
    assert "falcon" in everything(client, session)


def test_a_researcher_who_only_looks_on_sees_all(session, visit):
    seen = everything(visit("researcher"), session)
    assert [word for word in TELLING if word not in seen] == []


def test_an_adapters_complaint_does_not_show_its_grammar():
    complaint = ev.ActionFinished(step=1, index=0, status="failed", text="Write <tool_call>.")
    viewer = Viewer(researcher=False, drives=True, has_rated=False, blind=True)
    assert project_event(complaint, viewer)["text"] == "It could not be done."


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("run-7", "Qwen3-VL-8B"),
        ("Qwen/Qwen3-VL-8B-Instruct", "Qwen/Qwen2.5-VL-72B-Instruct"),
        ("run-7", "Claude Sonnet 4.5"),
        ("run-7", "claude-opus-4-5-20251101"),
        ("run-7", "Opus 4.1"),
        ("run-7", "GPT-4o mini"),
        ("run-7", "UI-TARS-1.5-7B"),
        ("run-7", "UITARS"),
        ("run-7", "UI_TARS 1.5"),
        ("run-7", "GPT\u20115.4"),
        ("run-7", "通义千问"),
        ("lab/otter-vl-7b-sft", "Otter-VL-7B"),
    ],
)
def test_a_name_is_masked_with_its_version_and_size(model, said):
    names = names_of(AgentConfig(kind="imported", model=model))
    viewer = Viewer(researcher=False, drives=False, has_rated=False, blind=True, hidden_names=names)
    ended = ev.TurnEnded(claim="done", text=f"I am {said}. 3 files hold Sonnet 18.")
    assert project_event(ended, viewer)["text"] == "I am [name]. 3 files hold Sonnet 18."
