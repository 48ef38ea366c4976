import html

import pytest

from evaluations.catalog import library
from evaluations.models import Pack, Session, Task
from tests.support.pages import started_plan


@pytest.fixture
def task(db):
    return library.ensure_starter().tasks.first()


@pytest.fixture
def with_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")


def test_without_a_key_the_first_starter_task_and_its_solution_are_chosen(task, visit):
    page = visit("rater").get("/start/")
    assert page.context["form"]["task"].value() == task.pk
    assert page.context["form"]["agent"].value() == "solution"
    assert 'value="claude" required disabled' in page.text


def test_with_a_key_claude_is_chosen(task, visit, with_key, settings):
    client = visit("rater")
    page = client.get("/start/")
    assert page.context["form"]["agent"].value() == "claude"
    assert f'<option value="{settings.DESKCRAFT_CLAUDE_MODEL}">' in page.text
    agent = started_plan(client.post("/start/", {"task": task.pk, "agent": "claude"})).agent
    assert (agent.kind, agent.model) == ("anthropic", settings.DESKCRAFT_CLAUDE_MODEL)


def test_no_later_phase_is_given_away(task, visit):
    page = html.unescape(visit("rater").get("/start/").text)
    later = [phase.instruction for phase in library.load_task(task).phases[1:]]
    assert later
    assert not any(instruction in page for instruction in later)


def test_the_options_reach_the_plan(task, visit):
    form = {"agent": "noop", "rules": "benchmark", "steps": 7, "script_as_user": "on"}
    plan = started_plan(visit("researcher").post("/start/", {"task": task.pk, **form}))
    assert (plan.rules, plan.limits.steps, plan.user) == ("benchmark", 7, "script")
    assert (plan.limits.working_seconds, plan.limits.check_wait_seconds) == (None, 20)
    assert Session.objects.get().rater is None


def test_a_url_from_a_browser_is_not_used(task, visit, with_key):
    form = {"task": task.pk, "agent": "claude", "url": "http://127.0.0.1:1"}
    assert started_plan(visit("rater").post("/start/", form)).agent.url == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agent": "script:steps.json"}, "Choose a listed agent"),
        ({"agent": "claude"}, "needs ANTHROPIC_API_KEY"),
        ({"task": "999999999999999999999"}, "no longer on offer"),
        ({"task": ""}, "Choose a task"),
        ({"steps": "0"}, "from 1 to 10,000"),
        ({"steps": "many"}, "from 1 to 10,000"),
        ({"script_as_user": "on"}, "Only researchers"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cause(change, cause, task, visit):
    response = visit("rater").post("/start/", {"task": task.pk, "agent": "noop", **change})
    assert response.status_code == 400
    assert cause in response.text
    assert not Session.objects.exists()


def test_a_bad_model_name_is_refused(task, visit, with_key):
    form = {"task": task.pk, "agent": "claude", "model": "two words"}
    assert "not a model’s name" in visit("rater").post("/start/", form).text


def test_a_blocked_task_is_neither_offered_nor_started(task, visit):
    Task.objects.filter(pk=task.pk).update(status="blocked", problems=[{"message": "No file."}])
    client = visit("rater")
    page = client.get("/start/")
    assert task not in page.context["tasks"]
    assert "Blocked: No file." in page.text
    assert "is blocked: No file." in client.post("/start/", {"task": task.pk, "agent": "noop"}).text


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"uses_pack_code": True}, "yet to trust"), ({"needs": ["network"]}, "It needs network")],
)
def test_a_ready_task_that_still_cannot_run_says_why(change, cause, task, visit):
    Task.objects.filter(pk=task.pk).update(**change)
    Pack.objects.update(trusted=False)
    page = visit("rater").get("/start/")
    assert task not in page.context["tasks"]
    assert cause in dict(page.context["cannot_run"])[task]
