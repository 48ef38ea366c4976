"""Running a session: taking its lease, running its loop, and ending it when something breaks."""

import errno
import logging
import math
import traceback
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.utils import timezone

from evaluations import stalls
from evaluations.agents.base import AgentConfigError
from evaluations.catalog.trusted_checkers import UntrustedPackError
from evaluations.checks import SetupError
from evaluations.checks.blame import loss
from evaluations.checks.packcode import CheckerSetupError
from evaluations.guardrails.secrets import SecretError
from evaluations.jobs.dispatch import dispatch, wake_this_host
from evaluations.models import Session
from evaluations.protocol.events import Blame, SessionEnded, Unparked, failure
from evaluations.protocol.moves import recover
from evaluations.protocol.state import State
from evaluations.runner import shutdown
from evaluations.runner.lease_keeper import LeaseKeeper
from evaluations.runner.loop import SessionLoop
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.sessions import parking, queueing
from evaluations.sessions.lease import DATABASE_AWAY, Lease, LeaseLostError
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store import hashed_files, log_context
from evaluations.store.storage import StorageError
from evaluations.studies import scheduler
from vmcontrol.errors import DesktopError, NoRoomError
from vmcontrol.snippets.process import kill_any

log = logging.getLogger(__name__)

# A session that kills its worker every time must not go round for ever.
MAX_LEASE_HOLDERS = 20


def run_next_in_queue() -> None:
    """Run the next session in the queue to its end, if this host can take one."""
    if not shutdown.is_asked() and (lease := queueing.take_next()):
        # The room that let this one in may be enough for more.
        wake_this_host()
        _run_held(lease)


def resume_session(session_id: UUID) -> None:
    """Go on with a session that has lost its worker, unless another has taken it."""
    if lease := Lease.claim(session_id):
        _run_held(lease)


def _run_held(lease: Lease) -> None:
    with log_context.about(lease.session_id):
        try:
            with stalls.waited_out(settings.DESKCRAFT_STORAGE_SECONDS):
                _hold(lease)
        except NoRoomError:
            # The sweep tries again: waking now would go round without a pause.
            queueing.put_back(lease)
        except DATABASE_AWAY as error:
            log.warning("The session lost its database: %s", error)
            connection.close()
            # If it is still away, the lease runs out by itself.
            _hand_on(lease)
        else:
            wake_this_host()
            scheduler.feed()


def _hold(lease: Lease) -> None:
    trace = TraceWriter(lease)
    log.info("The session is taken, after event %s", trace.state.seq)
    with LeaseKeeper(lease) as keeper, hashed_files.noting(trace.note_file):
        desktop = SessionDesktop(lease, trace.state.plan, keeper)
        try:
            _run(trace, keeper, desktop)
            if trace.state.stage in ("ended", "preparing"):
                desktop.destroy()
        except LeaseLostError:
            log.warning("The session has gone to another worker")
            return
        finally:
            desktop.disconnect()
    _let_go(lease, trace.state)


def _let_go(lease: Lease, state: State) -> None:
    if state.end:
        log.info("The session has ended: %s, %s", state.end.outcome, state.end.end_reason)
    elif state.parked:
        log.info("The session is parked")
        parking.leave(lease, state)
    elif state.stage == "preparing":
        queueing.put_back(lease)
    else:
        log.info("The session is handed on")
        _hand_on(lease)


def _hand_on(lease: Lease) -> None:
    lease.expire()
    dispatch(Session.objects.get(id=lease.session_id))


def _run(trace: TraceWriter, keeper: LeaseKeeper, desktop: SessionDesktop) -> None:
    try:
        if trace.lease.takeovers >= MAX_LEASE_HOLDERS:
            cause = f"The session lost its worker {MAX_LEASE_HOLDERS} times."
            trace.abort(failure("worker_lost", "infrastructure", cause))
            return
        had_snippet = trace.state.snippet is not None
        if trace.lease.takeovers:
            trace.append(*recover(trace.state))
        if trace.state.stage == "working" or trace.state.parked:
            desktop.attach()
        if had_snippet:
            kill_any(desktop.connected.guest)
        if trace.state.parked:
            trace.append(Unparked())
        SessionLoop(trace, keeper, desktop).run()
    except (LeaseLostError, NoRoomError, *DATABASE_AWAY):
        raise
    except Exception as error:  # noqa: BLE001 (recorded and logged)
        # First, since a desktop that went with the lease is no failure to log.
        trace.abort(_end_for(error, trace.state, desktop))
        details = trace.vault.redact(traceback.format_exc())
        log.error("The session failed\n%s", details)


def _end_for(error: Exception, state: State, desktop: SessionDesktop) -> SessionEnded:
    match error:
        case SetupError():
            return failure("setup_failed", "task", str(error))
        case UntrustedPackError():
            return failure("check_error", "task", str(error))
        case CheckerSetupError():
            return failure("check_error", "infrastructure", str(error))
        case SecretError():
            return failure("setup_failed", "infrastructure", str(error))
        case DesktopError():
            return _loss(error, state, desktop)
        case AgentConfigError():
            return failure("agent_error", "infrastructure", str(error))
        case StorageError() | OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return failure("storage_failed", "infrastructure", str(error))
        case _:
            blame: Blame = "unknown" if _may_be_the_agents(state) else "infrastructure"
            return failure("internal_error", blame, f"{type(error).__name__}: {error}")


def _may_be_the_agents(state: State) -> bool:
    """Its adapter, its action, or a check that reads what it left, may be what crashed."""
    if state.check_started:
        return state.had_input
    has_begun = state.steps > 0 or state.screen_is_fresh
    return state.agent_has_floor and has_begun and not state.judgement_is_due


def _loss(error: DesktopError, state: State, desktop: SessionDesktop) -> SessionEnded:
    is_in_our_hands = state.parked or state.stage == "preparing" or shutdown.is_asked()
    disk_is_full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    if is_in_our_hands or disk_is_full or not state.had_input:
        return failure("desktop_lost", "infrastructure", desktop.explain(error))
    # Where a rater has driven too, the last input may have been theirs.
    input_at = None if state.rater_actions else state.input_at
    since = (timezone.now() - input_at).total_seconds() if input_at else math.inf
    since = 0 if input_at and state.is_giving_input else since
    ending = desktop.ending()
    return loss(ending, since, desktop.explain(error, ending))
