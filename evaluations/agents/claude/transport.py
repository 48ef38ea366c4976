"""One streamed request through the SDK, on a connection that ends with it."""

import asyncio
import os
from collections.abc import AsyncIterator
from threading import Event
from typing import Any

import anthropic
import httpx2

from evaluations.agents.claude.replies import BrokenStreamError, ReplyReader
from evaluations.agents.claude.request import Request
from evaluations.agents.claude.settings import Settings
from evaluations.agents.shared import failures
from evaluations.agents.shared.cancellable import run_cancellably
from evaluations.agents.shared.retrying import Failure
from evaluations.agents.shared.settings import Endpoint

_CHUNK_BYTES = 1 << 18
# An error in the middle of a stream arrives under status 200, and has only its type.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class Transport:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tls = httpx2.create_ssl_context()

    def send(self, request: Request, reader: ReplyReader, cancel: Event) -> None:
        """Raises `anthropic.APIError`, `BrokenStreamError` or `CutShortError`."""
        run_cancellably(self._stream(request, reader), cancel)

    async def _stream(self, request: Request, reader: ReplyReader) -> None:
        headers = {"Content-Type": "application/json", "Content-Length": str(request.size)}
        if request.betas:
            headers["anthropic-beta"] = ",".join(request.betas)
        async with self._client() as client:
            # `messages.create` would serialise every screenshot again in one uninterruptible call.
            events = await client.post(
                "/v1/messages",
                content=_chunks(request),
                options={"headers": headers},
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
            async with events:
                # The SDK keeps pings to itself, and they alone would hold the request for ever.
                seconds = 2 * self._settings.options.silence_seconds
                try:
                    async with asyncio.timeout(seconds) as deadline:
                        async for event in events:
                            reader.read(event)
                            deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                except TimeoutError:
                    raise BrokenStreamError(f"only pings came for {seconds:g} s") from None
                except ValueError:
                    raise BrokenStreamError("the reply was not JSON") from None

    @property
    def _key(self) -> str:
        """Given none, the SDK would look for credentials of its own."""
        return self._settings.endpoint.key or "none"

    def _client(self) -> anthropic.AsyncAnthropic:
        return anthropic.AsyncAnthropic(
            api_key=self._key,
            default_headers=self._withheld_headers(),
            base_url=self._settings.endpoint.url,
            max_retries=0,
            timeout=httpx2.Timeout(self._settings.options.silence_seconds, connect=10),
            # A redirect would send the conversation to an address that no one chose.
            http_client=anthropic.DefaultAsyncHttpxClient(verify=self._tls, follow_redirects=False),
        )

    def _withheld_headers(self) -> dict[str, Any]:
        """The SDK adds these to every request. They may be credentials for the usual address."""
        lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
        names = [] if self._settings.endpoint.is_usual else [n.split(":")[0].strip() for n in lines]
        own = {"authorization": f"Bearer {self._key}"}
        return {name: own.get(name.lower(), anthropic.omit) for name in names if name}


def diagnose(error: anthropic.APIError | BrokenStreamError, endpoint: Endpoint) -> Failure:
    if not isinstance(error, anthropic.APIStatusError):
        return failures.broken(endpoint, str(error))
    status = error.status_code
    if status == 200:
        status = _STATUS_OF_TYPE.get(str(error.type), 500)
    return failures.declined(
        endpoint,
        status,
        str(error.api_message or error.message),
        error.response.headers,
        unpaid="spend_limit" in (error.error_code or ""),
        # No error code marks this case, so the wording has to.
        too_long=status == 400 and "prompt is too long" in str(error.api_message),
    )


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    for piece in request.pieces:
        for start in range(0, len(piece), _CHUNK_BYTES):
            yield piece[start : start + _CHUNK_BYTES]
            await asyncio.sleep(0)
