"""What waits for a researcher, each with the page on which to deal with it."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from evaluations.admin.base import user_of
from evaluations.fleet.hosts import live_hosts
from evaluations.imports import jobs as imports
from evaluations.listing.filters import REVIEW_DUE
from evaluations.listing.session_list import SessionList
from evaluations.models import Host, ResultImport, Session, Study
from evaluations.models.jobs import Job
from evaluations.studies import adjudication, pooled_agents
from evaluations.studies.progress import Brief
from evaluations.studies.queue import rater_shortage
from evaluations.text import counted
from frontend.home.jobs import MOST_OF_A_KIND, Shown
from frontend.navigation import may_view, study_page

REMEMBERED = timedelta(days=7)
"""How long the page lists a fault that nobody can mend any more."""
STOPPED, FAULT, WAITING = "bad", "warning", "agent"
"""Tones, for work that cannot go on, for a fault, and for what only waits for a decision."""


class Item(NamedTuple):
    tone: str
    what: str
    why: str
    url: str


def items(
    request: HttpRequest,
    studies: Sequence[Study],
    briefs: dict[int, Brief],
    jobs: Sequence[Shown],
    since: datetime,
) -> list[Item]:
    """The most urgent first."""
    found = [
        *_of_hosts(since),
        *(_of_studies(studies, briefs, since) if may_view(request, Study) else ()),
        *_of_jobs(request, jobs),
        *_of_reviews(request),
    ]
    return sorted(found, key=lambda item: (STOPPED, FAULT, WAITING).index(item.tone))


def _of_hosts(since: datetime) -> Iterator[Item]:
    url, alive = reverse("admin:evaluations_host_changelist"), live_hosts().exists()
    unfinished = Session.objects.exclude(stage="ended").count()
    silent = Host.objects.filter(seen_at__gte=since).exclude(name__in=live_hosts())
    names = list(silent.order_by("name").values_list("name", flat=True))
    if unfinished and not alive:
        why = f"{counted(unfinished, 'session')} cannot go on until one starts."
        yield Item(STOPPED, "No worker is running", why, url)
    elif names:
        yield Item(FAULT, f"{counted(len(names), 'host')} fell silent", ", ".join(names), url)


def _of_studies(
    studies: Sequence[Study], briefs: dict[int, Brief], since: datetime
) -> Iterator[Item]:
    under_way = [study for study in studies if study.state in Study.UNDER_WAY]
    absences = pooled_agents.absences_of(studies)
    shortages = rater_shortage.shortages_of(under_way)
    disputes = adjudication.queues(studies)
    for study in studies:
        brief, progress = briefs[study.pk], study_page("overview", study)
        if study.state == Study.State.PAUSED:
            by_hand = "Its command resumes it." if study.run_key else "A researcher paused it."
            yield Item(STOPPED, f"{study} is paused", study.pause_cause or by_hand, progress)
        for absence in absences[study.pk]:
            yield Item(STOPPED, f"{study} waits for an agent", absence, progress)
        if short := shortages.get(study.pk):
            why = " ".join(map(_in_words, short))
            yield Item(STOPPED, f"{study} has too few raters", why, study_page("raters", study))
        is_recent = study in under_way or (study.launched_at or study.created_at) >= since
        if brief.errors and is_recent:
            what = f"{counted(brief.errors, 'trial')} of {study} ended in an error"
            yield Item(FAULT, what, "Progress gives each cause.", f"{progress}#errors")
        if brief.broken and study in under_way:
            what = f"{counted(brief.broken, 'assignment')} of {study} cannot be done"
            why = "A rater reported the task as broken, or it could not start."
            yield Item(FAULT, what, why, f"{progress}#reports")
        if waiting := disputes[study.pk]:
            what = f"{counted(len(waiting), 'disagreement')} in {study}"
            why = "Raters differ from each other or from the check. Your ruling settles it."
            yield Item(WAITING, what, why, study_page("adjudication", study))
        if study.state == Study.State.RUNNING and 0 < brief.total == brief.done:
            why = "Raters stay blind until you close it." if study.blind else "You can close it."
            yield Item(WAITING, f"All the work of {study} is done", why, progress)


def _in_words(shortage: rater_shortage.Shortage) -> str:
    language = f" in {shortage.language}" if shortage.language else ""
    more = counted(shortage.raters, "more rater")
    return f"Invite {more} for {counted(shortage.work, 'assignment')}{language}."


def _of_jobs(request: HttpRequest, jobs: Sequence[Shown]) -> Iterator[Item]:
    for name, url, job in jobs:
        if job.state == Job.State.FAILED:
            yield Item(FAULT, f"{name} failed", job.error, url)
    if may_view(request, ResultImport):
        previewed = imports.unfinished().filter(confirmed=False, state=Job.State.DONE)
        for upload in previewed.filter(user=user_of(request))[:MOST_OF_A_KIND]:
            url = reverse("admin:evaluations_resultimport_change", args=[upload.pk])
            yield Item(WAITING, f"{upload} is not imported yet", "Confirm its preview.", url)


def _of_reviews(request: HttpRequest) -> Iterator[Item]:
    due = {"outcome": [REVIEW_DUE]}
    if count := SessionList(user_of(request), due).sessions().count():
        why = "A guardrail asks that a person rates each of these sessions."
        yield Item(WAITING, f"{counted(count, 'review')} due", why, reverse("sessions", query=due))
