"""One virtual machine: booting it, restoring it, saving it and ending it."""

import re
import time
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import partial
from uuid import UUID, uuid4, uuid5

from vmcontrol.backends.libvirt import codedisk, forwarded_port, registered, savefile
from vmcontrol.backends.libvirt.domain import domain_xml
from vmcontrol.backends.libvirt.hypervisor import ENDED, Hypervisor
from vmcontrol.backends.libvirt.machine import (
    CODE,
    MEMORY,
    OVERLAY,
    Machine,
    MachineFolder,
    new_token,
)
from vmcontrol.errors import DesktopError
from vmcontrol.files import draft_folder, locked, require_space
from vmcontrol.images import ImageError, ImageStore, qcow
from vmcontrol.images.store import DISK
from vmcontrol.interfaces import Desktop, Ending
from vmcontrol.proxy import packet_filter
from vmcontrol.proxy.control import needs_proxy, own_addresses

_RESTORED_SECONDS = 60
_PROBE_SECONDS = 2
_FOREIGN_PROBE_SECONDS = 15
_ENDING_SECONDS = 20
_LAST_WORDS = re.compile("the desktop has ended|reboot: |sysrq: |Kernel panic")


class StaleStateError(DesktopError):
    """Saved memory cannot be restored. The message says why."""


