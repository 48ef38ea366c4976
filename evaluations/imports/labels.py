"""Moving raters' labels, and tags, to the same events when a corrected trace renumbers them."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from evaluations.models import Event, Finding, Rating, RatingDraft, Session
from evaluations.protocol import events as ev
from evaluations.store import traces

Marks = dict[int, str]
"""What each event that can be labelled is, by its number."""


def marks_of(sessions: Sequence[UUID]) -> dict[UUID, Marks]:
    """Of those that can have labels."""
    rated = Session.objects.filter(
        Q(ratings__isnull=False)
        | Q(rating_drafts__isnull=False)
        | Q(pk__in=_placed().values("session"))
    )
    found = set(rated.filter(pk__in=sessions).values_list("pk", flat=True)) if sessions else ()
    return {each: _marks(each) for each in found}


def move(session: UUID, before: Marks) -> int:
    """To the events that are stored now. Gives how many labels had nowhere to go."""
    if (after := _marks(session)) == before:
        return 0
    old, new = list(before), list(after)
    alike = SequenceMatcher(None, list(before.values()), list(after.values()), autojunk=False)
    moves = {
        old[a + n]: new[b + n] for a, b, size in alike.get_matching_blocks() for n in range(size)
    }
    lost = 0

    def moved(labels: list[dict[str, Any]], mistake: int | None) -> dict[str, Any]:
        nonlocal lost
        kept = [each | {"seq": moves[each["seq"]]} for each in labels if each["seq"] in moves]
        lost += len(labels) - len(kept) + (mistake is not None and mistake not in moves)
        return {"labels": kept, "first_mistake": moves.get(mistake or 0)}

    for rating in Rating.objects.filter(session=session):
        Rating.objects.filter(pk=rating.pk).update(**moved(rating.labels, rating.first_mistake))
    for draft in RatingDraft.objects.filter(session=session):
        draft.content |= moved(draft.content.get("labels", []), draft.content.get("first_mistake"))
        draft.save(update_fields=["content"])
    steps = Event.objects.filter(session=session, kind="step").order_by("seq")
    numbers = {seq: number for number, seq in enumerate(steps.values_list("seq", flat=True), 1)}
    for finding in _placed().filter(session=session):
        # One whose step is gone stays, on the whole session.
        finding.seq = moves.get(finding.seq or 0)
        finding.step, finding.last_step = numbers.get(finding.seq or 0), None
        finding.save(update_fields=["seq", "step", "last_step"])
        lost += finding.seq is None
    return lost


def _placed() -> QuerySet[Finding]:
    """Flags need no moving: they are worked out again."""
    return Finding.objects.exclude(source=Finding.Source.FLAG).exclude(step=None)


def _marks(session: UUID) -> Marks:
    marks = {}
    for event in traces.read_events(session):
        if isinstance(event, ev.StepTaken):
            marks[event.seq] = repr([call.action for call in event.calls])
        elif isinstance(event, ev.QuestionAsked):
            marks[event.seq] = event.kind
        elif isinstance(event, ev.UserSpoke):
            marks[event.seq] = event.purpose
    return marks
