"""The computer tool."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

from inspect_ai.model import Content, ContentImage, ContentText
from inspect_ai.tool import Tool, ToolError, ToolResult, tool

from deskcraft.inspect.environment import DesktopEnvironment, current_environment
from deskcraft.inspect.threads import cancellable, in_thread
from deskcraft.inspect.tool_actions import picture, split, view_of
from evaluations.agents.shared.action_parts import native_action
from evaluations.agents.shared.data_urls import data_url
from vmcontrol.actions import Action, CursorPosition, gives_input
from vmcontrol.errors import DesktopError, GuestCommandError, InvalidActionError
from vmcontrol.interfaces import Observation, Performed
from vmcontrol.scaling import View

_SCREENSHOTS_KEPT = 3

ActionName = Literal[
    "screenshot", "zoom", "cursor_position", "left_click", "right_click", "middle_click",
    "double_click", "triple_click", "left_mouse_down", "left_mouse_up", "left_click_drag",
    "mouse_move", "scroll", "type", "key", "hold_key", "wait",
]  # fmt: skip


def _without_old_screenshots(
    index: int, total: int, content: str | list[Content], hints: Mapping[str, Any]
) -> str | list[Content]:
    keeps_all = hints.get("disable_computer_screenshot_truncation")
    if keeps_all or isinstance(content, str) or total - index <= _SCREENSHOTS_KEPT:
        return content
    gone = ContentText(text="An earlier screenshot is left out.")
    return [gone if isinstance(part, ContentImage) else part for part in content]


@tool(model_input=_without_old_screenshots)
def computer(scaled: bool = True) -> Tool:
    """Use the sample's desktop. With `scaled`, the model sees it at no more than 1366x768."""

    # With exactly the parameters of Inspect's own tool, providers use a model's native one.
    async def execute(
        action: ActionName | None = None,
        coordinate: list[int] | None = None,
        duration: float | None = None,
        region: list[int] | None = None,
        scroll_amount: int | None = None,
        scroll_direction: Literal["up", "down", "left", "right"] | None = None,
        start_coordinate: list[int] | None = None,
        text: str | None = None,
        repeat: int | None = None,
        press_enter: bool | None = None,
        clear_before_typing: bool | None = None,
        actions: list[dict[str, object]] | None = None,
    ) -> ToolResult:
        """Use a desktop's mouse and keyboard. Gives a screenshot once the desktop has reacted.

        Args:
            action: What to do.
            coordinate: The [x, y] pixel to click, scroll at, or move or drag to.
            duration: Seconds, for `wait` and `hold_key`.
            region: The [x0, y0, x1, y1] to look at closely, for `zoom`.
            scroll_amount: Clicks of the wheel, for `scroll`.
            scroll_direction: For `scroll`.
            start_coordinate: The [x, y] pixel at which `left_click_drag` starts.
            text: What to type, keys such as `ctrl+s`, or modifiers to hold during a click.
            repeat: How many times `key` presses.
            press_enter: Press Return after `type`.
            clear_before_typing: Have `type` replace the line at `coordinate`.
            actions: Several actions in order, each an object of the parameters above.
        """
        return await _use(dict(locals()), scaled)

    return execute


async def screenshot(view: View, seen: Observation, after: Action | None = None) -> ContentImage:
    return ContentImage(image=await in_thread(lambda: data_url(picture(seen.image, view, after))))


async def _perform(environment: DesktopEnvironment, action: Action) -> Performed:
    # First, so that input to a desktop that had already gone is not taken for the cause.
    environment.desktop.check_alive()
    try:
        return await cancellable(partial(environment.desktop.perform, action))
    finally:
        if gives_input(action):
            environment.note_input()


async def _use(arguments: dict[str, Any], scaled: bool) -> ToolResult:
    environment = current_environment()
    view = view_of(environment.desktop.size, scaled)
    try:
        for action in [native_action(given, view) for given in split(arguments)]:
            environment.seen = None
            done = await _perform(environment, action)
            seen = await environment.observe()
    except (InvalidActionError, GuestCommandError) as error:
        raise ToolError(str(error)) from None
    except DesktopError as error:
        raise ToolError((await environment.blame(error)).cause) from None
    words = view.cursor_report(done.text) if isinstance(action, CursorPosition) else done.text
    return [ContentText(text=words), await screenshot(view, seen, action)]
