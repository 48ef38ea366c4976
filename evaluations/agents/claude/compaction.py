"""Keeps a long session within the limits of one request.

Signed thinking forbids dropping old screenshots, and clearing them on the server does not shrink
the upload. So the conversation is replaced whole: by the user's words and the model's own notes.
"""

import json
from collections.abc import Sequence

from evaluations.agents.claude import prompts
from evaluations.agents.claude.client import StepRequests
from evaluations.agents.claude.models import image_tokens
from evaluations.agents.claude.records import (
    Json,
    Preamble,
    Record,
    Restart,
    assistant_content,
    conversation,
    conversation_start,
    image_names,
    text_block,
    tool_uses,
    written,
)
from evaluations.agents.claude.replies import usage_of
from evaluations.agents.claude.request import Request
from evaluations.agents.claude.settings import Settings
from evaluations.agents.shared.retrying import TooLargeError
from vmcontrol.scaling import View

# Of the API's 32 MB. The whole conversation is uploaded at every step, so less is also faster.
_REQUEST_BYTES = 24_000_000
# A conversation that begins near the threshold would otherwise be cleared at every step.
_LEAST_GROWTH_TOKENS = 15_000
_LOGGED_STEPS = 40
_LOGGED_CHARACTERS = 400
_KEPT_NOTES_CHARACTERS = 16_000


def is_full(
    request: Request, records: Sequence[Record], sent: list[Json], view: View, settings: Settings
) -> bool:
    """Whether `request`, which adds `sent` to the conversation, is too near a limit."""
    if request.size > _REQUEST_BYTES or request.images > settings.traits.images_per_request:
        return True
    counted = [record for record in records[conversation_start(records) :] if record["replies"]]
    if not counted:
        return False
    added = len(json.dumps(sent)) // 3 + len(list(image_names(sent))) * image_tokens(view.size)
    threshold = max(settings.options.compact_at, _tokens(counted[0]) + _LEAST_GROWTH_TOKENS)
    return _tokens(counted[-1]) + added > threshold


def take_notes(
    requests: StepRequests, preamble: Preamble, records: Sequence[Record], results: list[Json]
) -> Restart:
    """Have the model sum up its work. `results` answer its latest calls."""
    ask = {"role": "user", "content": [*results, text_block(prompts.SUMMARY_REQUEST)]}
    messages = [*conversation(records), ask]
    replies: list[Json] = []
    try:
        replies = requests.turn(preamble, messages)
        if tool_uses(replies):
            # Not the first choice, because changing `tool_choice` forfeits the cache.
            replies = requests.turn(preamble, messages, tool_choice={"type": "none"})
    except TooLargeError:
        replies = []
    notes = written(replies, "text") if assistant_content(replies) else ""
    return Restart(notes=notes or _notes_from_log(records), replies=replies)


def _tokens(record: Record) -> int:
    """The size of the conversation after this step, as the provider counted it."""
    return usage_of(record["replies"][-1]).tokens


def _notes_from_log(records: Sequence[Record]) -> str:
    start = conversation_start(records)
    lines = []
    if restart := records[start].get("restart"):
        lines.append(restart["notes"][:_KEPT_NOTES_CHARACTERS])
    lines.append(prompts.NOTES_FROM_LOG)
    for record in records[start:][-_LOGGED_STEPS:]:
        calls = [
            f"{use['name']} {json.dumps(use['input'], sort_keys=True, ensure_ascii=False)}"
            for use in tool_uses(record["replies"])
        ]
        line = " ".join([written(record["replies"], "text"), *calls]).strip()
        lines.append(f"- {line[:_LOGGED_CHARACTERS]}")
    return "\n".join(lines)
