"""Each step's request and reply, stored so that nothing in them is kept twice.

A request repeats most of the one before. So its images go into `images/`, and each of its lists,
such as `messages`, names the runs of items that it shares with the step before.
"""

import json
import re
from base64 import b64decode
from collections.abc import Sequence
from typing import Any

from pydantic import JsonValue, NonNegativeInt

from evaluations.agents.base import Decision, Exchange
from evaluations.agents.shared.api_keys import without_keys
from evaluations.agents.shared.data_urls import ENCODED_IMAGE, EXTENSIONS
from evaluations.guardrails.secrets import Vault
from evaluations.protocol.events import StepTaken
from evaluations.protocol.value import Value
from evaluations.store.hashed_files import EXCHANGES, IMAGES, name_of

_MOST_ITEMS = 100_000


class _New(Value):
    item: JsonValue


class _Shared(Value):
    """A slice of the base's list of the same name."""

    start: NonNegativeInt
    stop: NonNegativeInt


class _File(Value):
    base: str
    """An earlier step's file, if a list shares anything with it."""
    request: dict[str, JsonValue]
    """Without its lists."""
    lists: dict[str, list[_New | _Shared]]
    reply: JsonValue


class ExchangeWriter:
    """For one worker's part of a session. Every step that it gives must join the trace."""

    def __init__(self, steps: Sequence[StepTaken], vault: Vault) -> None:
        self._vault = vault
        self._listed = {name for step in steps for name in step.images}
        self._names: dict[str, str] = {}
        """Of the latest request's images, by their base64, since the next one repeats them."""
        self._base = ""
        self._base_lists: dict[str, list[str]] = {}

    def step(self, number: int, decision: Decision) -> StepTaken:
        """The decision as an event, with its exchange in the store."""
        if not decision.exchange:
            return decision.event(number)
        images = dict.fromkeys(decision.images)
        self._listed.update(images)
        earlier, self._names = self._names, {}
        named = Exchange(**self._with_names(dict(decision.exchange), earlier, images))
        name = self._store(without_keys(self._vault.redact(named)))
        return decision.event(number, exchange=name, images=tuple(images))

    def _with_names(self, value: Any, earlier: dict[str, str], images: dict[str, None]) -> Any:
        """Each image's base64 gives way to its name. Those that are new join `images`."""
        match value:
            case list():
                return [self._with_names(item, earlier, images) for item in value]
            case dict():
                return {key: self._with_names(item, earlier, images) for key, item in value.items()}
            case str() if found := ENCODED_IMAGE.match(value):
                self._names[value] = earlier.get(value) or self._store_image(found, images)
                return self._names[value]
        return value

    def _store_image(self, found: re.Match[str], images: dict[str, None]) -> str:
        try:
            content = b64decode(found.string[found.start(2) :], validate=True)
        except ValueError:
            return found.string
        name = name_of(content, EXTENSIONS[found[2]])
        if name not in self._listed:
            self._listed.add(IMAGES.put(content, EXTENSIONS[found[2]]))
            images[name] = None
        return (found[1] or "") + name

    def _store(self, exchange: Exchange) -> str:
        lists = {key: value for key, value in exchange.request.items() if isinstance(value, list)}
        texts = {key: [json.dumps(item) for item in items] for key, items in lists.items()}
        runs = {key: _runs(lists[key], texts[key], self._base_lists.get(key, [])) for key in lists}
        shares = any("start" in run for each in runs.values() for run in each)
        file = {
            "base": self._base if shares else "",
            "request": {key: value for key, value in exchange.request.items() if key not in lists},
            "lists": runs,
            "reply": exchange.reply,
        }
        self._base = EXCHANGES.put(json.dumps(file, separators=(",", ":")).encode(), "json")
        self._base_lists = texts
        return self._base


def _runs(items: list[Any], texts: list[str], base: list[str]) -> list[dict[str, Any]]:
    places = {text: place for place, text in reversed(list(enumerate(base)))}
    runs: list[dict[str, Any]] = []
    for item, text in zip(items, texts, strict=True):
        stop = runs[-1].get("stop", len(base)) if runs else len(base)
        if base[stop : stop + 1] == [text]:
            runs[-1]["stop"] += 1
        elif text in places:
            runs.append({"start": places[text], "stop": places[text] + 1})
        else:
            runs.append({"item": item})
    return runs


class ExchangeReader:
    """For one trace, perhaps an imported one. It reads no file that the trace does not name."""

    def __init__(self, steps: Sequence[StepTaken]) -> None:
        self.images = {name for step in steps for name in step.images}
        self._named = {step.exchange for step in steps}
        self._read: dict[str, Exchange] = {}

    def read(self, name: str) -> Exchange:
        """With names for its images. Raises `FileNotFoundError`, or `ValueError` if damaged."""
        chain, wanted = {}, name
        while wanted and wanted not in self._read:
            if wanted not in self._named or wanted in chain:
                raise ValueError(f"{wanted} is no earlier step's exchange")
            chain[wanted] = _File.model_validate(json.loads(EXCHANGES.get(wanted)))
            wanted = chain[wanted].base
        for each, file in reversed(chain.items()):
            base = self._read[file.base].request if file.base else {}
            request = dict(file.request)
            request.update({key: _items(runs, base.get(key)) for key, runs in file.lists.items()})
            # Validation would copy the items that the steps share.
            whole = Exchange.model_construct(request=request, reply=file.reply)
            self._read[each] = whole
        return self._read[name]


def _items(runs: list[_New | _Shared], base: JsonValue) -> list[JsonValue]:
    items: list[JsonValue] = []
    for run in runs:
        if isinstance(run, _New):
            items.append(run.item)
        elif isinstance(base, list) and run.stop <= len(base) and len(items) < _MOST_ITEMS:
            items += base[run.start : run.stop]
        else:
            raise ValueError("a list shares items that its base lacks, or is too long")
    return items
