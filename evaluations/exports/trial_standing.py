"""How a session counts in the results, as every export and the API tell it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from evaluations.flags.kinds import DOUBTS
from evaluations.models import Session
from evaluations.protocol.calls import Usage
from evaluations.protocol.setups import Setup
from evaluations.protocol.state import State
from evaluations.sessions.trials import RESULTS, Attempt, Standing, credit, trials_of
from evaluations.store.stale_summaries import refresh_derived
from evaluations.visibility.access import OPERATOR, Viewer, visible_outcome

_VERDICT = ("standing", "decides_trial", "result", "flags")
_SETUP = ("agent_version", "conditions", "task_version")
_USAGE = ("tokens", "total_cost", "usage_is_partial")
_COLUMNS = (
    *("id", "agent", "setup", "flags", "outcome", "score", "task__content_hash"),
    *("tokens", "cost", "unmeasured", "usage_is_partial"),
    *("recheck", "recheck__outcome", "recheck__score", "recheck__task__content_hash"),
)


class Counted:
    def __init__(self, row: Any, attempt: Attempt | None, decides_trial: bool) -> None:
        """`row` has the session's `_COLUMNS`. A branch, a practice or an audit is no attempt."""
        self.trial = attempt.trial if attempt else None
        self.standing = attempt.standing if attempt else None
        self.decides_trial = decides_trial
        self.setup = Setup.parse(row.setup) if row.setup else Setup(row.agent)
        self.task_version: str = (
            row.recheck__task__content_hash if row.recheck else row.task__content_hash
        )
        self.flags: list[str] = row.flags
        self.outcome: str = row.outcome
        self.latest_outcome: str = row.recheck__outcome if row.recheck else row.outcome
        self.latest_score: float | None = row.recheck__score if row.recheck else row.score
        self.tokens: int | None = None if "tokens" in row.unmeasured else row.tokens
        self.total_cost: float | None = row.cost
        self.usage_is_partial: bool = row.usage_is_partial
        # Its trial's result and score, on the one attempt that gives them.
        self.result = RESULTS.get(self.standing or "") if decides_trial else None
        self.credit = credit(self.standing or "", self.latest_score) if decides_trial else None

    @property
    def standing_label(self) -> str:
        return Standing(self.standing).label if self.standing else "No trial"

    def hide_findings(self) -> None:
        """A flag that casts doubt on the verdict is part of that, and stays."""
        self.flags = [each for each in self.flags if each in DOUBTS]

    def fields(self, viewer: Viewer = OPERATOR) -> dict[str, Any]:
        """Null where the viewer may not know."""
        # That a later check mended an error would tell something of the verdict.
        latest = self.latest_outcome if viewer.sees_verdict else self.outcome
        row = {
            "trial": str(self.trial) if self.trial else None,
            "standing": self.standing,
            "decides_trial": self.decides_trial,
            "result": self.result,
            "agent_version": self.setup.agent_version,
            "conditions": self.setup.conditions,
            "task_version": self.task_version,
            "flags": self.flags,
            "latest_outcome": visible_outcome(latest, viewer),
            "latest_score": self.latest_score if viewer.sees_verdict else None,
            "tokens": self.tokens,
            "total_cost": self.total_cost,
            "usage_is_partial": self.usage_is_partial,
        }
        withheld = (
            _VERDICT * (not viewer.sees_verdict)
            + _SETUP * (not viewer.sees_everything)
            + _USAGE * viewer.blind
        )
        return row | dict.fromkeys(withheld)


class Spent(NamedTuple):
    """What nobody counted is None."""

    usage: Usage | None
    cost: float | None
    user_usage: Usage | None = Usage()
    user_cost: float | None = None

    @classmethod
    def of(cls, state: State) -> "Spent":
        # Another harness gives at most a total.
        is_unknown = state.usage.is_unknown or (state.imported and not state.usage.tokens)
        user_usage = None if state.user_usage.is_unknown else state.user_usage
        return cls(
            None if is_unknown else state.usage, state.agent_cost, user_usage, state.user_cost
        )


def how_counted(ids: Sequence[UUID]) -> dict[UUID, Counted]:
    """In a number of queries that does not grow with the sessions."""
    sessions = Session.objects.filter(id__in=ids).order_by()
    refresh_derived(sessions)
    attempts = {
        attempt.id: (attempt, attempt == trial.decider)
        for trial in trials_of(sessions).values()
        for attempt in trial.attempts
    }
    rows: Iterable[Any] = sessions.values_list(*_COLUMNS, named=True)
    return {row.id: Counted(row, *attempts.get(row.id, (None, False))) for row in rows}
