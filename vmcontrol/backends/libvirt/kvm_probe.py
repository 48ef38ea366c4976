"""Whether KVM works. It can be listed, and even start, where it runs no guest at a useful speed."""

import os
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from vmcontrol.backends.libvirt.domain import probe_xml
from vmcontrol.backends.libvirt.hypervisor import Hypervisor
from vmcontrol.errors import DesktopError
from vmcontrol.files import draft_folder, write_whole

# A boot sector that counts down from 2**26, which a processor does in a blink, and then reports.
_PROGRAM = bytes.fromhex(
    "66 b9 00 00 00 04"  # mov ecx, 1 << 26
    "66 49 75 fc"  # again: dec ecx; jnz again
    "ba f8 03 b0 21 ee"  # mov dx, 0x3f8; mov al, '!'; out dx, al
    "fa f4"  # cli; hlt
)
_BOOT_SECTOR = _PROGRAM.ljust(510, b"\0") + b"\x55\xaa"
_CPU_SECONDS = 4
_WALL_SECONDS = 60


class KvmProbe:
    """Remembers its answer until the host restarts, QEMU changes, or access to KVM does."""

    def __init__(self, hypervisor: Hypervisor, scratch: Path, memo: Path) -> None:
        self._hypervisor = hypervisor
        self._scratch = scratch
        self._memo = memo

    def obstacle(self) -> str:
        """Empty if KVM works."""
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        uri = "" if self._hypervisor.is_private else self._hypervisor.uri
        question = f"{boot} {uri} {self._hypervisor.version()} {os.access('/dev/kvm', os.W_OK)}: "
        with suppress(OSError):
            if (known := self._memo.read_text()).startswith(question):
                return known.removeprefix(question)
        obstacle = find_obstacle(self._hypervisor, self._scratch)
        with suppress(OSError):
            self._memo.parent.mkdir(parents=True, exist_ok=True)
            write_whole(self._memo, question + obstacle)
        return obstacle


def find_obstacle(hypervisor: Hypervisor, scratch: Path, *, kvm: bool = True) -> str:
    """Empty if a test machine does a little work in good time."""
    with draft_folder(scratch) as folder:
        disk, log = folder / "disk", folder / "log"
        disk.write_bytes(_BOOT_SECTOR.ljust(2**20, b"\0"))
        deadline = time.monotonic() + _WALL_SECONDS
        try:
            with hypervisor.briefly(probe_xml(uuid4(), kvm, disk, log)) as cpu_seconds:
                while not log.stat().st_size:
                    if cpu_seconds() > _CPU_SECONDS or time.monotonic() > deadline:
                        return "a test machine started, but was too slow or stopped"
                    time.sleep(0.05)
        except DesktopError as error:
            hypervisor.version()  # An outage of libvirtd says nothing about KVM, so let it raise.
            return str(error).splitlines()[-1][-200:]
    return ""
