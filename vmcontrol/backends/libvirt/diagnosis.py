"""Finding out whether this machine can run virtual machines."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from vmcontrol.backends.libvirt.hypervisor import INSTALL, Hypervisor
from vmcontrol.backends.libvirt.kvm_probe import KvmProbe
from vmcontrol.errors import DesktopError
from vmcontrol.images import ImageError, ImageStore
from vmcontrol.images.store import DISK
from vmcontrol.interfaces import Capability, Diagnosis, ImageInfo

_LOW_DISK_BYTES = 5 * 2**30


def describe_image(store: ImageStore, name: str, network: bool) -> ImageInfo:
    try:
        image = store.get(name)
        size = store.files(image)[DISK].stat().st_blocks * 512
    except (DesktopError, OSError) as error:
        return ImageInfo(name, "", problem=str(error))
    offered: dict[Capability, bool] = {
        "sudo": True,
        "checkpoints": image.is_built,
        "network": network,
    }
    what = image.description or ("Built from a recipe" if image.is_built else str(image.source))
    detail = f"{what}; {image.memory_mib:,} MiB, {image.cpus} CPU{'s' * (image.cpus > 1)}"
    capabilities = frozenset(filter(offered.get, offered))
    return ImageInfo(name, detail, capabilities, size, image.added_at, build=image.build)


def diagnose(
    hypervisor: Hypervisor, kvm: KvmProbe, store: ImageStore, state_dir: Path
) -> list[Diagnosis]:
    unwanted = not _is_wanted(hypervisor, store)
    return [
        *_check_libvirt(hypervisor, kvm, unwanted),
        *(_check_disk(label, path, unwanted) for label, path in _disks(store, state_dir)),
    ]


def _is_wanted(hypervisor: Hypervisor, store: ImageStore) -> bool:
    """An image that sandboxes can run does not by itself ask for virtual machines."""
    if not hypervisor.is_private:
        return True
    try:
        for name in store.names():
            store.with_tree(name)
    except ImageError:
        return True
    try:
        hypervisor.require_programs()
    except DesktopError:
        return False
    return bool(store.names())


def _check_libvirt(hypervisor: Hypervisor, kvm: KvmProbe, optional: bool) -> Iterator[Diagnosis]:
    private = hypervisor.is_private
    try:
        where = "started privately" if private else f"at {hypervisor.uri}"
        yield Diagnosis("libvirt", True, f"{hypervisor.version()}, {where}")
        obstacle = kvm.obstacle()
    except DesktopError as error:
        remedy = INSTALL if private else "Start libvirtd, or name another."
        yield Diagnosis("libvirt", False, str(error).removesuffix(f": {INSTALL}"), remedy, optional)
        return
    yield Diagnosis(
        "KVM",
        not obstacle,
        f"not usable, so machines are emulated and slow ({obstacle})"
        if obstacle
        else "a test machine ran",
        "Turn virtualisation on in the firmware or at the cloud provider, and join the group kvm.",
        optional=True,
    )


def _disks(store: ImageStore, state_dir: Path) -> Iterator[tuple[str, Path]]:
    machines, images = (
        next(path for path in (folder, *folder.parents) if path.exists())
        for folder in (state_dir, store.root)
    )
    yield "Disk for machines", machines
    if images.stat().st_dev != machines.stat().st_dev:
        yield "Disk for images", images


def _check_disk(label: str, path: Path, optional: bool) -> Diagnosis:
    free = shutil.disk_usage(path).free
    detail = f"{free / 2**30:.1f} GiB free in {path}"
    remedy = f"Free at least {_LOW_DISK_BYTES >> 30} GiB."
    return Diagnosis(label, free >= _LOW_DISK_BYTES, detail, remedy, optional)
