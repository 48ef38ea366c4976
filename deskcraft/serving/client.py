"""A remote agent's HTTP requests. It imports little, since `deskcraft agent` starts each step."""

import http.client
import json
import time
from collections.abc import Collection
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

import click

from deskcraft.refusal import Refused, printable

ATTEMPTS = 5
RETRY_SECONDS = 0.5


class StaleError(Refused):
    pass


class UnreachableError(click.ClickException):
    pass


class Client:
    timeout = 90

    def __init__(self, url: str, token: str) -> None:
        if not (url and token):
            raise Refused(
                "Set DESKCRAFT_AGENT_URL and DESKCRAFT_AGENT_TOKEN. "
                "`deskcraft run PACK --agent remote` prints them, and the console shows them."
            )
        if not all("!" <= character <= "~" for character in url + token):
            raise Refused("The address or the token holds a space or a character that none has.")
        try:
            self._url = urlsplit(url.rstrip("/"))
            usable = self._url.hostname and self._url.port != 0 and "@" not in self._url.netloc
        except ValueError:
            usable = False
        if not (usable and self._url.scheme in ("http", "https")):
            raise Refused("The session's address reads like http://HOST:PORT/remote/SESSION.")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def observation(
        self, wait: float, wants: Collection[str] = (), after: int = 0
    ) -> dict[str, Any]:
        """`wants` names optional fields, and `after` the last observation that is of no use."""
        query = f"wait={wait:.2f}&with={','.join(wants)}&after={after}"
        return self._request("GET", f"observation?{query}")

    def send(self, step: dict[str, Any]) -> None:
        self._request("POST", "step", json.dumps(step))

    def wanted_spellings(self, wait: float) -> dict[str, Any]:
        return self._request("GET", f"spelling?wait={wait:.2f}")

    def send_spellings(self, spellings: list[dict[str, Any]]) -> None:
        self._request("POST", "spelling", json.dumps({"spellings": spellings}))

    def _request(self, method: str, resource: str, body: str | None = None) -> dict[str, Any]:
        # Every request is safe to repeat.
        for attempt in range(ATTEMPTS):
            time.sleep(RETRY_SECONDS * attempt)
            try:
                status, content = self._exchange(method, resource, body)
            except (OSError, http.client.HTTPException) as error:
                trouble = str(error)
            else:
                if status < 500:
                    return self._read(status, content)
                trouble = f"status {status}"
        raise UnreachableError(
            f"{self._url.netloc} does not answer ({printable(trouble)}). "
            "If `deskcraft run` has finished, the session is over."
        )

    def _exchange(self, method: str, resource: str, body: str | None) -> tuple[int, bytes]:
        secure = self._url.scheme == "https"
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        with closing(connect(self._url.netloc, timeout=self.timeout)) as web:
            web.request(method, f"{self._url.path}/{resource}", body, self._headers)
            reply = web.getresponse()
            return reply.status, reply.read()

    def _read(self, status: int, content: bytes) -> dict[str, Any]:
        try:
            answer = json.loads(content)
        except ValueError:
            answer = None
        if not (isinstance(answer, dict) and ("status" if status == 200 else "error") in answer):
            raise Refused(f"That is not a session's address: it answers {status}, in another form.")
        if status != 200:
            raise (StaleError if status == 409 else Refused)(printable(str(answer["error"])))
        return answer
