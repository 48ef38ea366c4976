"""Requests to a chat completions server."""

import json
import logging
import re
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt

from evaluations.agents.base import AgentConfigError, AgentError
from evaluations.agents.chat.dialect import fit
from evaluations.agents.shared.data_urls import ScreenUrls
from evaluations.agents.shared.json_request import Json, JsonClient
from evaluations.agents.shared.question import Answer, Question
from evaluations.agents.shared.retrying import Attempts, BadRequestError, Failure
from evaluations.agents.shared.settings import BaseOptions, Provider, read_endpoint, read_options
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import AgentConfig

logger = logging.getLogger(__name__)

# A server that is set to keep special tokens leaves the one that ends the reply in it.
END_TOKENS = re.compile(r"(?:<\|im_end\|>|<\|endoftext\|>|\[EOS\])\Z")


class Options(BaseOptions):
    version: str | float | None = None
    effort: Literal["none", "low", "medium", "high"] | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int = Field(default=4096, ge=16, le=65_536)
    max_pixels: int = Field(default=2_200_000, ge=100_000, le=12_000_000)
    screenshots: int = Field(default=4, ge=1, le=10)
    parse_retries: int = Field(default=3, ge=0, le=20)
    retries: int = Field(default=8, ge=0, le=20)
    silence_seconds: float = Field(default=600, gt=0, le=3600)


def checked_options(config: AgentConfig) -> Options:
    options = read_options(config, Options)
    if not config.url:
        raise AgentConfigError(
            f"Give the URL of the server that runs {config.model}, like http://127.0.0.1:8080/v1."
        )
    return options


@dataclass(frozen=True)
class Completion:
    raw: str
    text: str
    """Without the model's thinking."""
    reasoning: str
    finish_reason: str | None
    refusal: str
    prompt_tokens: int | None


class _Part(BaseModel):
    text: str = ""


class _Function(BaseModel):
    name: str
    arguments: str | Json


class _ToolCall(BaseModel):
    function: _Function


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Cached(BaseModel):
    cached_tokens: NonNegativeInt | None = None


class _Counts(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _Cached | None = None
    completion_tokens: NonNegativeInt | None = None


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Counts | None = None


class Client:
    def __init__(self, config: AgentConfig) -> None:
        self.options = checked_options(config)
        self._model = config.model
        self._screens = ScreenUrls(partial(fit, patch=1, most=self.options.max_pixels))
        self._takes_schemas = True
        self._http = JsonClient(
            read_endpoint(config, Provider()), "/chat/completions", self.options.silence_seconds
        )

    def complete(self, messages: list[Json], attempts: Attempts, **fields: object) -> Completion:
        given = {
            "model": self._model,
            "messages": messages,
            "max_tokens": self.options.max_tokens,
            "temperature": self.options.temperature,
            "reasoning_effort": self.options.effort,
            **fields,
        }
        body = {name: value for name, value in given.items() if value is not None}
        return self._http.post(body, partial(_read, attempts), attempts)

    def ask(self, question: Question, cancel: Event) -> Answer:
        attempts = Attempts(self.options.retries, cancel, logger.info, pays_once=question.pays_once)
        completion = self._answer(question, attempts)
        if completion.refusal:
            raise AgentError(f"The model refused. {completion.refusal}", usage=attempts.usage)
        return Answer(completion.text, completion.reasoning, attempts.usage)

    def _answer(self, question: Question, attempts: Attempts) -> Completion:
        urls = self._screens.urls(question.screens, question.images, attempts.check_cancel)
        messages = [
            {"role": "system", "content": question.system},
            user_message(question.text, *(urls[screen] for screen in question.screens)),
        ]
        if question.schema and self._takes_schemas:
            schema = {"name": "reply", "schema": question.schema}
            form = {"type": "json_schema", "json_schema": schema}
            try:
                return self.complete(messages, attempts, response_format=form)
            except BadRequestError:
                self._takes_schemas = False
        return self.complete(messages, attempts)


def user_message(text: str, *image_urls: str | None) -> Json:
    content: list[Json] = [{"type": "text", "text": text}] if text else []
    content += [{"type": "image_url", "image_url": {"url": url}} for url in image_urls if url]
    return {"role": "user", "content": content}


def _read(attempts: Attempts, body: Any) -> Completion | Failure:
    reply = _Reply.model_validate(body)
    counts = reply.usage or _Counts()
    cached = (counts.prompt_tokens_details or _Cached()).cached_tokens or 0
    attempts.usage += Usage(
        input_tokens=max(0, (counts.prompt_tokens or 0) - cached),
        cache_read_tokens=cached,
        output_tokens=counts.completion_tokens or 0,
    ).of_reply(counts_output=counts.completion_tokens is not None)
    if (reason := reply.choices[0].finish_reason) in ("abort", "error"):
        # Half a reply would be unreadable, and that is held against the model.
        return Failure(f"The server broke its reply off ({reason}).", "retry")
    message = reply.choices[0].message
    content = message.content or ""
    raw = content if isinstance(content, str) else "".join(part.text for part in content)
    thought, text = _split(raw, message.reasoning_content or message.reasoning or "")
    # A server with a tool parser takes the calls out of the text.
    calls = "".join(call_as_text(**dict(call.function)) for call in message.tool_calls or ())
    if reason == "tool_calls" and not calls and "<tool_call>" not in text:
        return Failure("The server said that the model made a call, and left it out.", "retry")
    if reason == "stop" and not (raw.strip() or calls) and thought.endswith("</tool_call>"):
        # Its reasoning parser has taken the whole reply for thinking.
        calls = "".join(thought.rpartition("<tool_call>")[1:])
    refusal = message.refusal or ""
    if reason in ("content_filter", "refusal"):
        refusal = refusal or "The server's content filter stopped the reply."
    text = (text + calls).strip()
    return Completion(raw + calls, text, thought, reason, refusal, counts.prompt_tokens)


def _split(raw: str, parsed_thought: str) -> tuple[str, str]:
    """The thinking and the rest. Some chat templates open the thinking, so only its end is here."""
    thought, closed, text = raw.partition("</think>")
    if parsed_thought or not (closed or raw.lstrip().startswith("<think>")):
        thought, text = parsed_thought, raw
    return thought.replace("<think>", "", 1).strip(), END_TOKENS.sub("", text.strip()).strip()


def call_as_text(name: str, arguments: str | Json) -> str:
    given = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    call = f'{{"name": {json.dumps(name)}, "arguments": {given}}}'
    return f"\n<tool_call>\n{call}\n</tool_call>"
