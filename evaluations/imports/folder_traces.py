"""A result folder as a trace."""

import io
import json
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import groupby
from typing import Any, Literal

from django.utils import timezone
from PIL import Image

from evaluations.imports import limits
from evaluations.imports.batch import Batch
from evaluations.imports.errors import BadResultError, PointerError
from evaluations.imports.folders import Message, Run
from evaluations.imports.log_rows import Row
from evaluations.imports.recorded_actions import UNRECORDED_QUESTION, actions_of
from evaluations.imports.session_validation import UNFINISHED, verdict
from evaluations.imports.sources import Source
from evaluations.protocol import events as ev
from evaluations.protocol.calls import AgentAction, Ask, Call, EndTurn, Usage
from evaluations.protocol.fold import advance
from evaluations.protocol.plan import Phase, Plan
from evaluations.protocol.state import State
from evaluations.sessions.trials import Standing
from evaluations.store.hashed_files import IMAGES, name_of

_MOST_SCREEN_WARNINGS = 5
_BLAMES: dict[str, ev.Blame] = {
    Standing.BROKEN_BY_AGENT: "agent",
    Standing.UNEXPLAINED: "unknown",
    Standing.TASK_FAULT: "task",
    Standing.UNANSWERED: "rater",
    Standing.PROVIDER_FAULT: "provider",
    Standing.SYSTEM_FAULT: "infrastructure",
}


def recorded_phases(run: Run) -> tuple[Phase, ...]:
    """For a task that is not stored. The log has what the user said, not the phases' own text."""
    rest = (Phase(instruction="(Not recorded.)") for _ in range(run.phase_count - 1))
    return (Phase(instruction=run.first_words or "(The instruction was not recorded.)"), *rest)


def trace_of(
    run: Run, source: Source, plan: Plan, batch: Batch, *, task_is_known: bool
) -> list[ev.Event]:
    """Stores the screenshots, and adds to the run's warnings."""
    screens = _Screens(source, run, batch)
    for name in (run.first_screen, "step_0.png"):
        if screens.path_of(name) in source:
            screens.first = screens.first or screens.keep(name)
    after = [screens.keep(str(row.get("screen") or "")) for row in run.rows]
    run.warnings += screens.warnings()
    writer = _Writer(run, plan, task_is_known)
    writer.add(
        ev.Imported(
            source="folder",
            name=f"{run.agent}/{run.domain}/{run.key}",
            unmeasured=tuple(_unmeasured(run)),
            unstated=tuple(_unstated(run, task_is_known)),
            details={"Trial": run.trial} if run.trial else {},
            warnings=tuple(run.warnings),
        ),
        ev.DesktopReady(size=screens.size),
    )
    writer.instruct(screens.first)
    for _, group in groupby(zip(run.rows, after, strict=True), lambda each: each[0].step):
        writer.step(list(group), screens.before)
    writer.end()
    return writer.events


def _end_by_standing(run: Run) -> ev.SessionEnded | None:
    """Our own export says whose fault a break was, which a score or its absence cannot."""
    standing = str((run.ours or {}).get("standing"))
    if standing in _BLAMES:
        cause = run.crash[:2000] or Standing(standing).label
        return ev.failure("harness_error", _BLAMES[standing], cause)
    if standing in (Standing.STOPPED, Standing.OFF_BRIEF, Standing.USER_REPLACED):
        cause = Standing(standing).label
        return ev.SessionEnded(outcome="cancelled", end_reason="unrecorded", cause=cause)
    return None


def _unmeasured(run: Run) -> Iterator[ev.Measure]:
    if not run.has_log:
        yield from ("actions", "steps")
    stamps = [row.at for row in run.rows]
    if None in stamps or len(set(stamps)) < 2:
        yield "seconds"
    if not any(_usage(row).tokens for row in run.rows):
        yield "tokens"


def _unstated(run: Run, task_is_known: bool) -> Iterator[Literal["risk", "rules", "triggers"]]:
    if not task_is_known:
        yield from ("risk", "triggers")
    if run.ours:
        yield "rules"


def _actions(row: Row) -> list[AgentAction]:
    recorded = row.get("action")
    several = recorded if isinstance(recorded, list) and recorded else [recorded]
    actions = [action for each in several for action in actions_of(each)]
    question = _words(row.get("said")).partition("[CALL_USER]")[2].strip()
    return [Ask(text=question)] if question and actions == [UNRECORDED_QUESTION] else actions


