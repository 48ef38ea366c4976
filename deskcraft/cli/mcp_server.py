"""The MCP server of `deskcraft agent mcp`: one more client of a remote agent's session."""

import time
from importlib.metadata import version
from typing import Any

import anyio
import click
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from deskcraft.cli import agent_turns
from deskcraft.cli.agent_turns import MOVED_ON, NOT_TAKEN
from deskcraft.cli.common import Refused
from deskcraft.cli.mcp_tools import INSTRUCTIONS, TOOLS, Observe, Step
from deskcraft.serving.client import Client, StaleError
from evaluations.protocol.scripts import ScriptError, check_script
from vmcontrol.actions import describe_problems
from vmcontrol.scaling import View

GRACE_SECONDS = 4
"""Beyond a tool's wait, for the site's answer to arrive."""
_SAFE_TO_REPEAT = "You can make the same call again: no step is taken twice."
_REPEATED = "This step had been taken already, and was not taken again."


class _Session:
    def __init__(self, client: Client, width: int | None, timeout: float) -> None:
        self._client, self._width, self._timeout = client, width, timeout
        self._views: dict[int, View] = {}
        """Of the observations that were shown. A step cannot overtake an unread message."""
        self._answered: set[int] = set()
        self._digest: str | None = None

    def call(self, tool: Observe) -> types.CallToolResult:
        deadline = time.monotonic() + self._timeout
        try:
            remark = self._take(tool) if isinstance(tool, Step) else ""
        except StaleError:
            return self._observe(deadline, MOVED_ON, is_error=True)
        return self._observe(deadline, remark)

    def _take(self, step: Step) -> str:
        if not (view := self._views.get(step.observation)):
            unseen = f"you have not been given observation {step.observation}"
            raise Refused(f"{NOT_TAKEN} {unseen}. Call `observe`.")
        actions = agent_turns.in_native_pixels(step.entries(), view)
        try:
            # The site takes a key with an unknown name as a step, which then fails.
            check_script(actions)
        except ScriptError as error:
            raise Refused(f"{NOT_TAKEN} action{str(error).removeprefix('step')}") from None
        words = step.model_dump(include={"observation", "message", "reasoning"})
        try:
            self._client.send({**words, "actions": actions, "watch": True})
        except StaleError:
            raise
        except Refused as refusal:
            raise Refused(f"{NOT_TAKEN} {refusal.message}") from None
        is_repeated = step.observation in self._answered
        self._answered.add(step.observation)
        return _REPEATED if is_repeated else ""

    def _observe(
        self, deadline: float, remark: str, *, is_error: bool = False
    ) -> types.CallToolResult:
        seen = agent_turns.await_turn(self._client, deadline - time.monotonic(), lambda _: None)
        pictures, closing = [], ""
        if seen["status"] == "ready":
            number = seen["observation"]
            self._views[number], self._digest = agent_turns.fit(seen, self._width, self._digest)
            pictures = [each["png"] for each in (seen["screen"], *seen["results"]) if "png" in each]
            zooms = " The images after the screen are your zooms." if len(pictures) > 1 else ""
            closing = f"This is observation {number}.{zooms}"
        lines = (remark, *agent_turns.describe(seen, "Call `observe`"), closing)
        return _result("\n".join(filter(None, lines)), *pictures, is_error=is_error)


def serve(client: Client, width: int | None, timeout: float) -> None:
    """Until standard input closes."""
    session = _Session(client, width, timeout)

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(*each) for each in TOOLS.items()])

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in TOOLS:
            return _result(f"The tools are {', '.join(TOOLS)}.", is_error=True)
        try:
            tool = TOOLS[params.name].model_validate(params.arguments or {})
            with anyio.fail_after(timeout + GRACE_SECONDS):
                return await anyio.to_thread.run_sync(session.call, tool, abandon_on_cancel=True)
        except ValidationError as error:
            trouble = f"{NOT_TAKEN} {describe_problems(error)}"
        except Refused as refusal:
            trouble = refusal.message
        except click.ClickException as failure:
            trouble = f"{failure.message} {_SAFE_TO_REPEAT}"
        except TimeoutError:
            trouble = f"The site has not answered yet. {_SAFE_TO_REPEAT}"
        return _result(trouble, is_error=True)

    server = Server(
        "deskcraft",
        version=version("deskcraft"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def _listed(name: str, tool: type[Observe]) -> types.Tool:
    schema = tool.model_json_schema()
    return types.Tool(
        name=name,
        description=schema.pop("description"),
        input_schema=schema,
        annotations=types.ToolAnnotations(read_only_hint=tool is Observe, idempotent_hint=True),
    )


def _result(text: str, *pictures: str, is_error: bool) -> types.CallToolResult:
    images = [types.ImageContent(data=each, mime_type="image/png") for each in pictures]
    return types.CallToolResult(content=[types.TextContent(text=text), *images], is_error=is_error)
