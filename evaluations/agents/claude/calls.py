"""The model's reply as the calls of a step, in native pixels."""

from collections.abc import Sequence

from evaluations.agents.claude import prompts
from evaluations.agents.claude.models import TOOLSET
from evaluations.agents.claude.records import Json, Preamble, tool_uses, written
from evaluations.agents.claude.session_start import view_of
from evaluations.agents.shared.action_parts import native_action, sole_words
from evaluations.protocol.calls import AgentAction, Ask, Call, EndTurn, Invalid
from vmcontrol.errors import InvalidActionError


def read_calls(replies: Sequence[Json], preamble: Preamble) -> list[Call]:
    if uses := tool_uses(replies):
        unreadable = {id_ for reply in replies for id_ in reply.get("unreadable_inputs", ())}
        return [_call(use, preamble, readable=use["id"] not in unreadable) for use in uses]
    last = replies[-1]
    if last["stop_reason"] == "max_tokens":
        return [Call(id=last["id"], action=Invalid(error=prompts.OVERLONG_REPLY))]
    if text := written(replies, "text"):
        return [Call(id=last["id"], action=EndTurn(action="done", text=text))]
    return [Call(id=last["id"], action=Invalid(error=prompts.EMPTY_REPLY))]


def is_computer_call(use: Json) -> bool:
    return "computer" in (use.get("toolset_name"), use["name"])


def _call(use: Json, preamble: Preamble, *, readable: bool) -> Call:
    if not readable:
        return Call(id=use["id"], action=Invalid(error="The input is not a JSON object."))
    try:
        return Call(id=use["id"], action=_action(use, preamble))
    except InvalidActionError as error:
        return Call(id=use["id"], action=Invalid(error=str(error)))


def _action(use: Json, preamble: Preamble) -> AgentAction:
    has_toolset = preamble["fields"]["tools"][0]["type"] == TOOLSET
    given = {name: value for name, value in use["input"].items() if value is not None}
    match use.get("toolset_name"), use["name"]:
        case "computer", member if has_toolset:
            if given.get("action", member) != member:
                raise InvalidActionError(f"{member[:80]} has no argument 'action'.")
            return native_action(given | {"action": member}, view_of(preamble))
        case None, "computer" if not has_toolset:
            return native_action(given, view_of(preamble))
        case None, prompts.ASK_TOOL:
            return Ask(text=sole_words(prompts.ASK_TOOL, given, "question"))
        case None, prompts.FAIL_TOOL:
            return EndTurn(action="fail", text=sole_words(prompts.FAIL_TOOL, given, "reason"))
    raise InvalidActionError(f"There is no tool named {use['name'][:80]!r}.")
