"""Finding, opening and raising windows."""

import re
import shutil
import time
from pathlib import Path

from . import activity, commands, files
from .errors import RequestError
from .limits import OPEN_SECONDS
from .sealing import Seal

_WMCTRL_SECONDS = 30
_IDLE_SECONDS = 60
_REUSE_IDLE_SECONDS = 1
_REUSE_BUSY_SECONDS = 30


def activate(name: str, strict: bool, by_class: bool) -> bool:
    return _tell("-a", name, strict, by_class)


def close(name: str, strict: bool, by_class: bool) -> bool:
    return _tell("-c", name, strict, by_class)


def _tell(order: str, name: str, strict: bool, by_class: bool) -> bool:
    options = ["-x"] * by_class + ["-F"] * strict
    tries = [[*options, order, name]]
    # Tasks name the windows of Chrome and of GNOME's terminal, and ours stand in for those.
    if "Google Chrome" in name:
        tries.append([*options, order, name.replace("Google Chrome", "Chromium")])
    elif name == "Terminal":
        tries.append(["-x", order, "terminal"])
    return any(_wmctrl(*each)[2] == 0 for each in tries)


def _wmctrl(*arguments: str) -> tuple[str, str, int]:
    return commands.run(commands.of_the_system("wmctrl", *arguments), _WMCTRL_SECONDS)


def titles() -> dict[str, str]:
    """The title of each window, by its id."""
    rows = _wmctrl("-l")[0].splitlines()
    fields = (row.split(None, 3) for row in rows)
    # Workspace -1 holds the panel and the wallpaper.
    return {row[0]: row[3] for row in fields if len(row) == 4 and row[1] != "-1"}


def bears(title: str, name: str) -> bool:
    """Not inside a word, as the "a" of a.json often is, nor as the folder of another file."""
    return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9/])", title))


def open_file(name: str, seal: Seal | None = None) -> None:
    """Open a file, a folder or a program, and raise the window that bears its name."""
    path = files.expand(name)
    if path.exists():
        argv = ["xdg-open", str(path.absolute())]
    elif shutil.which(name):
        argv = [name]
    else:
        raise RequestError(f"no such file: {path}", 404)
    earlier = titles()
    opener = commands.launch(argv, seal)
    started = worked_at = time.monotonic()
    while (now := time.monotonic()) < min(worked_at + _IDLE_SECONDS, started + OPEN_SECONDS):
        status = opener.poll()
        shown = titles()
        window = _fresh_window(path, shown, earlier)
        # The opener ends before the program that it starts has a window, and an old title may
        # hold the name by chance. It counts only once no new window seems to be on its way.
        waited = now - worked_at > _REUSE_IDLE_SECONDS or now - started > _REUSE_BUSY_SECONDS
        if not window and status == 0 and waited:
            window = _closest(path.name, shown)
        if window:
            _wmctrl("-i", "-a", window)
            return
        if status:
            raise RequestError(f"no program opens {path} ({argv[0]} ended with status {status})")
        # On a slow machine, looking must leave most of the time to the program.
        time.sleep(min(max(0.05, 3 * (time.monotonic() - now)), 2))
        if activity.measure()[1]:
            worked_at = time.monotonic()
    raise RequestError(f"no window named after {path.name} appeared in {now - started:.0f} s")


def _fresh_window(path: Path, shown: dict[str, str], earlier: dict[str, str]) -> str | None:
    """Programs drop a name's ending and change its case, which is safe to allow in a new title."""
    changed = {w: title.lower() for w, title in shown.items() if earlier.get(w) != title}
    return _closest(path.stem.lower(), changed)


def _closest(name: str, shown: dict[str, str]) -> str | None:
    """The shortest title, since that of old-data.csv also bears data.csv."""
    bearing = [window for window, title in shown.items() if bears(title, name)]
    return min(bearing, key=lambda window: len(shown[window]), default=None)
