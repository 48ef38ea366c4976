"""A rater leaves a study, and takes their work out of it."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluations.models import Assignment, Enrolment, Scan, SearchChunk, Session, Study
from evaluations.sessions import control
from evaluations.studies import withdrawal_marks
from evaluations.studies.lifecycle import UNCLAIMED
from evaluations.studies.queue import claims

Kind, Status = Assignment.Kind, Assignment.Status


def withdraw(place: Enrolment) -> None:
    """All at once, and safe to repeat."""
    with claims.locked(place.study_id):
        row = Enrolment.objects.filter(pk=place.pk, withdrawn_at=None)
        row.update(withdrawn_at=timezone.now())
        place.refresh_from_db()
        theirs = sessions_of(place)
        _return_work(place, theirs)
        theirs.update(withdrawn=True)
        SearchChunk.objects.filter(session__in=theirs).delete()
        # Proposed tags may quote any trace of their sample.
        Scan.objects.filter(scanner=None, sessions__in=theirs).delete()
        for session_id in theirs.exclude(stage="ended").values_list("id", flat=True):
            control.stop_session(session_id)
    withdrawal_marks.mark(place, "withdrawn")


def sessions_of(place: Enrolment) -> QuerySet[Session]:
    """With all their branches, whoever made those: a branch holds its parent's messages."""
    own = Session.objects.filter(study=place.study_id, rater=place.rater_id)
    found = newest = set(own.values_list("id", flat=True))
    while newest:
        newest = set(Session.objects.filter(parent__in=newest).values_list("id", flat=True)) - found
        found = found | newest
    return Session.objects.filter(id__in=found)


def _return_work(place: Enrolment, theirs: QuerySet[Session]) -> None:
    work = Assignment.objects.filter(study=place.study_id)
    about_theirs = Q(subject__in=theirs) | Q(other__in=theirs)
    work.filter(about_theirs).exclude(status=Status.DONE).update(status=Status.CANCELLED)
    held = work.filter(rater=place.rater_id)
    held.filter(kind=Kind.PRACTICE).update(status=Status.CANCELLED)
    seated = theirs.filter(withdrawn=False, parent=None, assignment__kind=Kind.AUTOMATIC)
    returned = work.filter(
        Q(rater=place.rater_id) | Q(pk__in=seated.values("assignment")),
        status__in=(Status.CLAIMED, Status.DONE),
    )
    moot = Q(subject__withdrawn=True) | Q(other__withdrawn=True)
    returned.filter(moot).update(status=Status.CANCELLED, **UNCLAIMED)
    goes_on = Study.objects.filter(pk=place.study_id, state__in=Study.UNDER_WAY).exists()
    status = Status.OPEN if goes_on else Status.CANCELLED
    for comparison in returned.filter(kind=Kind.COMPARISON, status=Status.DONE):
        _replace(comparison, status)
    returned.update(status=status, **UNCLAIMED)


def _replace(done: Assignment, status: str) -> None:
    """An assignment has one comparison, which is kept until a purge. So the work gets a new row."""
    Assignment.objects.filter(pk=done.pk).update(status=Status.CANCELLED, slot=None, **UNCLAIMED)
    same = ("study_id", "kind", "task_id", "language", "position", "subject_id", "other_id", "slot")
    Assignment.objects.create(status=status, **{name: getattr(done, name) for name in same})
