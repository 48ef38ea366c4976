"""What became of the model's calls, as the model is to hear it."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaluations.agents.claude import prompts
from evaluations.agents.claude.calls import is_computer_call
from evaluations.agents.claude.images import Picture, Pictures
from evaluations.agents.claude.records import Json, image_block, text_block
from evaluations.agents.shared.history_text import shortfall
from evaluations.protocol.calls import Ask, CallResult, EndTurn
from vmcontrol.actions import CursorPosition, Screenshot, Zoom
from vmcontrol.scaling import View

# With the present screen beside them, the images of one batch always fit in a request.
_IMAGES_PER_BATCH = 20
_BYTES_PER_BATCH = 9_000_000
_REFUSED_WITH_A_REASON = "The user refused this action: "


@dataclass(frozen=True)
class Report:
    result: CallResult
    use: Json | None
    """The `tool_use` block, if the call came from one."""
    content: list[Json]
    shows: str | None
    """The native frame, if the content shows all of it."""
    words: str
    """The user's. They go after the results: inside one, they may be taken for an injection."""

    @property
    def is_error(self) -> bool:
        return self.result.status != "ok"


def make_reports(
    results: Sequence[CallResult], uses: Sequence[Json], view: View, pictures: Pictures | None
) -> list[Report]:
    """Without `pictures`, the reports are text alone."""
    by_id = {use["id"]: use for use in uses}
    chosen = _choose_pictures(results, pictures) if pictures else {}
    reports = []
    computer_failed = False
    for index, result in enumerate(results):
        use = by_id.get(result.call.id)
        on_computer = use is not None and is_computer_call(use)
        shows = None
        words = _users_words(result)
        if words:
            answered = result.status == "ok"
            block = text_block(prompts.ANSWER_FOLLOWS if answered else prompts.REASON_FOLLOWS)
        elif index in chosen:
            block = image_block(chosen[index].name)
            shows = result.image if isinstance(result.call.action, Screenshot) else None
        elif result.status == "skipped" and on_computer and computer_failed:
            block = text_block(prompts.AFTER_FAILURE)
        else:
            block = text_block(_describe(result, view))
        computer_failed |= on_computer and result.status in ("failed", "refused")
        reports.append(Report(result, use, [block], shows, words))
    return reports


def _users_words(result: CallResult) -> str:
    answered = result.status == "ok" and isinstance(result.call.action, Ask)
    refused = result.status == "refused" and result.text.startswith(_REFUSED_WITH_A_REASON)
    return result.text if (answered or refused) and result.text.strip() else ""


def _choose_pictures(results: Sequence[CallResult], pictures: Pictures) -> dict[int, Picture]:
    """The pictures that the calls asked for, by position. The latest are kept."""
    chosen: dict[int, Picture] = {}
    total = 0
    for index, result in reversed(list(enumerate(results))):
        action = result.call.action
        if result.status == "ok" and result.image and isinstance(action, Screenshot | Zoom):
            picture = pictures.of(result.image, action.region if isinstance(action, Zoom) else None)
            total += picture.file_size
            if total > _BYTES_PER_BATCH or len(chosen) == _IMAGES_PER_BATCH:
                break
            chosen[index] = picture
    return chosen


def _describe(result: CallResult, view: View) -> str:
    if result.status != "ok":
        return shortfall(result)
    match result.call.action:
        case Ask():
            return "The user gave no answer."
        case EndTurn():
            return prompts.FAILURE_REPORTED
        case Screenshot() | Zoom():
            return prompts.IMAGE_LEFT_OUT
        case CursorPosition() if result.text:
            return view.cursor_report(result.text)
        case _:
            return result.text.strip() or "OK"
