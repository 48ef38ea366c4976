"""What each path does. The last five are ours; the rest follow OSWorld's guest server."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from . import activity, commands, desktop_info, files, streams, tampering, windows
from .errors import RequestError
from .limits import COMMAND_SECONDS
from .text_input import TextInput
from .x11 import Display

Fields = dict[str, Any]
Route = Callable[[Fields], object]


def make_routes(display: Display) -> dict[tuple[str, str], Route]:
    text_input = TextInput(display)
    display_lock = threading.Lock()

    def type_some(fields: Fields) -> object:
        with display_lock:
            return {"typed": text_input.type_some(fields["text"])}

    def num_lock(fields: Fields) -> object:
        with display_lock:
            display.set_num_lock(bool(fields["on"]))
        return {"on": bool(fields["on"])}

    def cursor_position(fields: Fields) -> object:
        with display_lock:
            return display.pointer()

    return {
        ("POST", "/execute"): _execute,
        ("POST", "/setup/execute"): _execute,
        ("POST", "/setup/launch"): _launch,
        ("POST", "/file"): lambda fields: files.read(files.expand(fields["file_path"])),
        ("POST", "/setup/upload"): _upload,
        ("POST", "/setup/open_file"): _open_file,
        ("POST", "/setup/activate_window"): partial(_tell_window, windows.activate),
        ("POST", "/setup/close_window"): partial(_tell_window, windows.close),
        ("GET", "/cursor_position"): cursor_position,
        ("GET", "/accessibility"): lambda fields: {"AT": desktop_info.accessibility_tree()},
        ("GET", "/terminal"): lambda fields: {
            "status": "success",
            "output": desktop_info.terminal_text(),
        },
        ("GET", "/platform"): lambda fields: b"Linux",
        ("POST", "/screen_size"): lambda fields: desktop_info.screen_size(),
        ("POST", "/window_size"): lambda fields: desktop_info.window_size(fields["app_class_name"]),
        ("POST", "/desktop_path"): lambda fields: {"desktop_path": str(Path.home() / "Desktop")},
        ("POST", "/wallpaper"): lambda fields: desktop_info.wallpaper(),
        ("POST", "/list_directory"): _list_directory,
        ("GET", "/activity"): _activity,
        ("GET", "/timers"): _timers,
        ("POST", "/type"): type_some,
        ("POST", "/num_lock"): num_lock,
        ("POST", "/connect"): _connect,
        ("POST", "/tampering"): lambda fields: tampering.find(**fields),
    }


def _argv(fields: Fields) -> list[str]:
    return commands.to_argv(fields["command"], bool(fields.get("shell")))


def _execute(fields: Fields) -> object:
    timeout = fields.get("timeout", COMMAND_SECONDS)
    output, error, status = commands.run(_argv(fields), timeout, fields.get("seal"))
    return {"status": "success", "output": output, "error": error, "returncode": status}


def _launch(fields: Fields) -> object:
    commands.launch(_argv(fields), fields.get("seal"))
    return {"status": "success"}


def _upload(fields: Fields) -> object:
    files.write(files.expand(fields["file_path"]), fields["file_data"])
    return {"status": "success"}


def _open_file(fields: Fields) -> object:
    windows.open_file(fields["path"], fields.get("seal"))
    return {"status": "success"}


def _tell_window(tell: Callable[[str, bool, bool], bool], fields: Fields) -> object:
    name = fields["window_name"]
    if not tell(name, bool(fields.get("strict")), bool(fields.get("by_class"))):
        raise RequestError(f"no window matches {name!r}", 404)
    return {"status": "success"}


def _list_directory(fields: Fields) -> object:
    return {"directory_tree": desktop_info.directory_tree(files.expand(fields["path"]))}


def _activity(fields: Fields) -> Fields:
    seconds, working = activity.measure()
    return {"cpu_seconds": seconds, "working_threads": working}


def _timers(fields: Fields) -> object:
    # In this order, a timer that has just fired shows in one or the other.
    return {"timers": activity.pending_timers(), **_activity(fields)}


def _connect(fields: Fields) -> object:
    inner = streams.connect(int(fields["port"]))
    return streams.Handover(lambda client: streams.join(client, inner))
