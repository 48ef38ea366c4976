"""Who may serve a pool: the holder of its one token, or a command on the installation itself."""

import secrets

from django.core import signing
from django.core.exceptions import ValidationError
from django.utils import timezone

from evaluations.accounts.tokens import digest_of
from evaluations.catalog import pools, stored_agents
from evaluations.models import StoredAgent
from evaluations.protocol.events import failure
from evaluations.sessions import control, pool_servers

_PREFIX = "dcp_"
_SALT = "deskcraft.pool"


class PoolRefusedError(ValueError):
    """The message says why."""


def ensure_pool(name: str) -> StoredAgent:
    """The pool of this name, which is made if need be. Raises `PoolRefusedError`."""
    try:
        StoredAgent._meta.get_field("name").clean(name, None)
    except ValidationError:
        raise PoolRefusedError("A pool’s name is 1 to 60 letters, digits, - and _.") from None
    if cause := stored_agents.why_not_a_name(name):
        raise PoolRefusedError(cause)
    found, _ = StoredAgent.objects.get_or_create(name=name, defaults={"kind": "pool"})
    if not found.is_pool:
        raise PoolRefusedError(f"{name} is a stored model, not a pool. Choose another name.")
    return found


def create_token(pool: StoredAgent) -> str:
    """The token itself, which cannot be had again. Raises `PoolRefusedError`."""
    token = _PREFIX + secrets.token_urlsafe(32)
    without = StoredAgent.objects.filter(pk=pool.pk, kind="pool", token_digest="")
    if not without.update(token_digest=digest_of(token)):
        raise PoolRefusedError(f"{pool} has a token already. Revoke it first to get another.")
    return token


def revoke(pool: StoredAgent) -> int:
    """Cut off every server, even one that needed no token. Gives how many sessions that ended."""
    StoredAgent.objects.filter(pk=pool.pk).update(token_digest="", revoked_at=timezone.now())
    pool_servers.dismiss_all(pool.name)
    # A session's own token cannot be taken back, but it is worth nothing after the end.
    end = failure("agent_error", "infrastructure", f"The token of the pool {pool} was revoked.")
    live = list(pools.live_sessions(pool.name).values_list("pk", flat=True))
    return sum(control.end_by_force(pk, end) for pk in live)


def local_token(pool: StoredAgent) -> str:
    """It is signed and not stored, and lasts until the pool's next revocation."""
    return signing.dumps([pool.name, _standing(pool)], salt=_SALT)


def run_token(run_id: int) -> str:
    return signing.dumps([pools.key_of_run(run_id), None], salt=_SALT)


def pool_of(token: str) -> str | None:
    """The pool that this token may serve."""
    stored = StoredAgent.objects.filter(kind="pool")
    if token.startswith(_PREFIX):
        return stored.filter(token_digest=digest_of(token)).values_list("name", flat=True).first()
    try:
        name, standing = signing.loads(token, salt=_SALT)
    except signing.BadSignature:
        return None
    is_good = standing is None or standing in map(_standing, stored.filter(name=name))
    return str(name) if is_good else None


def _standing(pool: StoredAgent) -> str:
    return f"{pool.pk} {pool.revoked_at}"
