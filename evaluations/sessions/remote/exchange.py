"""The HTTP API's end of a remote agent's row."""

import json
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from evaluations.agents.remote.wire import MalformedStepError, Observation, Step
from evaluations.models import Event, RemoteTurn, Session
from evaluations.store import traces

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


def standing(session_id: UUID) -> Standing:
    session = Session.objects.filter(id=session_id).values("stage", "waiting_for_user").first()
    # How long the check takes is no more the agent's business than its verdict.
    if not session or session["stage"] in ("checking", "ended"):
        return Standing("ended")
    if session["stage"] == "preparing":
        return Standing("starting")
    if turn := RemoteTurn.objects.filter(session_id=session_id, is_open=True).first():
        if not turn.was_joined:
            RemoteTurn.objects.filter(session_id=session_id).update(was_joined=True)
        return Standing("ready", turn.number, Observation.model_validate_json(turn.observation))
    return Standing("waiting_for_user" if session["waiting_for_user"] else "working")


def submit(session_id: UUID, step: Step) -> None:
    """Store a step, once however often it is sent.

    May raise `StaleStepError` or `MalformedStepError`.
    """
    if step.usage is None and _owes_usage(session_id):
        raise MalformedStepError(
            'usage: this session has a limit on tokens or cost, so every step needs "usage". '
            "Send zeros for a step that used no model."
        )
    reply = step.model_dump_json()
    turn = RemoteTurn.objects.filter(session_id=session_id, number=step.observation)
    is_working = Session.objects.filter(id=session_id, stage="working").exists()
    # One statement on one table, so that either this or the runner's closing wins.
    if is_working and turn.filter(is_open=True).update(is_open=False, reply=reply):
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
    return any(json.loads(body).get("record") == {"digest": step.digest} for body in bodies)
