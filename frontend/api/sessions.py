from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from ninja import Field, Query, Router, Schema

from evaluations.accounts.people import is_researcher
from evaluations.exports.trial_standing import Counted, how_counted
from evaluations.listing.hits import Hit, hits_in
from evaluations.listing.session_list import ListError, SessionList
from evaluations.listing.sorts import SORTS
from evaluations.models import Session
from evaluations.visibility.access import (
    Viewer,
    viewer_of,
    visible_agent,
    visible_outcome,
)
from evaluations.visibility.feed import whole_trace
from evaluations.visibility.unlisted import opinions_hidden
from frontend.api.common import Paging, refusing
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
    q: list[str] = Field([], description="Words, and phrases in quotation marks. All must occur.")
    study: list[str] = []
    agent: list[str] = []
    task: list[str] = Field([], description="A task's key.")
    outcome: list[str] = Field([], description="By the latest check, `running` or `review_due`.")
    end: list[str] = Field([], description="An end reason.")
    rating: list[str] = Field([], description="`rated`, `unrated`, `yes`, or `KEY=ANSWER`.")
    flag: list[str] = []
    tag: list[str] = []
    scanner: list[str] = []
    pack: list[str] = []
    user: list[str] = Field([], description="A kind of user, such as `rater`.")
    sort: list[str] = Field([], description=f"{', '.join(SORTS)}. `-` in front reverses it.")


class HitOut(Schema):
    seq: int
    step: int = Field(description="0 before the first.")
    kind: str
    snippet: str


class ListedSession(SessionOut):
    hit: HitOut | None = Field(description="Where `q` was found.")


class SessionPage(Schema):
    items: list[ListedSession]
    count: int
    hidden: int = Field(description="Sessions that were not asked about, since you are to rate.")
    unindexed: int = Field(description="Sessions whose words and flags are still being read.")


class TraceOut(Schema):
    events: list[dict[str, Any]]
    last_seq: int


@router.get("/sessions", response=SessionPage)
def list_sessions(
    request: HttpRequest, paging: Query[Paging], filters: Query[Filters]
) -> SessionPage:
    """Oldest first, so that new sessions shift no page. A rater can filter only by study."""
    listed = SessionList(person(request), filters.model_dump())
    with refusing(ListError):
        found = listed.sessions("created_at").defer("task__definition")
    page = list(found[paging.offset : paging.offset + paging.limit])
    hits = hits_in([each.id for each in page], listed.terms)
    return SessionPage(
        items=[
            ListedSession(**dict(row), hit=_hit(hits.get(row.session)))
            for row in _rows(page, listed.user)
        ],
        count=found.count(),
        hidden=listed.left_out(),
        unindexed=listed.unindexed,
    )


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


def _hit(hit: Hit | None) -> HitOut | None:
    if hit is None:
        return None
    snippet = "".join(piece for piece, _ in hit.snippet)
    return HitOut(seq=hit.seq, step=hit.step, kind=hit.kind, snippet=snippet)


def _rows(sessions: list[Session], user: User) -> list[SessionOut]:
    counted = how_counted([each.id for each in sessions])
    kept_back: Iterable[UUID] = counted
    if is_researcher(user):
        unlisted = Session.objects.filter(opinions_hidden(user), id__in=counted)
        kept_back = unlisted.values_list("id", flat=True)
    for each in kept_back:
        counted[each].hide_findings()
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
