"""The life of a desktop in a virtual machine."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from vmcontrol.backends.libvirt import codedisk
from vmcontrol.backends.libvirt.daemon import PrivateDaemon
from vmcontrol.backends.libvirt.diagnosis import describe_image, diagnose
from vmcontrol.backends.libvirt.domain import domain_xml
from vmcontrol.backends.libvirt.hypervisor import Hypervisor
from vmcontrol.backends.libvirt.kvm_probe import KvmProbe
from vmcontrol.backends.libvirt.machine import Machine, MachineFolder
from vmcontrol.backends.libvirt.states import SavedState, StateCache
from vmcontrol.backends.libvirt.vm import StaleStateError, VirtualMachine
from vmcontrol.errors import DesktopError, NoRoomError
from vmcontrol.files import draft_folder, locked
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
from vmcontrol.proxy.control import SYSTEM_HOSTS, Proxy, check_rules, needs_proxy
from vmcontrol.proxy.folder import GuestAddress

DEFAULT_IMAGE = "base"
_WARM_STATE_BYTES = 4 * 2**30
_SHARE_OF_MEMORY = 0.75


class LibvirtBackend:
    """Implements `Backend`, `Proxying`, `Checkpointing` and `Parking`. `state_dir` is its alone.

    With no `uri`, it starts a libvirtd of its own. `memory_mib` is what all its machines may have
    together: by default, three quarters of the host's. `network` lets the machines that have no
    rules reach public addresses. Proxies look names up in `hosts_file` first.
    """

    def __init__(
        self,
        state_dir: Path,
        images: ImageStore,
        *,
        uri: str = "",
        memory_mib: int | None = None,
        network: bool = False,
        checkpoint_bytes: int = 20 * 2**30,
        boot_seconds: float = 600,
        hosts_file: Path = SYSTEM_HOSTS,
    ) -> None:
        self._hosts_file = hosts_file
        self._state_dir = state_dir.absolute()
        self._images = images
        self._uri = uri
        self._daemon = PrivateDaemon(self._state_dir)
        self._hypervisor = Hypervisor(uri, self._daemon)
        self._kvm = KvmProbe(self._hypervisor, self._state_dir / ".new", images.root / ".kvm")
        host_mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
        self._memory_mib = int(host_mib * _SHARE_OF_MEMORY) if memory_mib is None else memory_mib
        self._network = network
        self._checkpoints = StateCache(self._state_dir / ".checkpoints", checkpoint_bytes)
        self._boot_seconds = boot_seconds

    def capabilities(self, image: str = "") -> frozenset[Capability]:
        return describe_image(self._images, image or DEFAULT_IMAGE, self._network).capabilities

    def software(self, image: str = "") -> Software | None:
        return self._images.get(image or DEFAULT_IMAGE).software

    def images(self) -> list[ImageInfo]:
        return [describe_image(self._images, name, self._network) for name in self._images.names()]

    def room(self, spec: DesktopSpec) -> int | None:
        self._hypervisor.require_programs()
        return self._room(self._plan(spec).image.memory_mib)

    def start(self, name: str, spec: DesktopSpec, *, warm: bool = True) -> Desktop:
        """Without `warm`, it boots even if there is saved memory, and saves none."""
        check_name(name)
        check_size(spec)
        plan = self._plan(spec)
        with self._starting(name, plan, origin="cold boot") as vm:
            if warm and plan.image.is_built:
                self._start_warm(vm)
            else:
                vm.boot(self._images, self._boot_seconds)
            return vm.hand_over()

    def attach(self, name: str) -> Desktop:
        vm = self._require(name)
        if vm.folder.parking.path.exists():
            return self._unpark(vm)
        vm.thaw()
        if trouble := vm.trouble():
            raise DesktopError(trouble)
        Proxy(vm.folder.path).revive(GuestAddress(port=vm.machine.port, token=vm.machine.token))
        return vm.connect()

    def park(self, name: str) -> None:
        vm = self._require_built(name)
        try:
            vm.park()
            Proxy(vm.folder.path).halt()
        except (DesktopError, OSError) as error:
            raise DesktopError(f"the desktop was not parked: {error}") from error

    def checkpoint(self, name: str) -> str:
        vm = self._require_built(name)
        checkpoint = secrets.token_hex(8)
        try:
            _save(vm, self._checkpoints, checkpoint)
        except (DesktopError, OSError) as error:
            raise DesktopError(f"the checkpoint was not saved: {error}") from error
        return checkpoint

    def branch(self, checkpoint: str, name: str) -> Desktop:
        check_name(name)
        try:
            with self._checkpoints.using(checkpoint) as saved:
                if not (original := saved.load()):
                    raise StaleStateError("its record is damaged")
                same = original.model_dump(include={"image", "width", "height", "network", "rules"})
                check_rules(original.rules)
                with self._starting(name, Machine(**same), origin=f"checkpoint {checkpoint}") as vm:
                    vm.restore(saved)
                    return vm.hand_over()
        except FileNotFoundError:
            raise DesktopError(
                f"there is no checkpoint {checkpoint}; it may have been collected"
            ) from None
        except StaleStateError as error:
            raise DesktopError(f"the checkpoint {checkpoint} cannot be used: {error}") from error

    def checkpoints(self) -> list[SavedState]:
        return self._checkpoints.states()

    def discard(self, checkpoint: str) -> None:
        self._checkpoints.remove(checkpoint)

    def collect(self, unused_seconds: float) -> None:
        self._checkpoints.collect(unused_seconds)

    def requests(self, name: str, cursor: int) -> tuple[list[Request], int]:
        return Proxy(self._state_dir / check_name(name)).requests(cursor)

    def destroy(self, name: str) -> None:
        if not is_name(name):
            return
        path = self._state_dir / name
        try:
            with suppress(FileNotFoundError), locked(path):
                Proxy(path).stop()
                if vm := self._find(name):
                    vm.end()
                shutil.rmtree(path)
        except OSError as error:
            raise DesktopError(f"cannot destroy the desktop {name!r}: {error}") from error

    def names(self) -> list[str]:
        return named_folders(self._state_dir)

    def describe(self, name: str) -> dict[str, str]:
        if not (vm := self._find(name)):
            return {}
        machine = vm.machine
        return {
            **machine.image.facts(),
            "acceleration": "KVM" if machine.kvm else "emulation",
            "started_from": machine.origin,
            "network": machine.rules.mode if machine.rules else "on" if machine.network else "off",
        }

    def explain(self, name: str) -> str:
        try:
            return vm.trouble() if (vm := self._find(name)) else ""
        except DesktopError as error:
            return str(error)

    def ending(self, name: str) -> Ending:
        try:
            return vm.ending() if (vm := self._find(name)) else "outside"
        except DesktopError:
            return "outside"

    def diagnose(self) -> list[Diagnosis]:
        return diagnose(self._hypervisor, self._kvm, self._images, self._state_dir)

    def shut_down(self) -> None:
        if not self.names():
            self._daemon.stop()

    def _find(self, name: str) -> VirtualMachine | None:
        folder = MachineFolder(self._state_dir / name)
        if not (machine := is_name(name) and folder.load()):
            return None
        return VirtualMachine(folder, machine, Hypervisor(machine.uri, self._daemon))

    def _require(self, name: str) -> VirtualMachine:
        if not (vm := self._find(check_name(name))):
            raise DesktopError(f"there is no desktop named {name!r}")
        return vm

    def _require_built(self, name: str) -> VirtualMachine:
        vm = self._require(name)
        if not vm.machine.image.is_built:
            raise DesktopError(f"the image {vm.machine.image.name!r} does not allow checkpoints")
        return vm

    def _unpark(self, vm: VirtualMachine) -> Desktop:
        try:
            with locked(self._state_dir):
                if vm.machine.parked and not self._room(vm.machine.image.memory_mib):
                    raise NoRoomError("the memory for virtual machines is all taken")
                vm.take_memory()
            desktop = vm.unpark()
        except (StaleStateError, OSError) as error:
            raise DesktopError(f"the parked desktop cannot be restored: {error}") from error
        Proxy(vm.folder.path).revive(GuestAddress(port=vm.machine.port, token=vm.machine.token))
        return desktop

    def _plan(self, spec: DesktopSpec) -> Machine:
        image, rules = self._images.get(spec.image or DEFAULT_IMAGE), spec.network
        if needs_proxy(rules) and not image.is_built:
            raise DesktopError(
                f"the image {image.name!r} was registered, not built, so it cannot reach a proxy. "
                "The only network rule that it can have is none"
            )
        check_rules(rules)
        routed = self._network and rules is None
        return Machine(
            image=image, width=spec.width, height=spec.height, network=routed, rules=rules
        )

    def _room(self, memory_mib: int) -> int:
        if memory_mib > self._memory_mib:
            raise DesktopError(
                f"the image needs {memory_mib:,} MiB of memory, "
                f"and this host's virtual machines may have {self._memory_mib:,}"
            )
        running = filter(None, map(self._find, self.names()))
        taken = sum(vm.machine.image.memory_mib for vm in running if not vm.machine.parked)
        return max(0, self._memory_mib - taken) // memory_mib

    @contextmanager
    def _starting(self, name: str, plan: Machine, origin: str) -> Iterator[VirtualMachine]:
        """Takes the name and the memory, and gives both back if the start fails."""
        folder = MachineFolder(self._state_dir / name)
        try:
            self._state_dir.mkdir(mode=0o711, parents=True, exist_ok=True)
            kvm = not self._kvm.obstacle()
            platform = f"{self._hypervisor.version()}, {'KVM' if kvm else 'emulation'}"
            facts = {"uri": self._uri, "kvm": kvm, "platform": platform, "origin": origin}
            machine = plan.model_copy(update=facts)
            with locked(self._state_dir):
                if folder.path.exists():
                    raise DesktopError(f"a desktop named {name!r} exists already")
                if not self._room(plan.image.memory_mib):
                    raise NoRoomError("the memory for virtual machines is all taken")
                with draft_folder(self._state_dir / ".new") as draft:
                    MachineFolder(draft).save(machine)
                    draft.rename(folder.path)
            try:
                vm = VirtualMachine(folder, machine, self._hypervisor)
                with Proxy(folder.path).starting(machine.rules, self._hosts_file) as connect:
                    yield vm
                    connect(GuestAddress(port=vm.machine.port, token=vm.machine.token))
            except BaseException:
                # With libvirtd away, the record stays for a later destroy.
                with suppress(DesktopError):
                    self.destroy(name)
                raise
        except OSError as error:
            raise DesktopError(f"the desktop did not start: {error}") from error

    def _start_warm(self, vm: VirtualMachine) -> None:
        """The first start boots, and saves its memory for the later ones."""
        machine, image = vm.machine, vm.machine.image
        shape = machine.model_dump(include={"width", "height", "network", "platform"})
        hardware = domain_xml(machine.model_copy(update={"uuid": UUID(int=0)}), Path())
        inputs = repr((shape, hardware, codedisk.digest(needs_proxy(machine.rules))))
        key = hashlib.sha256(inputs.encode()).hexdigest()[:16]
        cache = StateCache(self._images.folder(image.name) / "warm", _WARM_STATE_BYTES)
        if cache.has(key) and _restore_or_discard(vm, cache, key):
            return
        # Starts that come together wait for one boot.
        with locked(self._images.folder(image.name)):
            if not cache.has(key):
                vm.boot(self._images, self._boot_seconds)
                vm.come_to_rest()
                # Saved memory only saves time, so this desktop does not fail for want of it.
                with suppress(DesktopError, OSError):
                    _save(vm, cache, key)
                return
        if not _restore_or_discard(vm, cache, key):
            vm.boot(self._images, self._boot_seconds)


def _save(vm: VirtualMachine, cache: StateCache, name: str) -> None:
    with draft_folder(cache.root) as draft:
        vm.save(MachineFolder(draft))
        cache.add(name, draft)


def _restore_or_discard(vm: VirtualMachine, cache: StateCache, key: str) -> bool:
    try:
        with cache.using(key) as saved:
            vm.restore(saved)
    except (StaleStateError, FileNotFoundError) as error:
        vm.reset(origin=f"cold boot, as the saved memory was stale: {error}")
        cache.remove(key)
        return False
    vm.note_origin("saved memory")
    return True
