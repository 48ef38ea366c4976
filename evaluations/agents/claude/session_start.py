"""The system prompt, the tools and the settings with which a session begins."""

from evaluations.agents.claude import prompts
from evaluations.agents.claude.models import TOOLSET, ToolVersion, largest_view
from evaluations.agents.claude.records import Json, Preamble, text_block
from evaluations.agents.claude.settings import Settings
from vmcontrol.scaling import Pair, View

_TOOL_BETAS: dict[ToolVersion, list[str]] = {
    TOOLSET: [],
    "computer_20251124": ["computer-use-2025-11-24"],
    "computer_20250124": ["computer-use-2025-01-24"],
}
# Without it, a model that lacks adaptive thinking thinks only when the user has spoken.
_THINK_BETWEEN_CALLS = "interleaved-thinking-2025-05-14"


def make_preamble(
    settings: Settings, screen_size: Pair, *, may_ask: bool, briefing: str = ""
) -> Preamble:
    version, options = settings.tool_version, settings.options
    size = largest_view(screen_size, settings.traits)
    tools = [
        _computer(version, size),
        _custom(prompts.FAIL_TOOL, prompts.FAIL_DESCRIPTION, "reason"),
    ]
    if may_ask:
        tools.append(_custom(prompts.ASK_TOOL, prompts.ASK_DESCRIPTION, "question"))
    system = prompts.system_prompt(size, may_zoom=version != "computer_20250124", may_ask=may_ask)
    system = f"{system}\n\n{briefing}".strip()
    cache = {"type": "ephemeral", "ttl": options.cache_ttl}
    betas = list(_TOOL_BETAS[version])
    fields: Json = {
        "model": settings.model,
        "system": [text_block(system) | {"cache_control": cache}],
        "tools": tools,
        "cache_control": cache,
        "thinking": {"type": "adaptive", "display": "summarized"},
    }
    if not settings.traits.adaptive_thinking:
        fields["thinking"] = {"type": "enabled", "budget_tokens": 4096}
        betas.append(_THINK_BETWEEN_CALLS)
    if options.effort:
        fields["output_config"] = {"effort": options.effort}
    return Preamble(betas=betas, fields=fields, screen_size=[*screen_size], view_size=[*size])


def view_of(preamble: Preamble) -> View:
    native_width, native_height = preamble["screen_size"]
    width, height = preamble["view_size"]
    return View((native_width, native_height), (width, height))


def _computer(version: ToolVersion, size: Pair) -> Json:
    if version == TOOLSET:
        return {"type": version}
    tool = {
        "type": version,
        "name": "computer",
        "display_width_px": size[0],
        "display_height_px": size[1],
    }
    return tool | {"enable_zoom": True} if version == "computer_20251124" else tool


def _custom(name: str, description: str, field: str) -> Json:
    schema = {"type": "object", "properties": {field: {"type": "string"}}, "required": [field]}
    return {"name": name, "description": description, "input_schema": schema}
