"""Taking out of an event whatever would tell a rater which agent it is."""

import re
from typing import Any

from evaluations.protocol.calls import Usage
from evaluations.protocol.plain_code import is_plain
from evaluations.protocol.plan import AgentConfig

_FAMILIES = (
    *("Claude", "Anthropic", "ChatGPT", "GPT", "OpenAI", "Qwen", "Tongyi", "UI-TARS", "EvoCUA"),
    *("OpenCUA", "Gemini", "Kimi", "Doubao", "DeepSeek", "GLM", "InternVL"),
    *("Alibaba", "ByteDance", "通义千问", "通义", "千问", "豆包"),
)
# Models also write the typographer's hyphens.
_DASH = r"[-_\u2010\u2011]"
_LINES = r"(?:Opus|Sonnet|Haiku)[ -]\d(?!\d)"
# A version or a size tells as much as the name before it: Qwen3-VL-8B, Claude Sonnet 4.5.
_TAIL = (
    rf"(?:(?:{_DASH}|[.:]?(?=\d)| (?=v?\d))[a-z0-9]+"
    r"| (?:Opus|Sonnet|Haiku|VL|Instruct|Thinking|Mini|Nano|Pro|Flash|Max|Plus|Turbo)(?![a-z]))*+"
)
_STEM = re.compile(r"(?<![\w.-])[a-z]+(?:\d|[-_][a-z0-9]+)", re.I)
# A class is often called so, and a mask on such a word would itself tell.
_NO_NAMES = ("agent", "assistant", "model", "checkpoint", "default", "auto", "none", "user")
_OURS = ("kind", "actor", "at", "action", "status", "claim", "verdict", "halt", "purpose")
_INVALID = {"action": "invalid", "error": "The agent gave no valid action."}


def names_of(agent: AgentConfig) -> tuple[str, ...]:
    """Every family is masked for every agent, or the masking itself would tell."""
    # An import knows a model by a folder's name, and the model may give only a part of that.
    models = (agent.model, *agent.aliases)
    stems = (stem for model in models for stem in _STEM.findall(model))
    lasts = (alias.rstrip("/").rpartition("/")[2] for alias in agent.aliases)
    names = (agent.name, *models, *stems, *lasts, agent.revision * agent.is_pooled)
    own = (name for name in names if len(name) > 2 and name.lower() not in _NO_NAMES)
    return tuple(sorted({*own, *_FAMILIES}, key=len, reverse=True))


def blinded(shown: dict[str, Any], names: tuple[str, ...], agents_words: bool) -> dict[str, Any]:
    """Token counts, call ids and errors all differ by provider."""
    plain: dict[str, Any] = {"usage": Usage().model_dump(), "cause": "", "unmeasured": []}
    if shown["kind"] == "agent_notice":
        plain["text"] = "The agent is taking a moment."
    if shown["kind"] == "action_finished" and shown["status"] == "failed":
        plain["text"] = "It could not be done."
    # What a snippet prints is in its agent's own style.
    if shown["kind"] == "action_finished" and shown["status"] == "ok":
        plain["text"] = "OK"
    # The simulated user's model may be the agent's too, and may repeat the agent's name.
    if simulated := shown["actor"].startswith("model:"):
        plain["actor"] = "model:hidden"
    if "calls" in shown:
        actions = [call["action"] for call in shown["calls"]]
        actions = [_INVALID if _is_unreadable(each) else each for each in actions]
        plain["calls"] = [{"action": _without_source(action)} for action in actions]
        # The message is then the provider's error, or a raw reply in the model's own grammar.
        if shown["halt"] or _INVALID in actions:
            plain["message"] = ""
    shown = {name: plain.get(name, value) for name, value in shown.items()}
    if not (agents_words or simulated):
        return shown
    words = "|".join(
        re.escape(name).replace(r"\-", f"(?:{_DASH}| )?") for name in names or _FAMILIES
    )
    name = rf"(?:{words}|{_LINES})(?![a-z]){_TAIL}"
    masked: dict[str, Any] = _masked(shown, re.compile(rf"(?<![a-z]){name}(?:/{name})*", re.I))
    return masked


def _without_source(action: dict[str, Any]) -> dict[str, Any]:
    """Its idioms tell the agent. Only code that does more than its actions show must be seen."""
    is_shown_by_actions = action["action"] == "code" and is_plain(action["source"])
    return action | {"source": ""} if is_shown_by_actions else action


def _is_unreadable(action: dict[str, Any]) -> bool:
    """Not so an imported action that is kept as its source, which a reviewer needs to see."""
    return bool(action["action"] == "invalid" and not action["source"])


def _masked(value: Any, names: re.Pattern[str]) -> Any:
    match value:
        case str():
            return names.sub("[name]", value)
        case list():
            return [_masked(each, names) for each in value]
        case dict():
            ours = {key for key in _OURS if isinstance(value.get(key), str)}
            return {
                key: each if key in ours else _masked(each, names) for key, each in value.items()
            }
        case _:
            return value
