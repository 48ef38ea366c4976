"""The input of a request, from the records of the steps. Nothing relies on the provider's copy."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import NotRequired, TypedDict

from PIL import Image

from evaluations.agents.base import Prompt
from evaluations.agents.openai import prompts
from evaluations.agents.openai.calls import batch_of, item_of
from evaluations.agents.openai.replies import is_call
from evaluations.agents.shared import history_text
from evaluations.agents.shared.data_urls import data_url
from evaluations.agents.shared.json_request import Json
from evaluations.protocol.calls import Ask, CallResult

# Every computer call must be answered with an image, however old it is.
_BLANK = data_url(Image.new("RGB", (32, 32), "grey"))


class Record(TypedDict):
    format: int
    sent: list[Json]
    """The items that this step added. An image's URL is the name of its frame."""
    seen: str
    """The latest frame that the model has been shown."""
    dialogue: list[str]
    setbacks: str
    """Of the step before."""
    output: list[Json]
    opening: NotRequired[Json]
    """The instructions and tools, if the conversation begins here."""
    withdraws: NotRequired[bool]
    """The output of the step before is left out of the conversation."""
    tokens: NotRequired[int]
    """The size of the conversation after this step, as the provider counted it."""


def begin(prompt: Prompt, records: Sequence[Record]) -> Record:
    """The first step of a conversation, which stands in for any earlier one."""
    record = _record(prompt, prompt.screen)
    texts = _user_words(prompt)
    if records:
        said = [line for earlier in (*records, record) for line in earlier["dialogue"]]
        mishaps = [later["setbacks"] for later in (*records[1:], record)]
        earlier = prompt.steps[: len(records)]
        texts = [history_text.recap(said, earlier, mishaps), record["setbacks"]]
    message = _message(texts)
    image = {"type": "input_image", "image_url": prompt.screen, "detail": "original"}
    message["content"].append(image)
    record["sent"] = [message]
    record["opening"] = {
        "instructions": prompts.instructions(prompt.briefing, may_ask=prompt.may_ask),
        "tools": prompts.tools(may_ask=prompt.may_ask),
    }
    return record


def go_on(prompt: Prompt, last: Record) -> Record:
    record = _record(prompt, last["seen"])
    items = [item for item in last["output"] if is_call(item)]
    results = {
        item["call_id"]: [r for r in prompt.results if item_of(r.call) == item["call_id"]]
        for item in items
    }
    notes = [record["setbacks"]]
    if unapproved := [item for item in items if _unapproved(item, results[item["call_id"]])]:
        # The API takes no answer to such a call unless its checks are acknowledged.
        record["withdraws"] = True
        asked = json.dumps([batch_of(item) for item in unapproved], sort_keys=True)
        notes = [prompts.WITHDRAWN.format(asked), *notes, *history_text.exchanged(prompt)]
        items = []
    for item in items:
        if item["type"] == "computer_call":
            record["seen"] = prompt.screen
            record["sent"].append(_screenshot(item, prompt.screen))
        else:
            record["sent"].append(_function_output(item, results[item["call_id"]][0]))
    if record["seen"] != prompt.screen:
        # Only the first message may hold an image.
        notes.append(prompts.SCREEN_CHANGED)
    record["sent"] += [_message(texts) for texts in (notes, _user_words(prompt)) if any(texts)]
    record["sent"] = record["sent"] or [_message([prompts.GO_ON])]
    return record


def current(records: Sequence[Record]) -> Sequence[Record]:
    """The records of the latest conversation."""
    start = next(n for n in reversed(range(len(records))) if "opening" in records[n])
    return records[start:]


def input_of(
    records: Sequence[Record], keep: int, urls_of: Callable[[Iterable[str]], dict[str, str]]
) -> list[Json]:
    """Old screenshots go `keep` at a time, since each change restarts the provider's cache."""
    items: list[Json] = []
    for record, following in zip(records, [*records[1:], None], strict=True):
        items += json.loads(json.dumps(record["sent"]))
        if not (following and following.get("withdraws")):
            items += record["output"]
    images = [image for item in items for image in _images(item)]
    dropped = max(0, len(images) // keep - 1) * keep
    urls = urls_of(image["image_url"] for image in images[dropped:])
    for number, image in enumerate(images):
        image["image_url"] = urls[image["image_url"]] if number >= dropped else _BLANK
    return items


def _images(item: Json) -> list[Json]:
    if item["type"] == "computer_call_output":
        return [item["output"]]
    parts = item["content"] if item.get("role") == "user" else []
    return [part for part in parts if part["type"] == "input_image"]


def _record(prompt: Prompt, seen: str) -> Record:
    return Record(
        format=1,
        sent=[],
        seen=seen,
        dialogue=history_text.dialogue(prompt),
        setbacks=history_text.setbacks(prompt.results),
        output=[],
    )


def _unapproved(item: Json, results: Sequence[CallResult]) -> bool:
    approved = any(result.approved and result.call.safety_checks for result in results)
    return bool(item.get("pending_safety_checks")) and not approved


def _screenshot(item: Json, frame: str) -> Json:
    # Without `detail`, which the SDK's types lack, the API may shrink the image and the points.
    image = {"type": "computer_screenshot", "image_url": frame, "detail": "original"}
    output = {"type": "computer_call_output", "call_id": item["call_id"], "output": image}
    if checks := item.get("pending_safety_checks"):
        output["acknowledged_safety_checks"] = checks
    return output


def _function_output(item: Json, result: CallResult) -> Json:
    if result.status != "ok":
        text = history_text.shortfall(result)
    else:
        text = result.text if isinstance(result.call.action, Ask) else prompts.FAILURE_REPORTED
    return {"type": "function_call_output", "call_id": item["call_id"], "output": text}


def _user_words(prompt: Prompt) -> list[str]:
    return [words for words in prompt.messages if words.strip()]


def _message(texts: Sequence[str]) -> Json:
    content = [{"type": "input_text", "text": text} for text in texts if text]
    return {"type": "message", "role": "user", "content": content}
