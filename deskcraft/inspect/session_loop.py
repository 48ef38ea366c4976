"""Performing the protocol's moves, with Inspect's model as the agent and the script as the user."""

import hashlib
from datetime import UTC, datetime
from threading import Event
from typing import Any
from uuid import uuid4

from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentImage,
    ContentText,
    GenerateConfig,
    ModelOutput,
    execute_tools,
    get_model,
)
from inspect_ai.solver import TaskState

from deskcraft.inspect.conversation import GO_ON, Step, system_prompt, user_tools
from deskcraft.inspect.environment import DesktopEnvironment
from deskcraft.inspect.episode import Episode
from deskcraft.inspect.threads import cancellable, in_thread
from deskcraft.inspect.tool import computer, screenshot
from deskcraft.inspect.tool_actions import view_of
from evaluations.guardrails.briefing import briefing
from evaluations.guardrails.releasing import release
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.commands import apply_command
from evaluations.protocol.plan import Plan
from evaluations.protocol.rule_defaults import is_gpt_5_4
from evaluations.protocol.state import State
from evaluations.users.base import Cue
from evaluations.users.script import ScriptUser
from vmcontrol.errors import DesktopError

# What Inspect's own events do not show.
_LOGGED = (ev.UserSpoke, ev.QuestionAsked, ev.TurnEnded, ev.TriggerFired, ev.WorkEnded)


class SessionLoop:
    def __init__(
        self, sample: TaskState, environment: DesktopEnvironment, episode: Episode, scaled: bool
    ) -> None:
        self._sample = sample
        self._environment = environment
        self._episode = episode
        self._view = view_of(environment.desktop.size, scaled)
        self._computer = computer(scaled)
        self._step: Step | None = None

    async def play(self, plan: Plan) -> None:
        state = self._episode.begin(plan)
        while (state.stage == "working" or state.must_release) and not self._environment.lost:
            try:
                events = await self._perform(moves.next_move(state, datetime.now(UTC)), state)
            except DesktopError as error:
                await self._environment.blame(error)
                break
            state = self._episode.record(*events)
            for event in events:
                if isinstance(event, _LOGGED):
                    facts = event.model_dump(mode="json", exclude={"seq", "at", "version"})
                    transcript().info(facts, source="deskcraft")
        if lost := self._environment.lost:
            state = self._episode.record(*moves.abort(state, lost))
        if self._step:
            self._sample.messages.extend(self._step.replies(state.results))

    async def _perform(self, move: moves.Move | None, state: State) -> list[ev.Event]:
        match move:
            case moves.Record():
                return move.events
            case moves.Observe():
                seen = self._environment.seen or await self._environment.observe()
                return [ev.ScreenObserved(image=hashlib.sha256(seen.webp).hexdigest())]
            case moves.Decide():
                return [await self._decide(state)]
            case moves.Act():
                return [
                    move.intent,
                    await self._act(move.intent, is_last=len(state.pending_calls) == 1),
                ]
            case moves.Release():
                self._environment.seen = None
                return await in_thread(lambda: release(self._environment.desktop, state.held, {}))
            case moves.AwaitUser():
                return apply_command(state, ScriptUser().respond(Cue.of(state), Event()).command)
            case moves.CheckMilestones():
                return [await cancellable(self._episode.milestones)]
            case _:
                raise RuntimeError(f"The protocol asks for {move}, which needs Deskcraft's runner.")

    async def _decide(self, state: State) -> ev.StepTaken:
        messages = self._sample.messages
        if self._step:
            messages.extend(self._step.replies(state.results))
            if said := "\n\n".join(state.messages) or ("" if state.calls else GO_ON):
                messages.append(ChatMessageUser(content=said))
        else:
            await self._open(state)
        output = await self._generate(state)
        if await self._environment.observed_too_soon():
            await self._retake_screenshot()
            output = await self._generate(state)
        self._sample.output = output
        messages.append(output.message)
        self._step = Step(output, self._view)
        return self._step.event(state.steps + 1, ends_in_words=is_gpt_5_4(state.plan.agent))

    async def _generate(self, state: State) -> ModelOutput:
        options: dict[str, Any] = state.plan.agent.options
        return await get_model().generate(
            self._sample.messages,
            [self._computer, *user_tools(may_ask=state.may_ask)],
            config=GenerateConfig(
                reasoning_effort=options.get("effort"), temperature=options.get("temperature")
            ),
        )

    async def _retake_screenshot(self) -> None:
        """In a new message, since the log of the discarded request holds the old one."""
        image = await screenshot(self._view, await self._environment.observe())
        messages = self._sample.messages
        for index, message in reversed(list(enumerate(messages))):
            if message.content_list and isinstance(message.content_list[-1], ContentImage):
                fields = {"id": uuid4().hex, "content": [*message.content_list[:-1], image]}
                messages[index] = message.model_copy(update=fields)
                return

    async def _open(self, state: State) -> None:
        """The sample's input is the first instruction. It gains the screen."""
        prompt, messages = self._sample.user_prompt, self._sample.messages
        seen = self._environment.seen or await self._environment.observe()
        content = [ContentText(text=prompt.text), await screenshot(self._view, seen)]
        messages[messages.index(prompt)] = ChatMessageUser(content=content, source="input")
        rules = system_prompt(self._view, may_ask=state.may_ask)
        messages.insert(0, ChatMessageSystem(content=f"{rules}\n\n{briefing(state.plan)}".strip()))

    async def _act(self, intent: ev.ActionStarted, *, is_last: bool) -> ev.ActionFinished:
        """Through Inspect, so that its approvers see the action and its log shows it."""
        assert self._step, "an action belongs to a step"
        part = self._step.parts[intent.index]
        alone = self._step.message.model_copy(update={"tool_calls": [part.tool_call]})
        self._environment.looks_are_provisional = is_last
        try:
            executed = await execute_tools([*self._sample.messages[:-1], alone], [self._computer])
        finally:
            self._environment.looks_are_provisional = False
        reply = executed.messages[0]
        assert isinstance(reply, ChatMessageTool)
        part.outcome = reply
        return ev.ActionFinished(
            step=intent.step,
            index=intent.index,
            status="failed" if reply.error else "ok",
            text=reply.error.message if reply.error else reply.text,
        )
