"""Starting a session, and what people ask of one. Pages and commands share these writes."""

import contextlib
from uuid import UUID, uuid4

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pydantic import ValidationError

from evaluations import models
from evaluations.accounts.people import actor_name, is_researcher
from evaluations.jobs import dispatch
from evaluations.protocol.commands import MAX_MESSAGE_CHARACTERS, Command, CommandRefusedError
from evaluations.protocol.events import SessionEnded, SessionStarted, failure
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import Plan
from evaluations.release import release
from evaluations.sessions import parking, pool_slots, queueing
from evaluations.sessions.lease import Lease
from evaluations.sessions.planning import SessionRefusedError as SessionRefusedError
from evaluations.sessions.planning import default_desktop as default_desktop
from evaluations.sessions.planning import default_limits as default_limits
from evaluations.sessions.planning import plan_session as plan_session
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store import pubsub, traces
from evaluations.store.traces import vault_of
from vmcontrol.actions import describe_problems

MAX_PENDING_COMMANDS = 50
ENDED = "The session has ended."


def start_session(
    task: models.Task,
    plan: Plan,
    rater: User | None = None,
    *,
    for_audit: bool = False,
    assignment: models.Assignment | None = None,
) -> models.Session:
    """Store a session and queue it for a worker. A pool may raise `SessionRefusedError`."""
    if (plan.user == "rater") != (rater is not None):
        raise ValueError("a rater is given exactly when the plan has one")
    events = traces.stamp([SessionStarted(plan=plan, deskcraft=release())], after=0)
    with transaction.atomic():
        earlier = assignment and assignment.attempts.filter(parent=None).first()
        session = models.Session.objects.create(
            trial=earlier.trial if earlier else uuid4(),
            task=task,
            rater=rater,
            study=models.Study.objects.get(name=plan.study) if plan.study else None,
            agent=plan.agent.label,
            desktop_backend=plan.desktop.backend,
            desktop_image=plan.desktop.image,
            desktop_network=plan.policy.network,
            for_audit=for_audit,
            assignment=assignment,
            **traces.summary(fold(events)),
        )
        traces.insert(session.id, events)
        pool_slots.enter(session, plan.agent)
        transaction.on_commit(dispatch.wake_all_hosts)
    return session


def submit_command(session: models.Session, user: User, fields: dict[str, object]) -> None:
    """Commit a person's command, once however often it is sent. Returning acknowledges it.

    `fields` come from the browser: `id`, `kind`, and maybe `text`, `advance`, `why` and `seen_seq`.
    Raises `CommandRefusedError`. The runner may still refuse it, if the session has moved on.
    """
    sender = {"actor": actor_name(user), "by_its_rater": session.rater_id == user.pk}
    try:
        command = Command.model_validate({**fields, **sender, "sent_at": timezone.now()})
    except ValidationError as error:
        raise CommandRefusedError(describe_problems(error)) from None
    if not command.id:
        raise CommandRefusedError("A command needs an id.")
    if len(command.text) > MAX_MESSAGE_CHARACTERS:
        raise CommandRefusedError(f"A message holds at most {MAX_MESSAGE_CHARACTERS:,} characters.")
    if command.text.encode(errors="ignore").decode() != command.text:
        raise CommandRefusedError("The message holds half of a character. Please retype it.")
    if command.kind == "replace_user":
        raise CommandRefusedError("The session has a rater already.")
    if command.why == "corrected":
        raise CommandRefusedError("To correct a step, press the button on that step.")
    if not command.by_its_rater and not (command.kind == "stop" and is_researcher(user)):
        raise CommandRefusedError("Only this session's rater can do that.")
    _store_command(session.id, vault_of(session).redact(command) if command.text else command)


def seat_rater(session: models.Session, rater: User, researcher: User) -> None:
    """Have a person take over from the script or a model. Raises `CommandRefusedError`."""
    if not is_researcher(researcher):
        raise CommandRefusedError("Only researchers can change who plays the user.")
    if session.rater_id:
        raise CommandRefusedError("The session has a rater already.")
    if session.stage not in ("preparing", "working"):
        raise CommandRefusedError("The agent's work has ended.")
    actor = actor_name(rater)
    _store_command(session.id, Command(kind="replace_user", actor=actor, id=f"seat-{rater.pk}"))


def stop_session(session_id: UUID) -> None:
    """Cancel a session on the system's own account, unless it has ended."""
    with contextlib.suppress(CommandRefusedError):
        _store_command(session_id, Command(kind="stop", actor="system", id="system-stop"))


def stop_for_correction(session: models.Session, rater: User) -> None:
    """Its rater goes on in a branch, which may need its desktop's slot and its agent's."""
    stop = Command(
        kind="stop", actor=actor_name(rater), id="corrected", why="corrected", by_its_rater=True
    )
    with contextlib.suppress(CommandRefusedError):
        _store_command(session.id, stop)


def _store_command(session_id: UUID, command: Command) -> None:
    with transaction.atomic():
        # The write locks the row, which orders this against the runner's storing of an intent.
        live = models.Session.objects.filter(id=session_id).exclude(stage="ended")
        is_live = live.update(fence=F("fence"))
        stored = models.Command.objects.filter(session_id=session_id)
        if stored.filter(client_id=command.id).exists():
            return
        if not is_live:
            raise CommandRefusedError(ENDED)
        if stored.filter(status=models.Command.Status.PENDING).count() >= MAX_PENDING_COMMANDS:
            raise CommandRefusedError("Too many commands are waiting. Is a worker running?")
        stored.create(session_id=session_id, client_id=command.id, body=traces.to_text(command))
    pubsub.publish(pubsub.runner_channel(session_id), pubsub.COMMAND_WAITING)
    pubsub.publish(pubsub.changes_channel(session_id))
    if command.kind == "stop":
        queueing.apply_waiting_commands(session_id)
    parking.wake(session_id)


def destroy_desktop(session: models.Session, researcher: User) -> bool:
    """End the session here and now, and leave its desktop to its host's sweep."""
    end = failure("desktop_destroyed", "infrastructure", "A researcher destroyed the desktop.")
    ended = end_by_force(session.id, end.model_copy(update={"actor": actor_name(researcher)}))
    if session.desktop_host:
        dispatch.sweep_now(session.desktop_host)
    return ended


def end_by_force(session_id: UUID, end: SessionEnded) -> bool:
    """Close a session, whatever its worker is doing. False if it had ended."""
    if lease := Lease.claim(session_id, by_force=True):
        trace = TraceWriter(lease)
        trace.apply_pending_commands()
        trace.abort(end)
    return lease is not None
