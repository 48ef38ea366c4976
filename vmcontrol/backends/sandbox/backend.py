"""The life of a sandbox desktop."""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vmcontrol.backends.sandbox import cap as capping
from vmcontrol.backends.sandbox import cgroup
from vmcontrol.backends.sandbox.cap import Cap
from vmcontrol.backends.sandbox.diagnosis import diagnose
from vmcontrol.backends.sandbox.folder import DesktopFolder
from vmcontrol.backends.sandbox.launcher import launch
from vmcontrol.desktop import ConnectedDesktop
from vmcontrol.errors import DesktopError
from vmcontrol.files import locked
from vmcontrol.guest.software import NEED_A_SYSTEM, take_inventory
from vmcontrol.guest.versions import host_facts
from vmcontrol.images import ImageStore
from vmcontrol.interfaces import (
    Capability,
    Desktop,
    DesktopSpec,
    Diagnosis,
    Ending,
    ImageInfo,
    Request,
    Software,
)
from vmcontrol.naming import check_name, check_size, is_name, named_folders
from vmcontrol.processes import Process
from vmcontrol.proxy.control import SYSTEM_HOSTS, Proxy, check_rules
from vmcontrol.proxy.folder import GuestAddress

_ENDING_SECONDS = 10


class SandboxBackend:
    """Implements `Backend` and `Proxying`. `state_dir`, for its records, is for it alone.

    A desktop of one of `images` sees that image's files, and none of the host's. One with no image
    sees the host's `/usr` and a few parts of `/etc`. `state_dir` and the folders in `hidden` stay
    out of sight even if they lie there. Proxies look names up in `hosts_file` first.
    A desktop that passes `cap` is ended.
    """

    def __init__(
        self,
        state_dir: Path,
        images: ImageStore | None = None,
        *,
        hidden: Sequence[Path] = (),
        hosts_file: Path = SYSTEM_HOSTS,
        cap: Cap | None = None,
    ) -> None:
        self._cap = cap or Cap()
        self._hosts_file = hosts_file
        self._images = images
        self._state_dir = state_dir.absolute()
        self._hidden = [self._state_dir, *(path.absolute() for path in hidden)]

    def capabilities(self, image: str = "") -> frozenset[Capability]:
        return frozenset()

    def software(self, image: str = "") -> Software | None:
        found = self._store().with_tree(image).software if image else take_inventory(Path("/"))
        return found and replace(
            found, programs=tuple(name for name in found.programs if name not in NEED_A_SYSTEM)
        )

    def images(self) -> list[ImageInfo]:
        names = self._images.names() if self._images else []
        return [info for name in names if (info := self._describe_image(name))]

    def room(self, spec: DesktopSpec) -> int | None:
        check_rules(spec.network)
        if spec.image:
            self._store().with_tree(spec.image)
        return None

    def start(self, name: str, spec: DesktopSpec) -> Desktop:
        folder = self._folder(name)
        check_size(spec)
        check_rules(spec.network)
        try:
            self._state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.path.exists():
                raise DesktopError(f"a desktop named {name!r} exists already")
            folder.path.mkdir(mode=0o700)
            try:
                proxy = Proxy(folder.path)
                with locked(folder.path), proxy.starting(spec.network, self._hosts_file) as connect:
                    self._launch(folder, spec)
                    connect(GuestAddress(socket_name="guest"))
                return self.attach(name)
            except BaseException:
                self.destroy(name)
                raise
        except OSError as error:
            raise DesktopError(f"the desktop did not start: {error}") from error

    def attach(self, name: str) -> Desktop:
        folder = self._folder(name)
        if not folder.path.is_dir():
            raise DesktopError(f"there is no desktop named {name!r}")
        with suppress(FileNotFoundError), locked(folder.path):
            for init in filter(Process.is_running, folder.processes()[:1]):
                capping.watch(folder, init, self._cap)
        Proxy(folder.path).revive()
        return ConnectedDesktop(lambda: folder.connect("screen"), lambda: folder.connect("guest"))

    def requests(self, name: str, cursor: int) -> tuple[list[Request], int]:
        return Proxy(self._state_dir / check_name(name)).requests(cursor)

    def destroy(self, name: str) -> None:
        if not is_name(name):
            return
        folder = self._folder(name)
        try:
            with suppress(FileNotFoundError), locked(folder.path):
                Proxy(folder.path).stop()
                processes = folder.processes()
                if processes:
                    # The kernel ends a whole sandbox with its process 1; bubblewrap then leaves.
                    processes[0].kill()
                for process in processes:
                    process.wait()
                if group := folder.cgroup():
                    cgroup.remove(group)
                shutil.rmtree(folder.path)
            if self._images:
                self._images.free_unused()
        except OSError as error:
            raise DesktopError(f"cannot destroy the desktop {name!r}: {error}") from error

    def names(self) -> list[str]:
        return named_folders(self._state_dir)

    def describe(self, name: str) -> dict[str, str]:
        return self._folder(name).facts() if is_name(name) else {}

    def explain(self, name: str) -> str:
        return self._folder(name).passed_cap() if is_name(name) else ""

    def ending(self, name: str) -> Ending:
        folder = self._folder(name)
        # The screen goes a moment before the rest.
        deadline = time.monotonic() + _ENDING_SECONDS
        while not folder.passed_cap() and not folder.has_ended():
            if time.monotonic() > deadline:
                return "unknown"
            time.sleep(0.02)
        if folder.passed_cap():
            return "capped"
        return "inside" if folder.ended_by_itself() else "outside"

    def diagnose(self) -> list[Diagnosis]:
        return [*diagnose(), capping.diagnose(self._cap)]

    def shut_down(self) -> None:
        pass

    def _launch(self, folder: DesktopFolder, spec: DesktopSpec) -> None:
        if not spec.image:
            launch(folder, spec, self._hidden, self._cap)
            folder.record_facts(host_facts())
            return
        with self._store().holding(spec.image) as (image, tree):
            launch(folder, spec, self._hidden, self._cap, tree.resolve())
        folder.record_facts(image.facts())

    def _store(self) -> ImageStore:
        if not self._images:
            raise DesktopError("this sandbox backend was given no folder of images")
        return self._images

    def _describe_image(self, name: str) -> ImageInfo | None:
        """None for an added disk."""
        try:
            if not self._store().get(name).is_built:
                return None
            image = self._store().with_tree(name)
        except (DesktopError, OSError) as error:
            return ImageInfo(name, "", problem=str(error))
        detail = image.description or "Built from a recipe"
        return ImageInfo(name, detail, added_at=image.added_at, build=image.build)

    def _folder(self, name: str) -> DesktopFolder:
        return DesktopFolder(self._state_dir / check_name(name))
