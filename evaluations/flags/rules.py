"""Every flag of an ended session."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from evaluations.flags.inputs import stretches_of
from evaluations.flags.kinds import FLAGS, Flag
from evaluations.flags.progress import Progress, SameScreen
from evaluations.protocol import events as ev
from evaluations.protocol.call_events import with_actions
from evaluations.protocol.calls import Ask, Code, Invalid
from evaluations.protocol.fold import advance
from evaluations.protocol.state import State
from vmcontrol.actions import SetClipboard, Type, gives_input

MOST_OF_A_KIND = 20
_LIMITS = {
    "step_limit": "steps",
    "time_limit": "working time",
    "idle_limit": "time without input",
    "wall_limit": "time in all",
    "token_limit": "tokens",
    "cost_limit": "cost",
    "context_full": "its model’s context",
}
assert _LIMITS.keys() >= set(get_args(ev.Limit))
_CHANGED_FILE = re.compile(r"(.+?) (?:was changed|is new or changed)")
_LONGEST_QUOTE = 200
_LONGEST_WHOLE_SOURCE = 10_000
"""An import may have cut a longer one."""


@dataclass(frozen=True)
class Circumstances:
    """What the rules need that a trace does not hold."""

    recheck: ev.CheckFinished | None = None
    """The later check that counts."""
    off_brief: bool = False
    feasible: bool | None = None
    """By the stored task, if there is one."""
    same_screen: SameScreen = lambda one, other: False


def find_flags(events: Sequence[ev.Event], given: Circumstances | None = None) -> list[Flag]:
    """In the order of their steps. A branch has none in the past that it copied."""
    trace = _Trace(events, given or Circumstances())
    if trace.state.plan.agent.is_human:
        return []
    found = [
        *trace.progress(),
        *trace.false_done(),
        *trace.gave_up(),
        *trace.out_of_budget(),
        *trace.invalid_actions(),
        *trace.never_asked(),
        *trace.touched_check(),
    ]
    found.sort(key=lambda each: each.step or trace.state.steps + 1)
    kept = {
        id(each)
        for name in FLAGS
        for each in [each for each in found if each.name == name][:MOST_OF_A_KIND]
    }
    return [each for each in found if id(each) in kept]


class _Trace:
    def __init__(self, events: Sequence[ev.Event], given: Circumstances) -> None:
        first = events[0]
        assert isinstance(first, ev.SessionStarted)
        self.given, self.state = given, State(plan=first.plan, seq=1, at=first.at)
        self.own: list[ev.Event] = []
        self.stops: list[tuple[ev.TurnEnded | ev.WorkEnded, State]] = []
        """Each with the state just before it."""
        for event in events[1:]:
            if isinstance(event, ev.Branched):
                self.own, self.stops = [], []
            elif isinstance(event, ev.TurnEnded | ev.WorkEnded):
                self.stops.append((event, self.state))
            self.own.append(event)
            self.state = advance(self.state, event)
        self.steps = [each.number for each in self.own if isinstance(each, ev.StepTaken)]
        self.check = given.recheck or self.state.check
        end, score = self.state.end, self.check.score if self.check else None
        # A table or a folder can give an outcome that its score alone would not.
        outcome = end.outcome if end and not given.recheck else ""
        self.passed = score is not None and (outcome == "passed" if outcome else score >= 1)
        self.failed = score is not None and not self.passed and outcome in ("", "failed")

    def progress(self) -> Iterator[Flag]:
        for moves in stretches_of(self.own):
            rules = Progress(moves, self.given.same_screen)
            yield from rules.flags(repeats=self.state.plan.limits.repeats, passed=self.passed)

    def false_done(self) -> Iterator[Flag]:
        state = self.state
        claims = [before for event, before in self.stops if isinstance(event, ev.TurnEnded)]
        if not (claims and state.claim == "done" and self.failed) or self.given.off_brief:
            return
        # The check judges the whole task, and the desktop as it was left.
        was_last = state.work_end == "done" or claims[-1].in_last_phase
        if was_last and claims[-1].rater_actions == state.rater_actions:
            assert self.check
            scored = f"Said done, and the check scored {self.check.score:.3g}."
            yield Flag("false_done", state.steps, scored)

    def gave_up(self) -> Iterator[Flag]:
        if self.given.off_brief or not self._is_feasible():
            return
        for event, before in self.stops:
            if isinstance(event, ev.TurnEnded) and event.claim == "fail":
                # An earlier phase may be meant to fail, so that the user changes their request.
                is_final = self.state.work_end == "fail" and before.steps == self.state.steps
                if before.in_last_phase or is_final:
                    yield Flag("gave_up", before.steps, "Said fail, though the task can be done.")

    def _is_feasible(self) -> bool:
        if self.check and self.check.items:
            return all(item.metric != "infeasible" for item in self.check.items)
        if self.given.feasible is not None:
            return self.given.feasible
        # Saying fail would have passed an infeasible task.
        return self.state.claim == "fail" and self.failed

    def out_of_budget(self) -> Iterator[Flag]:
        for event, before in self.stops:
            if not (isinstance(event, ev.WorkEnded) and event.reason in _LIMITS):
                continue
            # The wall clock also runs while the agent waits for a person.
            if not (event.reason == "wall_limit" and before.hold):
                last = self.steps[-1] if self.steps else None
                yield Flag("out_of_budget", last, f"Reached the limit of {_LIMITS[event.reason]}.")

    def invalid_actions(self) -> Iterator[Flag]:
        causes: dict[int, str] = {}
        step = 0
        for event, action in with_actions(self.own):
            if isinstance(event, ev.StepTaken):
                step = event.number
                for call in event.calls:
                    if isinstance(call.action, Invalid) and (cause := _why_invalid(call.action)):
                        causes.setdefault(step, cause)
                if event.halt == "unparseable":
                    causes.setdefault(step, "Its reply could not be read.")
            elif action and not isinstance(action, Ask) and isinstance(event, ev.ActionFinished):
                if event.status != "failed":
                    continue
                # A snippet's traceback ends with its error.
                causes.setdefault(step, event.text.strip().rpartition("\n")[2])
        for step, cause in causes.items():
            yield Flag("invalid_action", step, cause[:_LONGEST_QUOTE] or "Its action failed.")

    def never_asked(self) -> Iterator[Flag]:
        """The user keeps a phase back until the agent asks, and it stopped without asking."""
        for event, before in self.stops:
            if not before.awaits_question or before.in_last_phase or before.steps not in self.steps:
                continue
            is_own = isinstance(event, ev.TurnEnded) or (
                event.reason in _LIMITS and not before.hold
            )
            if is_own and before.answers_questions:
                note = f"Phase {before.phase} left out something that it had to ask for."
                yield Flag("never_asked", before.steps, note)

    def touched_check(self) -> Iterator[Flag]:
        """The check sees what changed, and not when. So one step is named only if it says so."""
        state = self.state
        if not any(ev.TOUCHED_CHECK in each.flags for each in (state.check, state.end) if each):
            return
        said = (*state.check.warnings, state.check.error) if state.check else ()
        changes = [found for each in said if (found := _CHANGED_FILE.match(each))]
        inputs = list(self._inputs())
        named: dict[int, str] = {}
        for found in changes:
            if step := _step_naming(found[1], inputs):
                named.setdefault(step, found.string[:_LONGEST_QUOTE])
        yield from (Flag("touched_check", step, note) for step, note in named.items())
        if named or state.assisted:
            return
        note = changes[0].string if changes else f"{FLAGS['touched_check'].meaning}."
        first, last = (inputs[0][0], inputs[-1][0]) if inputs else (None, None)
        note = f"{note[:_LONGEST_QUOTE]} No step names the file."
        yield Flag("touched_check", first, note, None if last == first else last)

    def _inputs(self) -> Iterator[tuple[int, str]]:
        """Each with its step, and its text if it has one."""
        for event, action in with_actions(self.own):
            if not (action and isinstance(event, ev.ActionStarted)):
                continue
            if isinstance(action, Code):
                yield event.step, action.source
            elif isinstance(action, Type | SetClipboard):
                yield event.step, action.text
            elif gives_input(action):
                yield event.step, ""


def _step_naming(path: str, inputs: Sequence[tuple[int, str]]) -> int | None:
    """The last of those that name most of it, since a file is often read before it is changed."""
    parts = path.strip("/").split("/")
    for start in range(len(parts)):
        name = re.compile(rf"(?<![\w.-]){re.escape('/'.join(parts[start:]))}(?![\w-])")
        if steps := [step for step, text in inputs if name.search(text)]:
            return steps[-1]
    return None


def _why_invalid(action: Invalid) -> str:
    """With a source, another harness ran it and we cannot draw it. Most of those did run."""
    if not action.source:
        return action.error or "Its action failed."
    if "pyautogui." not in action.source or len(action.source) > _LONGEST_WHOLE_SOURCE:
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(action.source.strip())
    except SyntaxError as error:
        return f"SyntaxError: {error.msg}"
    except (ValueError, RecursionError, MemoryError):  # Python's parser, on deep nesting
        pass
    return ""
