"""The contract between the runner and an agent."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from pydantic import JsonValue, field_validator

from evaluations.protocol.calls import Call, CallResult, Usage
from evaluations.protocol.events import Blame, Halt, StepTaken
from evaluations.protocol.turns import Turn
from evaluations.protocol.value import Value

# Clients take these beside the body's own fields, so an agent may well hand them on.
_CREDENTIAL = re.compile(
    r"(?i)((api|access|secret)[-_]?key(_id)?|headers|secret|password|credentials?"
    r"|authorization|(^|[-_])(key|token|auth|cookies))$"
)


class ImageStore(Protocol):
    def put(self, content: bytes, extension: str) -> str:
        """Store an image and give its name, `<sha256>.<extension>`."""

    def get(self, name: str) -> bytes: ...


@dataclass(frozen=True)
class Prompt:
    """All that an agent knows. It comes from the trace, so any worker can go on with it."""

    steps: Sequence[StepTaken]
    """The agent's earlier steps, oldest first."""
    results: Sequence[CallResult]
    """One for each call of the latest step."""
    messages: Sequence[str]
    """What the user has said since the latest step. An answer is in its question's result."""
    screen: str
    """The present screen's name in `images`: lossless WebP at the native size."""
    screen_size: tuple[int, int]
    may_ask: bool
    images: ImageStore
    notify: Callable[[str], None]
    """Records news for the people watching. Call it from the thread that called `decide`."""
    briefing: str = ""
    """To add to the adapter's own instructions. It is the same at every step."""
    turns: Callable[[], Sequence[Turn]] = tuple
    """Gives the session so far as the exports tell it."""
    unmarked_screen: str = ""
    """`screen` without the user's marks."""
    instruction: str = ""
    """The current phase's, as far as the agent has been told it."""
    rules: str = "collaborative"
    related_apps: Sequence[str] = ()
    """The programs that the task says it is about."""
    read_desktop: Callable[[str], str | None] = lambda _: None
    """Fetches the `accessibility_tree` or the `terminal`, with secrets redacted. It is slow."""


class Exchange(Value):
    """The request that gave a step, and the model's reply. Training data is made from them."""

    request: dict[str, JsonValue]
    """The body as it was sent, with its images in base64. A list is taken for its `messages`."""
    reply: JsonValue
    """The body as it came, or only the model's message or text."""

    @field_validator("request", mode="before")
    @classmethod
    def _as_a_body(cls, request: object) -> object:
        return {"messages": request} if isinstance(request, list) else request

    @field_validator("request")
    @classmethod
    def _less_credentials(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        """Here, so that not even a remote step that waits for its worker holds one.

        Lists are left whole, since they hold the messages and the tools.
        """
        return {
            name: cls._less_credentials(value) if isinstance(value, dict) else value
            for name, value in fields.items()
            if not _CREDENTIAL.search(name)
        }


@dataclass(frozen=True)
class Decision:
    """One step. The fields are those of `StepTaken`."""

    calls: Sequence[Call] = ()
    message: str = ""
    reasoning: str = ""
    halt: Halt | None = None
    usage: Usage = field(default_factory=Usage)
    record: JsonValue = None
    images: Sequence[str] = ()
    without_model: bool = False
    restarted: bool = False
    exchange: Exchange | None = None
    uncounted: Sequence[int] = ()

    def event(self, number: int, **stored: object) -> StepTaken:
        """`stored` has the fields that change once the exchange is in the store."""
        return StepTaken(number=number, **vars(self) | {"exchange": ""} | stored)


class AgentConfigError(ValueError):
    """The agent cannot be made as described. The message says what to change."""


class AgentError(Exception):
    """No step could be had. Only the `provider`'s or the `infrastructure`'s fault is retried."""

    def __init__(self, cause: str, blame: Blame = "provider", usage: Usage | None = None) -> None:
        super().__init__(cause)
        self.blame = blame
        self.usage = usage or Usage()


class CutShortError(Exception):
    """`cancel` was set. The next prompt holds all that this one did, and what came since."""

    def __init__(self, usage: Usage | None = None) -> None:
        super().__init__("cut short")
        self.usage = usage or Usage()


class Agent(Protocol):
    def decide(self, prompt: Prompt, cancel: Event) -> Decision:
        """Take one step. Raises `CutShortError` soon after `cancel` is set, or `AgentError`."""
