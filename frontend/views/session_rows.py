"""The rows of every list of sessions, for `parts/session_rows.html`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Subquery
from django.http import HttpRequest
from django.urls import reverse

from evaluations.accounts.people import is_researcher
from evaluations.flags.kinds import FLAGS
from evaluations.listing.failure_lines import failure_lines
from evaluations.listing.hits import Hit, hits_in
from evaluations.listing.session_list import SessionList
from evaluations.models import Event, Finding, Session
from evaluations.sessions.exportable import exportable
from evaluations.visibility.access import (
    Viewer,
    reviews,
    viewer_of,
    visible_agent,
    visible_latest_outcome,
    visible_sessions,
)
from evaluations.visibility.trial_standing import TrialStanding, standings_of
from evaluations.visibility.unlisted import opinions_hidden
from frontend.views.lookup import person

Replays = Callable[[list[UUID]], dict[UUID | None, str]]
"""Gives the addresses at which a list opens some of its sessions."""

_OUTCOME_TONES = {"passed": "good", "failed": "bad", "error": "warning", "cancelled": "quiet"}


class Badge(NamedTuple):
    words: str
    tone: str


class Found(NamedTuple):
    """A session's first finding of one name."""

    source: str
    words: str
    url: str


@dataclass(frozen=True)
class Row:
    session: Session
    agent: str
    badge: Badge
    meaning: TrialStanding | None
    replay: str
    """It opens at the hit, or else at the finding that was asked for."""
    opens_replay: bool
    """Or else the console, where there is something to watch or to rate."""
    hit: Hit | None
    why: str
    findings: list[Found]


def rows_of(
    request: HttpRequest, ids: Sequence[UUID], listed: SessionList | None = None
) -> list[Row]:
    """In the order of `ids`, in a constant number of queries. `request` is that of the list."""
    user = person(request)
    loaded = _load(user, ids)
    sessions = [loaded[each] for each in ids if each in loaded]
    viewers = {each.id: viewer_of(each, user) for each in sessions}
    told = [
        each
        for each in sessions
        if viewers[each.id].sees_everything and not vars(each)["is_unlisted"]
    ]
    meant, lines, findings = standings_of(ids), failure_lines(told), _findings(told)
    hits = hits_in(ids, listed.terms) if listed else {}
    filters, address = listed.filters if listed else {}, list_address(request)
    rows = []
    for session in sessions:
        viewer, hit, found = viewers[session.id], hits.get(session.id), findings[session.id]
        meaning = meant.get(session.id) if viewer.sees_verdict else None
        asked = next((each for each in found if each.name in filters.get(each.source, ())), None)
        step = hit.step if hit else asked.step if asked else None
        is_over = session.stage == "ended" and (viewer.has_rated or not viewer.drives)
        rows.append(
            Row(
                session=session,
                agent=visible_agent(session.agent, viewer),
                badge=_badge(session, viewer, meaning),
                meaning=meaning,
                replay=replay_in(address, session.id, step, hit.seq if hit else None),
                opens_replay=viewer.researcher and is_over,
                hit=hit,
                why=lines.get(session.id, ""),
                findings=[
                    Found(each.source, _words(each), replay_in(address, session.id, each.step))
                    for each in found
                ],
            )
        )
    return rows


def list_address(request: HttpRequest) -> str:
    """Without its page, and without what a form left empty."""
    given = [(k, v) for k, values in request.GET.lists() for v in values if v and k != "page"]
    return f"{request.path}?{urlencode(given)}".removesuffix("?")


def replay_in(address: str, session: UUID | None, step: int | None, seq: int | None = None) -> str:
    """A replay that can go on to the next session of the list at this address."""
    query = {"step": step, "seq": seq, "list": address}
    return reverse("replay", args=[session], query={k: v for k, v in query.items() if v})


def _load(user: User, ids: Sequence[UUID]) -> dict[UUID, Session]:
    screens = Event.objects.filter(session=OuterRef("pk"), kind="screen_observed").order_by("-seq")
    sessions = visible_sessions(user).annotate(
        is_reviewed=Exists(reviews().filter(session=OuterRef("pk"))),
        screen_seq=Subquery(screens.values("seq")[:1]),
    )
    if is_researcher(user):
        sessions = sessions.annotate(is_unlisted=opinions_hidden(user))
    found = sessions.filter(id__in=ids).select_related("rater", "recheck").order_by()
    return {each.id: each for each in found.defer("task__definition")}


def _findings(sessions: Sequence[Session]) -> dict[UUID, list[Finding]]:
    found: dict[UUID, list[Finding]] = defaultdict(list)
    seen = set()
    rows = exportable(Finding.objects.filter(session__in=sessions)).defer("note")
    for each in rows.order_by(F("step").asc(nulls_last=True), "id"):
        if (key := (each.session_id, each.source, each.name)) not in seen:
            seen.add(key)
            found[each.session_id].append(each)
    return found


def _words(finding: Finding) -> str:
    is_known = finding.source == Finding.Source.FLAG and finding.name in FLAGS
    return FLAGS[finding.name].title if is_known else finding.name


def _badge(session: Session, viewer: Viewer, meaning: TrialStanding | None) -> Badge:
    if outcome := visible_latest_outcome(session, viewer):
        words, tone = outcome.capitalize(), _OUTCOME_TONES[outcome]
        if outcome == "passed" and meaning and meaning.helped:
            words, tone = "Passed with help", "warning"
        if session.needs_review and viewer.researcher and not vars(session)["is_reviewed"]:
            return Badge(f"{words}, review due", "you")
        return Badge(words, tone)
    if session.stage in ("checking", "ended"):
        if viewer.sees_verdict:
            return Badge("Checking", "agent")
        if viewer.blind or not viewer.drives:
            judges = not viewer.has_rated and viewer.drives
            return Badge("Rate it", "you") if judges else Badge("Ended", "quiet")
        return Badge("Rate to see the verdict", "you")
    if session.stage == "preparing":
        return Badge("Queued" if session.is_queued else "Preparing", "quiet")
    if session.waiting_for_user and viewer.drives:
        return Badge("Your move", "you")
    if session.waiting_for_user and session.rater_id:
        return Badge("Rater’s move", "quiet")
    return Badge("Agent’s move", "agent")
