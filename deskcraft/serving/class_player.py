"""One session of a lab's class: what it is told at each step, and when it must begin afresh."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from threading import Event, Timer
from typing import Any, Protocol

from deskcraft.serving.class_exchanges import exchange_fields, spelling
from deskcraft.serving.class_news import Briefer
from deskcraft.serving.class_process import ClassError, ClassProcess, ProcessEndedError
from deskcraft.serving.class_reply import MalformedReturnError, step_of
from deskcraft.serving.session import FieldNeededError
from evaluations.agents.base import CutShortError
from evaluations.agents.remote.wire import MAX_WORDS_CHARACTERS, READINGS
from evaluations.text import storable

WITHDRAWAL_SECONDS = 5
"""For a class to give up its step when the session ends, before its process is ended."""


class Processes(Protocol):
    """What a player needs of `LabClass`."""

    predict_seconds: float
    reads_instruction_once: bool

    def take(self, screen: tuple[int, int] | None = None) -> ClassProcess: ...
    def suits(self, process: ClassProcess, screen: tuple[int, int] | None) -> bool: ...
    def put_back(self, process: ClassProcess) -> None: ...
    def discard(self, process: ClassProcess) -> None: ...


@dataclass
class _Question:
    """The latest step that the class was asked for."""

    step: int
    messages: list[str]
    restarted: bool
    answer: dict[str, Any] | None = None


class ClassPlayer:
    def __init__(self, lab: Processes) -> None:
        self._lab = lab
        self._process = lab.take()
        self.wants: Collection[str] = self._process.traits["wants"]
        self.can_spell: bool = self._process.traits["spells"]
        self._briefer = Briefer(takes_messages=self._process.traits["takes_messages"])
        self._question: _Question | None = None
        self._unreported = Counter[str]()
        """Tokens since the last step that was taken. A dropped prediction was paid for too."""
        self._died_at = 0
        self._is_closed = False

    def decide(self, observation: dict[str, Any], cancel: Event) -> dict[str, Any]:
        while True:
            try:
                if step := self._attempt(observation, cancel):
                    return step
            except MalformedReturnError as error:
                self._question = None
                return _failure(self._process.keys.hide(str(error)))
            except ClassError as error:
                # Whatever went wrong may have left it broken for later sessions too.
                self._lab.discard(self._process)
                self._question = None
                if not isinstance(error, ProcessEndedError) or self._died_at == observation["step"]:
                    return _failure(str(error))
                self._died_at = observation["step"]

    def spell(self, actions: list[dict[str, Any]], screen: tuple[int, int]) -> Any:
        process = self._process
        return spelling(process.spell(actions, screen), process.keys.hide)

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        timer = Timer(WITHDRAWAL_SECONDS, (overdue := Event()).set)
        timer.start()
        try:
            self._process.withdraw(overdue)
        except (ClassError, CutShortError):
            self._lab.discard(self._process)
        else:
            self._lab.put_back(self._process)
        finally:
            timer.cancel()

    def _attempt(self, observation: dict[str, Any], cancel: Event) -> dict[str, Any] | None:
        """None if the class turns out to need a fresh start."""
        asked = self._question
        # After a pause the same step is asked for again, and the class's answer still holds.
        if not (asked and (asked.step, asked.messages) == _asked_by(observation)):
            asked = self._ask(observation, cancel)
        if not asked.answer:
            returned = self._process.answer(cancel, observation)
            step = step_of(returned, self._process.keys.hide)
            self._unreported.update(step.get("usage", {}))
            if returned["unread"]:
                self._lab.reads_instruction_once, self._question = True, None
                return None
            if "usage" in step:
                step["usage"] = dict(self._unreported)
            asked.answer = step | exchange_fields(returned["exchange"], self._process.keys.hide)
        return {**asked.answer, "restarted": True} if asked.restarted else asked.answer

    def _ask(self, observation: dict[str, Any], cancel: Event) -> _Question:
        last, number = self._question, observation["step"]
        goes_on = bool(last and last.answer and last.step + 1 == number)
        if goes_on:
            self._unreported.clear()
        briefer, told = self._briefer.after(observation)
        if goes_on and not (told.must_be_read and self._lab.reads_instruction_once):
            start = None
        else:
            self._question = None
            if number > 1 and "history" not in observation:
                raise FieldNeededError("history")
            self._make_ready(observation, cancel)
            briefer, told = self._briefer.afresh(observation)
            start = {name: observation[name] for name in ("may_ask", "related_apps")}
        ended = bool(not start and last and last.answer and _ends_turn(last.answer))
        obs = {name: observation[name] for name in READINGS if name in observation}
        self._process.ask(
            "step",
            self._lab.predict_seconds,
            "DESKCRAFT_PREDICT_SECONDS",
            start=start,
            obs={
                **obs,
                "screenshot": observation["screen"]["png"],
                "instruction": told.instruction,
            },
            turn_ended=ended,
            **vars(told),
        )
        self._briefer = briefer
        self._question = _Question(*_asked_by(observation), restarted=bool(start) and number > 1)
        return self._question

    def _make_ready(self, observation: dict[str, Any], cancel: Event) -> None:
        try:
            self._process.withdraw(cancel)
        except ClassError:
            # The step was not wanted, so neither is its failure.
            self._lab.discard(self._process)
        screen = observation["screen"]["width"], observation["screen"]["height"]
        if not self._lab.suits(self._process, screen):
            self._lab.discard(self._process)
            self._process = self._lab.take(screen)


def _asked_by(observation: dict[str, Any]) -> tuple[int, list[str]]:
    return observation["step"], observation["messages"]


def _ends_turn(step: dict[str, Any]) -> bool:
    return step["actions"][-1]["action"] in ("done", "fail")


def _failure(cause: str) -> dict[str, Any]:
    """A long traceback keeps its summary and its innermost frames."""
    half = MAX_WORDS_CHARACTERS // 2 - 2
    cause = cause if len(cause) <= 2 * half else f"{cause[:half]}\n…\n{cause[-half:]}"
    return {"error": storable(cause)}
