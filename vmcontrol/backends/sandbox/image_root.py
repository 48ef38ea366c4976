"""Giving a sandbox an image's files in place of the host's."""

import stat
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from vmcontrol.guest.bundle import CODE_FOLDER

HOME_COPY = f"{CODE_FOLDER}/image-home"
"""What a recipe put into the user's home, which the sandbox's first process copies there."""

_ROOT = PurePosixPath("/")
# A sandbox has its own of these, or none. The builder took resolv.conf from its host.
_LEFT_OUT = {
    *("/boot", "/dev", "/etc/os-release", "/etc/resolv.conf", "/home", "/initrd.img", "/proc"),
    *("/initrd.img.old", "/root", "/run", "/sys", "/tmp", "/vmlinuz", "/vmlinuz.old"),
}
_STAGE = Path("/mnt")
_STAGING = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'


def mounts(tree: Path, seen_at: Path, ours: Collection[str]) -> list[str]:
    """bubblewrap's arguments for all of the tree, read-only, that leave room for `ours` files."""
    replaced = _LEFT_OUT | set(ours)
    # Nothing can be added to a read-only mount, so these are mounted entry by entry.
    opened = {folder for path in ours for folder in PurePosixPath(path).parents}

    def entries(folder: PurePosixPath) -> Iterator[str]:
        for path in sorted((tree / folder.relative_to(_ROOT)).iterdir()):
            inside = folder / path.name
            if str(inside) in replaced:
                continue
            if inside in opened:
                yield from entries(inside) if path.is_dir() and not path.is_symlink() else ()
            elif path.is_symlink():
                yield from ("--symlink", str(path.readlink()), str(inside))
            else:
                yield from ("--ro-bind", str(seen_at / path.relative_to(tree)), str(inside))

    home = tree / "home/user"
    # A link in the image would lead to the host's files.
    is_own = home.is_dir() and home.resolve() == home
    copy = ("--ro-bind", str(seen_at / "home/user")) if is_own else ("--dir",)
    return [*entries(_ROOT), *copy, HOME_COPY]


def access(tree: Path, account: dict[str, Any]) -> tuple[Path, Sequence[str], dict[str, Any]]:
    """Where bubblewrap finds the tree, what to run it through, and as whom to start that.

    Root's sandboxes run as an account that may not enter root's home. For them the tree is
    mounted elsewhere, in a mount namespace that no other process has.
    """
    if not account or all(folder.stat().st_mode & stat.S_IXOTH for folder in tree.parents):
        return tree, (), account
    stage = ("unshare", "--mount", "sh", "-c", _STAGING, "sh", str(tree), str(_STAGE))
    drop = ("setpriv", f"--reuid={account['user']}", f"--regid={account['group']}")
    return _STAGE, (*stage, *drop, "--clear-groups"), {}
