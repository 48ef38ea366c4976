"""What a rule set chooses where the user has not. `benchmark` takes its authors' settings."""

import re
from collections.abc import Iterable, Mapping

from evaluations.protocol.plan import AgentConfig, Limits
from evaluations.protocol.rules import EDITION, Rules

LIMITS: dict[str, dict[str, float | None]] = {
    "collaborative": {"busy_seconds": 120},
    # The authors allow any number of questions, but they are free, and a session must end.
    "benchmark": {"working_seconds": None, "questions": 100, "check_wait_seconds": 20},
}
"""Where each differs from the defaults of `Limits`, which are those of the first edition."""

GUI_ONLY_PROGRAMS = {
    "blender": "Blender",
    "gimp": "GIMP",
    "inkscape": "Inkscape",
    "libreoffice_writer": "LibreOffice Writer",
    "vscode": "VS Code",
}
"""By their names in a task's `related_apps`."""

_GPT_5_4 = re.compile(r"(?i)gpt-5\.4(?!\d)")
_OPEN_KINDS = ("qwen", "uitars", "neutral")
# Inspect names a model after its provider, and these serve only open ones.
_OPEN_IN_INSPECT = re.compile(
    r"(?i)^(hf|llama-cpp-python|ollama|sglang|vllm)/|qwen|ui-?tars|evocua"
)


def limits_under(rules: str, given: Mapping[str, object], edition: int = EDITION) -> Limits:
    return Limits.model_validate({**(LIMITS[rules] if edition == EDITION else {}), **given})


def agent_under(rules: Rules, agent: AgentConfig) -> AgentConfig:
    """With the options that the rules choose, which so become a part of the agent's version."""
    if not rules.follows_authors_agents:
        return agent
    if agent.kind in ("openai", "inspect") and is_gpt_5_4(agent):
        return agent.model_copy(update={"options": {"effort": "xhigh", **agent.options}})
    is_open = agent.kind == "inspect" and _OPEN_IN_INSPECT.search(agent.model)
    if is_open or agent.kind in _OPEN_KINDS:
        return agent.model_copy(update={"options": {"temperature": 0, **agent.options}})
    return agent


def gui_only_in(rules: Rules, agent: AgentConfig, related_apps: Iterable[str]) -> tuple[str, ...]:
    """The task's programs in which the agent is to be told to do without scripts."""
    if not (rules.follows_authors_agents and is_gpt_5_4(agent)):
        return ()
    names = dict.fromkeys(name.lower() for name in related_apps)
    return tuple(name for name in names if name in GUI_ONLY_PROGRAMS)


def is_gpt_5_4(agent: AgentConfig) -> bool:
    """A pool's plan knows its model only as an alias."""
    names = {"openai": [agent.model], "inspect": [agent.model], "pool": list(agent.aliases)}
    return any(map(_GPT_5_4.search, names.get(agent.kind, ())))
