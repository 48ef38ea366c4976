"""What a researcher does to a study after its launch. Each raises `StudyRefusedError`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.utils import timezone

from evaluations.models import Assignment, Release, Study
from evaluations.sessions import budget, control, trials
from evaluations.studies import launch, pinned_builds, scheduler
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.queue import claims, work_reports

State, Kind, Status = Study.State, Assignment.Kind, Assignment.Status
UNCLAIMED = {
    "rater": None,
    "claim_token": "",
    "claimed_at": None,
    "expires_at": None,
    "done_at": None,
}


def pause(study: Study) -> None:
    """No new work starts. What has started goes on."""
    with _while(study, *Study.UNDER_WAY):
        _become(study, State.PAUSED)


def resume(study: Study) -> None:
    with _while(study, *Study.UNDER_WAY):
        if cause := budget.exhaustion(study.governing):
            raise StudyRefusedError(f"{cause} Raise it under Design, and then resume.")
        pinned_builds.accept_if_told(study)
        _become(study, State.RUNNING)


def stop_sessions(study: Study) -> None:
    # The newest first, or a worker would start each queued one as it became free.
    live = study.own_sessions.exclude(stage="ended").order_by("-created_at")
    for session_id in live.values_list("id", flat=True):
        control.stop_session(session_id)


def cancel(study: Study) -> None:
    """Stop all work for good. The study stays blind."""
    with _while(study, *Study.UNDER_WAY, State.CANCELLED):
        _end(study, State.CANCELLED)


def close(study: Study) -> None:
    """Lift blindness. Work stops too, since none could be done blind afterwards."""
    with _while(study, *Study.UNDER_WAY, State.CANCELLED, State.CLOSED):
        _end(study, State.CLOSED)


def retry_errors(study: Study) -> int:
    """One more try for each trial that has used up its own. Every attempt is kept."""
    scheduler.settle()
    with _while(study, *Study.UNDER_WAY):
        done = study.assignments.filter(status=Status.DONE)
        found = trials.planned_trials(done)
        open_still = {pk: each for pk, each in found.items() if each.standing in trials.RETRIED}
        for pk, trial in open_still.items():
            extra = max(0, trial.tries + 1 - trials.MOST_ATTEMPTS)
            done.filter(pk=pk).update(status=Status.OPEN, extra_tries=extra, **UNCLAIMED)
        return len(open_still)


def reopen_broken(study: Study, task_id: int | None = None) -> int:
    """Put back what raters reported, or what could not start: all of it, or one task's."""
    work = study.assignments.all() if task_id is None else study.assignments.filter(task=task_id)
    with _while(study, *Study.UNDER_WAY):
        reported = work_reports.restore(Release.objects.filter(assignment__in=work))
        reported += work_reports.reopen_unreported(work)
        refused = work.filter(kind=Kind.AUTOMATIC, status=Status.BROKEN)
        return reported + refused.update(status=Status.OPEN, refusal="")


_COMMANDS: dict[str, Callable[..., Any]] = {
    "launch": launch.launch_study,
    "pause": pause,
    "resume": resume,
    "cancel": cancel,
    "close": close,
    "retry-errors": retry_errors,
    "reopen": reopen_broken,
}


def command(study: Study, name: str, *arguments: object) -> Any:
    """For the admin and the API. The work that it frees starts now, and not at the next sweep."""
    result = _COMMANDS[name](study, *arguments)
    scheduler.feed()
    return result


@contextmanager
def _while(study: Study, *states: str) -> Iterator[None]:
    with claims.locked(study.pk):
        study.refresh_from_db()
        if study.state not in states:
            now = "not launched" if study.state == State.DRAFT else study.state
            raise StudyRefusedError(f"The study is {now}.")
        yield


def _become(study: Study, state: str) -> None:
    study.state, study.pause_cause = state, ""
    study.save(update_fields=["state", "pause_cause"])


def _end(study: Study, state: str) -> None:
    _become(study, state)
    scheduler.settle()
    claims.finish_decided(study.assignments.all())
    held = study.assignments.filter(status=Status.CLAIMED, kind=Kind.LIVE)
    # A result stands, even if it is never rated.
    decided = [pk for pk, trial in trials.planned_trials(held).items() if trial.result]
    held.filter(pk__in=decided).update(status=Status.DONE, done_at=timezone.now(), expires_at=None)
    unfinished = study.assignments.filter(status__in=Assignment.UNFINISHED)
    unfinished.update(status=Status.CANCELLED, expires_at=None)
    stop_sessions(study)
