"""This host's desktop backends."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from vmcontrol.backends.attach import AttachBackend
from vmcontrol.backends.libvirt import LibvirtBackend
from vmcontrol.backends.sandbox import Cap, SandboxBackend
from vmcontrol.errors import DesktopError
from vmcontrol.images import ImageStore
from vmcontrol.interfaces import Backend

log = logging.getLogger(__name__)

AUTO = "auto"
"""In place of a backend, in what a user asks for. A session's plan never holds it."""


@dataclass(frozen=True)
class Kind:
    label: str
    make: Callable[[Path], Backend]
    folder: Callable[[], Path]
    """Where its desktops' records and disks lie."""
    default_image: str = ""
    """What naming no image means, in words. Empty if the label says enough."""
    missing_image: str = ""
    """What to say of a name that no host knows."""
    runs_disk_images: bool = False
    """Then a pack may choose the image, and all images draw on the same memory."""


def image_store() -> ImageStore:
    return ImageStore(settings.DESKCRAFT_VM_IMAGES)


def _sandbox(folder: Path) -> Backend:
    hidden = [settings.DESKCRAFT_HOME, settings.DESKCRAFT_VM_IMAGES, settings.DESKCRAFT_VM_STATE]
    cap = Cap(settings.DESKCRAFT_SANDBOX_MEMORY_MIB, settings.DESKCRAFT_SANDBOX_PROCESSES)
    hosts_file = settings.DESKCRAFT_PROXY_HOSTS
    return SandboxBackend(folder, image_store(), hidden=hidden, hosts_file=hosts_file, cap=cap)


def _libvirt(folder: Path) -> Backend:
    return LibvirtBackend(
        folder,
        image_store(),
        uri=settings.DESKCRAFT_LIBVIRT_URI,
        memory_mib=settings.DESKCRAFT_VM_MEMORY_MIB,
        network=settings.DESKCRAFT_VM_NETWORK,
        checkpoint_bytes=int(settings.DESKCRAFT_CHECKPOINT_GIB * 2**30),
        hosts_file=settings.DESKCRAFT_PROXY_HOSTS,
    )


_NOT_BUILT = "no host has the image {0!r}: run `deskcraft image build {0}` on one"
KINDS = {
    "sandbox": Kind(
        "Sandbox",
        _sandbox,
        lambda: settings.DESKCRAFT_HOME / "desktops",
        missing_image=_NOT_BUILT,
    ),
    "libvirt": Kind(
        "Virtual machine",
        _libvirt,
        lambda: settings.DESKCRAFT_VM_STATE,
        default_image="the task’s image",
        missing_image=_NOT_BUILT,
        runs_disk_images=True,
    ),
    "attach": Kind(
        "Attached machine",
        AttachBackend,
        lambda: settings.DESKCRAFT_HOME / "machines",
        default_image="any that is free",
        missing_image="no host has the machine {0!r}: run `deskcraft machine add` on one",
    ),
}


def kind(name: str) -> Kind:
    if name not in KINDS:
        raise DesktopError(f"there is no desktop {name!r}: choose one of {', '.join(KINDS)}")
    return KINDS[name]


def backend(name: str) -> Backend:
    chosen = kind(name)
    return chosen.make(chosen.folder())


def label(name: str, image: str = "") -> str:
    words = KINDS[name].label if name in KINDS else name
    return f"{words}: {image}" if image else words


def for_each_backend(job: Callable[[Backend], None]) -> None:
    """One backend's failure does not keep the job from the others."""
    for name in KINDS:
        try:
            job(backend(name))
        except Exception:
            log.exception("The %s backend failed", name)
