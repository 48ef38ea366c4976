"""What a session means for its trial, in a page's words. It is part of the verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

from evaluations.models import Assignment, Session
from evaluations.protocol.state import State
from evaluations.sessions.trials import Standing, Trial, trials_of
from evaluations.visibility.access import VERDICTS, Viewer

_DUE = (Assignment.Status.OPEN, Assignment.Status.CLAIMED)
_UNCOUNTED = "In no agent’s rate"
_RESULTS = {"passed": ("Counts as a success", "good"), "failed": ("Counts as a miss", "bad")}
_FLAGS = {"touched_check": "Changed something that the check relies on"}


@dataclass(frozen=True)
class TrialStanding:
    counts: str
    why: str
    tone: str
    is_plain: bool
    """The outcome says it all."""
    outcome: str
    """By the latest check."""
    helped: bool
    flags: list[str]
    instead: UUID | None
    """The attempt that stands for its trial, if that is another."""


def standings_of(ids: Sequence[UUID]) -> dict[UUID, TrialStanding]:
    """Of those that have ended, in two queries."""
    ended = Session.objects.filter(id__in=ids, stage="ended")
    trials = trials_of(ended)
    rows = ended.select_related("recheck", "assignment").defer("recheck__body")
    return {session.id: _standing(session, trials.get(session.trial)) for session in rows}


def project_standing(session: Session, state: State, viewer: Viewer) -> dict[str, Any] | None:
    if not (
        state.end and viewer.sees_verdict and (found := standings_of([session.id]).get(session.id))
    ):
        return None
    # The other attempt is another rater's.
    instead = str(found.instead) if found.instead and viewer.researcher else None
    return asdict(found) | {"instead": instead}


def _standing(session: Session, trial: Trial | None) -> TrialStanding:
    tone, instead, is_plain = "quiet", None, False
    if (why := _why_no_trial(session)) or trial is None:
        counts = _UNCOUNTED
    elif trial.decider.id != session.id:
        counts, instead = "Does not count", trial.decider.id
        why = "Another attempt stands for its trial"
    else:
        is_open = trial.is_tried_again and session.assignment and session.assignment.status in _DUE
        lacking = "No result yet" if is_open else "No result"
        counts, tone = _RESULTS.get(trial.result or "", (lacking, "quiet"))
        why = Standing(trial.standing).label
        is_plain = trial.standing in VERDICTS
    return TrialStanding(
        counts=counts,
        why=why,
        tone=tone,
        is_plain=is_plain,
        outcome=session.latest_outcome,
        helped=session.assisted and session.user_kind != "human",
        flags=[_FLAGS.get(flag, flag.replace("_", " ").capitalize()) for flag in session.flags],
        instead=instead,
    )


def _why_no_trial(session: Session) -> str:
    is_practice = session.assignment and session.assignment.kind == Assignment.Kind.PRACTICE
    kinds = {
        "It was withdrawn from its study": session.withdrawn,
        "It is a branch": session.parent_id,
        "It is practice": is_practice,
        "It is part of an audit": session.for_audit,
        "It is a human baseline": session.user_kind == "human",
    }
    return next((words for words, fits in kinds.items() if fits), "")
