"""The page that each kind of person starts on."""

from django.db.models import Case, Count, Q, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from evaluations.accounts.people import is_researcher
from evaluations.models import Session, Study
from evaluations.models.jobs import Job
from evaluations.studies import progress
from evaluations.studies.queue.inbox import may_start_sessions
from evaluations.visibility.unlisted import agent_hidden
from frontend.home import attention, jobs, study_cards
from frontend.home.first_steps import first_steps
from frontend.views import session_list
from frontend.views.lookup import person, signed_in_get
from frontend.views.session_rows import rows_of

MOST_SESSIONS = 3
_STUDIES_READ = 50


@signed_in_get
def home(request: HttpRequest) -> HttpResponse:
    user = person(request)
    if is_researcher(user):
        return _workspace(request)
    return session_list.session_list(request) if may_start_sessions(user) else redirect("inbox")


def _workspace(request: HttpRequest) -> HttpResponse:
    user, since = person(request), timezone.now() - attention.REMEMBERED
    stored = Study.objects.filter(deletion_tried_at=None, within__deletion_tried_at=None)
    wanted = Q(pk__in=stored.values("pk")[:_STUDIES_READ]) | Q(state__in=Study.UNDER_WAY)
    studies = list(stored.filter(wanted).select_related("within"))
    listed = study_cards.shown(studies)
    watched = [each for each in studies if each.state in Study.UNDER_WAY or each in listed]
    briefs, all_jobs = progress.briefs(watched), jobs.unfinished_or_failed(request, since)

    # Nobody asked for these rows, so they must not spoil a blind study for one of its raters.
    unspoiled = Q(rater=user) | ~agent_hidden(user)
    sessions = Session.objects.filter(unspoiled, for_audit=False)
    live = Session.objects.exclude(stage="ended")
    is_queued = Q(stage="preparing", lease_expires_at=None)
    # One that waits for this person is on a clock.
    place = Case(When(rater=user, then=0), When(is_queued, then=2), default=1)
    running = sessions.exclude(stage="ended").order_by(place, "created_at")
    ended = sessions.filter(stage="ended").order_by("-created_at")
    ids = [
        each for q in (running, ended) for each in q.values_list("id", flat=True)[:MOST_SESSIONS]
    ]
    rows = rows_of(request, ids)
    counts = live.aggregate(
        running=Count("pk", filter=~is_queued & Q(for_audit=False)),
        queued=Count("pk", filter=is_queued & Q(for_audit=False)),
        audits=Count("pk", filter=Q(for_audit=True)),
    )
    working = [each for each in all_jobs if each.job.state != Job.State.FAILED]
    steps = [] if studies else first_steps(user)
    context = {
        "attention": attention.items(request, watched, briefs, all_jobs, since),
        "cards": study_cards.cards(request, studies, briefs),
        "has_more_studies": len(studies) > len(listed),
        "live": counts,
        "is_busy": any(counts.values()) or bool(working),
        "running": [row for row in rows if row.session.stage != "ended"],
        "ended": [row for row in rows if row.session.stage == "ended"],
        "jobs": working,
        "steps": steps,
        "next_step": next((step for step in steps if not step.is_done), None),
    }
    return render(request, "frontend/home/home.html", context)
