"""A kept request or reply as the messages that chat templates and TRL read.

It reads chat completions, Anthropic's Messages and OpenAI's Responses. Nothing is reworded.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evaluations.agents.chat.client import END_TOKENS, call_as_text
from evaluations.agents.shared.json_request import Json


class UnknownShapeError(ValueError):
    """It is of none of those APIs, or holds something other than text, images and tool calls."""


@dataclass
class _Message:
    role: str
    parts: list[Json] = field(default_factory=list)
    """An image's holds its `name` in the store."""
    reasoning: str = ""
    calls: list[Json] = field(default_factory=list)
    call_id: str = ""

    @property
    def written(self) -> Json:
        content = [{"type": "image"} if "name" in part else part for part in self.parts]
        extras = {
            "reasoning_content": self.reasoning,
            "tool_calls": self.calls,
            "tool_call_id": self.call_id,
        }
        # Some templates read the first part without looking whether there is one.
        written = {"role": self.role, "content": content or [_text("")]}
        return written | {name: value for name, value in extras.items() if value}


class Chat:
    """One request. Making it, and `answer`, raise `UnknownShapeError`."""

    def __init__(self, request: Json) -> None:
        system = request.get("system") or request.get("instructions")
        opening = [{"role": "system", "content": system}] if system else []
        items = request.get("messages") or request.get("input")
        if isinstance(items, str):
            items = [{"role": "user", "content": items}]
        messages = _conversation([*opening, *_listed(items)])
        begun = messages.pop().parts if messages and messages[-1].role == "assistant" else []
        self._begun = "".join(part.get("text", "") for part in begun)
        if not messages or messages[-1].role == "system":
            raise UnknownShapeError
        self.prompt = [each.written for each in messages]
        self.images = [part["name"] for each in messages for part in each.parts if "name" in part]
        self.tools = [_tool(each) for each in _listed(request.get("tools") or [])]

    def answer(self, reply: Any, *, is_own: bool = True) -> list[Json]:
        """A request may end with the assistant's words: a prefill, or the reply itself, which the
        agent has added to its history. Nothing tells which, so its own reply must begin with them.
        """
        message = _Message("assistant")
        for each in _conversation(_reply_items(reply)):
            if each.role != "assistant" or any("name" in part for part in each.parts):
                raise UnknownShapeError
            _extend(message, each)
        text = END_TOKENS.sub("", "".join(part["text"] for part in message.parts))
        if is_own and not text.strip().startswith(self._begun.strip()):
            raise UnknownShapeError
        if not self.tools:
            # The model wrote these as text, and its server took them out.
            text += "".join(call_as_text(**call["function"]) for call in message.calls)
            message.calls = []
        if not (text.strip() or message.calls):
            raise UnknownShapeError
        message.parts = [_text(text)]
        return [message.written]


def _reply_items(reply: Any) -> list[Any]:
    match reply:
        case {"choices": [{"message": dict(message)}, *_]}:
            return [message | {"role": "assistant"}]
        case {"output": list(items)}:
            return items
        case dict():
            return [reply | {"role": "assistant"}]
    return [{"role": "assistant", "content": reply}]


def _conversation(items: Iterable[Any]) -> list[_Message]:
    """TRL fills in no image in a tool's message, so those go in the user's turn that follows."""
    messages: list[_Message] = []
    shown: list[Json] = []
    for message in (each for item in items for each in _messages(item)):
        if message.role == "tool":
            shown += [part for part in message.parts if "name" in part]
            message.parts = [part for part in message.parts if "name" not in part]
        elif shown and message.role == "user":
            message.parts, shown = [*shown, *message.parts], []
        elif shown:
            messages.append(_Message("user", shown))
            shown = []
        if messages and messages[-1].role == message.role == "assistant":
            _extend(messages[-1], message)
        else:
            messages.append(message)
    return [*messages, _Message("user", shown)] if shown else messages


def _extend(message: _Message, more: _Message) -> None:
    message.parts += more.parts
    message.calls += more.calls
    message.reasoning = "\n\n".join(filter(None, (message.reasoning, more.reasoning)))


def _messages(item: Any) -> Iterator[_Message]:
    match item:
        case {"type": "reasoning"}:
            texts = _parts(item.get("content") or item.get("summary"))
            yield _Message("assistant", reasoning="\n\n".join(p.get("text", "") for p in texts))
        case {"type": "function_call", "name": name, "arguments": arguments}:
            yield _Message("assistant", calls=[_call(item.get("call_id"), name, arguments)])
        case {"type": "computer_call"}:
            arguments = {name: item[name] for name in ("actions", "action") if item.get(name)}
            yield _Message("assistant", calls=[_call(item.get("call_id"), "computer", arguments)])
        case {"type": "function_call_output" | "computer_call_output", "output": output}:
            yield _Message("tool", _parts(output), call_id=str(item.get("call_id", "")))
        case {"role": "system" | "developer" | "user" | "assistant" | "tool"}:
            yield from _with_a_role(item)
        case _:
            raise UnknownShapeError


def _with_a_role(item: Json) -> Iterator[_Message]:
    message = _Message(
        role="system" if item["role"] == "developer" else item["role"],
        reasoning=str(item.get("reasoning_content") or item.get("reasoning") or ""),
        call_id=str(item.get("tool_call_id") or ""),
    )
    only_results = False
    for block in (*_blocks(item.get("content")), *_listed(item.get("tool_calls") or [])):
        match block:
            case {"type": "tool_result"}:
                call_id, only_results = str(block.get("tool_use_id", "")), True
                yield _Message("tool", _parts(block.get("content")), call_id=call_id)
            case {"type": "tool_use", "name": name, "input": arguments}:
                message.calls.append(_call(block.get("id"), name, arguments))
            case {"function": {"name": name, "arguments": arguments}}:
                message.calls.append(_call(block.get("id"), name, arguments))
            case {"type": "thinking" | "redacted_thinking"}:
                _extend(message, _Message("assistant", reasoning=str(block.get("thinking", ""))))
            case _:
                message.parts.append(_part(block))
    if message.parts or not only_results:
        yield message


def _call(call_id: object, name: object, arguments: object) -> Json:
    """Templates want the arguments as an object."""
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    function = {"name": str(name), "arguments": arguments}
    return {"id": str(call_id or ""), "type": "function", "function": function}


def _tool(tool: Any) -> Json:
    """A provider's own tool, such as `computer`, has no schema and stays as it is."""
    match tool:
        case {"name": name, "input_schema": schema} | {"name": name, "parameters": schema}:
            function = {"name": name, "description": tool.get("description", "")}
            return {"type": "function", "function": function | {"parameters": schema}}
        case dict():
            return tool
    raise UnknownShapeError


def _blocks(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content] if content else []


def _parts(content: Any) -> list[Json]:
    return [_part(block) for block in _blocks(content)]


def _part(block: Any) -> Json:
    match block:
        case str(text) | {"text": str(text)}:
            return _text(text)
        case (
            {"image_url": {"url": str(image)} | str(image)}
            | {"source": {"data": str(image)}}
            | {"image": str(image)}
        ):
            return {"type": "image", "name": image.rpartition(",")[2]}
    raise UnknownShapeError


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise UnknownShapeError
    return value
