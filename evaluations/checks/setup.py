"""Running a task's steps on a desktop."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from threading import Event, Thread
from typing import Any

from evaluations.checks import downloads, tabs
from evaluations.checks.display import describe_exit, shorten
from evaluations.checks.getters import text_mode
from evaluations.checks.history import replace_history
from evaluations.checks.original_scripts import OriginalScripts
from evaluations.checks.windows import launch_and_wait
from evaluations.packs import Assets, PackError, TaskSpec, steps
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import CommandResult, Desktop, Guest

COMMAND_SECONDS = 120.0
RETRY_SECONDS = 0.3
_NO_SUCH_PROGRAM = 127
CLIENT_PASSWORD = "password"
"""That of `user` in the public tasks' image. The sandbox has no sudo to give it to."""


class SetupError(Exception):
    """A step failed. The message names its number, its type and the cause."""

    def __init__(self, message: str, step: steps.Step | None = None, cause: str = "") -> None:
        """`step` and `cause` are given if it failed on the desktop."""
        super().__init__(message)
        self.step = step
        self.cause = cause


@dataclass(frozen=True)
class _Context:
    assets: Assets
    desktop: Desktop
    guest: Guest
    cancel: Event
    outputs: dict[str, bytes]


def set_up(
    task: TaskSpec,
    assets: Assets,
    desktop: Desktop,
    cancel: Event,
    outputs: dict[str, bytes] | None = None,
) -> list[str]:
    """Run the task's `config` and return its warnings. Setting `cancel` ends it early."""
    outputs = {} if outputs is None else outputs
    warnings = list(run_steps(task.config, assets, desktop, desktop.guest, cancel, outputs))
    if not cancel.is_set():
        outputs |= OriginalScripts(task, assets, outputs).notes(desktop.guest)
    return warnings


def run_steps(
    sequence: Iterable[steps.Step],
    assets: Assets,
    desktop: Desktop,
    guest: Guest,
    cancel: Event,
    outputs: dict[str, bytes],
) -> Iterable[str]:
    """Run each step, yielding the warnings. `outputs` gains the streams that steps name."""
    context = _Context(assets, desktop, guest, cancel, outputs)
    for step in sequence:
        if cancel.is_set():
            return
        if step.parameters is None:
            raise SetupError(step.refusal)
        try:
            warning = _RUNNERS[type(step.parameters)](step.parameters, context)
        except GuestCommandError as error:
            cause = shorten(str(error))
            raise SetupError(f"{step}: {cause}", step, cause) from None
        except PackError as error:
            raise SetupError(f"{step}: {shorten(str(error))}") from None
        except downloads.DownloadError as error:
            if not cancel.is_set():
                raise SetupError(f"{step}: {error}") from None
            return
        if warning:
            yield f"{step}: {warning}"


def _execute(step: steps.Execute, context: _Context) -> str | None:
    command = _fill_placeholders(step.command, context.desktop.size)
    deadline = time.monotonic() + COMMAND_SECONDS
    while result := _run_unless_cancelled(command, step.shell, context):
        for name, text in ((step.stdout, result.stdout), (step.stderr, result.stderr)):
            if name:
                context.outputs[name] = text_mode(text).encode()
        if step.until is None or step.until == steps.Until():
            if step.shell and result.returncode == _NO_SUCH_PROGRAM:
                raise GuestCommandError(describe_exit(result))
            return describe_exit(result) if result.returncode else None
        if _is_met(step.until, result) or context.cancel.wait(RETRY_SECONDS):
            break
        if time.monotonic() >= deadline:
            cause = f"until was not met in {COMMAND_SECONDS:g} seconds; {describe_exit(result)}"
            raise GuestCommandError(cause)
    return None