def _usage(row: Row) -> Usage:
    match row.data:
        # Each action of a batch repeats its step's usage.
        case {"action": {"batch_index": int(index)}} if index > 0:
            return Usage()
        case {"model_usage": {"prompt_tokens": int(read), "completion_tokens": int(written)}}:
            return Usage(input_tokens=read, output_tokens=written)
        case _:
            return Usage()


def _words(response: Any) -> str:
    if isinstance(response, dict):
        said = (response.get(name) for name in ("response", "content", "text"))
        response = next((each for each in said if isinstance(each, str)), response)
    if isinstance(response, str) or not response:
        return response or ""
    return json.dumps(response, ensure_ascii=False)


class _Screens:
    def __init__(self, source: Source, run: Run, batch: Batch) -> None:
        self._source, self._folder, self._batch = source, run.folder, batch
        self._has_pointers = False
        self._faults: list[str] = []
        self.first: str | None = None
        self.size: tuple[int, int] | None = None

    def keep(self, name: str) -> str | None:
        try:
            return self._store(name) if name else None
        except PointerError:
            self._has_pointers = True
        except BadResultError as error:
            self._faults.append(f"The screenshot {error}.")
        return None

    def path_of(self, name: str) -> str:
        """Forks write a path of the machine that ran it, or keep screens in a subfolder."""
        last = name.replace("\\", "/").rpartition("/")[2]
        paths = [
            self._folder + each for each in (name, last, f"screenshots/{last}", f"images/{last}")
        ]
        return next((each for each in paths if each in self._source), paths[0])

    def before(self, row: Row) -> str | None:
        """Upstream saves these only when asked to."""
        name = f"obs_before_{row.get('screen')}"
        return self.keep(name) if self._folder + name in self._source else None

    def warnings(self) -> list[str]:
        more = len(self._faults) - _MOST_SCREEN_WARNINGS
        rest = [f"{more} more screenshots cannot be read."] if more > 0 else []
        if self._has_pointers:
            rest.append(
                "Its screenshots are only Git LFS pointers; fetch them with “git lfs pull”."
            )
        return self._faults[:_MOST_SCREEN_WARNINGS] + rest

    def _store(self, name: str) -> str:
        content = self._source.read(self.path_of(name), limits.MAX_IMAGE_BYTES)
        try:
            with Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "WEBP")) as image:
                size, extension = image.size, str(image.format).lower()
                image.verify()
        except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
            raise BadResultError(f"{name[:100]} is damaged") from None
        if max(size) > limits.MAX_IMAGE_SIDE:
            raise BadResultError(f"{name[:100]} is over {limits.MAX_IMAGE_SIDE} pixels a side")
        self.size = self.size or size
        if not self._batch.keeps_files:
            return name_of(content, extension)
        self._batch.note_file(stored := IMAGES.put(content, extension))
        return stored


