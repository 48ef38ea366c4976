"""Lending machines to desktops."""

import os
import secrets
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from vmcontrol.backends.attach.folder import Lease, MachineFolder
from vmcontrol.backends.attach.machine import Machine
from vmcontrol.backends.attach.reset import run_reset, stop_reset
from vmcontrol.errors import DesktopError, NoRoomError
from vmcontrol.files import draft_folder, locked
from vmcontrol.foreign import ForeignDesktop, ForeignGuest, UnfitMachineError
from vmcontrol.guest.transport import Connect
from vmcontrol.interfaces import (
    Capability,
    Desktop,
    DesktopSpec,
    Diagnosis,
    Ending,
    ImageInfo,
    Software,
)
from vmcontrol.naming import check_name, check_size, named_folders
from vmcontrol.processes import Process
from vmcontrol.rfb.security import PasswordError

_PROBE_SECONDS = 5
_RETRY_SECONDS = 0.5


class AttachBackend:
    """Implements `Backend`, keeping its records in `state_dir`, which is for it alone.

    A machine is reset when a desktop starts, not when one ends, so no crash can skip the reset.
    It keeps its own screen size.
    """

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir.absolute()

    def add(self, machine: Machine) -> None:
        folder = MachineFolder(self._state_dir / check_name(machine.name, "a machine"))
        with self._changing():
            if folder.path.exists():
                raise DesktopError(f"a machine named {machine.name!r} exists already")
            for other in self._machines():
                if machine.vnc == other.vnc or machine.guest == other.guest:
                    raise DesktopError(f"the machine {other.name!r} has that address already")
            with draft_folder(self._state_dir / ".new") as draft:
                MachineFolder(draft).save(machine)
                draft.rename(folder.path)

    def remove(self, machine: str, *, force: bool = False) -> None:
        """Forget a machine. With `force`, a desktop that has it is destroyed."""
        with self._changing():
            folder = self._folder(machine)
            if (lease := folder.lease()) and not force:
                raise DesktopError(f"the desktop {lease.desktop!r} is using {machine!r}")
            stop_reset(folder.path)
            shutil.rmtree(folder.path)

    def capabilities(self, image: str = "") -> frozenset[Capability]:
        """For any free machine, what all of them can do."""
        declared = [m.capabilities for m in self._machines() if image in ("", m.name)]
        return frozenset.intersection(*declared) if declared else frozenset()

    def software(self, image: str = "") -> Software | None:
        return None

    def images(self) -> list[ImageInfo]:
        return [_describe_machine(folder) for folder in self._folders()]

    def room(self, spec: DesktopSpec) -> int:
        _refuse_rules(spec)
        return len(self._free(spec))

    def start(self, name: str, spec: DesktopSpec) -> Desktop:
        lease = Lease(desktop=check_name(name))
        check_size(spec)
        _refuse_rules(spec)
        return self._lend(lease, spec)

    @contextmanager
    def borrow(self, machine: str) -> Iterator[Desktop]:
        """Start as a session would. `names` leaves it out, so it is not swept up as an orphan."""
        lease = Lease(desktop=f"test-{secrets.token_hex(4)}", tester=Process.find(os.getpid()))
        try:
            with closing(
                self._lend(lease, DesktopSpec(image=self._folder(machine).name))
            ) as desktop:
                yield desktop
        finally:
            self.destroy(lease.desktop)

    def attach(self, name: str) -> Desktop:
        if not (held := self._holder(check_name(name))):
            raise DesktopError(f"there is no desktop named {name!r}")
        folder, lease = held
        if not lease.ready:
            raise DesktopError(f"the desktop {name!r} has not finished starting")
        return _connect(folder, lease)

    def destroy(self, name: str) -> None:
        """Frees the machine, and leaves it running."""
        with self._changing():
            if held := self._holder(name):
                held[0].release()
                stop_reset(held[0].path)

    def names(self) -> list[str]:
        leases = (folder.lease() for folder in self._folders())
        return sorted(lease.desktop for lease in leases if lease and not lease.tester)

    def describe(self, name: str) -> dict[str, str]:
        with suppress(DesktopError):
            if held := self._holder(name):
                machine = held[0].load()
                return {"machine": machine.name, "reset": "yes" if machine.reset else "no"}
        return {}

    def explain(self, name: str) -> str:
        try:
            if held := self._holder(name):
                ForeignGuest(held[0].load().connect_guest).check_ready(_PROBE_SECONDS)
        except DesktopError as error:
            return str(error)
        return ""

    def ending(self, name: str) -> Ending:
        """A machine that we did not make does not say why it went."""
        return "unknown" if self._holder(name) else "outside"

    def diagnose(self) -> list[Diagnosis]:
        """Contacts no machine: one may rightly be off until its reset."""
        return [
            Diagnosis(
                f"Machine {info.name}",
                ok=not (info.problem or folder.failure()),
                detail=info.problem or info.detail,
                remedy="" if info.problem else f"Run `deskcraft machine test {info.name}`.",
            )
            for folder in self._folders()
            for info in [_describe_machine(folder)]
        ]

    def shut_down(self) -> None:
        pass

    def _lend(self, lease: Lease, spec: DesktopSpec) -> Desktop:
        with self._changing():
            if self._holder(lease.desktop):
                raise DesktopError(f"a desktop named {lease.desktop!r} exists already")
            if not (free := self._free(spec)):
                busy = f"the machine {spec.image!r}" if spec.image else "every machine"
                raise NoRoomError(f"{busy} is in use")
            folder = min(free, key=lambda folder: bool(folder.failure()))
            stop_reset(folder.path)
            folder.grant(lease)
        try:
            return self._prepare(folder, lease)
        except (DesktopError, OSError) as error:
            # It may quote the machine or the reset command, and will be printed.
            cause = "".join(filter(str.isprintable, str(error)))
            self._give_back(folder, lease, cause)
            raise DesktopError(f"the machine {folder.name!r} did not start: {cause}") from error
        except BaseException:
            self._give_back(folder, lease, "it was interrupted")
            raise

    def _prepare(self, folder: MachineFolder, lease: Lease) -> Desktop:
        machine = folder.load()
        if machine.reset:
            run_reset(machine, folder.path, lambda: folder.require(lease))
        desktop = _await_desktop(machine, folder, lease)
        try:
            with self._changing():
                folder.require(lease)
                folder.grant(lease.model_copy(update={"ready": True}))
                folder.note_failure("")
        except BaseException:
            desktop.close()
            raise
        return desktop

    def _give_back(self, folder: MachineFolder, lease: Lease, cause: str) -> None:
        with self._changing():
            if folder.holds(lease):
                folder.release()
                with suppress(OSError):
                    folder.note_failure(cause)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            self._state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(self._state_dir):
                yield
        except OSError as error:
            raise DesktopError(f"the machines' records cannot be changed: {error}") from error

    def _folders(self) -> list[MachineFolder]:
        return [MachineFolder(self._state_dir / name) for name in named_folders(self._state_dir)]

    def _folder(self, machine: str) -> MachineFolder:
        if machine not in (known := named_folders(self._state_dir)):
            others = ", ".join(known) or "none"
            raise DesktopError(f"there is no machine {machine[:80]!r}. Machines here: {others}")
        return MachineFolder(self._state_dir / machine)

    def _machines(self) -> list[Machine]:
        """Those whose records are sound."""
        machines = []
        for folder in self._folders():
            with suppress(DesktopError):
                machines.append(folder.load())
        return machines

    def _free(self, spec: DesktopSpec) -> list[MachineFolder]:
        machines = [self._folder(spec.image).load()] if spec.image else self._machines()
        if not machines:
            raise DesktopError("there is no machine to attach to: run `deskcraft machine add`")
        folders = (MachineFolder(self._state_dir / machine.name) for machine in machines)
        return [folder for folder in folders if not folder.lease()]

    def _holder(self, name: str) -> tuple[MachineFolder, Lease] | None:
        for folder in self._folders():
            if (lease := folder.lease()) and lease.desktop == name:
                return folder, lease
        return None


