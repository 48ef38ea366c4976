"""Requests to the Responses API."""

import logging
from functools import partial
from threading import Event
from typing import Any, Literal

from pydantic import Field

from evaluations.agents.base import AgentError
from evaluations.agents.openai.replies import Reply
from evaluations.agents.shared.data_urls import ScreenUrls
from evaluations.agents.shared.json_request import Json, JsonClient
from evaluations.agents.shared.question import Answer, Question
from evaluations.agents.shared.retrying import Attempts, Failure
from evaluations.agents.shared.settings import BaseOptions, Provider, read_endpoint, read_options
from evaluations.protocol.plan import AgentConfig
from vmcontrol.scaling import Pair, scaled

logger = logging.getLogger(__name__)

_PROVIDER = Provider("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")
_LONGEST_SIDE = 2048
MAX_OUTPUT_TOKENS = 32_000


class Options(BaseOptions):
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    summary: bool = True
    store: bool = True
    screenshots: int = Field(default=8, ge=1, le=10)
    compact_at: int = Field(default=150_000, ge=30_000)
    retries: int = Field(default=8, ge=0, le=20)
    silence_seconds: float = Field(default=600, gt=0, le=3600)


def check(config: AgentConfig) -> Options:
    return read_options(config, Options)


def fit(size: Pair) -> Pair:
    return scaled(size, min(1, _LONGEST_SIDE / max(size)))


class Client:
    def __init__(self, config: AgentConfig) -> None:
        self.options = check(config)
        self._endpoint = read_endpoint(config, _PROVIDER)
        self._http = JsonClient(self._endpoint, "/responses", self.options.silence_seconds)
        self.model = config.model
        self.screens = ScreenUrls(fit)

    def respond(self, fields: Json, attempts: Attempts) -> Reply:
        body: Json = {"model": self.model, "max_output_tokens": MAX_OUTPUT_TOKENS, **fields}
        if self.options.effort:
            body["reasoning"] = body.get("reasoning", {}) | {"effort": self.options.effort}
        return self._http.post(body, partial(self._read, attempts), attempts)

    def ask(self, question: Question, cancel: Event) -> Answer:
        attempts = Attempts(self.options.retries, cancel, logger.info, pays_once=question.pays_once)
        urls = self.screens.urls(question.screens, question.images, attempts.check_cancel)
        content = [
            {"type": "input_image", "image_url": urls[screen], "detail": "high"}
            for screen in question.screens
        ]
        content.append({"type": "input_text", "text": question.text})
        fields = {"instructions": question.system, "input": [{"role": "user", "content": content}]}
        reply = self.respond(fields | {"store": False}, attempts)
        if reply.refusal:
            raise AgentError(f"The model refused. {reply.refusal}", usage=attempts.usage)
        return Answer(reply.final_text, reply.reasoning, attempts.usage)

    def _read(self, attempts: Attempts, body: Any) -> Reply | Failure:
        reply = Reply.model_validate(body)
        attempts.usage += reply.tokens
        if reply.is_finished:
            return reply
        error = reply.error or {}
        detail = self._endpoint.quote(str(error.get("message", reply.status)))
        cause = f"The model's response failed ({detail})."
        match error.get("code"):
            case "context_length_exceeded":
                return Failure(cause, "fewer_tokens")
            case None | "server_error" | "rate_limit_exceeded":
                return Failure(cause, "retry")
            case "insufficient_quota":
                return Failure(cause, "none")
            case _:
                return Failure(cause, "another_request")
