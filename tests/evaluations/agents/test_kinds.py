"""A kind of agent is one entry in the table, and its adapter."""

import importlib

import pytest

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError
from evaluations.models import StoredAgent
from evaluations.protocol.agent_kinds import KINDS, AgentKind


def test_the_kinds_that_released_data_holds_stay():
    models = {"anthropic", "openai", "qwen", "uitars", "chat"}
    assert KINDS.keys() >= models | {"solution", "noop", "script", "remote"}
    assert registry.kinds().keys() >= models


@pytest.mark.parametrize("name", KINDS)
def test_each_adapter_has_the_functions_that_its_entry_promises(name):
    kind = KINDS[name]
    adapter = importlib.import_module(f"evaluations.agents.{kind.adapter}")
    assert hasattr(adapter, "create") != (kind.adapter == "remote")
    assert kind.takes_model or callable(adapter.configure)
    assert not kind.user_kind or (callable(adapter.create_asker) and kind.user_kind in KINDS)


@pytest.mark.parametrize(
    "spec", ["noop:", "noop:x", "script", "script:", "remote:", "openai", "chat:m", "human", ""]
)
def test_a_malformed_spec_is_answered_with_the_forms(spec):
    with pytest.raises(AgentConfigError, match=r"script:FILE, remote\[:NAME\], anthropic:MODEL"):
        registry.parse_spec(spec)


def test_a_new_entry_reaches_the_specs_the_form_and_the_plan(monkeypatch, admin_client):
    monkeypatch.setitem(KINDS, "lab", AgentKind("openai", "The lab’s model"))
    monkeypatch.setitem(KINDS, "farm", AgentKind("remote", argument="NAME"))
    assert registry.parse_spec("farm:gpus").is_remote
    with pytest.raises(AgentConfigError, match="lab:MODEL, farm:NAME"):
        registry.parse_spec("farm")
    add = "/admin/evaluations/storedagent/add/"
    assert "The lab’s model" in admin_client.get(add).text
    admin_client.post(add, {"name": "ours", "kind": "lab", "model": "m"})
    stored = StoredAgent.objects.get()
    assert (stored.can_act, stored.can_play_user) == (True, False)
