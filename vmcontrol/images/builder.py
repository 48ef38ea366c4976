"""Building an image: mmdebstrap installs the packages, and mke2fs packs them with no mount."""

import hashlib
import os
import platform
import shlex
import shutil
import signal
import subprocess
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vmcontrol.errors import DesktopError
from vmcontrol.files import draft_folder, locked, require_space
from vmcontrol.guest import bundle
from vmcontrol.guest.software import take_inventory
from vmcontrol.images import distribution, hooks, qcow, tree
from vmcontrol.images.contents import read_contents
from vmcontrol.images.progress import BuildProgress, Report, cause_of
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.recipe import Recipe, RecipeError
from vmcontrol.images.sources import Sources
from vmcontrol.images.store import DISK, INITRD, KERNEL, TREE, Image, ImageStore

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# What a build runs, and the packages that they come in.
_PROGRAMS = {
    "fakeroot": "fakeroot",
    "mke2fs": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "newuidmap": "uidmap",
    "qemu-img": "qemu-utils",
}
_PREPARE = Path(__file__).with_name("prepare.sh")
_SYSTEM_PACKAGES = ("ca-certificates", "fontconfig", "initramfs-tools", "iproute2", "kmod", "sudo")
_LEAST_BYTES = 5 * 2**30
_ARCHIVES = "/var/cache/apt/archives"
_PROXIES = "/etc/apt/apt.conf.d/99proxies"
_SMALL_INITRD = (
    'cd "$1" && mkdir -p etc/initramfs-tools/conf.d usr/share/initramfs-tools/modules.d && '
    "echo MODULES=list >etc/initramfs-tools/conf.d/deskcraft && "
    r"printf 'virtio_pci\nvirtio_blk\next4\n' >usr/share/initramfs-tools/modules.d/deskcraft"
)
# Under fakeroot, so that owners and modes survive without being root.
_PACK = f"""set -e
mkdir root && tar -x --numeric-owner --exclude='./dev/*' -C root
cp "$(ls root/boot/vmlinuz-* | tail -n 1)" {KERNEL}
cp "$(ls root/boot/initrd.img-* | tail -n 1)" {INITRD}
chmod 644 {KERNEL} {INITRD}
echo 'I: making the disk' >&2
mke2fs -q -t ext4 -E lazy_itable_init=0,lazy_journal_init=1 -d root disk.raw "$1"
"""


def build(
    recipe: Recipe,
    store: ImageStore,
    *,
    force: bool = False,
    report: Report = lambda stage, done, total: None,
    sources: Sources | None = None,
) -> tuple[Image, bool]:
    """Give the image and whether it had to be built. One that fits the recipe is kept."""
    sources = sources or Sources()
    settings = recipe.model_dump(include={"name", "description", "memory_mib", "cpus"})
    pinned = [name for name, download in recipe.downloads.items() if download.url]
    if unknown := [name for name in sources.supplied if name not in pinned]:
        known = ", ".join(pinned) or "none"
        raise RecipeError(f"the recipe has no download {unknown[0]!r} with a url. It has: {known}")
    cache = store.root / ".packages"
    try:
        inputs = (recipe.disk_digest(), bundle.packages(), _SYSTEM_PACKAGES, _PREPARE.read_text())
        digest = hashlib.sha256(repr((distribution.RELEASE, *inputs)).encode()).hexdigest()
        if not force and (stored := _stored(store, recipe.name, digest)):
            return store.update(stored.model_copy(update=settings)), False
        _check_host()
        cache.mkdir(parents=True, exist_ok=True)
        with locked(cache):
            # Another build may have made it while this one waited.
            if not force and (stored := _stored(store, recipe.name, digest)):
                return stored, False
            with draft_folder(store.root) as draft:
                _make_files(recipe, draft, cache, report, sources)
                software = take_inventory(draft / TREE)
                contents = read_contents(draft / TREE, recipe.downloads)
                image = Image(digest=digest, software=software, contents=contents, **settings)
                return store.publish(image, draft, (DISK, KERNEL, INITRD)), True
    except ImageError:
        raise
    except (DesktopError, OSError) as error:
        raise ImageError(f"the image was not built: {error}") from error


def missing_packages() -> list[str]:
    missing = [package for name, package in _PROGRAMS.items() if not shutil.which(name, path=PATH)]
    return missing if distribution.KEYRING.exists() else [*missing, "debian-archive-keyring"]


