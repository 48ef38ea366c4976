"""The user message of a step: results first, then the user's words, and the present screen."""

from collections.abc import Sequence

from evaluations.agents.base import Prompt
from evaluations.agents.claude import prompts
from evaluations.agents.claude.calls import is_computer_call
from evaluations.agents.claude.images import Pictures
from evaluations.agents.claude.records import DIALOGUE, Json, image_block, text_block
from evaluations.agents.claude.results import Report
from evaluations.agents.shared.history_text import exchanged
from evaluations.protocol.calls import Ask, EndTurn, Invalid
from vmcontrol.actions import CursorPosition, Screenshot, Zoom


def next_message(
    prompt: Prompt, reports: Sequence[Report], pictures: Pictures, seen: str | None
) -> list[Json]:
    """`seen` is the frame that the model saw last."""
    content = result_blocks(reports) + _user_words(prompt)
    is_news = _last_shown(reports, seen) != prompt.screen
    last = reports[-1] if reports else None
    # An error result may hold only text, and text after the results provokes empty replies.
    if last and last.use and is_computer_call(last.use) and not last.is_error:
        inside = content[len(reports) - 1]["content"]
        action = last.result.call.action
        if is_news:
            label = [text_block(prompts.SCREEN_NOW)] if inside[-1]["type"] == "image" else []
            inside += [*label, image_block(pictures.of(prompt.screen).name)]
        elif not isinstance(action, Screenshot | Zoom | CursorPosition):
            inside.append(text_block(prompts.SCREEN_UNCHANGED))
    elif is_news:
        content.append(image_block(pictures.of(prompt.screen).name))
    return content or [text_block(prompts.GO_ON)]


def opening_message(
    prompt: Prompt, reports: Sequence[Report], pictures: Pictures, notes: str
) -> list[Json]:
    """The message with which a cleared conversation begins again."""
    content = [text_block(prompts.RESTART), DIALOGUE]
    content += [text_block(line) for line in exchanged(prompt)]
    content.append(text_block(prompts.NOTES.format(notes)))
    # What was asked and answered is in the dialogue above.
    actions = [report for report in reports if report.is_error or not _is_speech(report)]
    if actions:
        content.append(text_block(prompts.LATEST_RESULTS))
    for report in actions:
        content += [text_block(f"{report.result.call.action.action}:"), *report.content]
    content += _words_of(actions)
    if words := _user_words(prompt):
        content += [text_block("The user now says:"), *words]
    if _last_shown(reports, None) != prompt.screen:
        content += [text_block(prompts.SCREEN_NOW), image_block(pictures.of(prompt.screen).name)]
    return content


def result_blocks(reports: Sequence[Report]) -> list[Json]:
    blocks = []
    for report in reports:
        if report.use:
            block: Json = {
                "type": "tool_result",
                "tool_use_id": report.use["id"],
                "content": list(report.content),
            }
            if toolset := report.use.get("toolset_name"):
                block["toolset_name"] = toolset
            if report.is_error:
                block["is_error"] = True
            blocks.append(block)
        elif isinstance(action := report.result.call.action, Invalid):
            # The reply as a whole was at fault, so there is no call to answer.
            blocks.append(text_block(action.error))
    return blocks + _words_of(reports)


def _words_of(reports: Sequence[Report]) -> list[Json]:
    return [text_block(report.words) for report in reports if report.words]


def _is_speech(report: Report) -> bool:
    return isinstance(report.result.call.action, Ask | EndTurn)


def _user_words(prompt: Prompt) -> list[Json]:
    return [text_block(words) for words in prompt.messages if words.strip()]


def _last_shown(reports: Sequence[Report], before: str | None) -> str | None:
    return next((report.shows for report in reversed(reports) if report.shows), before)
