"""What this host's backends can start now."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from evaluations.fleet import backends
from evaluations.packs.needs import unmet
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Backend, DesktopSpec, NetworkMode, NetworkRules, Software

_MODES: tuple[NetworkMode, ...] = get_args(NetworkMode)


class Offer(BaseModel):
    image: str = ""
    """Empty for the backend's default."""
    problem: str = ""
    """Why no such desktop can start, if so."""
    room: int | None = None
    capabilities: list[str] = []
    software: Software | None = None
    """None where it is not known: a task then finds out at its setup."""
    network_problems: dict[str, str] = {}
    """For each mode of network rules, why it cannot be enforced. Empty if it can."""
    detail: str = ""
    size_bytes: int | None = None
    added_at: datetime | None = None
    build: str = ""

    def lacks(self, needs: list[str], network: str = "default") -> list[str]:
        return unmet(needs, self.capabilities, self.software, network)

    def problem_with(self, network: str) -> str:
        """Why no such desktop can start under this mode of network rules, if so."""
        if self.problem or network == "default":
            return self.problem
        return self.network_problems.get(network, "its host is too old to enforce network rules")


class BackendReport(BaseModel):
    name: str
    default: Offer
    images: list[Offer] = []
    free_bytes: int | None = None

    @property
    def problem(self) -> str:
        """What keeps the whole backend from working, such as a libvirt that is not installed."""
        is_shared = all(each.problem == self.default.problem for each in self.images)
        return self.default.problem if is_shared else ""

    def offer(self, image: str) -> Offer | None:
        return next((each for each in (self.default, *self.images) if each.image == image), None)


_remembered: ContextVar[dict[tuple[str, str], Offer]] = ContextVar("offers")


@contextmanager
def probing_once() -> Iterator[None]:
    """Meanwhile each desktop is probed once, for whoever plans hundreds of sessions."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


def probe(backend_name: str, image: str) -> Offer:
    known = _remembered.get({})
    if (backend_name, image) not in known:
        known[backend_name, image] = _probe(backend_name, image)
    return known[backend_name, image]


def _probe(backend_name: str, image: str) -> Offer:
    try:
        backend = backends.backend(backend_name)
        room = backend.room(DesktopSpec(image=image))
        capabilities, software = sorted(backend.capabilities(image)), backend.software(image)
        return Offer(
            image=image,
            room=room,
            capabilities=capabilities,
            software=software,
            network_problems={mode: _network_problem(backend, image, mode) for mode in _MODES},
        )
    except (DesktopError, OSError) as error:
        return Offer(image=image, problem=str(error))


def _network_problem(backend: Backend, image: str, mode: NetworkMode) -> str:
    try:
        backend.room(DesktopSpec(image=image, network=NetworkRules(mode)))
    except DesktopError as error:
        return str(error)
    return ""


def survey() -> list[BackendReport]:
    return [_report(name) for name in backends.KINDS]


def _report(name: str) -> BackendReport:
    try:
        images = [
            probe(name, image.name).model_copy(
                update={
                    "detail": image.detail,
                    "size_bytes": image.size_bytes,
                    "added_at": image.added_at,
                    "build": image.build,
                }
            )
            for image in backends.backend(name).images()
        ]
        free = _free_bytes(backends.kind(name).folder())
        return BackendReport(name=name, default=probe(name, ""), images=images, free_bytes=free)
    except Exception as error:  # noqa: BLE001 (a host must report its other backends)
        return BackendReport(name=name, default=Offer(problem=str(error) or repr(error)))


def _free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
