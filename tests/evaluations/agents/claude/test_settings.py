import subprocess
import sys

import pytest

from evaluations.agents.base import AgentConfigError
from evaluations.agents.claude import create, offered_models
from evaluations.agents.claude.settings import read_settings
from evaluations.protocol.plan import AgentConfig
from tests.support.agents.claude_driver import CURRENT, JANUARY, NOVEMBER


def config(model=CURRENT, **fields):
    return AgentConfig(kind="anthropic", model=model, **fields)


def test_checking_a_configuration_imports_neither_the_sdk_nor_django():
    code = (
        "import sys, evaluations.agents.claude;"
        "print('anthropic' in sys.modules, 'django' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["False", "False"]


def test_no_model_is_offered_that_is_retired_or_about_to_be():
    assert CURRENT in offered_models()
    assert not {"claude-sonnet-4-5", "claude-opus-4-5"} & {*offered_models()}


def test_making_the_agent_sends_nothing(fake):
    create(config())
    assert not fake.requests
    assert not fake.rejections


@pytest.mark.parametrize("key", [None, " ", "sk-secret\nmore", "sk-secret-é"])
def test_a_missing_or_mangled_key_is_named_but_not_shown(monkeypatch, key):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    if key:
        monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    with pytest.raises(AgentConfigError, match="ANTHROPIC_API_KEY") as caught:
        create(config())
    assert "secret" not in str(caught.value)


def test_the_url_is_the_agents_then_the_environments_then_the_public_one(fake, monkeypatch):
    assert read_settings(config(url=f"{fake.url}/own")).endpoint.url == f"{fake.url}/own"
    assert read_settings(config()).endpoint.url == fake.url
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    assert read_settings(config()).endpoint.url == "https://api.anthropic.com"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (config(""), "Name a model"),
        (config("claude opus"), "Name a model"),
        (config(url="localhost:8000"), "URL must be an http"),
        (config(url="http://127.0.0.1:port"), "URL must be an http"),
        (config(url="http://[::1"), "URL must be an http"),
        (config(options={"temperature": 0}), "temperature.*The options are effort"),
        (config(options={"effort": "huge"}), "effort.*'low'"),
        (config(options={"retries": -1}), "retries"),
        (config(options={"tool_version": "computer_20251124"}), "Use computer_toolset_20260801"),
        (config(NOVEMBER, options={"effort": "xhigh"}), "does not take effort xhigh"),
        (config(JANUARY, options={"effort": "low"}), "Leave the option out"),
        (config(JANUARY, options={"compact_at": 500_000}), "at most 150000"),
    ],
)
def test_a_bad_configuration_says_what_to_change(bad, cause):
    with pytest.raises(AgentConfigError, match=cause):
        create(bad)


@pytest.mark.parametrize(
    ("model", "version"),
    [
        ("claude-sonnet-4-5-20250929", "computer_20250124"),
        ("claude-opus-4-5@20251101", "computer_20251124"),
        ("claude-opus-9", "computer_toolset_20260801"),
    ],
)
def test_dated_and_unknown_models_get_a_tool_version(model, version):
    assert read_settings(config(model)).tool_version == version
