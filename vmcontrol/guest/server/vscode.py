"""The `code` command: Microsoft's build if there is one, or else code-server in a window.

code-server is the same editor as a web page. Chromium shows it, with a profile of its own.
"""

import argparse
import fcntl
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlencode

_INSTALLED_IN = "/usr/local/bin:/usr/bin"
_MICROSOFTS_OPTIONS = (
    *("--no-sandbox", "--disable-gpu", "--password-store=basic", "--disable-workspace-trust"),
    *("--skip-welcome", "--skip-release-notes"),
)
_NODE = Path("/opt/code-server/bin/node")
_SERVER = Path("/opt/code-server/share/code-server/lib/vscode/out/server-main.js")
_PAGE_HOOK = "/opt/desktop/vscode/hook.cjs"
_PORT = 47811
_TITLE = "Visual Studio Code"
_DATA = Path.home() / ".config/Code"
_FOLDERS = (
    *(f"--user-data-dir={_DATA}", f"--server-data-dir={_DATA}"),
    f"--extensions-dir={Path.home()}/.vscode/extensions",
)
_BROWSER = (
    *("chromium", f"--user-data-dir={_DATA}/Window", "--class=Code", "--no-sandbox"),
    *("--test-type", "--no-first-run", "--hide-crash-restore-bubble", "--password-store=basic"),
    *("--force-renderer-accessibility", "--start-maximized", "--disable-gpu"),
    *("--disable-popup-blocking", "--disable-background-networking", "--disable-component-update"),
    "--force-prefers-reduced-motion",
)
_RUNTIME = Path("/run/user/1000")
_TOKEN = _RUNTIME / "vscode-token"
"""Without it, any page in the tasks' browser could open a terminal through the server."""
_WINDOWLESS = re.compile(r"--(list-extensions|(install|uninstall|locate)-extension|help)\b|-h$")
_START_SECONDS = 600
_QUIET: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)


