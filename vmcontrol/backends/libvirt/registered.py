"""Machines from a registered image, which boot by their firmware and run none of our code."""

from pathlib import Path
from xml.etree.ElementTree import Element

from vmcontrol.backends.libvirt.forwarded_port import EMULATED_SETTLING
from vmcontrol.backends.libvirt.machine import FIRMWARE_SETTINGS, Machine
from vmcontrol.backends.libvirt.xml_elements import add, child
from vmcontrol.errors import DesktopError
from vmcontrol.foreign import ForeignDesktop, ForeignGuest, UnfitMachineError
from vmcontrol.guest.transport import Connect
from vmcontrol.interfaces import Desktop


def add_hardware(domain: Element, machine: Machine, folder: Path) -> None:
    system, devices = child(domain, "os"), child(domain, "devices")
    child(domain, "on_reboot").text = "restart"
    if machine.image.boot == "uefi":
        system.set("firmware", "efi")
        add(add(system, "firmware"), "feature", enabled="no", name="secure-boot")
        add(system, "nvram", str(folder / FIRMWARE_SETTINGS))
    add(devices, "controller", type="usb", model="qemu-xhci")
    add(devices, "input", type="tablet", bus="usb")
    # It listens nowhere: libvirt hands us a connected socket.
    add(add(devices, "graphics", type="vnc"), "listen", type="none")
    video = add(add(devices, "video"), "model", type="vga", vram="65536")
    add(video, "resolution", x=str(machine.width), y=str(machine.height))


def answers(connect_guest: Connect, seconds: float) -> bool:
    """Whether the desktop is up. Raises `DesktopError` if it lacks what no wait will bring."""
    try:
        ForeignGuest(connect_guest).check_ready(seconds)
    except UnfitMachineError:
        raise
    except DesktopError:
        return False
    return True


def open_desktop(machine: Machine, connect_screen: Connect, connect_guest: Connect) -> Desktop:
    desktop = ForeignDesktop(connect_screen, connect_guest)
    if not machine.kvm:
        desktop.settle_rule = EMULATED_SETTLING
    return desktop
