"""Reading and writing the stored trace."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone
from pydantic import BaseModel

from evaluations import models
from evaluations.guardrails.secrets import Vault
from evaluations.protocol.events import Event, SessionStarted, parse_event
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import Plan
from evaluations.protocol.setups import setup_of
from evaluations.protocol.state import State


def read_events(session_id: UUID, after: int = 0) -> Iterator[Event]:
    rows = models.Event.objects.filter(session_id=session_id, seq__gt=after).order_by("seq")
    return (parse_event(json.loads(body)) for body in rows.values_list("body", flat=True))


def load_state(session_id: UUID) -> State:
    return fold(read_events(session_id))


def stamp(events: Sequence[Event], after: int, stalled: float = 0) -> list[Event]:
    now = timezone.now()
    waits = {after + 1: round(stalled, 3)}
    return [
        event.model_copy(update={"seq": seq, "at": now, "stalled": waits.get(seq, 0.0)})
        for seq, event in enumerate(events, after + 1)
    ]


def insert(session_id: UUID, events: Sequence[Event]) -> None:
    """Store stamped events. The caller holds the lease, inside a transaction."""
    models.Event.objects.bulk_create(
        models.Event(session_id=session_id, seq=event.seq, kind=event.kind, body=to_text(event))
        for event in events
    )


def to_text(value: BaseModel) -> str:
    """ASCII JSON, in which even NUL and half a surrogate pair survive any database."""
    return json.dumps(value.model_dump(), default=_timestamp, separators=(",", ":"))


def _timestamp(moment: datetime) -> str:
    return moment.isoformat()


def summary(state: State) -> dict[str, Any]:
    """The session row's cache of the fold."""
    end = state.end
    unstated = state.imported.unstated if state.imported else ()
    triggers = " ".join(sorted({each.trigger.type for each in state.plan.phases[:-1]}))
    return {
        "summary_version": models.Session.SUMMARY_VERSION,
        "setup": setup_of(state).text,
        "flags": sorted({flag for each in (state.check, end) if each for flag in each.flags}),
        "user_kind": "" if "user" in unstated else state.user_kind,
        "rules": "" if "rules" in unstated else state.plan.rules,
        "risk": "" if "risk" in unstated else state.plan.policy.risk,
        "app_type": state.plan.app_type,
        "triggers": "unknown" if triggers and "triggers" in unstated else triggers,
        "phases_needing_a_question": state.phases_needing_a_question,
        "phases_with_their_question": state.phases_with_their_question,
        "rejections": state.rejections,
        "last_seq": state.seq,
        "stage": state.stage,
        "waiting_for_user": state.hold is not None,
        "outcome": end.outcome if end else "",
        "score": end.score if end else None,
        "end_reason": end.end_reason if end else "",
        "blame": (end.blame or "") if end else "",
        "ended_at": end.at if end else None,
        "steps": state.steps,
        "actions": state.actions,
        "questions": state.questions,
        "interruptions": state.interruptions,
        "phases_delivered": state.phase,
        "unmeasured": list(state.unmeasured),
        "tokens": state.tokens,
        "cost": state.cost,
        "usage_is_partial": state.usage_is_partial,
        "working_seconds": state.working_seconds,
        "waiting_seconds": state.waiting_seconds,
        "response_seconds": state.response_seconds,
        "assisted": state.assisted,
        "driving_since": state.driving_since,
        "needs_review": state.needs_review,
    }


def read_plan(session_id: UUID) -> Plan:
    started = parse_event(json.loads(models.Event.objects.get(session_id=session_id, seq=1).body))
    assert isinstance(started, SessionStarted)
    return started.plan


def vault_of(session: models.Session) -> Vault:
    return Vault(read_plan(session.id).policy.secrets)
