"""Remote agents: the row through which the runner and the HTTP API meet, and their tokens."""

from uuid import UUID

from evaluations.agents.base import Agent
from evaluations.agents.remote import RemoteAgent
from evaluations.agents.remote.branch_history import BranchHistory, read_history
from evaluations.models import PoolSession, RemoteSpelling, RemoteTurn, Session
from evaluations.sessions.remote.mailbox import RowMailbox
from evaluations.sessions.remote.pool_mailbox import PoolMailbox
from evaluations.store import traces


def agent_for(session_id: UUID) -> Agent:
    """For the worker that holds the session's lease."""
    is_branch = Session.objects.filter(id=session_id, branch_step__gt=1).exists()
    inherited = read_history(list(traces.read_events(session_id))) if is_branch else BranchHistory()
    mailbox = PoolMailbox if PoolSession.objects.filter(pk=session_id).exists() else RowMailbox
    return RemoteAgent(mailbox(session_id), inherited)


def was_never_joined(session_id: UUID) -> bool:
    return RemoteTurn.objects.filter(session_id=session_id, was_joined=False).exists()


def forget_ended() -> None:
    """The trace holds all that these rows did."""
    for model in (RemoteTurn, RemoteSpelling):
        ended = model.objects.filter(session__stage="ended")
        # Looking first spares SQLite a write lock on every sweep.
        if ended.exists():
            ended.delete()
