"""Starting a task's audit: a session in which nothing is done, and one of its solution."""

from dataclasses import asdict, dataclass

from django.db import transaction

from evaluations.audit.flaws import find_flaws
from evaluations.catalog import library
from evaluations.fleet import routing
from evaluations.guardrails.choice import PolicyChoice
from evaluations.models import Audit, Session, Task
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Limits, Plan
from evaluations.sessions.control import (
    SessionRefusedError,
    plan_session,
    start_session,
    stop_session,
)

_SPARE_STEPS = 100
_MOST_STEPS = 10_000
# No one is there to approve what a solution does.
_UNATTENDED = PolicyChoice(approval="never", review=False)


@dataclass(frozen=True)
class PreparedAudit:
    """An audit with the plans of its sessions, which are not queued yet."""

    audit: Audit
    untouched: Plan
    solved: Plan | None


def sessions_of(audit: Audit) -> list[Session]:
    return [session for session in (audit.untouched, audit.solved) if session]


def was_cut_short(session: Session) -> bool:
    """Whether it was stopped from outside, in which case it says nothing about its task."""
    stopped = session.end_reason in ("shutdown", "desktop_destroyed", "desktop_unavailable")
    return stopped or session.outcome == "cancelled"


def prepare(task: Task, desktop: DesktopConfig, *, again: bool = False) -> PreparedAudit | None:
    """Store what needs no desktop. None if the task is refused, under way, or done already."""
    audit, _ = Audit.objects.select_related("untouched", "solved").get_or_create(task=task)
    allowed = [routing.value_of(each) for each in routing.candidates(desktop, task)]
    sessions = sessions_of(audit)
    if any(session.stage != "ended" for session in sessions):
        return None
    unsound = any(was_cut_short(each) or each.blame == "infrastructure" for each in sessions)
    if sessions and audit.desktop in allowed and not (again or unsound):
        return None
    audit = Audit(pk=audit.pk, task=task, desktop=routing.value_of(desktop))
    steps = _SPARE_STEPS
    if task.status != Task.Status.INVALID:
        spec = library.load_task(task)
        audit.flaws = [asdict(flaw) for flaw in find_flaws(spec)]
        steps += len(spec.solution or ()) + len(spec.phases)

    def plan(kind: str) -> Plan:
        agent, limits = AgentConfig(kind=kind), Limits(steps=min(steps, _MOST_STEPS))
        return plan_session(
            task, agent, with_rater=False, limits=limits, desktop=desktop, policy=_UNATTENDED
        )

    prepared = None
    try:
        prepared = PreparedAudit(
            audit, plan("noop"), plan("solution") if task.has_solution else None
        )
        audit.desktop = routing.value_of(prepared.untouched.desktop)
    except SessionRefusedError as refusal:
        audit.refusal, audit.refusal_label = str(refusal), refusal.label[:200]
    audit.save()
    return prepared


def start(prepared: PreparedAudit) -> None:
    """Queue its sessions, unless someone else has done so meanwhile."""
    audit = prepared.audit
    with transaction.atomic():
        # The write locks the row, which orders two audits of one task.
        if Audit.objects.filter(pk=audit.pk, untouched=None).update(refusal=""):
            audit.untouched = start_session(audit.task, prepared.untouched, for_audit=True)
            if prepared.solved:
                audit.solved = start_session(audit.task, prepared.solved, for_audit=True)
            audit.save()


def stop(audit: Audit) -> None:
    for session in reversed(sessions_of(audit)):
        stop_session(session.id)
