"""What goes into every desktop that we make: its settings, its environment and our code."""

from collections.abc import Iterator
from pathlib import Path

from vmcontrol.guest.server.limits import PROXY_PORT

CODE_FOLDER = "/opt/desktop"
PYTHON_FOLDER = "/usr/local/lib/desktop-python"
"""Python packages that Debian lacks. The system's own Python does not look here."""
IMAGES_OWN = ("/etc/passwd", "/etc/group")
"""Those of `files` that are only for a desktop without an image."""
ENVIRONMENT = {
    "BLENDER_USER_SCRIPTS": "/home/user/.config/blender/scripts",
    "DBUS_SESSION_BUS_ADDRESS": "unix:path=/run/user/1000/bus",
    "DISPLAY": ":1",
    "GSETTINGS_BACKEND": "keyfile",
    "GSK_RENDERER": "cairo",
    "GTK_OVERLAY_SCROLLING": "0",
    "HOME": "/home/user",
    "LANG": "C.UTF-8",
    "LOGNAME": "user",
    "PATH": f"/home/user/.local/bin:{CODE_FOLDER}/bin:/usr/local/bin:/usr/bin:/bin",
    "PYTHONPATH": PYTHON_FOLDER,
    "SDL_AUDIODRIVER": "dummy",
    "SHELL": "/bin/bash",
    "USER": "user",
    "XCURSOR_SIZE": "24",
    "XCURSOR_THEME": "Adwaita",
    "XDG_DATA_DIRS": f"{CODE_FOLDER}/share:/usr/local/share:/usr/share",
    "XDG_MENU_PREFIX": "lxde-",
    "XDG_RUNTIME_DIR": "/run/user/1000",
}
_PROXY = f"http://127.0.0.1:{PROXY_PORT}"
_PROXY_NAMES = {
    "http_proxy": _PROXY,
    "https_proxy": _PROXY,
    "no_proxy": "localhost,127.0.0.1,::1,desktop",
}
PROXY_ENVIRONMENT = _PROXY_NAMES | {name.upper(): value for name, value in _PROXY_NAMES.items()}

_HERE = Path(__file__).parent
_PROJECT = _HERE.parent.parent


def environment(proxied: bool) -> dict[str, str]:
    return ENVIRONMENT | (PROXY_ENVIRONMENT if proxied else {})


def packages() -> list[str]:
    """The Debian packages that a desktop is made of."""
    return (_HERE / "packages.txt").read_text().split()


def files(*backend_code: Path) -> Iterator[tuple[str, bytes]]:
    """Paths and contents, in a fixed order. Those that begin with `#!` are programs."""
    for path in sorted((_HERE / "root").rglob("*")):
        if path.is_file():
            yield f"/{path.relative_to(_HERE / 'root')}", path.read_bytes()
    for path in sorted((*backend_code, *(_HERE / "server").glob("*.py"))):
        yield f"{CODE_FOLDER}/{path.relative_to(_PROJECT)}", path.read_bytes()