class VirtualMachine:
    """libvirt is called under the folder's lock, so a destroy cannot slip in before a create."""

    def __init__(self, folder: MachineFolder, machine: Machine, hypervisor: Hypervisor) -> None:
        self.folder = folder
        self.machine = machine
        self._hypervisor = hypervisor

    def boot(self, images: ImageStore, seconds: float) -> None:
        image, path = self.machine.image, self.folder.path
        with locked(path):
            require_space(path, 0, "starting a desktop")
            self.folder.share(images.files(image))
            try:
                qcow.create_overlay(path / OVERLAY, DISK if image.is_built else str(image.source))
            except ImageError as error:
                raise images.damage(image, str(error)) from None
            if image.is_built:
                codedisk.write(path / CODE, self.machine.token, needs_proxy(self.machine.rules))
            self._record(base_stamp=self.folder.base_stamp())
            with self._network():
                self._hypervisor.create(domain_xml(self.machine, path))
        self._await_guest(seconds)

    def restore(self, saved: MachineFolder) -> None:
        with locked(self.folder.path):
            self._load(saved, paused=False)
        try:
            self._await_guest(_RESTORED_SECONDS)
        except DesktopError as error:
            raise StaleStateError(str(error)) from error

    def save(self, target: MachineFolder) -> None:
        """The machine goes on."""
        with locked(self.folder.path):
            needed = self.folder.own_bytes() + self.machine.image.memory_mib * 2**20 // 4
            require_space(target.path, needed, "saving a desktop")
            with self._hypervisor.frozen(self.machine.uuid, target.path / MEMORY):
                target.copy_disks_from(self.folder)
            target.save(self.machine)
        forwarded_port.set_clock(self.machine)

    def park(self) -> None:
        """The machine is stopped only once its saved memory has been seen to restore."""
        with draft_folder(self.folder.path) as draft:
            self.save(MachineFolder(draft))
            self._try_restoring(MachineFolder(draft))
            draft.rename(self.folder.parking.path)
        self.reset(self.machine.origin)
        self._record(parked=True)

    def take_memory(self) -> None:
        self._record(parked=False)

    def unpark(self) -> Desktop:
        """If it is cut short anywhere, it can be done again."""
        self.reset(self.machine.origin)
        self.restore(self.folder.parking)
        desktop = self.hand_over()
        with draft_folder(self.folder.path) as spent:
            self.folder.parking.path.rename(spent / "parked")
        return desktop

    def come_to_rest(self) -> None:
        with closing(self.connect()) as desktop:
            desktop.observe()

    def note_origin(self, origin: str) -> None:
        self._record(origin=origin)

    def hand_over(self) -> Desktop:
        """Make it unlike every machine that came from the same memory, and connect."""
        if self.machine.image.is_built:
            token = new_token()
            forwarded_port.make_unique(self.machine, token)
            self._record(token=token)
        return self.connect()

    def connect(self) -> Desktop:
        if self.machine.image.is_built:
            return forwarded_port.open_desktop(self.machine)
        screen = partial(self._hypervisor.screen, self.machine.uuid)
        return registered.open_desktop(
            self.machine, screen, partial(forwarded_port.connect, self.machine)
        )

    def thaw(self) -> None:
        """If it cannot be, `trouble` says why."""
        with suppress(DesktopError, FileNotFoundError), locked(self.folder.path):
            self._hypervisor.thaw(self.machine.uuid)

    def trouble(self) -> str:
        """Empty while the machine runs."""
        cause = self._hypervisor.trouble(self.machine.uuid)
        return cause and cause + self._log_note()

    def ending(self) -> Ending:
        # The screen goes a moment before the rest.
        deadline = time.monotonic() + _ENDING_SECONDS
        while not (trouble := self._hypervisor.trouble(self.machine.uuid)):
            if time.monotonic() > deadline:
                return "unknown"
            time.sleep(0.2)
        if trouble != ENDED:
            return "outside"
        if _LAST_WORDS.search(self.folder.serial_tail()):
            return "inside"
        # Another's image may shut down without a word on the serial line.
        return "outside" if self.machine.image.is_built else "unknown"

    def end(self) -> None:
        for uuid in (self.machine.uuid, self._test_load_uuid):
            self._hypervisor.destroy(uuid)

    def reset(self, origin: str) -> None:
        """Undo a start, keeping the desktop's name and its share of the memory."""
        with locked(self.folder.path):
            self.end()
            self._record(uuid=uuid4(), token=new_token(), origin=origin)
            self.folder.clear()

    @property
    def _test_load_uuid(self) -> UUID:
        """It follows from the record, so `end` finds a test load that a crash left behind."""
        return uuid5(self.machine.uuid, "trial")

    def _try_restoring(self, saved: MachineFolder) -> None:
        """The copy stays paused, so it does nothing that the original does."""
        self._hypervisor.destroy(self._test_load_uuid)
        with draft_folder(self.folder.path) as draft:
            machine = self.machine.model_copy(update={"uuid": self._test_load_uuid})
            copy = VirtualMachine(MachineFolder(draft), machine, self._hypervisor)
            try:
                with locked(self.folder.path):
                    copy._load(saved, paused=True)
            finally:
                self._hypervisor.destroy(self._test_load_uuid)

    def _load(self, saved: MachineFolder, *, paused: bool) -> None:
        path = self.folder.path
        require_space(path, saved.own_bytes(), "restoring a desktop")
        try:
            self._take_over(saved)
            xml = domain_xml(self.machine, path)
            with savefile.served_as(saved.path / MEMORY, path / MEMORY, xml), self._network():
                self._hypervisor.restore(path / MEMORY, self.machine.uuid, paused)
        except (DesktopError, FileNotFoundError, PermissionError) as error:
            raise StaleStateError(str(error)) from error

    def _network(self) -> AbstractContextManager[None]:
        """For QEMU to start in."""
        if not self.machine.network:
            return nullcontext()
        return packet_filter.filtering(self.folder.path, own_addresses())

    def _take_over(self, saved: MachineFolder) -> None:
        if not (original := saved.load()):
            raise DesktopError("its record is damaged")
        if original.platform != self.machine.platform:
            raise DesktopError(
                f"it was saved under {original.platform}, and this is {self.machine.platform}"
            )
        if saved.base_stamp() != original.base_stamp:
            raise DesktopError("its image has been changed")
        self.folder.copy_disks_from(saved)
        self._record(token=original.token, base_stamp=original.base_stamp)

    def _await_guest(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        try:
            self._record(port=self._hypervisor.forwarded_port(self.machine.uuid))
        except DesktopError as error:
            raise DesktopError(f"the desktop did not start: {self.trouble() or error}") from error
        while not self._answers():
            if trouble := self.trouble():
                raise DesktopError(f"the desktop did not start: {trouble}")
            if time.monotonic() > deadline:
                cause = f"its guest server did not answer in {seconds:g} s"
                raise DesktopError(f"the desktop did not start: {cause}{self._log_note()}")
            time.sleep(0.2)

    def _answers(self) -> bool:
        if self.machine.image.is_built:
            return forwarded_port.answers(self.machine, _PROBE_SECONDS)
        return registered.answers(
            partial(forwarded_port.connect, self.machine), _FOREIGN_PROBE_SECONDS
        )

    def _log_note(self) -> str:
        tail = self.folder.serial_tail()
        return f". Its serial log ends:\n{tail}" if tail else ""

    def _record(self, **changes: object) -> None:
        self.machine = self.machine.model_copy(update=changes)
        self.folder.save(self.machine)
