"""Finding out what a desktop has from its files, without running any of them."""

import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from vmcontrol.guest.bundle import PYTHON_FOLDER
from vmcontrol.interfaces import Software

_PROGRAM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin")
_MODULE_FOLDERS = (
    PYTHON_FOLDER.lstrip("/"),
    "usr/lib/python3/dist-packages",
    "usr/local/lib/python3*/dist-packages",
)
_OTHER_NAMES = {"google-chrome": "chromium", "python": "python3"}
NEED_SYSTEMD = frozenset(("hostnamectl", "journalctl", "localectl", "systemctl", "timedatectl"))
NEED_A_SYSTEM = NEED_SYSTEMD | {"bluetoothctl", "crontab", "pactl", "pulseaudio", "snap", "ufw"}
"""They work on a virtual machine that has them, and never in a sandbox."""
_MAX_LINKS = 20
_VERSION = r"\d+\.\d+"


def take_inventory(root: Path) -> Software:
    """Of a desktop of ours whose files are under `root`."""
    programs = {name for folder in _PROGRAM_FOLDERS for name in _names(_resolve(root, folder))}
    programs |= {name for name, real in _OTHER_NAMES.items() if real in programs}
    if (root / "opt/code-server").is_dir() and "chromium" in programs:
        programs.add("code")
    if not _asked_for_systemd(root):
        programs -= NEED_SYSTEMD
    folders = [folder for pattern in _MODULE_FOLDERS for folder in root.glob(pattern)]
    modules = {name.partition(".")[0] for folder in folders for name in _names(folder)}
    return Software(
        programs=tuple(sorted(programs)),
        modules=tuple(sorted(filter(str.isidentifier, modules))),
        blender=_blender_version(root) if "blender" in programs else "",
    )


def _asked_for_systemd(root: Path) -> bool:
    """Only then does a machine boot it. GTK's packages pull it into every image."""
    with suppress(OSError):
        marks = (root / "var/lib/apt/extended_states").read_text(errors="replace")
        return not re.search(r"^Package: systemd\n(?:.+\n)*?Auto-Installed: 1", marks, re.MULTILINE)
    return False


def _names(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.isprintable()]  # noqa: PTH208
    except OSError:
        return []


def _resolve(root: Path, name: str) -> Path:
    """Follow the links of a path's last part, as if `root` were the root."""
    path = PurePosixPath(name)
    for _ in range(_MAX_LINKS):
        if not (here := root / path.relative_to("/")).is_symlink():
            break
        path = PurePosixPath(os.path.normpath(path.parent / here.readlink()))
    return here


def _blender_version(root: Path) -> str:
    added = _resolve(root, "/usr/local/bin/blender")
    if added.exists():
        # Blender's own archives keep their data beside the program, in a folder such as "5.0".
        return next((name for name in _names(added.parent) if re.fullmatch(_VERSION, name)), "")
    with suppress(OSError):
        status = (root / "var/lib/dpkg/status").read_text(errors="replace")
        if found := re.search(rf"\nPackage: blender\n(?:.+\n)*?Version: ({_VERSION})", status):
            return found[1]
    return ""
