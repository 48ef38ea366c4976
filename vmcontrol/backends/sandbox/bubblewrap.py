"""What a sandbox is made of, as bubblewrap's arguments."""

import functools
import grp
import os
import pwd
import stat
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vmcontrol.errors import DesktopError
from vmcontrol.guest import bundle
from vmcontrol.guest.bundle import CODE_FOLDER

HOST_ENVIRONMENT = {"PATH": "/usr/bin:/bin:/usr/local/bin"}

# Besides /usr, what installed programs cannot do without. None of it says anything about the host.
_SHARED = (
    "etc/alternatives", "etc/chromium", "etc/chromium.d", "etc/fonts", "etc/gimp",
    "etc/ImageMagick-*", "etc/inputrc", "etc/ld.so.cache", "etc/libreoffice", "etc/magic",
    "etc/mime.types", "etc/python3*", "etc/vim", "etc/xdg/menus", "var/cache/fontconfig",
    "var/lib/libreoffice", "var/spool/libreoffice",
)  # fmt: skip


def account() -> dict[str, Any]:
    """Arguments for `subprocess` that give up root, whom a sandbox's user would be mapped to.

    The id belongs to no account: every process of `nobody` could look into a desktop of `nobody`.
    """
    if os.geteuid() != 0:
        return {}
    taken = {user.pw_uid for user in pwd.getpwall()} | {group.gr_gid for group in grp.getgrall()}
    free = next(number for number in range(65533, 0, -1) if number not in taken)
    return {"user": free, "group": free, "extra_groups": []}


def namespace_arguments() -> list[str]:
    """New namespaces, with no files yet."""
    arguments = ["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    return [
        *arguments,
        "--hostname",
        "desktop",
        "--new-session",
        "--proc",
        "/proc",
        "--dev",
        "/dev",
    ]


def isolation_arguments(hidden: Sequence[Path] = ()) -> list[str]:
    """New namespaces, in which the host's programs are all there is to see."""
    arguments = namespace_arguments()
    root = Path("/")
    shared = [root / "usr", *(path for pattern in _SHARED for path in root.glob(pattern))]
    for path in (root / "bin", root / "sbin", *root.glob("lib*")):
        if path.is_symlink():
            arguments += ["--symlink", str(path.readlink()), str(path)]
        else:
            shared.append(path)
    secrets = [path.resolve() for path in hidden]
    for path in filter(Path.exists, shared):
        source = path.resolve()
        if any(source.is_relative_to(secret) for secret in secrets):
            continue
        arguments += ["--ro-bind", str(source), str(path)]
        for mask in _masks(source, secrets):
            target = str(path / mask.relative_to(source))
            arguments += ["--tmpfs", target, "--remount-ro", target]
    return arguments


def desktop_arguments(memory_mib: int, proxied: bool = False) -> list[str]:
    """The writable folders, all in memory, and the environment."""
    limit = ["--size", str(memory_mib << 20)] if _can_limit_size() else []
    arguments = []
    for folder in ("/home/user", "/tmp", "/var/tmp", "/run", "/dev/shm"):
        arguments += [*limit, "--tmpfs", folder]
    arguments += ["--remount-ro", "/dev"]
    arguments += ["--perms", "0700", "--dir", "/run/user/1000"]
    arguments += ["--perms", "1777", "--dir", "/tmp/.X11-unix"]
    arguments += ["--symlink", "../usr/lib/os-release", "/etc/os-release"]
    for name in ("python", "python3"):
        arguments += ["--symlink", "/usr/bin/python3", f"{CODE_FOLDER}/bin/{name}"]
    for name, value in bundle.environment(proxied).items():
        arguments += ["--setenv", name, value]
    return [*arguments, "--as-pid-1", "--chdir", CODE_FOLDER]


def desktop_files() -> Iterator[tuple[str, bytes]]:
    """Paths and contents. Copied in, as the sandbox may be unable to read this package."""
    yield "/etc/machine-id", f"{uuid.uuid4().hex}\n".encode()
    yield from bundle.files(Path(__file__).with_name("init.py"))


def _masks(shared: Path, secrets: Sequence[Path]) -> list[Path]:
    """The outermost folders to cover inside `shared`."""
    masks = set()
    for secret in secrets:
        if secret.is_relative_to(shared) and secret.is_dir():
            # bubblewrap cannot mount below a folder that it may not enter, so cover that one.
            above = [p for p in reversed(secret.parents) if shared in p.parents]
            masks.add(next((p for p in above if not p.stat().st_mode & stat.S_IXOTH), secret))
    return [mask for mask in masks if not masks.intersection(mask.parents)]


@functools.cache
def _can_limit_size() -> bool:
    try:
        usage = subprocess.run(["bwrap", "--help"], capture_output=True, env=HOST_ENVIRONMENT)
    except OSError as error:
        raise DesktopError(f"bubblewrap is not installed: {error}") from error
    return b"--size" in usage.stdout
