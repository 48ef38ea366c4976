"""Two sessions of one task, as A and B, and a rater's choice between them."""

import math
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.models import Assignment, Comparison, Session
from evaluations.store import traces
from evaluations.studies.queue import claims
from evaluations.studies.queue.claims import Kind, Status
from evaluations.studies.queue.work_reports import NOT_HELD, WorkRefusedError, clean_note
from evaluations.studies.seeded import draw
from evaluations.visibility.access import Viewer
from evaluations.visibility.event_rules import COMPARED_KINDS
from evaluations.visibility.projection import project_event

# Even in a study that is not blind, and for a researcher.
_BLIND = Viewer(researcher=False, drives=False, has_rated=False, assigned=True, blind=True)
# Times and a desktop's name would match a side to a session, and retries tell of the provider.
_TELLING_FIELDS = ("at", "sent_at", "command_id", "motion")


def comparisons_of(rater: User) -> QuerySet[Assignment]:
    """Those that they hold or have done, and so may see."""
    return Assignment.objects.filter(
        kind=Kind.COMPARISON,
        rater=rater,
        status__in=(Status.CLAIMED, Status.DONE),
        subject__withdrawn=False,
        other__withdrawn=False,
    ).select_related("study", "task", "subject", "other")


def sides(assignment: Assignment) -> tuple[Session, Session]:
    """A and B. The seed decides for a pair's first rater, and they swap for each next one."""
    one, other = assignment.subject, assignment.other
    assert one
    assert other
    first = draw(assignment.study.seed, "sides", str(one.pk), str(other.pk))
    swaps = first + (assignment.slot or 0)
    return (other, one) if swaps % 2 else (one, other)


def project_side(session: Session) -> dict[str, Any]:
    """What the page shows of one side: its steps and conversation, and nothing that names it."""
    state = traces.load_state(session.id)
    viewer = _BLIND.knowing(state.plan)
    shown = (project_event(event, viewer) for event in traces.read_events(session.id))
    desktop = state.plan.desktop
    width, height = state.screen_size or (desktop.width, desktop.height)
    return {
        "events": [_anonymous(event) for event in shown if event["kind"] in COMPARED_KINDS],
        "screen": {"width": width, "height": height},
    }


def compare(
    assignment: Assignment, rater: User, choice: str, comment: str = "", seconds: float = 0
) -> Comparison:
    """Store the choice. The first stands, so sending it twice is safe."""
    if choice not in Comparison.Choice.values:
        raise WorkRefusedError("Choose A, B, a tie or both bad.")
    left, right = sides(assignment)
    comment = clean_note(comment, left)
    with claims.locked(assignment.study_id):
        if made := Comparison.objects.filter(assignment=assignment, rater=rater).first():
            return made
        if not claims.complete(assignment, rater):
            raise WorkRefusedError(NOT_HELD)
        now = timezone.now()
        held_for = (now - (assignment.claimed_at or now)).total_seconds()
        return Comparison.objects.create(
            assignment=assignment,
            rater=rater,
            left=left,
            right=right,
            choice=choice,
            comment=comment,
            seconds=min(seconds, held_for) if math.isfinite(seconds) and seconds > 0 else held_for,
        )


def _anonymous(event: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in event.items() if name not in _TELLING_FIELDS}
    return kept | {"actor": "rater"} if event["actor"].startswith("rater:") else kept
