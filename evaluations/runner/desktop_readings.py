"""The accessibility tree and the terminal's text, for an agent that asks for them."""

import json
import logging

from evaluations.guardrails.secrets import Vault
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Guest

log = logging.getLogger(__name__)

MAX_BYTES = 16 * 2**20
_ROUTES = {"accessibility_tree": ("/accessibility", "AT"), "terminal": ("/terminal", "output")}


def read(guest: Guest, vault: Vault, name: str) -> str | None:
    """None if the desktop cannot give it. A desktop that is lost is noticed elsewhere."""
    route, field = _ROUTES[name]
    try:
        reply = guest.request("GET", route)
        if reply.status != 200 or len(reply.body) > MAX_BYTES:
            raise ValueError(f"status {reply.status}, with {len(reply.body):,} bytes")
        text = json.loads(reply.body)[field]
    except (DesktopError, ValueError, KeyError, TypeError) as error:
        log.warning("The desktop gave no %s: %s", name, vault.redact(str(error)))
        return None
    return vault.redact(text) if isinstance(text, str) else None
