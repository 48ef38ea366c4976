"""Pools whose servers are only rows."""

from datetime import timedelta

from django.utils import timezone

from evaluations.agents.remote.pool_wire import Heartbeat
from evaluations.catalog import stored_agents
from evaluations.models import PoolServer
from evaluations.sessions import pool_servers, pool_tokens


def serve(name="ckpt-a", *, slots=1, version="v1", server="one"):
    """Joins the pool, which is made if need be, and gives the server's id."""
    pool_tokens.ensure_pool(name)
    beat = Heartbeat(server=server, version=version, slots=slots, machine=f"gpu-{server}")
    pool_servers.note_heartbeat(name, beat)
    return pool_servers.id_of(name, server)


def pooled(name="ckpt-a"):
    """The agent as a session would pin it now."""
    return stored_agents.resolve_agent(name)


def fall_silent(server, seconds=60):
    PoolServer.objects.filter(pk=server).update(seen_at=timezone.now() - timedelta(seconds=seconds))
