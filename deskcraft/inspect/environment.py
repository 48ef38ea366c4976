"""A desktop as one of Inspect's sandbox environments."""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, overload

import anyio
from inspect_ai.util import (
    ExecResult,
    SandboxEnvironment,
    sandbox,
    sandboxenv,
)
from pydantic import BaseModel

from deskcraft.inspect import host
from deskcraft.inspect.options import BackendName, DesktopOptions, read_options
from deskcraft.inspect.shell import Shell
from deskcraft.inspect.threads import cancellable, in_thread
from evaluations.checks.blame import loss
from evaluations.protocol.events import SessionEnded
from vmcontrol.errors import DesktopError, NoRoomError
from vmcontrol.interfaces import Backend, Desktop, Observation

if TYPE_CHECKING:
    from deskcraft.inspect.episode import Episode

TYPE = "deskcraft"
_CLEAN_UP = f"inspect sandbox cleanup {TYPE}"
_POLL_SECONDS = 0.2
_ROOM_POLL_SECONDS = 2

Config = BaseModel | str | None
_Result = TypeVar("_Result")

_started: dict[str, DesktopOptions] = {}
"""This process's desktops by name, from before their start until they are destroyed."""


@sandboxenv(name=TYPE)
class DesktopEnvironment(SandboxEnvironment):
    def __init__(self, name: str, options: DesktopOptions, desktop: Desktop) -> None:
        super().__init__()
        self.name = name
        self.options = options
        self.desktop = desktop
        self.backend = host.backend(options.backend)
        self.seen: Observation | None = None
        """The screen after the latest action, if it has been looked at."""
        self.looks_are_provisional = False
        """Set while the solver can ask the model again, should a look prove too soon."""
        self.episode: Episode | None = None
        self.input_at: float | None = None
        """When the model's latest input or command started, or finished."""
        self.lost: SessionEnded | None = None
        """Set once the desktop has gone in a way that counts against the model."""
        has_sudo = "sudo" in self.backend.capabilities(options.image)
        self._shell = Shell(desktop.guest, has_sudo=has_sudo)

    @classmethod
    def default_concurrency(cls) -> int:
        return 4

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return read_options(config)

    @classmethod
    async def task_init(cls, task_name: str, config: Config) -> None:
        """Fail once, before any sample, if no such desktop could ever start."""
        options = read_options(config)
        await in_thread(lambda: host.backend(options.backend).room(options.spec))

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Config, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        options = read_options(config)
        backend, name = host.backend(options.backend), f"inspect-{secrets.token_hex(6)}"
        _started[name] = options
        try:
            await cancellable(lambda cancel: _start_when_there_is_room(backend, name, cancel))
            environment = await in_thread(lambda: cls(name, options, backend.attach(name)))
            await environment.observe()
        except BaseException:
            await _destroy(name)
            raise
        return {"default": environment}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: Config,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for each in environments.values():
            environment = each.as_type(DesktopEnvironment)
            environment.desktop.close()
            await _destroy(environment.name)

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Config, cleanup: bool) -> None:
        options = read_options(config)
        for name in [name for name, own in _started.items() if own == options]:
            if cleanup:
                await _destroy(name)
            else:
                del _started[name]
                print(f"A desktop is still running. To end it: {_CLEAN_UP} {name}")
        with anyio.CancelScope(shield=True):
            await in_thread(host.backend(options.backend).shut_down)

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:  # noqa: A002 (Inspect's name)
        backends = [host.backend(kind) for kind in get_args(BackendName)]
        found = [(each, name) for each in backends for name in each.names() if id in (None, name)]
        if id and not found:
            raise SystemExit(f"There is no desktop named {id!r}.")
        for backend, name in found:
            backend.destroy(name)
            print(f"Destroyed {name}")
        for backend in backends:
            backend.shut_down()

    async def observe(self) -> Observation:
        """The screen once the desktop has finished reacting."""
        look = partial(self.desktop.observe, provisional=self.looks_are_provisional)
        self.seen = await cancellable(look)
        return self.seen

    async def observed_too_soon(self) -> bool:
        await cancellable(self.desktop.await_timers)
        return await in_thread(self.desktop.observed_too_soon)

    def note_input(self) -> None:
        if self.episode:
            self.input_at = time.monotonic()

    async def blame(self, error: DesktopError) -> SessionEnded:
        """Raises the error again if it is the infrastructure's, which makes it the sample's."""
        if not self.lost:
            if self.input_at is None:
                raise error
            since = time.monotonic() - self.input_at
            ending = await in_thread(lambda: self.backend.ending(self.name))
            cause = self.backend.explain(self.name) if ending == "capped" else str(error)
            end = loss(ending, since, cause)
            if end.blame == "infrastructure":
                raise error
            self.lost = end
        return self.lost

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,  # noqa: A002 (Inspect's name)
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        stdin = _encoded(input or b"")
        return await self._change(
            lambda: self._shell.run(cmd, stdin, cwd or "", env or {}, user, timeout)
        )

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        await self._change(lambda: self._shell.write(file, _encoded(contents), user))

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        content = await in_thread(lambda: self._shell.read(file, user), abandon=True)
        return content.decode() if text else content

    async def _change(self, work: Callable[[], _Result]) -> _Result:
        self.note_input()
        try:
            return await in_thread(work, abandon=True)
        finally:
            self.note_input()


def current_environment() -> DesktopEnvironment:
    try:
        return sandbox().as_type(DesktopEnvironment)
    except (ProcessLookupError, TypeError):
        raise RuntimeError(f"This needs a running desktop: a sandbox of type {TYPE}.") from None


def _start_when_there_is_room(backend: Backend, name: str, cancel: Event) -> None:
    while not cancel.is_set():
        ours_are_running = any(other in _started for other in backend.names())
        try:
            _start(backend, name, cancel)
        except NoRoomError as error:
            if not (ours_are_running or any(other in _started for other in backend.names())):
                raise DesktopError(
                    f"{error}, by another run. If that has ended, run `{_CLEAN_UP}`"
                ) from None
            cancel.wait(_ROOM_POLL_SECONDS)
        else:
            return


def _start(backend: Backend, name: str, cancel: Event) -> None:
    """A boot can take minutes, and only destroying its desktop cuts it short."""
    with ThreadPoolExecutor(1) as pool:
        start = pool.submit(backend.start, name, _started[name].spec)
        while not wait([start], _POLL_SECONDS).done:
            if cancel.is_set():
                with suppress(DesktopError):
                    backend.destroy(name)
    start.result().close()


async def _destroy(name: str) -> None:
    if options := _started.get(name):
        with anyio.CancelScope(shield=True):
            await in_thread(lambda: host.backend(options.backend).destroy(name))
        _started.pop(name, None)


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