def main(words: list[str]) -> None:
    if microsofts := shutil.which("code", path=_INSTALLED_IN):
        os.execv(microsofts, ["code", *_MICROSOFTS_OPTIONS, *words])
    if not _SERVER.exists():
        print("code: this desktop has no Visual Studio Code", file=sys.stderr)
        sys.exit(127)
    if {"-v", "--version"} & set(words):
        os.execl(_NODE, _NODE, _SERVER, *_FOLDERS, "--version")
    if any(map(_WINDOWLESS.match, words)):
        os.execl(_NODE, _NODE, _SERVER, *_FOLDERS, *words)
    parser = argparse.ArgumentParser(prog="code", allow_abbrev=False)
    parser.add_argument("paths", nargs="*", type=os.path.abspath)
    for short, long in (("-n", "--new-window"), ("-r", "--reuse-window"), ("-g", "--goto")):
        parser.add_argument(short, long, action="store_true")
    request, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        print("code: ignoring", *unknown, file=sys.stderr)
    # Calls take turns, so that a second one finds the first one's window.
    with (_RUNTIME / "vscode-turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            _open(request)
        finally:
            fcntl.flock(turn, fcntl.LOCK_UN)


def _open(request: argparse.Namespace) -> None:
    places = [path for path in request.paths if _kind(path) != "file"]
    files = [path for path in request.paths if path not in places]
    if request.reuse_window and places and _windows():
        _send(places[:1], request.goto)
        places = places[1:]
    for place in places:
        if not _raise_window_of(place):
            _new_window({_kind(place): place}, files[:1], request.goto)
            files = files[1:]
    if not _windows() or (not places and (request.new_window or not request.paths)):
        # With no query the server would choose, where the desktop's editor opens an empty one.
        _new_window({"ew": "true"}, files[:1], request.goto)
        files = files[1:]
    if files:
        _send(files, request.goto)


def _kind(path: str) -> str:
    if Path(path).is_dir():
        return "folder"
    return "workspace" if path.endswith(".code-workspace") else "file"


def _windows() -> dict[str, str]:
    """The editor's titles by their windows' ids, the oldest first."""
    listing = subprocess.run(["wmctrl", "-lx"], capture_output=True, text=True, errors="replace")
    rows = (row.split(None, 4) for row in listing.stdout.splitlines())
    return {row[0]: row[-1] for row in rows if row[2].endswith(".Code")}


def _note_of(window: str) -> Path:
    return _RUNTIME / f"vscode-window-{window}"


def _raise_window_of(place: str) -> bool:
    name = Path(place).name.removesuffix(".code-workspace")
    for window, title in _windows().items():
        # The title tells whether the window has been given another folder since.
        if name in title and _note_of(window).exists() and _note_of(window).read_text() == place:
            subprocess.run(["wmctrl", "-ia", window])
            return True
    return False


def _new_window(query: dict[str, str], files: list[str], goto: bool) -> None:
    place = query.get("folder") or query.get("workspace", "")
    if files:
        payload = [["openFile", f"vscode-remote://127.0.0.1:{_PORT}{quote(files[0])}"]]
        query["payload"] = json.dumps(payload + [["gotoLineMode", "true"]] * goto)
    before = _windows()
    if not before:
        # The last window may have closed just now, and its server be about to follow.
        with (_RUNTIME / "vscode-running").open("w") as running:
            fcntl.flock(running, fcntl.LOCK_EX)
            _TOKEN.write_text(secrets.token_hex(16))
            if not os.fork():
                _run_until_closed(query)
    else:
        subprocess.Popen(_browser_command(query), start_new_session=True, **_QUIET)

    def fresh() -> list[str]:
        return [w for w, title in _windows().items() if w not in before and _TITLE in title]

    _wait_for("its window", lambda: bool(fresh()) or not _is_running())
    if not (opened := fresh()):
        sys.exit("code: the editor ended before it had a window")
    _note_of(opened[0]).write_text(place)


def _is_running() -> bool:
    with (_RUNTIME / "vscode-running").open("w") as running, suppress(BlockingIOError):
        fcntl.flock(running, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    return True


def _browser_command(query: dict[str, str]) -> list[str]:
    whole = urlencode(query | {"tkn": _TOKEN.read_text()}, quote_via=quote)
    return [*_BROWSER, f"--app=http://127.0.0.1:{_PORT}/?{whole}"]


def _run_until_closed(query: dict[str, str]) -> NoReturn:
    """This process keeps the name `code`, so that `pkill code` ends the editor."""
    os.setsid()
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: sys.exit())
    _allow_clipboard()
    options = ("--host=127.0.0.1", f"--port={_PORT}", f"--connection-token-file={_TOKEN}")
    quiet = ("--disable-workspace-trust", "--telemetry-level=off", "--disable-update-check")
    plain = ("--disable-getting-started-override", "--accept-server-license-terms")
    command = [str(_NODE), "--require", _PAGE_HOOK, str(_SERVER), *_FOLDERS]
    parts = [subprocess.Popen([*command, *options, *quiet, *plain], start_new_session=True)]
    try:
        _wait_for("its server", lambda: _is_listening() or parts[0].poll() is not None)
        if parts[0].poll() is None:
            parts.append(subprocess.Popen(_browser_command(query), start_new_session=True))
            os.wait()
    finally:
        for part in reversed(parts):
            with suppress(ProcessLookupError):
                os.killpg(part.pid, signal.SIGTERM)
            part.wait()
        os._exit(0)


def _allow_clipboard() -> None:
    """Or Paste in a menu would ask first."""
    preferences = _DATA / "Window/Default/Preferences"
    if not preferences.exists():
        allowed = {"clipboard": {f"http://127.0.0.1:{_PORT},*": {"setting": 1}}}
        preferences.parent.mkdir(parents=True, exist_ok=True)
        preferences.write_text(
            json.dumps({"profile": {"content_settings": {"exceptions": allowed}}})
        )


def _is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", _PORT)) == 0


def _send(paths: list[str], goto: bool) -> None:
    """To the window whose terminal this runs in, or else to the newest."""
    is_folder = _kind(paths[0]) == "folder"
    order = {
        "type": "open",
        "folderURIs" if is_folder else "fileURIs": [f"file://{quote(path)}" for path in paths],
        "gotoLineMode": goto,
        "forceReuseWindow": True,
    }
    body = json.dumps(order)
    request = f"POST / HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    own = os.environ.get("VSCODE_IPC_HOOK_CLI")

    def deliver() -> bool:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as line:
            found = sorted(_RUNTIME.glob("vscode-ipc-*.sock"), key=os.path.getmtime, reverse=True)
            if any(line.connect_ex(str(path)) == 0 for path in filter(None, (own, *found))):
                line.sendall(request)
                return bool(line.recv(1))
        return False

    _wait_for("a window to take the file", deliver)
    if not own and (windows := _windows()):
        subprocess.run(["wmctrl", "-ia", list(windows)[-1]])


def _wait_for(subject: str, is_there: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_there():
        if time.monotonic() > deadline:
            sys.exit(f"code: waited {_START_SECONDS} s for {subject}")
        time.sleep(0.1)
