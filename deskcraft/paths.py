"""Where an installation keeps its state."""

import hashlib
import os
import secrets
import stat
import tempfile
from functools import partial
from pathlib import Path

import platformdirs

from deskcraft.variables import text

LONGEST_SOCKET_FOLDER = 80  # Unix socket paths end at 107 bytes.

_chosen_home = partial(text, "DESKCRAFT_HOME")
"""The home: the folder for the database, packs, images, desktops and `logs/`. It is created and
migrated on first use. Default: `~/.local/share/deskcraft`."""


class HomeError(Exception):
    """A folder that Deskcraft needs cannot be used."""


def home() -> Path:
    """`DESKCRAFT_HOME`, created if need be, and closed to other accounts."""
    chosen = _chosen_home() or platformdirs.user_data_dir("deskcraft")
    folder = Path(chosen).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _close(folder)
        for name in ("logs", "run"):
            (folder / name).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise HomeError(f"DESKCRAFT_HOME ({folder}) cannot be used: {error.strerror}") from None
    return folder


def _close(folder: Path) -> None:
    found = folder.stat()
    # The sticky bit marks a folder such as /tmp, which others depend on.
    if found.st_uid == os.getuid() and not found.st_mode & stat.S_ISVTX:
        if found.st_mode & 0o077:
            folder.chmod(0o700)
    # Its owner may have given it to a group on purpose, as a container's volume is.
    elif found.st_mode & 0o007:
        raise HomeError(
            f"DESKCRAFT_HOME ({folder}) is open to every account, and is not yours alone to close. "
            f"Name a new folder inside it, such as {folder / 'deskcraft'}. "
            "If it holds your data already, have its owner run chmod o= on it."
        )


def _in_home(variable: str, default: str) -> Path:
    """Workers run in another folder, so a relative path counts from the home."""
    return home() / Path(text(variable, default)).expanduser()


vm_images = partial(_in_home, "DESKCRAFT_VM_IMAGES", "vm-images")
"""The folder for the images of sandboxes and virtual machines."""
vm_state = partial(_in_home, "DESKCRAFT_VM_STATE", "vms")
"""The folder for virtual machines' disks and checkpoints."""
checkers = partial(_in_home, "DESKCRAFT_CHECKERS", "checkers")
"""The folder for the libraries and compiled code of packs' checkers. Homes can share one."""
proxy_hosts = partial(_in_home, "DESKCRAFT_PROXY_HOSTS", "/etc/hosts")
"""The hosts file in which desktops' proxies look for a name first."""


def sqlite_file() -> Path:
    return home() / "deskcraft.sqlite3"


def port_file() -> Path:
    """Holds the web server's port, for sign-in links."""
    return home() / "run" / "port"


def redis_socket() -> Path:
    """Where the private Redis listens. Only this account can reach it."""
    folder = home() / "run"
    plain = str(folder).replace("/", "").replace("-", "").replace("_", "").replace(".", "")
    # The path goes into URLs that several libraries parse, each with its own idea of quoting.
    if len(str(folder)) > LONGEST_SOCKET_FOLDER or not (plain.isascii() and plain.isalnum()):
        digest = hashlib.sha256(bytes(folder)).hexdigest()[:16]
        folder = Path("/tmp") / f"deskcraft-{os.getuid()}-{digest}"
    return folder / "redis.sock"


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise HomeError(f"{folder} must be a folder that only you can use. Remove it.")


def secret_key() -> str:
    path = home() / "secret_key"
    if not path.exists():
        # Linking a finished file means that two first starts agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return path.read_text()
    return path.read_text()