def _run_unless_cancelled(
    command: str | list[str], shell: bool, context: _Context
) -> CommandResult | None:
    """A cancelled command is left to end with its desktop."""
    outcome: Future[CommandResult] = Future()

    def run() -> None:
        guest = context.guest
        try:
            outcome.set_result(guest.run(command, shell=shell, timeout=COMMAND_SECONDS))
        except Exception as error:  # noqa: BLE001 - raised again in the waiting thread
            outcome.set_exception(error)

    Thread(target=run, name="setup-command", daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        if context.cancel.is_set():
            return None
    return outcome.result()


def _is_met(until: steps.Until, result: CommandResult) -> bool:
    return (
        result.returncode == until.returncode
        or (until.stdout is not None and until.stdout in result.stdout)
        or (until.stderr is not None and until.stderr in result.stderr)
    )


def _fill_placeholders(command: str | tuple[str, ...], size: tuple[int, int]) -> str | list[str]:
    width, height = size
    values = {
        "{CLIENT_PASSWORD}": CLIENT_PASSWORD,
        "{SCREEN_WIDTH}": width,
        "{SCREEN_HEIGHT}": height,
        "{SCREEN_WIDTH_HALF}": width // 2,
        "{SCREEN_HEIGHT_HALF}": height // 2,
    }

    def fill(text: str) -> str:
        for placeholder, value in values.items():
            text = text.replace(placeholder, str(value))
        return text

    return fill(command) if isinstance(command, str) else [fill(word) for word in command]


def _launch(step: steps.Launch, context: _Context) -> str | None:
    return launch_and_wait(context.desktop, context.guest, step, context.cancel)


def _open(step: steps.Open, context: _Context) -> None:
    context.guest.open_file(step.path)


def _sleep(step: steps.Sleep, context: _Context) -> None:
    context.cancel.wait(step.seconds)


def _activate_window(step: steps.ActivateWindow, context: _Context) -> str | None:
    def activate() -> bool:
        guest = context.guest
        return guest.activate_window(step.window_name, strict=step.strict, by_class=step.by_class)

    if activate():
        return None
    # A program that has just started may not have given its window a title yet.
    context.desktop.observe(context.cancel)
    return None if activate() else f"no window matches {shorten(step.window_name, 200)!r}"


def _upload_file(step: steps.UploadFile, context: _Context) -> None:
    for file in step.files:
        if not context.cancel.is_set():
            context.guest.put_file(file.path, context.assets.read(file.local_path))


def _download(step: steps.Download, context: _Context) -> None:
    for file in step.files:
        if not context.cancel.is_set():
            content = downloads.fetch(file.url, context.assets, context.cancel)
            context.guest.put_file(file.path, content)


def _close_window(step: steps.CloseWindow, context: _Context) -> str | None:
    guest = context.guest
    if not guest.close_window(step.window_name, strict=step.strict, by_class=step.by_class):
        return f"no window matches {shorten(step.window_name, 200)!r}"
    context.desktop.observe(context.cancel)
    return None


def _open_tabs(step: steps.OpenTabs, context: _Context) -> None:
    tabs.open_tabs(context.desktop, step.urls_to_open, context.cancel)


def _close_tabs(step: steps.CloseTabs, context: _Context) -> str | None:
    absent = tabs.close_tabs(context.desktop, step.urls_to_close, context.cancel)
    return f"no tab shows {shorten(', '.join(absent), 200)}" if absent else None


def _browse_history(step: steps.BrowseHistory, context: _Context) -> None:
    replace_history(context.guest, step.history)


_RUNNERS: dict[type[steps.Parameters], Callable[[Any, _Context], str | None]] = {
    steps.ActivateWindow: _activate_window,
    steps.BrowseHistory: _browse_history,
    steps.CloseTabs: _close_tabs,
    steps.CloseWindow: _close_window,
    steps.Download: _download,
    steps.Execute: _execute,
    steps.Launch: _launch,
    steps.Open: _open,
    steps.OpenTabs: _open_tabs,
    steps.Sleep: _sleep,
    steps.UploadFile: _upload_file,
}
assert _RUNNERS.keys() == set(steps.STEP_TYPES.values()), "every step needs a runner"
