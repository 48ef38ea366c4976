"""Deleting a study with its sessions, and the stored files that nothing else uses."""

from functools import partial

from django.db import transaction
from django.utils import timezone

from evaluations.jobs import dispatch
from evaluations.jobs.chores import run_chores
from evaluations.models import Session, Study
from evaluations.sessions import stored_files
from evaluations.studies import purging, redraws
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.queue import claims

_SESSIONS_AT_ONCE = 100


def obstacle(study: Study) -> str:
    if study.state in Study.UNDER_WAY:
        return f"{study} is {study.state}. Cancel or close it first."
    if study.own_sessions.exclude(stage="ended").exists():
        return f"{study} has sessions that have yet to end."
    return ""


def delete_study(study: Study) -> None:
    """Its sessions leave results and exports now, and a worker does the rest."""
    with claims.locked(study.pk):
        study.refresh_from_db()
        if cause := obstacle(study):
            raise StudyRefusedError(cause)
        redraws.remember_draw(study)
        if not study.own_sessions.update(withdrawn=True):
            study.delete()
            return
        # A draft can hold imported sessions, and must not be launched now.
        state = Study.State.CANCELLED if study.state == Study.State.DRAFT else study.state
        marks = {"state": state, "deletion_tried_at": timezone.now()}
        Study.objects.filter(pk=study.pk).update(**marks)
        transaction.on_commit(dispatch.delete_data)


def due() -> list[Study]:
    """The deletions to try again, since the sessions that ran at their last try have ended."""
    running = stored_files.writing_sessions()
    begun = Study.objects.exclude(deletion_tried_at=None)
    return [each for each in begun if not running.filter(created_at__lt=each.deletion_tried_at)]


def finish_deletions() -> None:
    begun = Study.objects.exclude(deletion_tried_at=None)
    run_chores(*(partial(_finish_deletion, study) for study in begun))


def _finish_deletion(study: Study) -> None:
    """Rows go last, since they say which files there are. So it can be cut short anywhere."""
    Study.objects.filter(pk=study.pk).update(deletion_tried_at=timezone.now())
    # A purge that waits reaches further than the study, and would be lost with its rows.
    purged = all(map(purging.purge, purging.unfinished().filter(study=study)))
    if purged and stored_files.free(study.own_sessions.all()):
        # In batches, or SQLite would keep running sessions waiting.
        while batch := list(study.own_sessions.values_list("id", flat=True)[:_SESSIONS_AT_ONCE]):
            Session.objects.filter(id__in=batch).delete()
        study.delete()
