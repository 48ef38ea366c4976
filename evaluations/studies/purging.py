"""Deleting a withdrawn rater's work, with the stored files that nothing else uses."""

from functools import partial

from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluations.catalog import solutions
from evaluations.jobs.chores import run_chores
from evaluations.models import (
    Assignment,
    Comparison,
    Enrolment,
    Finding,
    Rating,
    RatingDraft,
    Release,
    Session,
    TagReview,
)
from evaluations.sessions import stored_files
from evaluations.store.search import engines
from evaluations.studies import withdrawal, withdrawal_marks
from evaluations.studies.queue import claims, work_reports


def purge(place: Enrolment) -> bool:
    """Withdraw, and delete. False if it must wait for running sessions: the sweep then ends it.

    Rows go last, since they say which files there are. So it can be cut short anywhere.
    """
    begin(place)
    doomed = withdrawal.sessions_of(place)
    return stored_files.free(doomed) and _erase(place, doomed)


def begin(place: Enrolment) -> None:
    """Withdraw, and record the purge, so that the sweep finishes it if the caller cannot."""
    withdrawal.withdraw(place)
    Enrolment.objects.filter(pk=place.pk).update(purge_tried_at=timezone.now(), purged_at=None)
    withdrawal_marks.mark(place, "purged")


def purge_in_backup(place: Enrolment) -> None:
    """Purge a backup's database. No session runs there, and the caller deletes the files."""
    doomed = withdrawal.sessions_of(place)
    doomed.update(stage="ended")
    begin(place)
    _erase(place, doomed)


def _erase(place: Enrolment, doomed: QuerySet[Session]) -> bool:
    solutions.remove_solutions(doomed)
    with claims.locked(place.study_id):
        if withdrawal.sessions_of(place).count() != doomed.count():
            return False
        _delete_rows(place, doomed)
        engines.drop_deleted_words()
        Enrolment.objects.filter(pk=place.pk).update(purged_at=timezone.now(), languages=[])
    return True


def unfinished() -> QuerySet[Enrolment]:
    return Enrolment.objects.filter(purged_at=None).exclude(purge_tried_at=None)


def due() -> list[Enrolment]:
    """The purges to try again, since the sessions that ran at their last try have ended."""
    begun = unfinished()
    running = stored_files.writing_sessions()
    return [each for each in begun if not running.filter(created_at__lt=each.purge_tried_at)]


def finish_purges() -> None:
    run_chores(*(partial(purge, place) for place in due()))


def _delete_rows(place: Enrolment, doomed: QuerySet[Session]) -> None:
    study, rater = place.study_id, place.rater_id
    for model in (Rating, RatingDraft):
        model.objects.filter(session__study=study, rater=rater).delete()
    for signed in (Finding, TagReview):
        signed.objects.filter(session__study=study, author=rater).delete()
    for other in (Comparison, Release):
        other.objects.filter(assignment__study=study, rater=rater).delete()
    # Whoever judged these sessions still knows their tasks, so that record stays.
    judgings = Assignment.objects.filter(Q(subject__in=doomed) | Q(other__in=doomed))
    judgings.update(subject=None, other=None)
    doomed.delete()
    Assignment.objects.filter(study=study, rater=rater, kind=Assignment.Kind.PRACTICE).delete()
    work_reports.reopen_unreported(Assignment.objects.filter(study=study))
