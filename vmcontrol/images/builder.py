"""Building an image: mmdebstrap installs the packages, and mke2fs packs them with no mount."""

import hashlib
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from vmcontrol.files import draft_folder, locked, require_space
from vmcontrol.guest import bundle
from vmcontrol.guest.software import take_inventory
from vmcontrol.images import archives, conda, distribution, qcow, tree
from vmcontrol.images.contents import read_contents
from vmcontrol.images.progress import BuildProgress, Report
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.recipe import Recipe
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
    mirrors: str = "",
    supplied: Mapping[str, Path] = {},
) -> tuple[Image, bool]:
    """Give the image and whether it had to be built. One that fits the recipe is kept.

    `supplied` has files to use in place of the recipe's downloads of those names.
    """
    settings = recipe.model_dump(include={"name", "description", "memory_mib", "cpus"})
    pinned = [name for name, download in recipe.downloads.items() if download.url]
    if unknown := [name for name in supplied if name not in pinned]:
        known = ", ".join(pinned) or "none"
        raise ImageError(f"the recipe has no download {unknown[0]!r} with a url. It has: {known}")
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
                _make_files(recipe, draft, cache, report, mirrors, supplied)
                software = take_inventory(draft / TREE)
                contents = read_contents(draft / TREE, recipe.downloads)
                image = Image(digest=digest, software=software, contents=contents, **settings)
                return store.publish(image, draft, (DISK, KERNEL, INITRD)), True
    except OSError as error:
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
        raise ImageError(f"first run: sudo apt-get install {' '.join(missing)}")


def _stored(store: ImageStore, name: str, digest: str) -> Image | None:
    with suppress(ImageError):
        if (image := store.verify(name)).digest == digest:
            return image
    return None


def _make_files(
    recipe: Recipe,
    draft: Path,
    cache: Path,
    report: Report,
    mirrors: str,
    supplied: Mapping[str, Path],
) -> None:
    require_space(draft, _LEAST_BYTES, "building an image")
    # Nobody else may enter while the tree still has its setuid programs.
    work = draft / "work"
    work.mkdir(mode=0o700)
    hooks = [
        *_python_hooks(recipe, work / "python"),
        *_file_hooks(recipe.files),
        *_download_hooks(recipe, work, draft.parent / ".downloads", report, supplied),
        *map(_in_image, recipe.run),
    ]
    install = _install_command(recipe, hooks, cache, mirrors, work)
    pack = ["env", "FAKEROOTDONTTRYCHOWN=1", "fakeroot", "sh", "-c", _PACK, "sh"]
    pipeline = f"{shlex.join(install)} | {shlex.join(pack)} {recipe.disk_gib}G"
    _run(pipeline, work, draft.parent / f"{recipe.name}.log", BuildProgress(report).read)
    qcow.convert(work / "disk.raw", work / DISK)
    tree.make_harmless(work / TREE)
    for name in (DISK, KERNEL, INITRD, TREE):
        (work / name).rename(draft / name)
    shutil.rmtree(work)


def _in_image(script: str, *arguments: str) -> str:
    return f'chroot "$1" {shlex.join(["/bin/sh", "-ec", script, "sh", *arguments])}'


def _python_hooks(recipe: Recipe, fetched: Path) -> list[str]:
    """They are fetched on the host, whose pip knows the index, proxy and certificates to use."""
    if not recipe.python:
        return []
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    result = subprocess.run(
        [*pip, "--target", str(fetched), *recipe.python], capture_output=True, text=True
    )
    if result.returncode:
        raise ImageError(f"the image was not built:\n{_cause(result.stderr.splitlines())}")
    folder = bundle.PYTHON_FOLDER
    return [
        _in_image('mkdir -p "$1"', folder),
        shlex.join(["sync-in", str(fetched), folder]),
        _in_image('chown -R root:root "$1" && chmod -R a+rX "$1"', folder),
    ]


def _file_hooks(files: Mapping[str, Path]) -> list[str]:
    hooks = []
    for target, source in files.items():
        hooks += [
            _in_image('mkdir -p "$1"', str(Path(target).parent)),
            shlex.join(["upload", str(source), target]),
            _in_image('chmod "$@"', f"{source.stat().st_mode & 0o755 | 0o644:o}", target),
        ]
    return hooks


def _download_hooks(
    recipe: Recipe, work: Path, cache: Path, report: Report, supplied: Mapping[str, Path]
) -> list[str]:
    """All are fetched and checked first, so a bad one fails before the long part of the build."""
    from vmcontrol.images import downloads  # Its HTTP client is slow to load.

    hooks = []
    for name, download in recipe.downloads.items():
        cache.mkdir(exist_ok=True)
        if download.conda:
            file = conda.environment(name, download, cache, report)
        else:
            file = downloads.obtain(name, download, cache, report, supplied.get(name))
        if download.unpack:
            report(f"Checking {name}", 0, 0)
            tar, inside = work / f"{name}.tar", "/tmp/download.tar"
            strip = archives.repack(file, tar, name)
            unpack = 'mkdir -p "$1" && tar -xf "$2" -C "$1" --strip-components="$3" && rm "$2"'
            hooks += _file_hooks({inside: tar})
            hooks.append(_in_image(unpack, download.unpack, inside, str(strip)))
        elif download.install:
            _check_deb(name, file)
            inside = f"/tmp/{name}.deb"
            install = 'apt-get install --yes --no-install-recommends "$1" && rm "$1"'
            hooks += [*_file_hooks({inside: file}), _in_image(install, inside)]
        else:
            hooks += _file_hooks({download.path: file})
        hooks += map(_in_image, download.run)
    return hooks


def _check_deb(name: str, file: Path) -> None:
    if subprocess.run(["dpkg-deb", "--info", file], capture_output=True).returncode:
        raise ImageError(f"cannot install {name}: it is not a Debian package")


def _install_command(
    recipe: Recipe, hooks: list[str], cache: Path, mirrors: str, work: Path
) -> list[str]:
    packages = [*_SYSTEM_PACKAGES, *bundle.packages(), *recipe.packages]
    if not any(package.startswith("linux-image-") for package in packages):
        packages.append(distribution.KERNEL_PACKAGE)
    # In a file, and removed from the image, as a proxy's address may hold a password.
    (work / "proxies").write_text(distribution.proxy_settings())
    finishing = [
        "echo 'I: running the recipe' >&2",
        shlex.join(["sync-out", _ARCHIVES, str(cache)]),
        _in_image(_PREPARE.read_text()),
        *hooks,
        'rm -f "$1"/etc/apt/apt.conf.d/99mmdebstrap',
    ]
    return [
        *("mmdebstrap", "--verbose", "--variant=apt", "--format=tar"),
        *("--skip=download/empty", "--skip=essential/unlink", "--dpkgopt=force-unsafe-io"),
        *(f"--dpkgopt=path-exclude=/usr/share/{part}/*" for part in ("info", "man/*")),
        f"--aptopt={work / 'proxies'}",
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
        raise ImageError(f"the image was not built:\n{_cause(list(recent))}\nThe whole log: {log}")


def _cause(lines: list[str]) -> str:
    """What comes after the first error is only cleaning up."""
    first = next((n for n, line in enumerate(lines) if line.startswith("E: ")), len(lines) - 1)
    return "\n".join(f"  {line[:300]}" for line in lines[max(0, first - 4) : first + 1])
