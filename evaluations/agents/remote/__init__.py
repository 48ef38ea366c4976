"""An agent that runs elsewhere, and is reached through a mailbox."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import zip_longest
from threading import Event
from typing import Protocol

from pydantic import JsonValue

from evaluations.agents.base import AgentError, CutShortError, Decision, Prompt
from evaluations.agents.remote.branch_history import BranchHistory
from evaluations.agents.remote.wire import Observation, Step
from evaluations.protocol.calls import UNREPORTED, Call, Usage
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig

POLL_SECONDS = 0.05
CANCEL_SECONDS = 0.02
"""How long an interruption may go unseen while it listens for the reply."""
JOINED = "The remote agent has joined. Its working time starts now."


def configure(kind: str, name: str) -> AgentConfig:
    return AgentConfig(kind=kind, name=name)


def asked_for_watch(steps: Sequence[StepTaken]) -> bool:
    """With its latest step. A program that has not asked may count on each of its steps running."""
    record = steps[-1].record if steps else None
    return isinstance(record, dict) and bool(record.get("watch"))


class Mailbox(Protocol):
    def publish(self, observation: Observation) -> None:
        """Offer it to the agent, in place of any earlier one."""

    def listening(self) -> AbstractContextManager[Callable[[float], bool]]:
        """Gives a function that waits at most so long, and says whether to look again."""

    def is_joined(self) -> bool:
        """Whether the agent has ever fetched an observation."""

    def wanted(self) -> list[str]:
        """The readings that the agent has asked for with that observation, and not yet got."""

    def supply(self, readings: dict[str, str | None]) -> None: ...

    def collect(self) -> Step | None:
        """The reply to that observation, if it has come."""

    def close(self) -> Step | None:
        """Accept no reply from now on. Gives the one that got in first, if any did."""


class RemoteAgent:
    def __init__(self, mailbox: Mailbox, inherited: BranchHistory) -> None:
        self._mailbox = mailbox
        self._inherited = inherited

    def decide(self, prompt: Prompt, cancel: Event) -> Decision:
        number = len(prompt.steps) + 1
        is_first = number == self._inherited.first_step
        missed = self._inherited if is_first else BranchHistory()
        is_awaited = is_first and not self._mailbox.is_joined()
        self._mailbox.publish(
            Observation(
                step=number,
                first_step=self._inherited.first_step,
                earlier_steps=missed.steps,
                messages=(*missed.messages, *prompt.messages),
                results=tuple(prompt.results),
                screen=prompt.screen,
                unmarked_screen=prompt.unmarked_screen,
                screen_size=prompt.screen_size,
                may_ask=prompt.may_ask,
                briefing=prompt.briefing,
                instruction=prompt.instruction,
                rules=prompt.rules,
                related_apps=tuple(prompt.related_apps),
            )
        )
        if is_awaited:
            self._await_joining(prompt, cancel)
        step = self._wait(prompt, cancel)
        if step.error:
            raise AgentError(step.error, "agent", step.usage or UNREPORTED)
        record: dict[str, JsonValue] = {
            "digest": step.digest,
            "reply": step.raw_reply,
            "watch": step.watch,
        }
        return Decision(
            calls=[
                Call(id=f"step-{number}-{index}", action=action, safety_checks=checks or ())
                for index, (action, checks) in enumerate(
                    zip_longest(step.actions, step.safety_checks), 1
                )
            ],
            uncounted=step.uncounted,
            halt=step.halt,
            message=step.message,
            reasoning=step.reasoning,
            usage=step.usage or UNREPORTED,
            without_model=step.usage == Usage(),
            record={name: value for name, value in record.items() if value},
            restarted=step.restarted,
            exchange=step.exchange,
        )

    def _await_joining(self, prompt: Prompt, cancel: Event) -> None:
        """The notice starts the agent's working time, so the wait for it to join is not counted."""
        while not cancel.wait(POLL_SECONDS):
            if self._mailbox.is_joined() or self._mailbox.collect():
                prompt.notify(JOINED)
                return

    def _wait(self, prompt: Prompt, cancel: Event) -> Step:
        reading = None
        with self._mailbox.listening() as has_news:
            while not cancel.is_set():
                if reading and reading.done():
                    self._mailbox.supply(reading.result())
                    reading = None
                if not has_news(CANCEL_SECONDS):
                    continue
                if step := self._mailbox.collect():
                    return step
                if not reading and (names := self._mailbox.wanted()):
                    reading = _start_reading(prompt, names)
        # The agent was told that this step is accepted, so the trace must hold it.
        if step := self._mailbox.close():
            return step
        raise CutShortError


def _start_reading(prompt: Prompt, names: list[str]) -> Future[dict[str, str | None]]:
    """In a thread, because a large tree takes long and must not hold up an interruption."""
    thread = ThreadPoolExecutor(1)
    reading = thread.submit(lambda: {name: prompt.read_desktop(name) for name in names})
    thread.shutdown(wait=False)
    return reading
