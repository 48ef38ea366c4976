"""The HTTP API's end of a remote agent's row."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal
from uuid import UUID

from evaluations.agents.remote.branch_history import history_in_words
from evaluations.agents.remote.turns_wire import dump_turns
from evaluations.agents.remote.wire import READINGS, MalformedStepError, Observation, Step
from evaluations.models import Event, RemoteTurn, Session
from evaluations.protocol.turns import turns_of
from evaluations.store import pubsub, traces

Status = Literal["ready", "starting", "working", "waiting_for_user", "ended"]


class StaleStepError(Exception):
    """The step answers an observation that is not open. Nothing was stored."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Standing:
    status: Status
    number: int = 0
    observation: Observation | None = None
    optional: dict[str, object] = field(default_factory=dict)
    """The optional fields that were asked for."""


def standing(session_id: UUID, wants: Collection[str] = (), after: int = 0) -> Standing:
    """An observation is ready if its number is above `after`, and it has all that is wanted."""
    session = Session.objects.filter(id=session_id).values("stage", "waiting_for_user").first()
    # How long the check takes is no more the agent's business than its verdict.
    if not session or session["stage"] in ("checking", "ended"):
        return Standing("ended")
    if session["stage"] == "preparing":
        return Standing("starting")
    turns = RemoteTurn.objects.filter(session_id=session_id, is_open=True, number__gt=after)
    if turn := turns.first():
        if not turn.was_joined:
            RemoteTurn.objects.filter(session_id=session_id).update(was_joined=True)
        return _with_fields(turn, wants)
    return Standing("waiting_for_user" if session["waiting_for_user"] else "working")


def _with_fields(turn: RemoteTurn, wants: Collection[str]) -> Standing:
    fields = json.loads(turn.readings or "{}")
    if missing := [name for name in READINGS if name in wants and name not in fields]:
        # Only the worker reaches the desktop.
        if not turn.wanted:
            row = RemoteTurn.objects.filter(pk=turn.pk, number=turn.number, readings=turn.readings)
            row.update(wanted=",".join(missing))
            pubsub.publish(pubsub.reply_channel(turn.session_id))
        return Standing("working")
    if "history" in wants:
        fields["history"] = history_in_words(list(traces.read_events(turn.session_id)))
    if "turns" in wants:
        events, plan = traces.read_events(turn.session_id), traces.read_plan(turn.session_id)
        fields["turns"] = dump_turns(turns_of(events, plan, with_screens=False))
    observation = Observation.model_validate_json(turn.observation)
    return Standing("ready", turn.number, observation, {name: fields[name] for name in wants})


def submit(session_id: UUID, step: Step) -> None:
    """Store a step, once however often it is sent.

    May raise `StaleStepError` or `MalformedStepError`.
    """
    if step.usage is None and not step.error and _owes_usage(session_id):
        raise MalformedStepError(
            'usage: this session has a limit on tokens or cost, so every step needs "usage". '
            "Send zeros for a step that used no model."
        )
    reply = step.model_dump_json()
    turn = RemoteTurn.objects.filter(session_id=session_id, number=step.observation)
    is_working = Session.objects.filter(id=session_id, stage="working").exists()
    # One statement on one table, so that either this or the runner's closing wins.
    if is_working and turn.filter(is_open=True).update(is_open=False, reply=reply):
        pubsub.publish(pubsub.reply_channel(session_id))
        return
    stored = turn.values_list("reply", flat=True).first()
    if stored == reply or _is_in_trace(session_id, step):
        return
    if standing(session_id).status == "ended":
        raise StaleStepError("ended", "The session has ended.")
    named = f"Observation {step.observation}"
    if stored:
        raise StaleStepError("answered", f"{named} has been answered with a different step.")
    raise StaleStepError(
        "stale",
        f"{named} is not the open one; the user may have spoken or paused. "
        "This step was not taken. Get the next observation and decide again.",
    )


def _owes_usage(session_id: UUID) -> bool:
    """Without it the session would end and be tried again, which the agent must not choose."""
    has_begun = Session.objects.filter(id=session_id, stage="working", steps__gt=0).exists()
    return has_begun and traces.read_plan(session_id).needs_usage


def _is_in_trace(session_id: UUID, step: Step) -> bool:
    steps = Event.objects.filter(session_id=session_id, kind="step", body__contains=step.digest)
    bodies = steps.values_list("body", flat=True)
    return any(json.loads(body)["record"].get("digest") == step.digest for body in bodies)
