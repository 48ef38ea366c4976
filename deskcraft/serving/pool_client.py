"""A pool's HTTP requests."""

import http.client
import json
from typing import Any

from deskcraft.refusal import Refused, printable
from deskcraft.serving.client import Client, UnreachableError

LONGEST_WAIT_SECONDS = 5


class NotASiteError(UnreachableError):
    """A wrong address gives this, and so may a proxy while its site restarts."""


class PoolClient(Client):
    # A request that the network has swallowed must not outlast the site's patience.
    timeout = 3 * LONGEST_WAIT_SECONDS

    def __init__(self, site: str, token: str) -> None:
        self.site = site.rstrip("/")
        try:
            super().__init__(f"{self.site}/remote/pool", token)
        except Refused:
            advice = "The site's address reads like https://HOST, and a token has no spaces."
            raise Refused(advice) from None

    def post(self, resource: str, **message: object) -> dict[str, Any]:
        """One try. Raises `UnreachableError`, or `Refused` if the site will not have it."""
        try:
            status, content = self._exchange("POST", resource, json.dumps(message))
        except (OSError, http.client.HTTPException) as error:
            cause = printable(str(error))
            raise UnreachableError(f"{self.site} does not answer ({cause}).") from None
        if status >= 500:
            raise UnreachableError(f"{self.site} answers with status {status}.")
        try:
            answer: dict[str, Any] = json.loads(content)
            said = printable(str(answer["status" if status == 200 else "error"]))
        except (ValueError, LookupError, TypeError):
            cause = f"{self.site} is not a Deskcraft site's address: it answers {status}."
            raise NotASiteError(cause) from None
        if status != 200:
            raise Refused(f"The site refuses: {said}")
        return answer
