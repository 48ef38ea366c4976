"""A provider's key goes only to that provider, unless the user names its variable."""

from threading import Event

import pytest

from deskcraft.cli import run_choices
from deskcraft.cli.common import Refused
from deskcraft.cli.run_choices import Server
from evaluations.agents import registry
from evaluations.agents.base import AgentError
from evaluations.agents.shared.question import Question
from evaluations.models import StoredAgent
from tests.support.agents.fake_models import CLAUDE, OPENAI, PROVIDERS, QWEN
from tests.support.agents.in_memory import DONE, Table

pytestmark = pytest.mark.django_db
USUAL = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "qwen": "OPENAI_API_KEY"}


@pytest.fixture
def served(cast, monkeypatch):
    """A model whose server would accept the usual key, and the headers that it has received."""

    def served(spec):
        model, received = cast(spec), []
        monkeypatch.setenv(USUAL[model.kind], model.fake.api_key)
        answer = model.fake.answer

        def note(path, headers, body):
            received.append(str(headers))
            return answer(path, headers, body)

        model.fake.answer = note
        return model, received

    return served


def models(agent, agents, options, user, users):
    """The agent and the user, as `deskcraft run` makes them of its options."""
    agents, users = run_choices.servers(agent, agents, user, users)
    return run_choices.agent(agent, agents, options, None)[0], run_choices.user_model(user, users)


def act(config):
    return Table(registry.create_agent(config)).run().state.claim


def play_the_user(config):
    return registry.create_asker(config).ask(Question("Hi.", "Well?", [], None), Event()).text


@pytest.mark.parametrize("spec", PROVIDERS)
def test_another_address_gets_no_key_until_its_variable_is_named(served, spec, monkeypatch):
    model, received = served(spec)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: dummy-1\nauthorization: dummy-2")
    agent, user = models(spec, Server(model.fake.url), (), spec, Server())
    for use, config in [(act, agent), (play_the_user, user)]:
        with pytest.raises(AgentError, match="--agent-key-variable or --user-key-variable"):
            use(config)
    assert len(received) == 2
    assert "dummy" not in "".join(received)
    agent, user = models(spec, Server(model.fake.url, USUAL[model.kind]), (), spec, Server())
    model.play(DONE)
    model.fake.queue(model.say("Fine."))
    assert (act(agent), play_the_user(user)) == ("done", "Fine.")


@pytest.mark.parametrize("spec", [CLAUDE, OPENAI])
def test_the_environments_own_address_gets_the_environments_key(served, spec, monkeypatch):
    model, _ = served(spec)
    monkeypatch.setenv(f"{model.kind.upper()}_BASE_URL", model.fake.url)
    for url in ("", f"{model.fake.url}/"):
        model.play(DONE)
        assert act(models(spec, Server(url), (), "script", Server())[0]) == "done"


def test_a_named_key_does_not_follow_to_an_address_that_it_was_not_named_for():
    here, there = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
    StoredAgent.objects.create(
        name="lab", kind="openai", model="m", endpoint=here, key_variable="LAB_API_KEY"
    )
    for agent, agents, user, users, expected in [
        ("lab", Server(), "lab", Server(there), ["LAB_API_KEY", ""]),
        ("lab", Server(there), "lab", Server(here), ["", "LAB_API_KEY"]),
        (QWEN, Server(here, "A_API_KEY"), QWEN, Server(there), ["A_API_KEY", ""]),
        (QWEN, Server(here, "A_API_KEY"), OPENAI, Server(), ["A_API_KEY", ""]),
        ("noop", Server(here, "A_API_KEY"), QWEN, Server(), ["", "A_API_KEY"]),
    ]:
        assert [each.key_variable for each in models(agent, agents, (), user, users)] == expected


def test_a_key_in_place_of_its_variable_is_refused_and_not_repeated():
    with pytest.raises(Refused, match="Never the key") as caught:
        models(OPENAI, Server("", "sk-dummy"), (), "script", Server())
    assert "sk-dummy" not in str(caught.value)
