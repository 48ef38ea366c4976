"""What checkers ask about a desktop, in the shapes of OSWorld's guest server."""

from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from . import commands, files
from .errors import RequestError
from .limits import COMMAND_SECONDS

_STATE = "{https://accessibility.ubuntu.example.org/ns/state}"
_MAX_ENTRIES = 100_000
_MAX_DEPTH = 100
# The desktop's colour, as a PPM file. GNOME's settings begin by naming a picture that we lack.
_PLAIN_BACKGROUND = b"P6 320 180 255\n" + bytes.fromhex("2d4f6c") * 320 * 180


def accessibility_tree() -> str:
    walker = Path(__file__).with_name("accessibility.py")
    return _output("/usr/bin/python3", "-I", str(walker))


def terminal_text() -> str | None:
    """What the terminal in use shows."""
    tree = ElementTree.fromstring(accessibility_tree())
    terminal = tree.find(f"*/frame[@{_STATE}active]//terminal[@{_STATE}focused]")
    return None if terminal is None else (terminal.text or "").rstrip()


def screen_size() -> dict[str, int]:
    width, height = _output("xdotool", "getdisplaygeometry").split()
    return {"width": int(width), "height": int(height)}


def window_size(class_name: str) -> dict[str, int]:
    for row in _output("wmctrl", "-lGx").splitlines():
        width, height, names = row.split()[4:7]
        if f".{class_name.lower()}." in f".{names.lower()}.":
            return {"width": int(width), "height": int(height)}
    raise RequestError(f"no window has the class {class_name!r}", 404)


def wallpaper() -> bytes:
    uri = _output("gsettings", "get", "org.gnome.desktop.background", "picture-uri")
    path = Path(unquote(uri.strip().strip("'").removeprefix("file://")))
    return files.read(path) if path.is_file() else _PLAIN_BACKGROUND


def directory_tree(top: Path) -> dict[str, object]:
    if not top.is_dir():
        raise RequestError(f"{top} is not a folder", 400)
    entries = 0

    def describe(path: Path, above: tuple[Path, ...]) -> dict[str, object]:
        nonlocal entries
        entries += 1
        if entries > _MAX_ENTRIES or len(above) > _MAX_DEPTH:
            raise RequestError(f"{top} holds too much to list")
        try:
            if not path.is_dir():
                return {"type": "file", "name": path.name}
            real = path.resolve()
            inside = [] if real in above else sorted(path.iterdir())
        except OSError as error:
            return {"error": str(error)}
        children = [describe(child, (*above, real)) for child in inside]
        return {"type": "directory", "name": path.name, "children": children}

    return describe(top, ())


def _output(*argv: str) -> str:
    output, error, status = commands.run(commands.of_the_system(*argv), COMMAND_SECONDS)
    if status:
        raise RequestError(error.strip()[-300:] or f"{argv[0]} ended with status {status}")
    return output