class _Writer:
    """Puts the user's messages, which upstream logs apart, between the steps."""

    def __init__(self, run: Run, plan: Plan, task_is_known: bool) -> None:
        self._run, self._plan, self._task_is_known = run, plan, task_is_known
        self._unsaid = deque(run.messages)
        stamps = [*(each.at for each in run.messages[:1]), *(each.at for each in run.rows)]
        self._now = min(filter(None, stamps), default=timezone.now())
        self._is_timed = len(set(stamps)) > 1 and not run.ours
        self._state = State(plan=plan, seq=1, at=self._now)
        self.events: list[ev.Event] = [ev.SessionStarted(plan=plan, seq=1, at=self._now)]

    def add(self, *events: ev.Event) -> None:
        for event in events:
            stamped = event.model_copy(update={"seq": self._state.seq + 1, "at": self._now})
            self._state = advance(self._state, stamped)
            self.events.append(stamped)

    def instruct(self, screen: str | None) -> None:
        text = self._run.instruction or self._plan.phases[0].instruction
        actor = "script"
        if self._unsaid and self._unsaid[0].turn == 0:
            first = self._unsaid.popleft()
            # Upstream's simulator reads the first line out as the task has it.
            text, actor = first.text, first.actor if self._run.ours else actor
        self.add(ev.UserSpoke(actor=actor, purpose="instruction", text=text, phase=1))
        self._observe(screen)

    def step(self, rows: list[tuple[Row, str | None]], before: Callable[[Row], str | None]) -> None:
        first = rows[0][0]
        self._hear_all_before(first)
        self._reach(first.at)
        self._observe(before(first))
        actions = [_actions(row) for row, _ in rows]
        said = _words(first.get("said"))
        self._decide(
            [action for each in actions for action in each],
            message=said.removeprefix("[CALL_USER]").strip(),
            reasoning=_words(first.get("thought")),
            usage=_usage(first),
            record=[row.data for row, _ in rows],
        )
        for (row, screen), each in zip(rows, actions, strict=True):
            self._reach(row.at)
            for action in each:
                self._perform(action)
            self._observe(screen)

    def end(self) -> None:
        while self._unsaid:
            self._hear(self._unsaid.popleft())
        hold, run = self._state.hold, self._run
        reason: ev.WorkEnd | None = self._state.claim if hold else None
        if reason := reason or ("step_limit" if run.is_out_of_steps else None):
            self.add(ev.WorkEnded(reason=reason))
        if end := _end_by_standing(run):
            checked = [] if run.score is None else [ev.CheckFinished(score=run.score)]
            self.add(*checked, end)
        elif run.score is not None:
            self.add(*verdict(run.score, reason or "unrecorded"))
        elif run.crash:
            self.add(ev.failure("harness_error", "unknown", run.crash[:2000]))
        else:
            self.add(ev.failure(UNFINISHED, "unknown", "The run was cut short, or had not ended."))

    def _reach(self, moment: datetime | None) -> None:
        self._now = max(self._now, moment or self._now)

    def _observe(self, screen: str | None) -> None:
        if screen:
            self.add(ev.ScreenObserved(image=screen))

    def _decide(self, actions: list[AgentAction], **fields: Any) -> None:
        if self._state.hold:
            self.add(ev.Resumed())
        number = self._state.steps + 1
        calls = (Call(id=f"{number}.{index}", action=each) for index, each in enumerate(actions))
        self.add(ev.StepTaken(number=number, calls=tuple(calls), **fields))

    def _perform(self, action: AgentAction) -> None:
        step, index = self._state.steps, len(self._state.results)
        if isinstance(action, EndTurn):
            self.add(ev.TurnEnded(claim=action.action))
        elif isinstance(action, Ask):
            self.add(ev.QuestionAsked(text=action.text))
        else:
            self.add(
                ev.ActionStarted(step=step, index=index),
                ev.ActionFinished(step=step, index=index, status="ok"),
            )

    def _hear_all_before(self, row: Row) -> None:
        while self._unsaid and self._precedes(self._unsaid[0], row):
            message = self._unsaid.popleft()
            # An answer is logged under the phase that it ends, and what follows shows the next.
            if self._unsaid and self._precedes(following := self._unsaid[0], row):
                self._hear(message, following.phase if following.clarifies else None)
            else:
                self._hear(message, row.phase)

    def _precedes(self, message: Message, row: Row) -> bool:
        if row.phase and message.phase != row.phase:
            return message.phase < row.phase
        # A message's time is cut to the second. An action and a reply to it take longer than that.
        if message.at and row.at and self._is_timed:
            return message.at <= row.at
        return message.turn < row.step

    def _hear(self, message: Message, next_phase: int | None = None) -> None:
        purpose = self._purpose(message)
        phase = min(max(message.phase, next_phase or 1, self._state.phase), len(self._plan.phases))
        if purpose == "answer" and not self._state.hold:
            # Upstream writes no row for the step in which the agent asks.
            self._decide([UNRECORDED_QUESTION])
            self._perform(UNRECORDED_QUESTION)
        if phase > self._state.phase:
            trigger = self._state.current_phase.trigger.type if self._task_is_known else "unknown"
            instruction = self._plan.phases[phase - 1].instruction
            self.add(ev.TriggerFired(trigger=trigger, next_phase=phase, instruction=instruction))
        self._reach(message.at)
        self.add(ev.UserSpoke(actor=message.actor, purpose=purpose, text=message.text, phase=phase))

    def _purpose(self, message: Message) -> ev.Purpose:
        state = self._state
        if state.hold:
            return "answer" if state.hold.reason == "question" else "feedback"
        if self._run.ours:
            return "interruption"
        if message.phase <= state.phase:
            unasked = state.current_phase.trigger.type in ("agent_idle", "llm_judge")
            return "interruption" if unasked and not message.clarifies else "answer"
        # The GPT-5.4 runner writes no row for done, which leaves only the task to tell.
        if self._task_is_known:
            return (
                "feedback" if state.current_phase.trigger.type == "agent_done" else "interruption"
            )
        omits_done = any("state_correct" in row.data for row in self._run.rows[:1])
        return "instruction" if omits_done else "interruption"
