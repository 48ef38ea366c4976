"""Which of a trace's texts are searched."""

from collections.abc import Iterator
from typing import NamedTuple

from evaluations.guardrails.secrets import Vault
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask, Code, EndTurn, Invalid
from vmcontrol.actions import SetClipboard, Type


class Passage(NamedTuple):
    kind: str
    """As a hit is labelled."""
    text: str


def passages_of(event: ev.Event, vault: Vault) -> list[Passage]:
    """The trace's writer has hidden the secrets, but not in a plan or an imported trace."""
    return [Passage(kind, vault.redact(text)) for kind, text in _texts(event) if text]


def _texts(event: ev.Event) -> Iterator[tuple[str, str]]:
    match event:
        case ev.SessionStarted():
            # A session that broke early, or came from a table, has no message.
            yield "Instruction", event.plan.phases[0].instruction
            yield "Task", event.plan.task
        case ev.UserSpoke():
            yield event.purpose.capitalize(), event.text
            yield "Instruction", event.scripted_text
        case ev.StepTaken():
            for call in event.calls:
                yield _of_action(call.action)
            yield "Message", event.message
            yield "Reasoning", event.reasoning
        case ev.QuestionAsked():
            yield "Question", event.text
        case ev.TurnEnded():
            yield "Message", event.text
        case ev.SnippetAsked():
            yield _of_action(event.action)
        case ev.RaterActed():
            yield "Typed by the rater", _of_action(event.action)[1]
        case ev.FilesCollected():
            yield from (("File", file.path) for file in event.files)


def _of_action(action: object) -> tuple[str, str]:
    match action:
        case Type() | SetClipboard():
            return "Typed", action.text
        case Code() | Invalid():
            return "Code", action.source
        case Ask():
            return "Question", action.text
        case EndTurn():
            return "Message", action.text
    return "", ""
