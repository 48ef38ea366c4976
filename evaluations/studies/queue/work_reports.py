"""What a rater says about work itself: not for me, broken, or off its brief."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.models import Assignment, Release, Session, Study
from evaluations.protocol import stop_reasons
from evaluations.protocol.commands import CommandRefusedError
from evaluations.sessions import control
from evaluations.store import traces
from evaluations.studies.queue import claims
from evaluations.studies.queue.claims import Kind, Reason, Status
from evaluations.text import storable
from evaluations.visibility.access import find_viewer

MAX_NOTE_CHARACTERS = 5000
NOT_HELD = "This work is no longer yours: it is done, your claim ran out, or its study has ended."


class WorkRefusedError(ValueError):
    """The message is for the rater."""


def skip(claim: Assignment, why: str = "") -> None:
    """It never comes to this rater again. `why` is a reason for stopping its session."""
    if claim.kind == Kind.PRACTICE:
        raise WorkRefusedError("Practice cannot be skipped. If it does not work, report it.")
    if (attempt := claims.attempt_of(claim)) and attempt.stage in ("checking", "ended"):
        raise WorkRefusedError("The agent’s work has ended, so please rate it instead.")
    with claims.locked(claim.study_id):
        _give_back(claim, Reason.SKIPPED, why)


def report_broken(claim: Assignment, note: str, why: str = "") -> None:
    """Nobody is given this work, or its like, until a researcher puts it back."""
    if not (note := clean_note(note, claims.attempt_of(claim) or claim.subject)):
        raise WorkRefusedError("Say what is wrong, so that a researcher can mend it.")
    with claims.locked(claim.study_id):
        _give_back(claim, Reason.BROKEN, why, note)
        claims.alike(claim).filter(status=Status.OPEN).update(status=Status.BROKEN)


def restore(reports: QuerySet[Release]) -> int:
    """Put reported work back in the queue, and say how many assignments that is."""
    count = 0
    for report in reports.filter(reason=Reason.BROKEN, restored_at=None):
        with claims.locked(report.assignment.study_id):
            alike = claims.alike(report.assignment)
            open_reports(alike).update(restored_at=timezone.now())
            count += reopen_unreported(alike)
    return count


def reopen_unreported(work: QuerySet[Assignment]) -> int:
    """Inside `claims.locked`. Only an open report keeps a rater's work out of the queue."""
    broken = work.filter(status=Status.BROKEN, study__state__in=Study.UNDER_WAY)
    freed = set(broken.exclude(kind=Kind.AUTOMATIC).values_list("pk", flat=True))
    for report in open_reports(work).select_related("assignment"):
        freed -= set(claims.alike(report.assignment).values_list("pk", flat=True))
    reopened = Assignment.objects.filter(pk__in=freed)
    return reopened.update(status=Status.OPEN) - claims.finish_decided(reopened)


def excuse_practice(study: Study) -> int:
    """Whoever reported their practice goes on without it. The launch pinned its task for good."""
    with claims.locked(study.pk):
        reported = study.assignments.filter(kind=Kind.PRACTICE, status=Status.BROKEN)
        open_reports(reported).update(restored_at=timezone.now())
        return reported.update(status=Status.DONE, done_at=timezone.now())


def open_reports(work: QuerySet[Assignment]) -> QuerySet[Release]:
    return Release.objects.filter(assignment__in=work, reason=Reason.BROKEN, restored_at=None)


def flag_off_brief(session: Session, rater: User, off_brief: bool) -> None:
    if session.rater_id != rater.pk:
        raise WorkRefusedError("Only this session’s rater can say that.")
    # The flag takes a trial out of the rate, so it must not be chosen by the verdict.
    if find_viewer(session.pk, rater).sees_verdict:
        raise WorkRefusedError("You have rated this session, so that can no longer be changed.")
    if session.study and session.study.state in Study.ENDED:
        raise WorkRefusedError("The study has ended, so that can no longer be changed.")
    Session.objects.filter(pk=session.pk).update(off_brief=off_brief, derived_version=0)


def clean_note(text: str, session: Session | None) -> str:
    """Storable on any database, and without the session's secrets."""
    text = storable(text, "").replace("\r\n", "\n").strip()
    if len(text) > MAX_NOTE_CHARACTERS:
        raise WorkRefusedError(f"A comment holds at most {MAX_NOTE_CHARACTERS:,} characters.")
    return traces.vault_of(session).redact(text) if session else text


def _give_back(claim: Assignment, reason: str, why: str, note: str = "") -> None:
    """Inside `claims.locked`, so that a refusal also takes the stop back."""
    if not (claim.rater and claims.held(claim.rater).filter(pk=claim.pk).exists()):
        raise WorkRefusedError(NOT_HELD)
    if attempt := claims.attempt_of(claim):
        _stop_as_its_rater(attempt, claim.rater, reason, why)
    claims.release(claim, reason, note)


def _stop_as_its_rater(attempt: Session, rater: User, reason: str, why: str) -> None:
    """Ahead of the release's own stop, which gives no reason and never counts against the agent."""
    state = traces.load_state(attempt.id)
    if not stop_reasons.asks_why(state):
        return
    if not stop_reasons.may_stop(state):
        # A researcher reads every report, and a task that is broken cannot be played to its end.
        if reason == Reason.BROKEN:
            return
        raise WorkRefusedError("The agent has begun, and this study lets it finish.")
    if why not in ("agent_failing", "broken" if reason == Reason.BROKEN else "leaving"):
        raise WorkRefusedError(stop_reasons.UNSAID)
    try:
        control.submit_command(attempt, rater, {"kind": "stop", "id": "give-back", "why": why})
    except CommandRefusedError as refusal:
        raise WorkRefusedError(str(refusal)) from None
