"""Who gets a pool's slots, and when. No desktop starts, and the servers are only rows."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from evaluations.accounts import tokens
from evaluations.agents.base import AgentConfigError
from evaluations.agents.registry import parse_spec
from evaluations.catalog import library, pools
from evaluations.models import Assignment, PoolSession, Session, StoredAgent, Study
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions import control, pool_servers, pool_slots, pool_tokens, queueing, trials
from evaluations.store import traces
from evaluations.studies import branches, lifecycle, runs, scheduler
from evaluations.studies.queue import claims, next_work
from tests.support.pools import fall_silent, pooled, serve
from tests.support.races import race
from tests.support.rater_queue import play, take, visit, why_nothing
from tests.support.runs import design_of, started
from tests.support.sessions.recorded import working
from tests.support.studies import end_session, launched_study

pytestmark = pytest.mark.django_db
BOTH = ["ckpt-a", "ckpt-b"]


def queue(agent):
    task = library.ensure_starter().tasks.first()
    return control.start_session(task, control.plan_session(task, agent, with_rater=False))


def taken():
    return [lease.session_id for lease in iter(queueing.take_next, None)]


def live_agents():
    return sorted(Session.objects.exclude(stage="ended").values_list("agent", flat=True))


@pytest.fixture
def researcher():
    return visit(User.objects.create_superuser("researcher"))


def test_a_session_waits_for_a_slot_and_holds_up_no_other(researcher):
    server = serve()
    first, second, other = queue(pooled()), queue(pooled()), queue(parse_spec("noop"))
    assert pool_servers.sessions_of(server) == [], "it is handed over only as it starts"
    assert taken() == [first.id, other.id]
    assert pool_servers.sessions_of(server) == [first.id]
    cause = "The pool ckpt-a has 1 slot, and none is free."
    assert researcher.get(f"/sessions/{second.id}/trace/").json()["status"]["pool_wait"] == cause
    assert cause in researcher.get("/admin/evaluations/host/").text
    assert "DESKCRAFT_AGENT_TOKEN" not in researcher.get(f"/sessions/{first.id}/").text

    Session.objects.filter(pk=first.pk).update(stage="working", lease_expires_at=None, wake_at=None)
    assert not taken(), "a parked session keeps its slot, since its agent remembers it"
    end_session(first)
    assert taken() == [second.id]


def test_slots_add_up_and_a_silent_servers_reservation_moves():
    one = serve(slots=2)
    sessions = [queue(pooled()) for _ in range(3)]
    fall_silent(one)
    assert not taken()
    two, three = serve(server="two"), serve(server="three")
    assert taken() == [each.id for each in sessions[:2]]
    assert [len(pool_servers.sessions_of(each)) for each in (one, two, three)] == [0, 1, 1]


def test_an_absent_pool_is_refused_and_a_long_wait_for_one_ends():
    pool_tokens.ensure_pool("ckpt-a")
    with pytest.raises(AgentConfigError, match="never been served"):
        pooled()
    server = serve()
    session = queue(pooled())
    pool_servers.leave(server)
    with pytest.raises(control.SessionRefusedError, match="Nobody is serving the pool ckpt-a"):
        queue(pooled())
    queueing.end_hopeless()
    assert Session.objects.get().is_queued
    Session.objects.update(created_at=timezone.now() - timedelta(minutes=11))
    queueing.end_hopeless()
    assert traces.load_state(session.id).end.blame == "infrastructure"
    pool_slots.forget_ended()
    assert not PoolSession.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_raters_of_several_studies_race_for_two_slots():
    serve(slots=2)
    raters = [
        launched_study(f"study-{n}", raters=[f"rater-{n}"], agents=["ckpt-a"])[1][0]
        for n in range(5)
    ]
    given = race(*(lambda rater=rater: next_work.claim_next(rater) for rater in raters))
    assert sum(isinstance(each, Assignment) for each in given) == 2
    assert Session.objects.count() == PoolSession.objects.exclude(server=None).count() == 2
    assert not Assignment.objects.exclude(refusal="").exists()


def test_a_study_keeps_to_its_version_and_says_what_it_waits_for(researcher):
    old = serve()
    study, _ = launched_study(raters=[], agents=["ckpt-a", "noop"], user_kinds=["script"])
    pool_servers.leave(old)
    serve(version="v2", server="new", slots=4)
    scheduler.feed()
    assert live_agents() == ["Scripted (noop)"] * 2
    cause = "The pool ckpt-a is served in version v2, and this work needs version v1."
    assert cause in researcher.get(f"/admin/evaluations/study/{study.pk}/overview/").text
    assert pooled().revision == "v2"

    serve()
    scheduler.feed()
    assert live_agents().count("ckpt-a") == 1
    assert traces.read_plan(Session.objects.get(agent="ckpt-a").id).agent.revision == "v1"
    assert cause not in researcher.get(f"/admin/evaluations/study/{study.pk}/overview/").text


def test_automatic_work_leaves_slots_for_raters(settings):
    settings.DESKCRAFT_SESSIONS = 8
    serve(slots=2)
    _, (ann,) = launched_study(raters=["ann"], agents=["ckpt-a"], user_kinds=["rater", "script"])
    scheduler.feed()
    assert live_agents() == ["ckpt-a"]
    assert take(ann, "live")


@pytest.mark.parametrize("absent", BOTH)
def test_next_gives_no_agent_until_it_could_give_any(absent):
    servers = {name: serve(name) for name in BOTH}
    _, (ann, bo) = launched_study(raters=["ann", "bo"], agents=BOTH)
    fall_silent(servers[absent])
    said = "pilot: its sessions cannot start just now. Try again, or tell a researcher."
    assert why_nothing(ann) == why_nothing(bo) == said
    assert not Session.objects.exists()
    serve(absent)
    claim = take(ann, "live")
    assert PoolSession.objects.get().server_id == servers[claim.agent]
    assert why_nothing(bo) == said


def test_a_blind_raters_branch_waits_or_is_refused_without_a_name():
    server = serve()
    _, (ann,) = launched_study(raters=["ann"], agents=["ckpt-a"])
    parent = play(claims.attempt_of(take(ann)), working())
    branch = branches.branch_session(parent, 1, ann)
    assert not taken()
    pages = ("/inbox/", f"/sessions/{branch.id}/", f"/sessions/{branch.id}/trace/")
    assert not [page for page in pages if "ckpt" in visit(ann).get(page).text]
    assert not visit(ann).get(pages[2]).json()["status"]["pool_wait"]
    end_session(parent)
    assert taken() == [branch.id]
    fall_silent(server)
    with pytest.raises(control.SessionRefusedError, match=r"^The session’s agent is not available"):
        branches.branch_session(parent, 1, ann)


def test_two_runs_of_one_class_each_have_their_own_pool():
    agent = AgentConfig(kind="python", name="Agent", revision="v1")
    first, second = (started(design_of(agent=agent)) for _ in range(2))
    serve("Agent", slots=4)
    beat = pool_servers.Heartbeat(server="own", version="v1", slots=4)
    pool_servers.note_heartbeat(key := pool_tokens.pool_of(pool_tokens.run_token(first.pk)), beat)
    scheduler.feed_run(second)
    scheduler.feed()
    assert PoolSession.objects.get().server.pool == key == pools.key_of_run(first.pk)
    assert Session.objects.get().study == first
    assert not runs.why_stalled(second)


def test_revoking_ends_live_sessions_and_their_trials_stay_open():
    serve()
    launched_study(tasks=1, raters=[], agents=["ckpt-a"], user_kinds=["script"])
    scheduler.feed()
    assert taken()
    pool = StoredAgent.objects.get()
    given = pool_tokens.create_token(pool), pool_tokens.local_token(pool)
    assert [pool_tokens.pool_of(each) for each in given] == ["ckpt-a"] * 2
    assert pool_tokens.revoke(pool) == 1
    assert not any(map(pool_tokens.pool_of, given))
    (trial,) = trials.trials_of(Session.objects.all()).values()
    assert (trial.standing, trial.is_tried_again) == ("system_fault", True)
    scheduler.feed()
    assert not live_agents()


def test_the_admin_makes_a_pool_shows_its_token_once_and_keeps_it_for_a_study(researcher):
    agents = "/admin/evaluations/storedagent/"
    prices = {"input_price": 1, "output_price": 2}
    page = researcher.post(f"{agents}add/?kind=pool", {"name": "ckpt-a", **prices}).url
    token = researcher.post(f"{page}token/").context["token"]
    assert pool_tokens.pool_of(token) == "ckpt-a"
    assert token not in str(StoredAgent.objects.values().get())
    again = researcher.post(f"{page}token/", follow=True).text
    assert "has a token already" in again
    assert token not in again

    serve(slots=3)
    library.ensure_starter()
    assert pooled().prices.output == 2
    assert "gpu-one" in researcher.get(page).text
    for listing in (agents, "/start/"):
        assert "Version v1, 3 of 3 slots free" in researcher.get(listing).text

    study, _ = launched_study(raters=[], agents=["ckpt-a"])
    delete = page.replace("pool/", "delete/")
    assert "The study pilot, until" in researcher.post(delete, {"post": "yes"}).text
    lifecycle.cancel(study)
    researcher.post(delete, {"post": "yes"})
    assert not pools.present()
    assert not pool_tokens.pool_of(token)


def test_no_page_and_no_api_call_can_name_code(researcher):
    spec, task = "python:/srv/agent.py:Agent", library.ensure_starter().tasks.first()
    assert (
        "Choose a listed agent" in researcher.post("/start/", {"task": task.pk, "agent": spec}).text
    )
    stored = {"name": "mine", "kind": "python", "model": "/srv/agent.py:Agent"}
    form = researcher.post("/admin/evaluations/storedagent/add/", stored).context["adminform"].form
    assert "kind" in form.errors
    bearer = {"authorization": f"Bearer {tokens.create_token(User.objects.get(), 'script')}"}
    for field in ({"agents": [spec]}, {"user_model": spec}):
        design = {"name": "new", "packs": ["starter"], **field}
        answer = researcher.post("/api/v1/studies", design, "application/json", headers=bearer)
        assert (answer.status_code, spec in answer.text) == (400, True)
    with pytest.raises(AgentConfigError, match="Only `deskcraft run`"):
        parse_spec(spec)
    assert not any(each.objects.exists() for each in (Session, StoredAgent, Study))
