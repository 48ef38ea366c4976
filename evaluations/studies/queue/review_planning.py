"""Making the reviews and comparisons that a study's finished sessions call for."""

from collections.abc import Iterator

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from evaluations.models import Assignment, Session, Study
from evaluations.ratings.counting import EVER_CHECKED
from evaluations.studies.design import NOTHING_TO_SEE
from evaluations.studies.queue import claims
from evaluations.studies.queue.claims import Kind, Status
from evaluations.studies.seeded import draw

_POSITIONS = 2**31


def create_judging(study: Study) -> None:
    """Add what is missing. It is worked out from the sessions, so a crash loses none."""
    if not (missing := [*_reviews(study), *_comparisons(study)]):
        return
    with claims.locked(study.pk):
        if not in_progress().filter(pk=study.pk).exists():
            return
        languages = languages_by_task(study)
        for each in missing:
            each.language = languages.get(each.task_id, "")
            # Not the order in which the sessions ended, in which a quick agent comes first.
            each.position = draw(study.seed, str(each.subject_id), str(each.other_id)) % _POSITIONS
        Assignment.objects.bulk_create(missing, ignore_conflicts=True)


def languages_by_task(study: Study) -> dict[int, str]:
    """Only for the tasks that the study runs. Any rater may judge sessions of other tasks."""
    to_run = study.assignments.filter(kind__in=(Kind.LIVE, Kind.AUTOMATIC))
    return dict(to_run.values_list("task", "language").distinct())


def in_progress() -> QuerySet[Study]:
    return Study.objects.filter(state__in=Study.UNDER_WAY)


def _with_verdict(study: Study) -> QuerySet[Session]:
    sessions = study.sessions.filter(EVER_CHECKED, withdrawn=False, for_audit=False)
    sessions = sessions.exclude(assignment__kind=Kind.PRACTICE).exclude(NOTHING_TO_SEE)
    if study.practice_task_id:
        sessions = sessions.exclude(task=study.practice_task_id, parent__isnull=False)
    return sessions.order_by()


def _reviews(study: Study) -> Iterator[Assignment]:
    count = max(study.reviews_per_session, 1)
    last = Assignment.objects.filter(kind=Kind.REVIEW, subject=OuterRef("pk"), slot=count)
    sessions = _with_verdict(study).filter(~Exists(last))
    if not study.reviews_per_session:
        sessions = sessions.filter(needs_review=True)
    for subject, task in sessions.values_list("pk", "task"):
        for slot in range(1, count + 1):
            yield Assignment(
                study=study, kind=Kind.REVIEW, task_id=task, subject_id=subject, slot=slot
            )


def _comparisons(study: Study) -> Iterator[Assignment]:
    """A pair is stored with the lower id first. Ids are random, so that says nothing."""
    if not (count := study.comparisons_per_pair):
        return
    unaided = _with_verdict(study).filter(assisted=False, parent=None)
    last = Assignment.objects.filter(
        kind=Kind.COMPARISON, subject=OuterRef("pk"), other=OuterRef("rival"), slot=count
    )
    pairs = unaided.annotate(
        rival=F("task__sessions__id"), rival_agent=F("task__sessions__agent")
    ).filter(
        Q(rival_agent__lt=F("agent")) | Q(rival_agent__gt=F("agent")),
        ~Exists(last),
        rival__gt=F("pk"),
        rival__in=unaided.values("pk"),
    )
    for subject, other, task in pairs.values_list("pk", "rival", "task"):
        for slot in range(1, count + 1):
            sides = {"subject_id": subject, "other_id": other}
            yield Assignment(study=study, kind=Kind.COMPARISON, task_id=task, slot=slot, **sides)


def cancel_withdrawn() -> None:
    """Nobody may see a withdrawn session, so its judging would never be done."""
    unfinished = Assignment.objects.filter(status__in=Assignment.UNFINISHED)
    gone = unfinished.filter(Q(subject__withdrawn=True) | Q(other__withdrawn=True))
    if gone.exists():
        gone.update(status=Status.CANCELLED, expires_at=None)
