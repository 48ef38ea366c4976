"""One JSON request to OpenAI or a server like it, on a connection that ends with it."""

import asyncio
import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

import httpx2

from evaluations.agents.base import CutShortError, Exchange
from evaluations.agents.shared import failures
from evaluations.agents.shared.api_keys import SHORTEST_KEY
from evaluations.agents.shared.cancellable import run_cancellably
from evaluations.agents.shared.retrying import Attempts, Failure
from evaluations.agents.shared.settings import Endpoint
from evaluations.protocol.calls import CUT_OFF
from evaluations.text import storable

Json = dict[str, Any]
T = TypeVar("T")

_TIMEOUT = httpx2.Timeout(None, connect=10)
_LARGEST_REPLY = 4_000_000
# As OpenAI, vLLM, SGLang and llama.cpp put it.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|at most \d+ image", re.IGNORECASE
)


class JsonClient:
    def __init__(self, endpoint: Endpoint, path: str, silence_seconds: float) -> None:
        self._silence_seconds = silence_seconds
        self._endpoint = endpoint
        self._url = endpoint.url.rstrip("/") + path
        self._tls = httpx2.create_ssl_context()

    def post(self, body: Json, read: Callable[[Any], T | Failure], attempts: Attempts) -> T:
        """`read` raises `ValueError` for a reply of the wrong shape, which is asked for again."""
        # Sorted, because a database may hand a record back with its keys in another order.
        content = json.dumps(body, sort_keys=True, separators=(",", ":")).encode()

        def note_and_read(reply: Any) -> T | Failure:
            attempts.exchange = Exchange(request=body, reply=reply)
            return read(reply)

        return attempts.persist(lambda: self._attempt(content, note_and_read, attempts))

    def _attempt(
        self, content: bytes, read: Callable[[Any], T | Failure], attempts: Attempts
    ) -> T | Failure:
        """The client's exceptions end here, as they hold the request and so the key."""
        try:
            response, received = run_cancellably(self._send(content), attempts.cancel)
        except CutShortError:
            raise CutShortError(attempts.usage + CUT_OFF) from None
        except TimeoutError:
            attempts.usage += CUT_OFF
            return failures.broken(self._endpoint, f"silent for {self._silence_seconds:g} s")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            if failures.may_have_arrived(error):
                attempts.usage += CUT_OFF
            return failures.broken(self._endpoint, str(error) or type(error).__name__)
        text = received.decode(errors="replace")
        if response.status_code != 200:
            return self._declined(response, text)
        try:
            return read(self._cleaned(json.loads(text, parse_constant=int)))
        except (ValueError, RecursionError):
            attempts.usage += CUT_OFF
            return failures.broken(self._endpoint, f"the reply was not this API's: {text}")

    async def _send(self, content: bytes) -> tuple[httpx2.Response, bytes]:
        headers = {"Content-Type": "application/json"}
        if self._endpoint.key:
            headers["Authorization"] = f"Bearer {self._endpoint.key}"
        received = bytearray()
        async with (
            # For the whole reply, since a gateway may send blanks to keep the connection open.
            asyncio.timeout(self._silence_seconds),
            # A redirect would send the conversation to an address that no one chose.
            httpx2.AsyncClient(
                verify=self._tls, timeout=_TIMEOUT, follow_redirects=False
            ) as client,
            client.stream("POST", self._url, content=content, headers=headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > _LARGEST_REPLY:
                    raise httpx2.ReadError(f"the reply was over {_LARGEST_REPLY:,} bytes")
        return response, bytes(received)

    def _declined(self, response: httpx2.Response, text: str) -> Failure:
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = None
        match body:
            case {"error": {"message": str(detail)}} | {"error": str(detail)}:
                pass
            case {"message": str(detail)}:
                pass
            case _:
                detail = text
        return failures.declined(
            self._endpoint,
            response.status_code,
            detail,
            response.headers,
            unpaid="insufficient_quota" in text,
            too_long=response.status_code == 400 and bool(_TOO_LONG.search(text)),
        )

    def _cleaned(self, value: Any) -> Any:
        key = self._endpoint.key
        match value:
            case str():
                return storable(value.replace(key, "[key]") if len(key) >= SHORTEST_KEY else value)
            case list():
                return [self._cleaned(item) for item in value]
            case dict():
                return {self._cleaned(name): self._cleaned(item) for name, item in value.items()}
        return value
