"""A small disk like those that people bring. It boots by BIOS or UEFI, and has none of our code."""

import hashlib
import os
import subprocess
from pathlib import Path

from vmcontrol.files import draft_folder, locked
from vmcontrol.images import distribution
from vmcontrol.images.builder import PATH

CACHE = Path.home() / ".cache/deskcraft-tests/foreign"
HERE = Path(__file__).parent
FILES = (HERE / "disk_init.sh", HERE / "plain_server.py")
PACKAGES = (
    "initramfs-tools,udev,udhcpc,iproute2,procps,python3,libxtst6,wmctrl,openbox,mousepad,"
    "fonts-dejavu-core,xserver-xorg-core,xserver-xorg-input-libinput"
)
UNUSED = (
    "/usr/share/doc/* /usr/share/man/* /usr/share/locale/* /usr/lib/*/dri/* /usr/lib/*/libLLVM* "
    "/lib/modules/*/kernel/sound/* /lib/modules/*/kernel/drivers/media/* "
    "/lib/modules/*/kernel/drivers/net/*/* /lib/modules/*/kernel/drivers/gpu/drm/amd/*"
)
TRIM_INITRD = r"""cd "$1" && mkdir -p etc/initramfs-tools/conf.d usr/share/initramfs-tools/modules.d
echo MODULES=list >etc/initramfs-tools/conf.d/small
printf '%s\n' virtio_pci virtio_blk ahci sd_mod ext4 >usr/share/initramfs-tools/modules.d/small"""
# mtools and mke2fs write into a partition by its offset, so nothing is mounted.
PACK = r"""
mkdir root && tar -xf "$1" --numeric-owner --exclude='./dev/*' -C root
install -m 755 "$2" "$3" root/opt/
options="root=LABEL=system rw init=/opt/disk_init.sh console=ttyS0 quiet net.ifnames=0"
options="$options fsck.mode=skip noresume mitigations=off no_timer_check"
truncate -s 2G disk.raw
printf 'start=1MiB,size=64MiB,type=ef,bootable\nstart=65MiB,type=83\n' | sfdisk -q disk.raw
mke2fs -q -t ext4 -L system -E offset=$((65 << 20)) -d root disk.raw 1900M
mkdir -p boot/EFI/BOOT boot/loader/entries
cp root/boot/vmlinuz-* boot/linux
cp root/boot/initrd.img-* boot/initrd
cp /usr/lib/systemd/boot/efi/systemd-bootx64.efi boot/EFI/BOOT/BOOTX64.EFI
printf 'linux /linux\ninitrd /initrd\noptions %s\n' "$options" >boot/loader/entries/linux.conf
echo "DEFAULT linux initrd=initrd $options" >boot/syslinux.cfg
mformat -i disk.raw@@1M -T 131072 -h 64 -s 32 -H 2048 ::
mcopy -i disk.raw@@1M -s boot/* ::
syslinux --offset $((1 << 20)) --install disk.raw
dd if=/usr/lib/syslinux/mbr/mbr.bin of=disk.raw conv=notrunc status=none
qemu-img convert -O qcow2 disk.raw made
"""


def bootable_disk():
    kernel = distribution.KERNEL_PACKAGE.replace("-cloud", "")
    install = [
        *("mmdebstrap", "--variant=apt", "--format=tar", f"--include={kernel},{PACKAGES}"),
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in UNUSED.split()),
        f"--essential-hook={TRIM_INITRD}",
        '--customize-hook=chroot "$1" useradd --create-home --uid 1000 user',
        *(distribution.RELEASE, "made", *distribution.sources()),
    ]
    system = _cached(".tar", install, install)
    pack = ["fakeroot", "sh", "-ec", PACK, "sh", system, *FILES]
    return _cached(".qcow2", pack, [system.name, PACK, *map(Path.read_text, FILES)])


def _cached(suffix, command, inputs):
    path = CACHE / (hashlib.sha256(repr(inputs).encode()).hexdigest()[:16] + suffix)
    CACHE.mkdir(parents=True, exist_ok=True)
    with locked(CACHE):
        if not path.exists():
            for stale in CACHE.glob(f"*{suffix}"):
                stale.unlink()
            proxies = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
            with draft_folder(CACHE / "drafts") as draft:
                subprocess.run(command, cwd=draft, env={"PATH": PATH, **proxies}, check=True)
                (draft / "made").rename(path)
    return path