def _await_desktop(machine: Machine, folder: MachineFolder, lease: Lease) -> Desktop:
    deadline = time.monotonic() + machine.ready_seconds
    while True:
        folder.require(lease)
        try:
            ForeignGuest(machine.connect_guest).check_ready(_PROBE_SECONDS)
            return _connect(folder, lease)
        except (PasswordError, UnfitMachineError):
            raise
        except DesktopError as error:
            if time.monotonic() > deadline:
                waited = f"{machine.ready_seconds:g} s"
                raise DesktopError(f"it was not ready in {waited}: {error}") from error
        time.sleep(_RETRY_SECONDS)


def _connect(folder: MachineFolder, lease: Lease) -> Desktop:
    def while_leased(connect: Connect) -> Connect:
        """The machine outlives the desktop, whose late commands must not reach the next one."""

        def guarded() -> socket.socket:
            folder.require(lease)
            return connect()

        return guarded

    machine = folder.load()
    screen, guest = while_leased(machine.connect_screen), while_leased(machine.connect_guest)
    return ForeignDesktop(screen, guest, password=machine.password)


def _refuse_rules(spec: DesktopSpec) -> None:
    if spec.network:
        raise DesktopError(
            "an attached machine has a network of its own, so no rules can be enforced on it. "
            "Choose the sandbox or a virtual machine"
        )


def _describe_machine(folder: MachineFolder) -> ImageInfo:
    try:
        machine = folder.load()
    except DesktopError as error:
        return ImageInfo(folder.name, "", problem=str(error))
    facts = [f"VNC {machine.vnc}", f"guest server {machine.guest}"]
    facts += ["reset before each session" if machine.reset else "never reset"]
    if lease := folder.lease():
        facts += [f"in use by {lease.desktop}"]
    elif failure := folder.failure():
        facts += [f"last start failed: {failure}"]
    return ImageInfo(folder.name, ", ".join(facts), machine.capabilities, added_at=machine.added_at)
