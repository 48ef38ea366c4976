"""A rater's sessions and claims, with the most urgent first."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from evaluations.accounts.people import is_researcher
from evaluations.models import Assignment, Event, Session, Study
from evaluations.protocol.events import QuestionAsked, TurnEnded
from evaluations.protocol.limits import deadline
from evaluations.store import traces
from evaluations.studies import enrolment
from evaluations.studies.queue import claims
from evaluations.studies.queue.claims import ON_A_DESKTOP, Kind, Status
from evaluations.visibility.access import VERDICTS, Viewer, viewer_of, visible_sessions
from evaluations.visibility.feed import find_event
from evaluations.visibility.projection import project_event

LONGEST_QUOTE = 200
_ASKS, _WAITS, _TO_JUDGE, _RUNS = range(4)
_HOLDS = {
    "approval": (_ASKS, "Needs your approval"),
    "question": (_ASKS, "Has a question"),
    "done": (_WAITS, "Says it is done"),
    "fail": (_WAITS, "Has given up"),
    "trigger": (_WAITS, "The next phase is due"),
    "interrupted": (_WAITS, "Interrupted"),
    "paused": (_WAITS, "Paused"),
}


@dataclass(frozen=True)
class Item:
    """A session of their own, or a claim to judge others."""

    session: Session | None
    claim: Assignment | None
    standing: str
    urgency: int
    call: str = ""
    """Names the present wait, if it is worth a sound, so that each is announced once."""
    quote: str = ""
    due: datetime | None = None
    screen: int | None = None

    @property
    def needs_rater(self) -> bool:
        return self.urgency != _RUNS


def is_enrolled(user: User) -> bool:
    """In a study that is, or may yet be, handing out work."""
    return user.enrolments.filter(withdrawn_at=None).exclude(study__state__in=Study.ENDED).exists()


def may_start_sessions(user: User) -> bool:
    """Raters may not: they would see a study's tasks early, and could spend API keys."""
    invited = user.groups.filter(name=enrolment.INVITED)
    return is_researcher(user) or not (is_enrolled(user) or invited.exists())


def attend(rater: User) -> None:
    """Keep the claims of the rater's running sessions alive, since they have a page open."""
    for claim in claims.held(rater).filter(kind__in=ON_A_DESKTOP).select_related("study"):
        if (attempt := claims.attempt_of(claim)) and attempt.stage != "ended":
            claims.keep_alive(claim)


def items(rater: User) -> list[Item]:
    # The end of a study cancels a claim whose session is being checked, but not that check.
    in_earnest = Q(assignment__kind=Kind.LIVE)
    going_on = Q(study__state__in=Study.UNDER_WAY)
    practising = going_on & Q(assignment__status__in=(Status.CLAIMED, Status.DONE))
    seen_through = Q(outcome__in=VERDICTS) | Q(end_reason="corrected")
    unrated = Q(seen_through, viewer_has_rated=False, withdrawn=False) & Q(
        in_earnest | practising, assignment__rater=rater
    )
    own = visible_sessions(rater).filter(Q(ended_at=None) | unrated, rater=rater)
    judging = claims.held(rater).exclude(kind__in=ON_A_DESKTOP).select_related("task", "study")
    found = [_own(session, rater) for session in own.order_by("created_at")]
    found += [_to_judge(claim) for claim in judging]
    now = timezone.now()
    return sorted(found, key=lambda item: (item.urgency, item.due or now))


def _own(session: Session, rater: User) -> Item:
    screen, viewer = _latest(session.pk, "screen_observed"), viewer_of(session, rater)
    if session.stage in ("checking", "ended") and not viewer.has_rated:
        # A rater who is busy correcting it is not called away.
        call = "" if session.end_reason == "corrected" else "rate"
        return Item(session, None, "Rate it", _TO_JUDGE, call=call, screen=screen)
    if not (session.waiting_for_user and (wait := _wait(session.pk, session.last_seq))):
        doing = {"preparing": "Starting its desktop", "checking": "Finishing"}
        standing = "Waiting to start" if session.is_queued else doing.get(session.stage)
        return Item(session, None, standing or "The agent is working", _RUNS, screen=screen)
    reason, seq, due = wait
    urgency, standing = (_WAITS, "You are driving") if session.driving_since else _HOLDS[reason]
    own_doing = session.driving_since or reason in ("paused", "interrupted")
    quote = _last_words(session, viewer) if reason in ("question", "done", "fail") else ""
    call = "" if own_doing else str(seq)
    return Item(session, None, standing, urgency, call, quote[:LONGEST_QUOTE], due, screen)


def _last_words(session: Session, viewer: Viewer) -> str:
    seq = _latest(session.pk, "question", "turn_ended") or 0
    said = find_event(session, seq, QuestionAsked) or find_event(session, seq, TurnEnded)
    masking = viewer.knowing(traces.read_plan(session.pk))
    return str(project_event(said, masking)["text"]) if said else ""


def _to_judge(claim: Assignment) -> Item:
    if claim.kind == Kind.COMPARISON or claim.subject_id is None:
        return Item(None, claim, "Compare two sessions", _TO_JUDGE)
    screen = _latest(claim.subject_id, "screen_observed")
    return Item(claim.subject, claim, "Review this session", _TO_JUDGE, screen=screen)


@lru_cache(maxsize=256)
def _wait(session_id: UUID, last_seq: int) -> tuple[str, int, datetime | None] | None:
    """Pages ask every few seconds, and a trace that waits does not change."""
    state = traces.load_state(session_id)
    return (state.hold.reason, state.hold.seq, deadline(state)) if state.hold else None


def _latest(session_id: UUID, *kinds: str) -> int | None:
    events = Event.objects.filter(session=session_id, kind__in=kinds)
    return events.order_by("-seq").values_list("seq", flat=True).first()
