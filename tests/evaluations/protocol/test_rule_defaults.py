"""What the benchmark's rules choose, as its authors' agents and runners do."""

import pytest

from evaluations.guardrails.briefing import briefing
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.rule_defaults import agent_under, gui_only_in
from evaluations.protocol.rules import RULES, rules_of
from tests.support.sessions.protocol import make_plan

BENCHMARK = RULES["benchmark"]
GPT = AgentConfig(kind="openai", model="gpt-5.4")


@pytest.mark.parametrize(
    ("kind", "model", "given", "expected"),
    [
        ("openai", "gpt-5.4-2026-03-05", {}, {"effort": "xhigh"}),
        ("openai", "gpt-5.4", {"effort": "low"}, {"effort": "low"}),
        ("openai", "gpt-5.45", {}, {}),
        ("qwen", "EvoCUA-8B", {"screenshots": 2}, {"temperature": 0, "screenshots": 2}),
        ("uitars", "UI-TARS-1.5-7B", {"temperature": 0.5}, {"temperature": 0.5}),
        ("anthropic", "claude-sonnet-5-6", {}, {}),
        ("python", "", {"model": "gpt-5.4"}, {"model": "gpt-5.4"}),
        ("inspect", "openai/gpt-5.4", {}, {"effort": "xhigh"}),
        ("inspect", "together/Qwen/Qwen3-VL-8B", {}, {"temperature": 0}),
        ("inspect", "anthropic/claude-sonnet-5-6", {}, {}),
    ],
)
def test_a_model_gets_the_authors_settings_unless_the_user_gave_one(kind, model, given, expected):
    agent = AgentConfig(kind=kind, model=model, options=given)
    assert agent_under(BENCHMARK, agent).options == expected
    for rules in (RULES["collaborative"], rules_of("benchmark", 1)):
        assert agent_under(rules, agent) == agent


def test_only_gpt_5_4_is_kept_to_the_gui_and_only_in_five_programs():
    apps = ["os", "GIMP", "gimp", "libreoffice_calc", "kdenlive", "audacity", "chrome", "vscode"]
    pooled = AgentConfig(kind="pool", name="ours", aliases=("gpt-5.4",))
    assert gui_only_in(BENCHMARK, GPT, apps) == ("gimp", "vscode")
    assert gui_only_in(BENCHMARK, pooled, ["blender"]) == ("blender",)
    assert not gui_only_in(BENCHMARK, AgentConfig(kind="qwen", model="Qwen3-VL-8B"), apps)
    assert not gui_only_in(RULES["collaborative"], GPT, apps)
    told = briefing(make_plan().model_copy(update={"gui_only_in": ("gimp", "vscode")}))
    assert told.startswith("In GIMP and VS Code, work by hand")
    assert not briefing(make_plan())
