"""A session's token is signed, not stored, so no copy of the database gives it away."""

from shlex import quote
from uuid import UUID

from django.utils.crypto import constant_time_compare, salted_hmac

PREFIX = "/remote/"


def address(site: str, session_id: UUID) -> str:
    return f"{site.rstrip('/')}{PREFIX}{session_id}"


def token_for(session_id: UUID) -> str:
    return salted_hmac("deskcraft.remote", str(session_id), algorithm="sha256").hexdigest()[:40]


def is_token_for(session_id: UUID, token: str) -> bool:
    return constant_time_compare(token, token_for(session_id))


def shell_line(site: str, session_id: UUID) -> str:
    """Sets a shell up for `deskcraft agent` and the example client."""
    url, token = address(site, session_id), token_for(session_id)
    return f"export DESKCRAFT_AGENT_URL={quote(url)} DESKCRAFT_AGENT_TOKEN={token}"
