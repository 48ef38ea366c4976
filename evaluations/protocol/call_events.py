"""Which action an event is about: one of its step's calls, or an action of a snippet's."""

from collections.abc import Iterable, Iterator

from evaluations.protocol import events as ev
from evaluations.protocol.calls import AgentAction


def with_actions(events: Iterable[ev.Event]) -> Iterator[tuple[ev.Event, AgentAction | None]]:
    """Each event, with its action if it has one."""
    waiting: list[AgentAction] = []
    latest_part: AgentAction | None = None
    for event in events:
        match event:
            case ev.StepTaken():
                waiting = [call.action for call in event.calls]
            case ev.SnippetAsked():
                latest_part = event.action
            case ev.QuestionAsked() | ev.TurnEnded():
                del waiting[:1]
        if not (isinstance(event, ev.CallEvent) and waiting):
            yield event, None
        elif event.part:
            yield event, latest_part
        else:
            # In order, as the fold takes them: an imported trace's `index` could be anything.
            yield event, waiting.pop(0) if isinstance(event, ev.ActionFinished) else waiting[0]
