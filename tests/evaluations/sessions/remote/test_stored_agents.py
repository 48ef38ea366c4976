import html

import pytest
from django.contrib.auth.models import Permission

from evaluations.agents.base import AgentConfigError
from evaluations.catalog import library
from evaluations.catalog.stored_agents import resolve_agent, resolve_user
from evaluations.models import Session, StoredAgent, Study
from evaluations.sessions.remote import tokens
from evaluations.store import traces
from tests.support.fake_anthropic import FakeAnthropic

ADD = "/admin/evaluations/storedagent/add/"
FORM = {"name": "careful", "kind": "anthropic", "model": "claude-sonnet-5-6", "options": "{}"}
KEY = "sk-dummy-" + "a1" * 15


@pytest.fixture
def start(visit):
    task = library.ensure_starter().tasks.first()
    return lambda who, **form: visit(who).post("/start/", {"task": task.pk, **form})


def test_what_is_stored_reaches_the_configuration(admin_client):
    more = {"effort": "low", "prompt": "Be brief.", "options": '{"retries": 1}'}
    more |= {"endpoint": "http://127.0.0.1:1", "key_variable": "LAB_API_KEY"}
    admin_client.post(ADD, FORM | more | {"input_price": 3, "output_price": 15})
    config = resolve_agent("careful", options=["retries=2"])
    assert (config.label, config.prompt, config.prices.output) == ("careful", "Be brief.", 15)
    assert (config.url, config.key_variable) == ("http://127.0.0.1:1", "LAB_API_KEY")
    assert config.options == {"effort": "low", "retries": 2}
    assert resolve_user("careful").model == FORM["model"]
    with pytest.raises(AgentConfigError, match="stored agents are: careful"):
        resolve_agent("carefull")


def test_a_bad_agent_is_refused_with_its_cause(admin_client, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", "plainwordsasakey")
    fields = ("name", "model", "endpoint", "key_variable", "prompt")
    for change, cause in [
        *(({field: KEY}, "looks like a key") for field in fields),
        ({"effort": "plainwordsasakey"}, "looks like a key"),
        ({"options": f'{{"a": ["{KEY}"]}}'}, "looks like a key"),
        ({"options": '{"api_key": "x"}'}, "looks like a key"),
        ({"endpoint": "http://me:pw@127.0.0.1:1"}, "looks like a key"),
        ({"endpoint": "http://127.0.0.1:1/?key=1", "key_variable": "A_API_KEY"}, "leave out"),
        ({"endpoint": "http://127.0.0.1:1"}, "Name the variable"),
        ({"key_variable": "DESKCRAFT_SECRET_KEY"}, "ending in _API_KEY"),
        ({"name": "Remote"}, "built-in name"),
        ({"name": "qwen"}, "built-in name"),
        ({"kind": "script"}, "valid choice"),
        ({"options": "[1]"}, "JSON object"),
        ({"options": '{"retries": NaN}'}, "NaN"),
        ({"options": '{"colour": 1}'}, "colour"),
        ({"effort": "heroic"}, "effort"),
        ({"input_price": 1}, "both input and output"),
        ({"input_price": -1, "output_price": 1}, "0 or more"),
    ]:
        page = admin_client.post(ADD, FORM | change)
        assert page.status_code == 200, change
        assert cause in html.unescape(str(page.context["errors"])), change
    assert not StoredAgent.objects.exists()


def test_a_chat_model_only_plays_the_user(admin_client, start):
    admin_client.post(ADD, FORM | {"kind": "chat", "endpoint": "http://127.0.0.1:1"})
    assert resolve_user("careful").kind == "chat"
    with pytest.raises(AgentConfigError, match="only play the user"):
        resolve_agent("careful")
    assert "Choose a listed agent" in start("researcher", agent="stored:careful").text


def test_only_a_superuser_chooses_where_a_key_goes(visit, django_user_model):
    allowed = Permission.objects.filter(codename__endswith="_storedagent")
    django_user_model.objects.get(username="researcher").user_permissions.set(allowed)
    client, routed = visit("researcher"), {"endpoint": "http://127.0.0.1:1"}
    client.post(ADD, FORM | routed | {"key_variable": "LAB_API_KEY"})
    agent = StoredAgent.objects.get()
    assert (agent.endpoint, agent.key_variable) == ("", "")
    StoredAgent.objects.update(kind="openai", **routed)
    client.post(ADD.replace("add", f"{agent.pk}/change"), FORM | {"prompt": "New"})
    agent.refresh_from_db()
    assert (agent.kind, agent.prompt, agent.endpoint) == ("openai", "New", routed["endpoint"])


def test_the_connection_is_tested_and_the_result_shown(admin_client, transactional_db, monkeypatch):
    with FakeAnthropic() as fake:
        served = fake.environment({})
        form = FORM | {"endpoint": served["ANTHROPIC_BASE_URL"], "key_variable": "LAB_API_KEY"}
        form["_test"] = "1"
        page = admin_client.post(ADD, form, follow=True)
        assert "the connection failed. Set LAB_API_KEY" in page.text
        monkeypatch.setenv("LAB_API_KEY", served["ANTHROPIC_API_KEY"])
        page = admin_client.post(page.redirect_chain[-1][0], form, follow=True)
        assert "the connection works" in page.text


def test_the_start_page_pins_a_stored_agent_a_stored_user_and_a_study(start):
    StoredAgent.objects.create(
        name="open", kind="qwen", model="qwen3-vl", endpoint="http://127.0.0.1:1"
    )
    study = Study.objects.create(name="pilot", limits={"steps": 9}, policy={"review": True})
    page = start("researcher", agent="stored:open", user="stored:open", study=study.pk)
    assert page.status_code == 302, page.context["form"].errors
    plan = traces.load_state(Session.objects.get().id).plan
    assert (plan.agent.name, plan.user, plan.user_model.name) == ("open", "model", "open")
    assert (plan.study, plan.limits.steps, plan.policy.review) == ("pilot", 9, True)


def test_a_rater_has_stored_agents_but_none_of_the_researchers_choices(start):
    StoredAgent.objects.create(
        name="open", kind="qwen", model="qwen3-vl", endpoint="http://127.0.0.1:1"
    )
    study = Study.objects.create(name="pilot")
    for change in ({"agent": "remote"}, {"user": "stored:open"}, {"study": study.pk}):
        page = start("rater", **{"agent": "noop", **change})
        assert "Only researchers" in page.text
        assert "127.0.0.1:1" not in page.text
    assert start("rater", agent="stored:open").status_code == 302


def test_only_researchers_see_a_token_and_only_until_the_end(start, visit, django_user_model):
    console = start("researcher", agent="remote").url
    Session.objects.update(rater=django_user_model.objects.get(username="rater"))
    token = tokens.token_for(Session.objects.get().id)
    assert token in visit("researcher").get(console).text
    assert token not in visit("rater").get(console).text
    Session.objects.update(stage="ended")
    assert token not in visit("researcher").get(console).text


def test_whoever_may_only_add_is_told_that_the_tested_agent_was_saved(
    client, transactional_db, django_user_model
):
    adder = django_user_model.objects.create_user("adder", is_staff=True)
    adder.user_permissions.add(Permission.objects.get(codename="add_storedagent"))
    client.force_login(adder)
    page = client.post(ADD, FORM | {"_test": "1"}, follow=True)
    assert (page.status_code, StoredAgent.objects.count()) == (200, 1)
    assert "Saved, but the connection failed. Set ANTHROPIC_API_KEY" in page.text
