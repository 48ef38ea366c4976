"""What a finished session that ran elsewhere must be like to be stored."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model

from evaluations.imports.errors import BadResultError
from evaluations.models import Session
from evaluations.protocol import events as ev
from evaluations.protocol.fold import BrokenTraceError, fold
from evaluations.protocol.state import State
from evaluations.store import traces
from evaluations.text import storable

UNFINISHED = "no_result"
_LARGEST_COUNT = 2**31 - 1


def verdict(score: float, end_reason: str, outcome: ev.Outcome | None = None) -> list[ev.Event]:
    outcome = outcome or ("passed" if score >= 1 else "failed")
    note = "Another harness judged this session. Only its verdict was imported."
    return [
        ev.CheckFinished(score=score, warnings=(note,)),
        ev.SessionEnded(outcome=outcome, score=score, end_reason=end_reason),
    ]


def ended_state(events: Sequence[ev.Event]) -> State:
    if any(event.at.tzinfo is None or not 1970 <= event.at.year < 9000 for event in events):
        raise BadResultError("an event's time has no zone, or is out of range")
    try:
        state = fold(events)
    except BrokenTraceError as error:
        raise BadResultError(str(error)) from None
    except IndexError:
        raise BadResultError("a message names a phase that the plan lacks") from None
    except OverflowError:
        raise BadResultError("a number is out of range") from None
    if state.end is None:
        raise BadResultError("the session had not ended when it was exported")
    return state


def row_of(events: Sequence[ev.Event], **columns: Any) -> dict[str, Any]:
    """The session's columns that need no other row."""
    state = ended_state(events)
    row = {
        **traces.summary(state),
        "derived_version": 0,
        "agent": state.plan.agent.label,
        "imported_from": state.imported.source if state.imported else "jsonl",
        "created_at": events[0].at,
        **columns,
    }
    require_storable(Session, row)
    return row


def backdate(row: Model, created_at: datetime) -> None:
    """Saving a new row always gives it the present time."""
    type(row)._default_manager.filter(pk=row.pk).update(created_at=created_at)
    row.created_at = created_at  # type: ignore[attr-defined]


def require_storable(model: type[Model], values: Mapping[str, Any]) -> None:
    """Checked here, because SQLite would store values that PostgreSQL refuses."""
    for field in model._meta.fields:
        if field.name not in values:
            continue
        value = values[field.name]
        if isinstance(value, str) and storable(value) != value:
            raise BadResultError(f"{field.name} holds a character that cannot be stored")
        is_unbounded = isinstance(value, float) and not math.isfinite(value)
        if is_unbounded or (
            field.name != "tokens" and type(value) is int and value > _LARGEST_COUNT
        ):
            raise BadResultError(f"{field.name} is out of range")
        try:
            field.run_validators(value)
        except ValidationError as error:
            raise BadResultError(f"{field.name}: {error.messages[0]}") from None
