"""A study's pages on agreement, known answers and adjudication."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from evaluations.admin.base import Routes, user_of
from evaluations.admin.ratings_table import SideBySide
from evaluations.admin.study_pages import StudyPages
from evaluations.models import KnownAnswer, Ruling, Session, Study
from evaluations.ratings.counting import counted_sessions, standing_ratings, with_verdict
from evaluations.ratings.rubric import (
    MAX_TEXT_CHARACTERS,
    Question,
    RatingRefusedError,
    compared_question,
    rubric_of,
)
from evaluations.studies import adjudication
from evaluations.studies.judging import agreement
from evaluations.studies.queue import known_answers
from evaluations.text import storable
from evaluations.visibility.access import viewer_of, visible_sessions
from evaluations.visibility.rating_status import owes_rating

PAGE_SIZE = 50
MOST_CANDIDATES = 200


class QualityPages(StudyPages):
    def routes(self) -> Routes:
        return super().routes() | {
            "quality": ("<int:pk>/quality/", self.quality_page),
            "known": ("<int:pk>/quality/<uuid:session_id>/", self.known_page),
            "adjudication": ("<int:pk>/adjudication/", self.adjudication_page),
            "ruling": ("<int:pk>/adjudication/<uuid:session_id>/", self.ruling_page),
        }

    def quality_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study_to_judge(request, pk)
        candidates = known_answers.candidates(study)
        if chosen := request.GET.get("session"):
            with suppress(ValidationError, Session.DoesNotExist):
                return redirect("admin:evaluations_study_known", pk, candidates.get(id=chosen).id)
            messages.error(request, "That is not one of the study’s checked sessions.")
        sought = storable(request.GET.get("task", "")).strip()
        shown = with_verdict(candidates).select_related("task", "recheck")
        shown = shown.defer("task__definition", "recheck__body").order_by("task__key", "agent")
        rows = shown.filter(known_answer=None, task__key__icontains=sought)
        standing = Q(ratings__in=standing_ratings().filter(session__study=study).values("pk"))
        context = {
            "quality": agreement.Quality(study),
            "compared": compared_question(rubric_of(study)),
            "known": shown.exclude(known_answer=None).annotate(
                rated=Count("ratings", filter=standing)
            ),
            "candidates": Paginator(rows, MOST_CANDIDATES).page(1),
            "sought": sought,
        }
        return self._page(request, study, "quality/quality", title="Quality", **context)

    def adjudication_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study_to_judge(request, pk)
        rulings = Ruling.objects.filter(session__in=counted_sessions(study.sessions.all()))
        page = Paginator(adjudication.queue(study), PAGE_SIZE).get_page(request.GET.get("p"))
        context = {
            "page": page,
            "disputes": adjudication.disputes(study, list(page)),
            "rulings": rulings.select_related("session__task", "researcher").reverse()[:PAGE_SIZE],
        }
        return self._page(request, study, "quality/queue", title="Adjudication", **context)

    def ruling_page(self, request: HttpRequest, pk: int, session_id: UUID) -> HttpResponse:
        study = self._study_to_judge(request, pk)
        session = _find_session(request, study, session_id)
        if waiting := _own_rating_first(request, session):
            return waiting
        rubric, error = rubric_of(study), ""
        if request.method == "POST":
            reason = request.POST.get("reason", "")
            try:
                adjudication.rule(session, user_of(request), _answers(request), reason)
            except RatingRefusedError as refusal:
                error = str(refusal)
            else:
                messages.success(request, "The ruling is stored beside the ratings.")
                if rest := adjudication.queue(study):
                    return redirect("admin:evaluations_study_ruling", pk, rest[0])
                return redirect("admin:evaluations_study_adjudication", pk)
        ratings = list(standing_ratings().filter(session=session))
        context = {
            "session": session,
            "dispute": (dispute := adjudication.Dispute(session, ratings, rubric)),
            "table": SideBySide(dispute, rubric),
            "form": _form(rubric, _answers(request)),
            "longest": MAX_TEXT_CHARACTERS,
            "error": error,
        }
        return self._page(request, study, "quality/ruling", title=_name(session), **context)

    def known_page(self, request: HttpRequest, pk: int, session_id: UUID) -> HttpResponse:
        study = self._study_to_judge(request, pk)
        session = _find_session(request, study, session_id)
        if waiting := _own_rating_first(request, session):
            return waiting
        known = KnownAnswer.objects.filter(session=session).first()
        answers, error = known.answers if known else {}, ""
        if request.method == "POST":
            answers = _answers(request)
            try:
                if "remove" in request.POST:
                    known_answers.remove_known_answer(session)
                    messages.success(request, "It is an ordinary session again.")
                else:
                    known_answers.set_known_answer(session, user_of(request), answers)
                    messages.success(request, "The right answers are stored.")
                return redirect("admin:evaluations_study_quality", pk)
            except RatingRefusedError as refusal:
                error = str(refusal)
        form = _form(rubric_of(study), answers)
        context = {"session": session, "known": known, "form": form, "error": error}
        return self._page(request, study, "quality/known", title=_name(session), **context)

    def _study_to_judge(self, request: HttpRequest, pk: int) -> Study:
        return self._study(request, pk, to_change=request.method not in ("GET", "HEAD"))


def _find_session(request: HttpRequest, study: Study, session_id: UUID) -> Session:
    sessions: QuerySet[Session] = with_verdict(counted_sessions(visible_sessions(user_of(request))))
    return get_object_or_404(sessions, study=study, id=session_id)


def _own_rating_first(request: HttpRequest, session: Session) -> HttpResponse | None:
    """A researcher who is to rate the session sees nobody's answers before that."""
    if not owes_rating(session, viewer_of(session, user_of(request))):
        return None
    messages.warning(
        request, "You are to rate that session yourself. Do that first, on its replay."
    )
    return redirect("admin:evaluations_study_adjudication", session.study_id)


def _name(session: Session) -> str:
    return session.task.title or session.task.key


def _answers(request: HttpRequest) -> dict[str, object]:
    posted = request.POST.dict().items()
    return {name.removeprefix("answer-"): value for name, value in posted if "answer-" in name}


def _form(rubric: Sequence[Question], answers: dict[str, object]) -> list[tuple[Question, str]]:
    return [(each, str(answers.get(each.key, ""))) for each in rubric if each.choices]
