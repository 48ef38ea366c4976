"""A session's milestones and later checks. Both are part of the verdict."""

from dataclasses import asdict
from typing import Any

from evaluations.models import Session
from evaluations.protocol.events import Event
from evaluations.protocol.partial_credit import completion
from evaluations.protocol.state import State
from evaluations.visibility.access import Viewer
from evaluations.visibility.projection import project_event

RECENT_RECHECKS = 10


class MilestoneLog:
    """A rater's page never got these events, so the status has to say what they held."""

    def __init__(self) -> None:
        self._steps: dict[str, int] = {}
        self._errors: dict[str, str] = {}

    def add(self, event: Event) -> None:
        if event.kind == "milestones_checked":
            self._steps |= dict.fromkeys(event.reached, event.step)
            self._errors = event.errors

    def project(self, state: State, viewer: Viewer) -> dict[str, Any] | None:
        if not (state.plan.milestones and state.end and viewer.sees_verdict):
            return None
        milestones = [
            {
                **each.model_dump(),
                "step": self._steps.get(each.name),
                "error": self._errors.get(each.name, ""),
            }
            for each in state.plan.milestones
        ]
        return {**asdict(completion(state)), "milestones": milestones}


def project_rechecks(session: Session, state: State, viewer: Viewer) -> list[dict[str, Any]]:
    """Newest first."""
    if not (state.check and viewer.sees_verdict):
        return []
    rechecks = session.rechecks.select_related("task__pack").defer("task__definition")
    return [
        {
            "id": each.pk,
            "at": each.created_at.isoformat(),
            "pack": str(each.task.pack),
            "counts": each.pk == session.recheck_id,
            "check": project_event(each.verdict, viewer),
        }
        for each in rechecks.order_by("-id")[:RECENT_RECHECKS]
    ]
