"""The parts of an agent's step."""

from typing import Annotated, Literal

from pydantic import Field

from evaluations.protocol.plan import Prices
from evaluations.protocol.value import Value
from vmcontrol.actions import Action

CallStatus = Literal["ok", "failed", "cut_short", "skipped", "unknown", "refused"]
MAX_CODE_CHARACTERS = 100_000


class Ask(Value):
    action: Literal["ask"] = "ask"
    text: str


class EndTurn(Value):
    action: Literal["done", "fail"]
    text: str = ""


class Code(Value):
    """A snippet of Python, which runs inside the desktop. Its pyautogui calls become actions."""

    action: Literal["code"] = "code"
    source: str = Field(max_length=MAX_CODE_CHARACTERS)


class Invalid(Value):
    """Something the agent asked for that is no action. `error` goes back to it."""

    action: Literal["invalid"] = "invalid"
    error: str
    source: str = ""
    """Only in an imported session: what its harness ran, which we have no action for."""


AgentAction = Annotated[Action | Code | Ask | EndTurn | Invalid, Field(discriminator="action")]


class Call(Value):
    id: str
    action: AgentAction
    safety_checks: tuple[str, ...] = ()
    """The provider's warnings. A desktop action that has any runs only if the rater approves."""


class CallResult(Value):
    """What became of a call. For a question that was put, `text` is the user's answer."""

    call: Call
    status: CallStatus
    text: str = ""
    typed: int | None = None
    image: str | None = None
    """The screen after the call, if it reached the desktop."""
    approved: bool = False
    """A rater approved it."""

    @property
    def stops_step(self) -> bool:
        """As in OSWorld, the rest of a step runs after a snippet that has raised."""
        raised = self.status == "failed" and isinstance(self.call.action, Code)
        return self.status != "ok" and not raised


class Usage(Value):
    """Tokens. The three kinds of input do not overlap."""

    input_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    unreported: int = 0
    """Replies that came without their counts, or with only some."""
    cut_off: int = 0
    """Requests that may have been billed, and ended before their counts came."""

    @property
    def all_input_tokens(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens

    @property
    def tokens(self) -> int:
        return self.all_input_tokens + self.output_tokens

    @property
    def has_gaps(self) -> bool:
        return bool(self.unreported or self.cut_off)

    @property
    def is_unknown(self) -> bool:
        return self.has_gaps and not self.tokens

    def of_reply(self, *, counts_output: bool) -> "Usage":
        """No request is empty, so a gateway that counts no input counts nothing."""
        return self if self.all_input_tokens and counts_output else self + UNREPORTED

    def cost(self, prices: Prices | None) -> float | None:
        if prices is None or self.is_unknown:
            return None
        writing = prices.input if prices.cache_write is None else prices.cache_write
        reading = prices.input if prices.cache_read is None else prices.cache_read
        return (
            self.input_tokens * prices.input
            + self.cache_write_tokens * writing
            + self.cache_read_tokens * reading
            + self.output_tokens * prices.output
        ) / 1e6

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})


UNREPORTED = Usage(unreported=1)
CUT_OFF = Usage(cut_off=1)
