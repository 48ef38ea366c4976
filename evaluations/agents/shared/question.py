"""One question to a model, with screenshots and no tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, Protocol

from evaluations.agents.base import ImageStore
from evaluations.protocol.calls import Usage


@dataclass(frozen=True)
class Question:
    system: str
    text: str
    screens: Sequence[str]
    """Their names in `images`. They are sent in this order."""
    images: ImageStore
    schema: dict[str, Any] | None = None
    """Of the JSON that `text` asks for. An asker may have its server hold the model to it."""
    pays_once: bool = False
    """In place of a second try that could be billed, `ask` raises `PaidTryError`."""


@dataclass(frozen=True)
class Answer:
    text: str
    reasoning: str
    usage: Usage


class Asker(Protocol):
    def ask(self, question: Question, cancel: Event) -> Answer:
        """Raises `AgentError` or `CutShortError`."""
