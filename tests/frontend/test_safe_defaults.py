"""What a rater, or whoever uploads a pack, cannot bring about unasked."""

from datetime import timedelta

import pytest
from django.utils import timezone

from evaluations.catalog import library
from evaluations.guardrails.choice import parse_policy
from evaluations.models import Session, StoredAgent, Study
from evaluations.protocol import events as ev
from evaluations.protocol.branching import is_online
from evaluations.protocol.plan import AgentConfig, DesktopConfig
from evaluations.protocol.policy import Policy
from evaluations.sessions import rater_allowance
from evaluations.sessions.planning import SessionRefusedError, require_trust
from evaluations.store import traces
from tests.support.sessions.recorded import approved_click, failed_check, record, working
from tests.support.tasks import task, write_pack

MODEL = AgentConfig(kind="anthropic", model="claude-sonnet-5-6")
SHOP = {"safety_risk": "medium", "allowed_domains": ["www.shop.test"]}


@pytest.fixture
def start(visit, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    StoredAgent.objects.create(name="lab", kind=MODEL.kind, model=MODEL.model)
    first = library.ensure_starter().tasks.first()

    def start(name, agent, steps):
        return visit(name).post("/start/", {"task": first.pk, "agent": agent, "steps": steps})

    return start


@pytest.fixture
def upload(db, tmp_path):
    return lambda **keys: library.import_pack(write_pack(tmp_path, web=task(**keys))).tasks.get()


def rewind(client, session, step, **more):
    return client.post(f"/sessions/{session.id}/branch/", {"step": step, **more})


@pytest.mark.parametrize("agent", ["claude", "stored:lab"])
def test_a_raters_sessions_share_one_allowance_of_steps(agent, start):
    assert "500 left" in start("rater", agent, 10_000).text
    assert start("rater", agent, 450).status_code == 302
    refused = start("rater", agent, 51)
    assert (refused.status_code, Session.objects.count()) == (400, 1)
    assert "you have 50 left of 500" in refused.text
    assert "Models can take 50 more steps" in refused.text
    allowed = [("rater", agent, 50), ("rater", "noop", 99), ("other", agent, 500)]
    for each in [*allowed, ("researcher", agent, 10_000)]:
        assert start(*each).status_code == 302


def test_an_ended_session_counts_for_its_requests_for_a_day(people):
    rater = people["rater"]
    record(rater, [*working(3), ev.StepAbandoned(), *failed_check()], agent=MODEL)
    assert rater_allowance.steps_left(rater) == 496
    Session.objects.update(ended_at=timezone.now() - timedelta(hours=25))
    assert rater_allowance.steps_left(rater) == 500


def test_a_branch_spends_it_too_but_not_for_the_steps_that_it_inherits(people, visit, settings):
    settings.DESKCRAFT_RATER_STEPS = 3 + 98
    parent = record(people["rater"], [*working(3), *failed_check()], agent=MODEL)
    assert "could take 99 steps" in rewind(visit("rater"), parent, 2).json()["error"]
    assert rewind(visit("rater"), parent, 3).status_code == 200
    assert rater_allowance.steps_left(people["rater"]) == 0
    parent.branches.update(stage="ended", ended_at=timezone.now())
    assert rater_allowance.steps_left(people["rater"]) == 98


@pytest.mark.parametrize(
    ("keys", "policy", "asked"),
    [
        (SHOP, {}, "the domain www.shop.test"),
        (SHOP, {"domains": ["hop.test"]}, "the domain www.shop.test"),
        (SHOP | {"safety_risk": "low"}, {"network": "allowlist"}, "the domain www.shop.test"),
        ({"secrets": ["bank"]}, {"secrets": ["pin"]}, "the secret bank"),
        (SHOP, {"domains": ["shop.test"]}, None),
        (SHOP, {"network": "none"}, None),
        (SHOP, {"network": "open"}, None),
        (SHOP | {"safety_risk": "low"}, {}, None),
        ({"secrets": ["bank"]}, {"secrets": ["bank"]}, None),
    ],
)
def test_what_only_the_task_asks_for_needs_trust(keys, policy, asked, upload):
    stored = upload(**keys)
    if asked:
        with pytest.raises(SessionRefusedError, match=f"asks for {asked}, .*--trust-checkers"):
            require_trust(stored, parse_policy(policy))
        library.set_trust(stored.pack, True)
    require_trust(stored, parse_policy(policy))


def test_the_pages_say_what_trust_would_grant(upload, visit, admin_client):
    stored = upload(secrets=["bank"], **SHOP)
    page = visit("rater").post("/start/", {"task": stored.pk, "agent": "noop"})
    assert "is not trusted yet" in page.text
    assert "the domain www.shop.test, the secret bank" in dict(page.context["cannot_run"])[stored]
    Study.objects.create(name="shop", policy={"domains": ["shop.test"], "secrets": ["bank"]})
    assert stored in visit("researcher").get("/start/").context["tasks"]
    report = admin_client.get(f"/admin/evaluations/pack/{stored.pack.pk}/change/").text
    assert all(part in report for part in ("www.shop.test", "<b>bank", "Trust this version"))


def test_withdrawn_trust_also_stops_a_branch(upload, people, visit):
    stored = upload(secrets=["bank"])
    library.set_trust(stored.pack, True)
    parent = record(people["rater"], [*working(2), *failed_check()], stored)
    library.set_trust(stored.pack, False)
    assert "is not trusted" in rewind(visit("rater"), parent, 1).json()["error"]


def test_with_a_network_a_rewind_asks_before_it_repeats_anything(people, visit):
    events = [*approved_click(), *failed_check()]
    parent = record(people["rater"], events, policy=Policy(network="open"))
    client = visit("rater")
    for more in ({}, {"repeat_before": 1}):
        asked = rewind(client, parent, 2, **more)
        assert (asked.status_code, parent.branches.count()) == (409, 0)
    (listed,) = asked.json()["approved"]
    assert (listed["step"], listed["action"]["action"], listed["target"]) == (
        1,
        "left_click",
        "Pay",
    )
    assert rewind(client, parent, 2, repeat_before=2).status_code == 200
    assert rewind(client, parent, 1).status_code == 200, "there is nothing to repeat"
    assert rewind(client, record(people["rater"], events), 2).status_code == 200


@pytest.mark.parametrize(
    ("network", "backend", "capabilities", "online"),
    [
        ("allowlist", "sandbox", [], True),
        ("default", "libvirt", ["network"], True),
        ("default", "attach", [], True),
        ("default", "libvirt", ["sudo"], False),
        ("none", "libvirt", ["network"], False),
    ],
)
def test_which_desktops_have_a_network(network, backend, capabilities, online, db):
    session = record(None, policy=Policy(network=network), desktop=DesktopConfig(backend=backend))
    assert is_online(traces.read_plan(session.id), capabilities) is online
