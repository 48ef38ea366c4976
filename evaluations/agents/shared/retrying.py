"""Tries a request until it works, in waits that an interruption ends."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Literal, TypeVar

from evaluations import stalls
from evaluations.agents.base import AgentError, CutShortError, Exchange
from evaluations.protocol.calls import Usage
from evaluations.protocol.events import Blame

FIRST_BACKOFF_SECONDS = 1.0
MOST_LOST_SECONDS = 600.0
"""A request whose failed tries have taken this long is not tried again: it holds a desktop."""
_LONGEST_BACKOFF_SECONDS = 30.0
_LONGEST_RETRY_AFTER_SECONDS = 120.0

Remedy = Literal["retry", "fewer_tokens", "fewer_bytes", "another_request", "none"]
T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    cause: str
    remedy: Remedy
    retry_after: float | None = None


class TooLargeError(AgentError):
    """The conversation does not fit. `in_bytes` is false when it is the context that is full."""

    def __init__(self, cause: str, usage: Usage, *, in_bytes: bool = False) -> None:
        super().__init__(cause, usage=usage)
        self.in_bytes = in_bytes


class BadRequestError(AgentError):
    """The server objects to something that the request holds."""


class PaidTryError(AgentError):
    """Another try might work, but one may have been billed, and the caller allowed only one."""


class Attempts:
    """The requests of one step, and the tokens that they have cost.

    With `quotes_agent` they hold what the agent wrote or brought about, so that a request which
    the server objects to may be the agent's own doing.
    """

    def __init__(
        self,
        retries: int,
        cancel: Event,
        notify: Callable[[str], None],
        *,
        quotes_agent: bool = False,
        pays_once: bool = False,
    ) -> None:
        self.usage = Usage()
        self.exchange: Exchange | None = None
        """The latest request that got a reply, with that reply."""
        self.cancel = cancel
        self.notify = notify
        self.pays_once = pays_once
        self._retries = retries
        self._objection_blame: Blame = "unknown" if quotes_agent else "provider"

    def check_cancel(self) -> None:
        if self.cancel.is_set():
            raise CutShortError(self.usage)

    def persist(self, attempt: Callable[[], T | Failure]) -> T:
        """Raises `AgentError`, `CutShortError` or `TooLargeError`."""
        retry, lost, cause = 0, 0.0, "The reply was unfinished."
        while True:
            self.check_cancel()
            if self.pays_once and self.usage != Usage():
                raise PaidTryError(cause, usage=self.usage)
            began = time.monotonic()
            outcome = attempt()
            if not isinstance(outcome, Failure):
                return outcome
            match outcome.remedy:
                case "fewer_tokens" | "fewer_bytes":
                    in_bytes = outcome.remedy == "fewer_bytes"
                    raise TooLargeError(outcome.cause, self.usage, in_bytes=in_bytes)
                case "another_request":
                    raise BadRequestError(outcome.cause, self._objection_blame, self.usage)
                case "none":
                    raise AgentError(outcome.cause, usage=self.usage)
            retry, cause = retry + 1, outcome.cause
            lost += time.monotonic() - began
            # The try that failed was the provider's time too, and not the agent's.
            with stalls.current().waiting(since=began):
                self._wait(outcome, retry, lost)

    def _wait(self, failure: Failure, retry: int, lost: float) -> None:
        self.check_cancel()
        if retry > self._retries:
            tries = f" Gave up after {retry} tries." if self._retries else ""
            raise AgentError(failure.cause + tries, usage=self.usage)
        if lost >= MOST_LOST_SECONDS:
            raise AgentError(f"{failure.cause} Gave up after {lost:.0f} s.", usage=self.usage)
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (retry - 1), _LONGEST_BACKOFF_SECONDS)
        seconds = failure.retry_after
        if seconds is None:
            seconds = backoff * random.uniform(0.75, 1)
        elif seconds > _LONGEST_RETRY_AFTER_SECONDS:
            cause = f"{failure.cause} It asks for a wait of {seconds:.0f} s. Try again after that."
            raise AgentError(cause, usage=self.usage)
        self.notify(f"{failure.cause} Retry {retry} of {self._retries} in {seconds:.1f} s.")
        self.cancel.wait(seconds)
