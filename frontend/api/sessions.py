from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from evaluations.accounts.people import is_researcher
from evaluations.exports.selection import in_studies
from evaluations.exports.trial_standing import Counted, how_counted
from evaluations.models import Session, Study
from evaluations.visibility.access import (
    Viewer,
    viewer_of,
    visible_agent,
    visible_outcome,
    visible_sessions,
)
from evaluations.visibility.feed import whole_trace
from frontend.api.common import Paging
from frontend.views import media
from frontend.views.lookup import find_session, person

router = Router(tags=["Sessions"])


class SessionOut(Schema):
    session: UUID
    pack: str
    task: str
    study: str | None
    agent: str
    stage: str
    outcome: str | None
    score: float | None
    steps: int
    assisted: bool
    created_at: datetime
    trial: UUID | None = Field(description="Null for a branch, a practice or an audit.")
    standing: str | None = Field(description="What it means for its trial.")
    decides_trial: bool | None
    result: str | None = Field(description="Its trial's, on the one attempt that decides it.")
    agent_version: str | None
    conditions: dict[str, Any] | None
    task_version: str | None
    flags: list[str] | None
    latest_outcome: str | None = Field(description="By the latest check.")
    latest_score: float | None
    tokens: int | None = Field(description="Null if nobody counted them.")
    total_cost: float | None
    usage_is_partial: bool | None = Field(description="Its tokens and cost are lower bounds.")


class Filters(Schema):
    study: list[str] = []


class SessionPage(Schema):
    items: list[SessionOut]
    count: int


class TraceOut(Schema):
    events: list[dict[str, Any]]
    last_seq: int


@router.get("/sessions", response=SessionPage)
def list_sessions(
    request: HttpRequest, paging: Query[Paging], filters: Query[Filters]
) -> SessionPage:
    """Oldest first, so that new sessions shift no page. A rater gets only what they may see."""
    user = person(request)
    found = visible_sessions(user).filter(for_audit=False).defer("task__definition")
    if studies := [name for name in filters.study if name]:
        _require_studies(studies, user)
        found = found.filter(in_studies(studies))
    found = found.order_by("created_at", "id")
    page = found[paging.offset : paging.offset + paging.limit]
    return SessionPage(items=_rows(list(page), user), count=found.count())


@router.get("/sessions/{uuid:session_id}", response=SessionOut)
def get_session(request: HttpRequest, session_id: UUID) -> SessionOut:
    [row] = _rows([find_session(request, session_id)], person(request))
    return row


@router.get("/sessions/{uuid:session_id}/events", response=TraceOut)
def get_events(request: HttpRequest, session_id: UUID, paging: Query[Paging]) -> TraceOut:
    """As the replay gets them. `offset` is the last `seq` that you have."""
    session = find_session(request, session_id)
    update = whole_trace(session, viewer_of(session, person(request)), after=paging.offset)
    return TraceOut(events=update["events"][: paging.limit], last_seq=update["status"]["seq"])


@router.get("/sessions/{uuid:session_id}/screens/{int:seq}")
def get_screen(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    """The image of the `screen_observed` event with this `seq`."""
    return media.screen(request, session_id, seq)


@router.get("/sessions/{uuid:session_id}/download")
def download_session(request: HttpRequest, session_id: UUID) -> HttpResponseBase:
    """A zip in the `jsonl` format."""
    return media.download(request, session_id)


def _require_studies(names: list[str], user: User) -> None:
    """A rater does not learn which other studies there are."""
    known = Study.objects.all()
    if not is_researcher(user):
        seen = visible_sessions(user).values("study")
        known = known.filter(Q(pk__in=seen) | Q(enrolments__rater=user))
    if unknown := sorted(set(names) - set(known.values_list("name", flat=True))):
        raise HttpError(400, f"study: there is no study {unknown[0][:200]!r}.")


def _rows(sessions: list[Session], user: User) -> list[SessionOut]:
    counted = how_counted([each.id for each in sessions])
    return [_row(each, counted[each.id], viewer_of(each, user)) for each in sessions]


def _row(session: Session, counted: Counted, viewer: Viewer) -> SessionOut:
    outcome = visible_outcome(session.outcome, viewer)
    return SessionOut(
        session=session.id,
        pack=session.task.pack.name,
        task=session.task.key,
        study=session.study.name if session.study else None,
        agent=visible_agent(session.agent, viewer),
        stage=session.stage,
        outcome=outcome,
        score=session.score if outcome else None,
        steps=session.steps,
        assisted=session.assisted,
        created_at=session.created_at,
        **counted.fields(viewer),
    )
