"""What a session means for its trial, in a page's words. It is part of the verdict."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from evaluations.flags.kinds import DOUBTS, FLAGS
from evaluations.models import Assignment, Session
from evaluations.protocol.state import State
from evaluations.sessions.trials import Standing, Trial, trials_of
from evaluations.visibility.access import VERDICTS, Viewer

_UNCOUNTED = "In no agent’s rate"
_RESULTS = {"passed": ("Counts as a success", "good"), "failed": ("Counts as a miss", "bad")}


class TrialStanding:
    def __init__(self, session: Session, trial: Trial | None) -> None:
        self.outcome = session.latest_outcome
        self.helped = session.assisted and session.user_kind != "human"
        self.flags = [FLAGS[flag].meaning for flag in DOUBTS if flag in session.flags]
        self.counts, self.why, self.tone = _UNCOUNTED, _why_no_trial(session), "quiet"
        self.is_plain = False
        """The outcome says it all."""
        self.instead: UUID | None = None
        """The attempt that stands for its trial, if that is another."""
        if self.why or trial is None:
            return
        if trial.decider.id != session.id:
            self.counts, self.instead = "Does not count", trial.decider.id
            self.why = "Another attempt stands for its trial"
            return
        is_due = session.assignment and session.assignment.status in Assignment.UNFINISHED
        lacking = "No result yet" if trial.is_tried_again and is_due else "No result"
        self.counts, self.tone = _RESULTS.get(trial.result or "", (lacking, "quiet"))
        self.why, self.is_plain = Standing(trial.standing).label, trial.standing in VERDICTS


def standings_of(ids: Sequence[UUID]) -> dict[UUID, TrialStanding]:
    """Of those that have ended, in two queries."""
    ended = Session.objects.filter(id__in=ids, stage="ended")
    trials = trials_of(ended)
    rows = ended.select_related("recheck", "assignment").defer("recheck__body")
    return {session.id: TrialStanding(session, trials.get(session.trial)) for session in rows}


def project_standing(session: Session, state: State, viewer: Viewer) -> dict[str, Any] | None:
    if not (
        state.end and viewer.sees_verdict and (found := standings_of([session.id]).get(session.id))
    ):
        return None
    # The other attempt is another rater's.
    instead = str(found.instead) if found.instead and viewer.researcher else None
    return vars(found) | {"instead": instead}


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
