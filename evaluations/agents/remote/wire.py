"""What passes between Deskcraft and a remote agent."""

import hashlib
import json
from typing import Annotated

from pydantic import Field, JsonValue, ValidationError, field_validator

from evaluations.agents.base import Exchange
from evaluations.protocol.calls import AgentAction, CallResult, Invalid, Usage
from evaluations.protocol.events import Halt
from evaluations.protocol.scripts import Entry, ScriptError, parse_script
from evaluations.protocol.value import Value
from vmcontrol.actions import describe_problems

MAX_STEP_BYTES = 256 * 1024
MAX_BYTES_WITH_EXCHANGE = 32 * 2**20
MAX_SPELLINGS_BYTES = 2**20
MAX_ACTIONS = 50
MAX_WORDS_CHARACTERS = 20_000
MAX_REASONING_CHARACTERS = 100_000
MAX_TOKENS = 100_000_000
READINGS = ("accessibility_tree", "terminal")
"""The optional fields of an observation that the worker fetches from the desktop."""
_STAND_IN = {"action": "screenshot"}


class MalformedStepError(ValueError):
    """The message names the cause."""


class OversizeStepError(MalformedStepError):
    pass


class EarlierStep(Value):
    step: int
    message: str
    results: tuple[CallResult, ...]


class Observation(Value):
    step: int
    """The number of the step that it asks for."""
    messages: tuple[str, ...]
    results: tuple[CallResult, ...]
    screen: str
    screen_size: tuple[int, int]
    may_ask: bool
    briefing: str
    first_step: int = 1
    """The first that is this agent's to take. In a branch, those before it are inherited."""
    earlier_steps: tuple[EarlierStep, ...] = ()
    step_dropped: bool = False
    """The last step was acknowledged, but the user spoke before a worker could take it."""
    instruction: str = ""
    rules: str = "collaborative"
    related_apps: tuple[str, ...] = ()
    unmarked_screen: str = ""

    def asks_the_same_as(self, other: "Observation") -> bool:
        """The screen is left out: a worker that takes over looks again, and clocks move."""
        return (self.step, self.messages) == (other.step, other.messages)


class Step(Value):
    observation: int = Field(ge=1, le=2**31 - 1, strict=True)
    actions: tuple[Entry | Invalid, ...]
    safety_checks: tuple[tuple[str, ...], ...] = ()
    """For each action in turn, its provider's warnings."""
    uncounted: tuple[Annotated[int, Field(ge=0, lt=MAX_ACTIONS, strict=True)], ...] = ()
    """The indices of the actions that are not the model's own, as in `StepTaken`."""
    halt: Halt | None = None
    """In place of actions: the model can give no more, and the work is checked as it stands."""
    message: str = Field(default="", max_length=MAX_WORDS_CHARACTERS)
    reasoning: str = Field(default="", max_length=MAX_REASONING_CHARACTERS)
    usage: Usage | None = None
    raw_reply: str = Field(default="", max_length=MAX_WORDS_CHARACTERS)
    """The model's reply in its own grammar, which no rater is shown."""
    exchange: Exchange | None = None
    restarted: bool = Field(default=False, strict=True)
    watch: bool = Field(default=False, strict=True)
    """The next step may be declined, should its screen prove to have missed a result of this."""
    error: str = Field(default="", max_length=MAX_WORDS_CHARACTERS)
    """In place of actions: why the agent cannot go on."""

    @field_validator("usage")
    @classmethod
    def _is_countable(cls, usage: Usage | None) -> Usage | None:
        if usage is None or not usage.model_fields_set:
            return None
        if usage.has_gaps:
            raise ValueError("it holds only counts of tokens")
        # A negative count would win back what the limits have seen spent.
        if not all(0 <= count <= MAX_TOKENS for _, count in usage):
            raise ValueError(f"each count is from 0 to {MAX_TOKENS:,}")
        return usage

    @property
    def digest(self) -> str:
        """By which a resent step is known."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]


class Spelling(Value):
    actions: tuple[AgentAction, ...]
    reply: JsonValue
    """What the model would have answered to take those actions. None if nothing would do."""


class Spellings(Value):
    spellings: tuple[Spelling, ...]


def parse_spellings(body: bytes) -> Spellings:
    try:
        return Spellings.model_validate(_parse_json(body))
    except ValidationError as error:
        raise MalformedStepError(describe_problems(error)[:1000]) from None


def _parse_json(body: bytes) -> object:
    try:
        data = json.loads(body)
        json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeError:
        raise MalformedStepError("The body holds text that is not whole UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise MalformedStepError(f"The body is not JSON: {error}.") from None
    return data


def parse_step(body: bytes) -> Step:
    if not isinstance(data := _parse_json(body), dict):
        raise MalformedStepError('A step is a JSON object with "observation" and "actions".')
    rest = json.dumps(data | {"exchange": None}, ensure_ascii=False).encode()
    if min(len(body), len(rest)) > MAX_STEP_BYTES:
        raise OversizeStepError(
            f"A step, less its exchange, holds at most {MAX_STEP_BYTES:,} bytes."
        )
    if data.get("error") and data.get("actions"):
        raise MalformedStepError('A step has "actions" or an "error", and not both.')
    if data.get("halt") and data.get("actions"):
        raise MalformedStepError('A step has "actions" or a "halt", and not both.')
    entries = [] if data.get("error") or data.get("halt") else _parse_actions(data.get("actions"))
    if isinstance(checks := data.get("safety_checks"), list) and len(checks) > len(entries):
        raise MalformedStepError('"safety_checks" has at most one list for each action.')
    if isinstance(free := data.get("uncounted"), list) and len(free) > len(entries):
        raise MalformedStepError('"uncounted" has at most one index for each action.')
    notes = "\n".join(note for _, note in entries if note)
    try:
        return Step.model_validate({"message": notes, **data, "actions": [e for e, _ in entries]})
    except ValidationError as error:
        raise MalformedStepError(describe_problems(error)[:1000]) from None


def _unreadable(entry: object) -> Invalid | None:
    """The agent's own word that its model gave no action, which comes back as a failed result."""
    match entry:
        case {"action": "invalid", "error": str(error)}:
            return Invalid(error=error[:MAX_WORDS_CHARACTERS])
    return None


def _parse_actions(actions: object) -> list[tuple[Entry | Invalid, str]]:
    if not (isinstance(actions, list) and 1 <= len(actions) <= MAX_ACTIONS):
        raise MalformedStepError(f'"actions" must be a list of 1 to {MAX_ACTIONS} actions.')
    unreadable = {n: _unreadable(each) for n, each in enumerate(actions)}
    try:
        # With a stand-in for each of those, so that an error gives the right number.
        parsed = parse_script([_STAND_IN if unreadable[n] else e for n, e in enumerate(actions)])
        entries = [(unreadable[n] or entry, note) for n, (entry, note) in enumerate(parsed)]
    except ScriptError as error:
        raise MalformedStepError("action" + str(error).removeprefix("step")[:1000]) from None
    for number, (entry, _) in enumerate(entries, 1):
        if entry.action not in ("ask", "done", "fail"):
            continue
        text = getattr(entry, "text", "")
        if number < len(entries):
            raise MalformedStepError(f"action {number}: {entry.action} must be the step's last.")
        if len(text) > MAX_WORDS_CHARACTERS:
            most = f"{MAX_WORDS_CHARACTERS:,}"
            raise MalformedStepError(f"action {number}: text holds at most {most} characters.")
        if entry.action == "ask" and not text.strip():
            raise MalformedStepError(f"action {number}: ask needs a question in text.")
    return entries
