"""A response, checked as far as we rely on it. Its items are kept as the provider gave them."""

from itertools import takewhile

from pydantic import BaseModel, NonNegativeInt, field_validator

from evaluations.agents.shared.json_request import Json
from evaluations.protocol.calls import CUT_OFF, Usage


class _Cached(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None


class _Counts(BaseModel):
    input_tokens: NonNegativeInt | None = None
    input_tokens_details: _Cached | None = None
    output_tokens: NonNegativeInt | None = None


class _Part(BaseModel):
    text: str = ""
    refusal: str = ""


class _Check(BaseModel):
    id: str
    code: str | None = None
    message: str | None = None


class _Item(BaseModel):
    type: str
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    actions: list[Json] | None = None
    action: Json | None = None
    pending_safety_checks: list[_Check] | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None


def is_call(item: Json) -> bool:
    return item["type"] in ("computer_call", "function_call")


class Reply(BaseModel):
    id: str
    status: str
    output: list[Json]
    usage: _Counts | None = None
    error: Json | None = None
    incomplete_details: Json | None = None

    @field_validator("output")
    @classmethod
    def _well_formed(cls, output: list[Json]) -> list[Json]:
        for item in output:
            if not _Item.model_validate(item).call_id and is_call(item):
                raise ValueError("a call has no id")
        return output

    @property
    def tokens(self) -> Usage:
        if not (self.usage or self.is_finished):
            return CUT_OFF
        counts = self.usage or _Counts()
        cached = counts.input_tokens_details or _Cached()
        read, written = cached.cached_tokens or 0, cached.cache_write_tokens or 0
        usage = Usage(
            input_tokens=max(0, (counts.input_tokens or 0) - read - written),
            cache_write_tokens=written,
            cache_read_tokens=read,
            output_tokens=counts.output_tokens or 0,
        )
        if not self.is_finished:
            return usage
        return usage.of_reply(counts_output=counts.output_tokens is not None)

    @property
    def is_finished(self) -> bool:
        return self.status in ("completed", "incomplete")

    @property
    def text(self) -> str:
        return self._joined("message", "content", "text")

    @property
    def final_text(self) -> str:
        """Empty if the model's last words are commentary, after which it means to go on."""
        messages = [item for item in self.output if item["type"] == "message"]
        final = list(takewhile(lambda item: item.get("phase") != "commentary", messages[::-1]))
        return self.model_copy(update={"output": final[::-1]}).text

    @property
    def reasoning(self) -> str:
        return self._joined("reasoning", "summary", "text")

    @property
    def refusal(self) -> str:
        if (self.incomplete_details or {}).get("reason") == "content_filter":
            return "The provider's content filter stopped the reply."
        return self._joined("message", "content", "refusal")

    def _joined(self, kind: str, parts: str, field: str) -> str:
        items = (item for item in self.output if item["type"] == kind)
        found = (part.get(field, "") for item in items for part in item.get(parts) or ())
        return "\n\n".join(filter(None, found)).strip()
