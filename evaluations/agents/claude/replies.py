"""Reads a streamed reply, keeping every field as the provider gave it.

The SDK's accumulator builds the content blocks. Two kinds of event are kept from it. It would
accept tool input that is cut short, which must never be acted on. And it drops those fields of
`message_delta` that it does not know, and fails on a gateway that reports no usage.
"""

import json
from typing import Any

from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types import ParsedMessage
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from evaluations.agents.claude.records import Json
from evaluations.protocol.calls import Usage

_TEXT_FIELDS = {"text": ["text"], "thinking": ["thinking"], "tool_use": ["id", "name"]}


class BrokenStreamError(Exception):
    pass


class _Counts(BaseModel):
    model_config = ConfigDict(strict=True)

    input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None


def usage_of(reply: Json) -> Usage:
    counts = _Counts.model_validate(reply.get("usage") or {})
    return Usage(
        input_tokens=counts.input_tokens or 0,
        cache_write_tokens=counts.cache_creation_input_tokens or 0,
        cache_read_tokens=counts.cache_read_input_tokens or 0,
        output_tokens=counts.output_tokens or 0,
    )


class ReplyReader:
    def __init__(self) -> None:
        self.usage = Usage()
        """What has been reported so far, which is billed even if the reply is never finished."""
        self._message: Json = {}
        self._blocks: ParsedMessage[None] = ParsedMessage.construct(content=[])
        self._inputs: dict[int, str] = {}
        self._stopped = False
        self._counts_output = False

    @property
    def has_begun(self) -> bool:
        return bool(self._message)

    def read(self, event: Any) -> None:
        try:
            self._apply(event)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise BrokenStreamError("the reply held a malformed event") from None

    def finish(self) -> Json:
        """The message. `unreadable_inputs` is ours: tool input that was no JSON object, by id."""
        message = self._message
        if not self._stopped:
            raise BrokenStreamError("the reply ended early")
        if not _has_text(message, ["id", "stop_reason"]):
            raise BrokenStreamError("the reply had no id or no stop reason")
        message["content"] = [block.to_dict(warnings=False) for block in self._blocks.content]
        for index, block in enumerate(message["content"]):
            if not (
                _has_text(block, ["type"]) and _has_text(block, _TEXT_FIELDS.get(block["type"], []))
            ):
                raise BrokenStreamError("the reply held a malformed block")
            if block["type"] == "tool_use":
                text = self._inputs.get(index) or json.dumps(block.get("input", {}))
                parsed = _parse_object(text)
                block["input"] = parsed or {}
                if parsed is None:
                    message.setdefault("unreadable_inputs", {})[block["id"]] = text
        self.usage = self.usage.of_reply(counts_output=self._counts_output)
        return message

    def _apply(self, event: Any) -> None:
        match event["type"]:
            case "message_start":
                self._message, self._blocks.content = dict(event["message"]), []
            case "content_block_delta" if event["delta"]["type"] == "input_json_delta":
                self._inputs[event["index"]] += event["delta"]["partial_json"]
            case "content_block_start" | "content_block_delta":
                accumulate_event(event=event, current_snapshot=self._blocks, json_bufs={})
                self._inputs.setdefault(len(self._blocks.content) - 1, "")
            case "message_delta":
                counts = {
                    name: n for name, n in (event.get("usage") or {}).items() if n is not None
                }
                self._counts_output |= "output_tokens" in counts
                usage = (self._message.get("usage") or {}) | counts
                self._message |= event["delta"] | {"usage": usage}
            case "message_stop":
                self._stopped = True
        self.usage = usage_of(self._message)


def _has_text(value: Json, fields: list[str]) -> bool:
    return all(isinstance(value.get(field), str) for field in fields)


def _parse_object(text: str) -> Json | None:
    try:
        value = json.loads(text)
        # NaN and half a surrogate pair parse, but can be neither stored nor sent back.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
