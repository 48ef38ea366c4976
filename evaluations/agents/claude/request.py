"""A request as the bytes that are sent."""

import json
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import uuid4

from evaluations.agents.base import ImageStore
from evaluations.agents.claude.records import Json, Preamble, image_names


@dataclass(frozen=True)
class Request:
    betas: Sequence[str]
    pieces: Sequence[bytes]
    """The body. It is never joined: copying tens of megabytes would delay a cancellation."""
    images: int
    body: Json
    """With each image's name in the store in place of its base64."""

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces))


class RequestWriter:
    """Keeps the images of the latest request encoded, since the next one repeats them."""

    def __init__(self) -> None:
        self._encoded: dict[str, bytes] = {}

    def write(
        self,
        preamble: Preamble,
        messages: Sequence[Json],
        fields: Json,
        store: ImageStore,
        check_cancel: Callable[[], None],
    ) -> Request:
        if marker := preamble["fields"].get("cache_control"):
            messages = _mark_for_cache(messages, marker)
        names = [
            name for m in messages if m["role"] == "user" for name in image_names(m["content"])
        ]
        self._encoded = {name: self._encoded[name] for name in names if name in self._encoded}
        for name in names:
            if name not in self._encoded:
                check_cancel()
                self._encoded[name] = b64encode(store.get(name))
        gap = uuid4().hex
        body = preamble["fields"] | fields | {"stream": True}
        gapped = body | {"messages": _with_image_data(messages, lambda _: gap)}
        # Sorted, because a database may hand a record back with its keys in another order.
        text = json.dumps(gapped, sort_keys=True, separators=(",", ":"))
        first, *rest = text.encode().split(gap.encode())
        pieces = [first]
        for name, following in zip(names, rest, strict=True):
            pieces += [self._encoded[name], following]
        named = body | {"messages": _with_image_data(messages, lambda name: name)}
        return Request(preamble["betas"], pieces, len(names), named)


def _mark_for_cache(messages: Sequence[Json], marker: Json) -> list[Json]:
    """Mark where the request before ended: a long batch puts it beyond the API's own look back."""
    marked = list(messages)
    from_user = [index for index, message in enumerate(messages) if message["role"] == "user"]
    if len(from_user) > 1:
        *blocks, last = messages[from_user[-2]]["content"]
        content = [*blocks, last | {"cache_control": marker}]
        marked[from_user[-2]] = {"role": "user", "content": content}
    return marked


def _with_image_data(items: Sequence[Json], data_of: Callable[[str], str]) -> list[Json]:
    """Of messages, or of the blocks in one."""
    changed = []
    for item in items:
        if item.get("type") == "image":
            data = data_of(item["source"]["name"])
            item = item | {"source": {"type": "base64", "media_type": "image/webp", "data": data}}
        elif item.get("role") == "user" or item.get("type") == "tool_result":
            item = item | {"content": _with_image_data(item["content"], data_of)}
        changed.append(item)
    return changed
