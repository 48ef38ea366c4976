"""The second disk of a built image: a tar file of our code and the desktop's settings."""

import hashlib
import io
import json
import tarfile
from pathlib import Path

from vmcontrol.guest import bundle
from vmcontrol.guest.bundle import CODE_FOLDER, IMAGES_OWN

_INSIDE = Path(__file__).with_name("inside")


def digest(proxied: bool = False) -> str:
    """Saved memory holds the code that ran, so it is of use only while this stays the same."""
    return hashlib.sha256(repr((_files(proxied), bundle.environment(proxied))).encode()).hexdigest()


def write(path: Path, token: str, proxied: bool = False) -> None:
    settings = json.dumps({"token": token, "environment": bundle.environment(proxied)}).encode()
    path.touch(mode=0o600)
    with tarfile.open(path, "w") as disk:
        for name, content in [*_files(proxied), (f"{CODE_FOLDER}/settings.json", settings)]:
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size, entry.mode = len(content), 0o755 if content.startswith(b"#!") else 0o644
            entry.mtime = 10**9
            disk.addfile(entry, io.BytesIO(content))
        python = tarfile.TarInfo(f"{CODE_FOLDER}/bin/python".lstrip("/"))
        python.type, python.linkname, python.mtime = tarfile.SYMTYPE, "/usr/bin/python3", 10**9
        disk.addfile(python)


def _files(proxied: bool) -> list[tuple[str, bytes]]:
    shared = [entry for entry in bundle.files(*_INSIDE.glob("*.py")) if entry[0] not in IMAGES_OWN]
    if proxied:
        kept = " ".join(bundle.PROXY_ENVIRONMENT)
        shared.append(("/etc/sudoers.d/proxy", f'Defaults env_keep += "{kept}"\n'.encode()))
    scripts = sorted(_INSIDE.glob("*.sh"))
    return [*shared, *((f"{CODE_FOLDER}/{path.stem}", path.read_bytes()) for path in scripts)]
