"""Where a session stands, for a page. The browser never has to fold events itself."""

from typing import Any

from django.utils import timezone

from evaluations.models import Command, Session
from evaluations.protocol.branching import MOST_CORRECTION_DRIFT
from evaluations.protocol.calls import Usage
from evaluations.protocol.commands import allowed_commands, may_replace_user
from evaluations.protocol.limits import deadline, next_action_at
from evaluations.protocol.policy import Policy
from evaluations.protocol.state import State
from evaluations.protocol.stop_reasons import asks_why, may_stop
from evaluations.protocol.takeover import why_no_correction
from evaluations.sessions.trace_writer import read_command
from evaluations.visibility.access import Viewer, visible_agent
from evaluations.visibility.projection import project_event
from evaluations.visibility.rating_status import project_rating

RECENT_COMMANDS = 20


def project_status(
    session: Session, state: State, commands: list[dict[str, str]], viewer: Viewer
) -> dict[str, Any]:
    """While the agent works, this needs no query."""
    plan = state.plan
    barred = _barred(state) if viewer.drives else []
    may_branch = (viewer.drives or viewer.researcher) and not (
        session.imported_from or "rewind" in barred
    )
    width, height = state.screen_size or (plan.desktop.width, plan.desktop.height)
    return {
        "seq": state.seq,
        "stage": "queued" if state.stage == "preparing" and session.is_queued else state.stage,
        "worker_lost": _worker_lost(session, state),
        "parked": state.parked and not state.end,
        "hold": _hold(state),
        "delay": project_event(state.delay, viewer) if state.delay else None,
        "acting": state.action_running or state.snippet is not None,
        "drives": viewer.drives,
        "allowed": _allowed(state, viewer),
        "barred": barred,
        "asks_why": viewer.drives and asks_why(state),
        "assisted": state.assisted,
        "commands": commands if viewer.drives or viewer.researcher else [],
        "agent": {
            "label": visible_agent(plan.agent.label, viewer),
            "scripted": plan.agent.scripted and not viewer.blind,
            "human": plan.agent.is_human,
        },
        "user": state.user,
        "user_model": plan.user_model.label if plan.user_model and not viewer.blind else None,
        "may_seat_rater": viewer.researcher and may_replace_user(state),
        "guardrails": _guardrails(plan.policy),
        "repeats": state.repetition.times if state.repetition and state.repetition.flagged else 0,
        "throttled": _is_throttled(state),
        "driving": state.driving_since > 0,
        "rewinding": state.rewinding,
        "blind": viewer.blind,
        "may_branch": may_branch,
        "may_correct": may_branch and not (viewer.drives and why_no_correction(state)),
        "correction": _correction(state),
        "sees_verdict": viewer.sees_verdict,
        "imported": project_event(state.imported, viewer) if state.imported else None,
        "rules": plan.rules,
        "may_keep_phase": state.rules.user_judges_work,
        "screen": {"width": width, "height": height},
        "brief": {
            "interactive": plan.interactive,
            "persona": plan.persona,
            "phases": [phase.instruction for phase in plan.phases[: max(state.revealed, 1)]],
            "phase": state.phase,
            "phase_count": len(plan.phases),
        },
        "steps": state.steps,
        "budget": {
            "used": state.budget_used,
            "limit": plan.limits.steps,
            "unit": "actions" if state.budget_counts_actions else "steps",
        },
        "usage": (Usage() if viewer.blind else state.usage).model_dump(),
        "spending": {
            "user_tokens": state.user_usage.tokens,
            "token_limit": plan.limits.tokens,
            "cost": None if viewer.blind else state.cost,
            "cost_limit": plan.limits.cost,
            "unknown": not (viewer.blind or state.imported) and "tokens" in state.unmeasured,
            "partial": not viewer.blind and state.usage_is_partial,
        },
        **project_rating(session, state, viewer),
        "may_research": viewer.sees_everything and state.end is not None,
        "check": project_event(state.check, viewer)
        if state.check and viewer.sees_verdict
        else None,
        "end": project_event(state.end, viewer) if state.end else None,
    }


def _correction(state: State) -> dict[str, Any] | None:
    if not state.correction or state.end:
        return None
    return {
        "step": state.steps + 1,
        "begun": state.correction.has_begun,
        "shown": bool(state.driven),
        "strayed": state.correction.drift > MOST_CORRECTION_DRIFT,
    }


def _guardrails(policy: Policy) -> dict[str, Any]:
    shown = {"risk", "approval", "network", "domains", "programs", "review", "secrets"}
    return policy.model_dump(include=shown)


def _is_throttled(state: State) -> bool:
    earliest = next_action_at(state)
    waiting = state.agent_has_floor and bool(state.pending_calls) and not state.action_running
    return waiting and earliest is not None and timezone.now() < earliest


def _worker_lost(session: Session, state: State) -> bool:
    expiry = session.lease_expires_at
    return not state.end and expiry is not None and expiry < timezone.now()


def _hold(state: State) -> dict[str, Any] | None:
    due = deadline(state)
    if not (state.hold and due):
        return None
    return {
        "reason": state.hold.reason,
        "seq": state.hold.seq,
        "phase_due": state.hold.phase_due,
        "seconds_left": max(0, round((due - timezone.now()).total_seconds())),
    }


def _allowed(state: State, viewer: Viewer) -> list[str]:
    kinds = allowed_commands(state)
    if viewer.drives:
        return [kind for kind in kinds if kind != "stop" or may_stop(state)]
    return [kind for kind in kinds if viewer.researcher and kind == "stop"]


def _barred(state: State) -> list[str]:
    # In a human baseline, driving is the task itself.
    lifted = {"take_over": state.plan.agent.is_human, "stop": may_stop(state), "rewind": False}
    return [each for each in state.plan.barred if not lifted[each]]


def recent_commands(session: Session) -> list[dict[str, str]]:
    rows = Command.objects.filter(session=session).order_by("-id")[:RECENT_COMMANDS]
    commands = []
    for row in reversed(rows):
        command = read_command(row)
        commands.append(
            {
                "id": row.client_id,
                "kind": command.kind,
                "status": row.status,
                "refusal": row.refusal,
                # An applied message is in the trace.
                "text": "" if row.status == Command.Status.APPLIED else command.text,
            }
        )
    return commands
