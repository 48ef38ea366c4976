"""An agent that plays a list of steps. It reads neither the screen nor the user's replies."""

from pathlib import Path
from threading import Event

from evaluations.agents.base import AgentConfigError, CutShortError, Decision, Prompt
from evaluations.protocol.calls import Call, EndTurn
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.scripts import ScriptError, check_script, parse_script
from vmcontrol.actions import Type


class ScriptedAgent:
    def __init__(self, config: AgentConfig) -> None:
        try:
            self._entries = parse_script(config.script)
        except ScriptError as error:
            raise AgentConfigError(f"The script is not valid: {error}") from None
        self._pace = config.pace

    def decide(self, prompt: Prompt, cancel: Event) -> Decision:
        if cancel.wait(self._pace):
            raise CutShortError
        position, typed = _next_position(prompt)
        if position < len(self._entries):
            action, note = self._entries[position]
        else:
            action, note = EndTurn(action="done"), ""
        if isinstance(action, Type):
            action = Type(text=action.text[typed:])
        return Decision(
            calls=[Call(id=f"step-{len(prompt.steps) + 1}", action=action)],
            message=note,
            record=[position, typed],
        )


def _next_position(prompt: Prompt) -> tuple[int, int]:
    """The entry to play, and how much of its text is typed. An interruption loses no entry."""
    match prompt.steps[-1].record if prompt.steps else None, prompt.results:
        case [int(position), int(typed)], [result]:
            if result.status == "skipped":
                return position, typed
            if result.status == "cut_short" and result.typed is not None:
                return position, typed + result.typed
            return position + 1, 0
        case _:
            return 0, 0


def configure(kind: str, file: str) -> AgentConfig:
    if not file:
        return AgentConfig(kind=kind)
    from evaluations.packs import PackError, read_json_file

    path = Path(file).expanduser()
    try:
        script = read_json_file(path)
        check_script(script)
    except PackError as error:
        raise AgentConfigError(str(error)) from None
    except ScriptError as error:
        raise AgentConfigError(f"{path}: {error}") from None
    return AgentConfig.model_validate({"kind": kind, "script": script, "file": path.name})


# Making the agent parses its script, which is all that there is to check.
create = check = ScriptedAgent
