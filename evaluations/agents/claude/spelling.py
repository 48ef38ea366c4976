"""Actions as the message in which Claude would have called for them. It holds no thought."""

from collections.abc import Sequence
from typing import cast

from evaluations.agents.claude import prompts
from evaluations.agents.claude.calls import read_calls
from evaluations.agents.claude.models import TOOLSET
from evaluations.agents.claude.records import Json, Preamble, Record, text_block
from evaluations.agents.claude.session_start import make_preamble, view_of
from evaluations.agents.claude.settings import read_settings
from evaluations.agents.shared.spelling import check_spelling, in_view
from evaluations.protocol.calls import AgentAction, Ask, EndTurn
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig
from vmcontrol.scaling import Pair


def spell(
    config: AgentConfig, actions: Sequence[AgentAction], steps: Sequence[StepTaken], size: Pair
) -> Json:
    records = (cast(Record, step.record) for step in steps)
    if pinned := [record["preamble"] for record in records if "preamble" in record]:
        preamble = pinned[-1]
    else:
        # A pool's player is asked at the start of a branch, before it has taken a step.
        preamble = make_preamble(read_settings(config), size, may_ask=True, briefing="")
    content = [_block(action, f"toolu_{n}", preamble) for n, action in enumerate(actions, 1)]
    reply = {"id": "", "role": "assistant", "content": content, "stop_reason": "tool_use"}
    read = [call.action for call in read_calls([reply], preamble)]
    check_spelling(actions, read, view_of(preamble))
    return reply


def _block(action: AgentAction, id_: str, preamble: Preamble) -> Json:
    use: Json = {"type": "tool_use", "id": id_}
    match action:
        case Ask():
            return use | {"name": prompts.ASK_TOOL, "input": {"question": action.text}}
        case EndTurn(action="fail"):
            return use | {"name": prompts.FAIL_TOOL, "input": {"reason": action.text}}
        case EndTurn():
            return text_block(action.text)
    given = in_view(action, view_of(preamble))
    if preamble["fields"]["tools"][0]["type"] != TOOLSET:
        return use | {"name": "computer", "input": given}
    return use | {"toolset_name": "computer", "name": given.pop("action"), "input": given}