def _check_host() -> None:
    if platform.machine() != "x86_64":
        raise ImageError(f"images are for x86-64, and this machine is {platform.machine()}")
    if not shutil.which("apt-get", path=PATH):
        raise ImageError("building an image needs Debian or Ubuntu")
    if missing := missing_packages():
        raise ImageError(
            f"first run scripts/install-images, or: sudo apt-get install {' '.join(missing)}"
        )


def _stored(store: ImageStore, name: str, digest: str) -> Image | None:
    with suppress(ImageError):
        if (image := store.verify(name)).digest == digest:
            return image
    return None


def _make_files(recipe: Recipe, draft: Path, cache: Path, report: Report, sources: Sources) -> None:
    require_space(draft, _LEAST_BYTES, "building an image")
    # Nobody else may enter while the tree still has its setuid programs.
    work = draft / "work"
    work.mkdir(mode=0o700)
    steps = hooks.of_recipe(recipe, work, draft.parent / ".downloads", report, sources)
    install = _install_command(recipe, steps, cache, sources.mirrors, work)
    pack = ["env", "FAKEROOTDONTTRYCHOWN=1", "fakeroot", "sh", "-c", _PACK, "sh"]
    pipeline = f"{shlex.join(install)} | {shlex.join(pack)} {recipe.disk_gib}G"
    _run(pipeline, work, draft.parent / f"{recipe.name}.log", BuildProgress(report).read)
    qcow.convert(work / "disk.raw", work / DISK)
    tree.make_harmless(work / TREE)
    for name in (DISK, KERNEL, INITRD, TREE):
        (work / name).rename(draft / name)
    shutil.rmtree(work)


def _install_command(
    recipe: Recipe, steps: list[str], cache: Path, mirrors: str, work: Path
) -> list[str]:
    packages = [*_SYSTEM_PACKAGES, *bundle.packages(), *recipe.packages]
    if not any(package.startswith("linux-image-") for package in packages):
        packages.append(distribution.KERNEL_PACKAGE)
    # In a file, and removed from the image, as a proxy's address may hold a password.
    (work / "proxies").write_text(distribution.proxy_settings())
    finishing = [
        "echo 'I: running the recipe' >&2",
        shlex.join(["sync-out", _ARCHIVES, str(cache)]),
        hooks.in_image(_PREPARE.read_text()),
        *steps,
        f'rm "$1"{_PROXIES}',
    ]
    return [
        *("mmdebstrap", "--verbose", "--variant=apt", "--format=tar"),
        *("--skip=download/empty", "--skip=essential/unlink", "--dpkgopt=force-unsafe-io"),
        *(f"--dpkgopt=path-exclude=/usr/share/{part}/*" for part in ("info", "man/*")),
        f"--setup-hook={shlex.join(['upload', str(work / 'proxies'), _PROXIES])}",
        f"--include={','.join(packages)}",
        f'--setup-hook=mkdir -p "$1"{_ARCHIVES}',
        f"--setup-hook={shlex.join(['sync-in', str(cache), _ARCHIVES])}",
        f"--essential-hook={_SMALL_INITRD}",
        *(f"--customize-hook={hook}" for hook in finishing),
        *(distribution.RELEASE, "-", *distribution.sources(mirrors)),
    ]


def _run(pipeline: str, folder: Path, log: Path, on_line: Callable[[str], None]) -> None:
    # No key of the host's may reach a recipe's commands, but apt may need its proxy.
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    recent: deque[str] = deque(maxlen=200)
    with (
        log.open("w", buffering=1) as log_file,
        subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", pipeline],
            cwd=folder,
            # /tmp is often in memory, and too small for an image.
            env={"PATH": PATH, "LC_ALL": "C.UTF-8", "TMPDIR": "/var/tmp", **proxies},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process,
    ):
        assert process.stdout
        try:
            for line in process.stdout:
                log_file.write(line)
                recent.append(line.rstrip())
                on_line(line)
        except BaseException:
            # mmdebstrap unmounts and removes its tree when asked gently.
            os.killpg(process.pid, signal.SIGINT)
            process.stdout.read()
            raise
    if process.returncode:
        raise ImageError(
            f"the image was not built:\n{cause_of(list(recent))}\nThe whole log: {log}"
        )
