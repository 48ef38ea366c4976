"""A machine as libvirt's domain XML."""

from pathlib import Path
from uuid import UUID
from xml.etree.ElementTree import Element, tostring

from vmcontrol.backends.libvirt import registered
from vmcontrol.backends.libvirt.machine import CODE, OVERLAY, SERIAL_LOG, Machine, domain_name
from vmcontrol.backends.libvirt.xml_elements import add, child
from vmcontrol.images.store import INITRD, KERNEL
from vmcontrol.proxy import packet_filter

_QEMU_NAMESPACE = "http://libvirt.org/schemas/domain/qemu/1.0"
# With panic=-1 a boot that fails ends the machine at once, so nobody waits for the deadline.
# With init_on_free, freed pages are zeros, which saved memory leaves out.
_KERNEL_OPTIONS = (
    "root=/dev/vda rw rootfstype=ext4 rootflags=noatime fsck.mode=skip noresume net.ifnames=0 "
    "init_on_free=1 console=ttyS0 quiet panic=-1 random.trust_cpu=on init=/usr/sbin/deskcraft-init"
)
# Emulated, the guest's defences against speculation only cost time, and its timers look faulty.
_EMULATION_OPTIONS = "mitigations=off no_timer_check tsc=reliable nowatchdog"


def domain_xml(machine: Machine, folder: Path) -> str:
    image = machine.image
    domain = _skeleton(machine.uuid, machine.kvm, image.memory_mib, image.cpus)
    devices = child(domain, "devices")
    _disk(devices, folder / OVERLAY, "qcow2", image.disk_bus, "a")
    add(add(devices, "serial", type="file"), "source", path=str(folder / SERIAL_LOG))
    add(add(devices, "rng", model="virtio"), "backend", "/dev/urandom", model="random")
    if image.is_built:
        _boot_kernel(domain, machine, folder)
    else:
        registered.add_hardware(domain, machine, folder)
    # libvirt's own XML cannot restrict user-mode networking. With port 0, QEMU takes a free one.
    restrict = "off" if machine.network else "on"
    netdev = f"user,id=link,ipv6=off,restrict={restrict},hostfwd=tcp:127.0.0.1:0-:{image.port}"
    card = "virtio-net-pci,netdev=link,bus=pcie.0,addr=0x10,romfile="
    arguments = add(domain, "qemu:commandline")
    filtered = packet_filter.qemu_arguments(folder, "link") if machine.network else []
    for argument in ("-netdev", netdev, "-device", card, *filtered):
        add(arguments, "qemu:arg", value=argument)
    return tostring(domain, encoding="unicode")


def probe_xml(uuid: UUID, kvm: bool, disk: Path, log: Path) -> str:
    """The least machine that boots a disk and has a serial line."""
    domain = _skeleton(uuid, kvm, memory_mib=64, cpus=1)
    devices = child(domain, "devices")
    _disk(devices, disk, "raw", "virtio", "a")
    add(add(devices, "serial", type="file"), "source", path=str(log))
    add(devices, "controller", type="usb", model="none")
    return tostring(domain, encoding="unicode")


def _skeleton(uuid: UUID, kvm: bool, memory_mib: int, cpus: int) -> Element:
    domain = Element("domain", {"type": "kvm" if kvm else "qemu", "xmlns:qemu": _QEMU_NAMESPACE})
    add(domain, "name", domain_name(uuid))
    add(domain, "uuid", str(uuid))
    add(domain, "memory", str(memory_mib), unit="MiB")
    add(domain, "vcpu", str(cpus))
    add(add(domain, "os"), "type", "hvm", arch="x86_64", machine="q35")
    features = add(domain, "features")
    add(features, "acpi")
    add(features, "apic")
    if kvm:
        add(domain, "cpu", mode="host-passthrough")
    else:
        # The oldest that Chromium and NumPy accept. AVX is slower to emulate than to do without.
        add(add(domain, "cpu", mode="custom", check="none"), "model", "Nehalem")
    add(domain, "on_reboot", "destroy")
    add(add(domain, "devices"), "memballoon", model="none")
    return domain


def _boot_kernel(domain: Element, machine: Machine, folder: Path) -> None:
    options = [_KERNEL_OPTIONS, f"screen={machine.width}x{machine.height}"]
    options += ["network=on"] * machine.network + [_EMULATION_OPTIONS] * (not machine.kvm)
    software = machine.image.software
    options += ["systemd=on"] * bool(software and "systemctl" in software.programs)
    system, devices = child(domain, "os"), child(domain, "devices")
    add(system, "kernel", str(folder / KERNEL))
    add(system, "initrd", str(folder / INITRD))
    add(system, "cmdline", " ".join(options))
    add(_disk(devices, folder / CODE, "raw", "virtio", "b"), "readonly")
    add(devices, "controller", type="usb", model="none")


def _disk(devices: Element, path: Path, kind: str, bus: str, letter: str) -> Element:
    disk = add(devices, "disk", type="file", device="disk")
    # An overlay dies with its desktop, so flushing it buys nothing. When the host's disk is full
    # the machine pauses, rather than let the task fail for no reason that the trace would show.
    add(disk, "driver", name="qemu", type=kind, cache="unsafe", error_policy="stop")
    add(disk, "source", file=str(path))
    add(disk, "target", dev=f"{'vd' if bus == 'virtio' else 'sd'}{letter}", bus=bus)
    return disk
