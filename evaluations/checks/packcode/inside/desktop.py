"""What a getter is given: the desktop, as `checks.py` and as OSWorld's getters know it."""

import json
from http.client import HTTPConnection
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any, NoReturn
from urllib.parse import urlencode

from . import absences

ADDRESS = "127.0.0.1"
SERVER_PORT = 5000
DEVTOOLS_PORT = 9222
VLC_PORT = 8080
PORTS = (SERVER_PORT, DEVTOOLS_PORT, VLC_PORT)
CACHE = Path("/tmp/cache")


def _call(method: str, route: str, body: str = "", form: bool = False) -> tuple[int, bytes]:
    content_type = "application/x-www-form-urlencoded" if form else "application/json"
    connection = HTTPConnection(ADDRESS, SERVER_PORT)
    try:
        connection.request(method, route, body.encode(), {"Content-Type": content_type})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def _bytes(method: str, route: str, body: str = "", form: bool = False) -> bytes | None:
    status, content = _call(method, route, body, form)
    return content if status == 200 else None


def _value(method: str, route: str, key: str = "", body: str = "{}", form: bool = False) -> Any:
    if (content := _bytes(method, route, body, form)) is None:
        return None
    return json.loads(content)[key] if key else json.loads(content)


class Controller:
    """Gives None when the desktop refuses, as getters expect, but without waiting to try again."""

    vm_ip = ADDRESS
    http_server = f"http://{ADDRESS}:{SERVER_PORT}"

    def get_file(self, file_path: str) -> bytes | None:
        return _bytes("POST", "/file", urlencode({"file_path": file_path}), form=True)

    def execute_python_command(self, command: str) -> Any:
        # Commands count on these names. pyautogui is slow to load, and few of them use it.
        uses_it = "pyautogui" in command
        prefix = "import pyautogui; pyautogui.FAILSAFE = False; " if uses_it else ""
        words = ["python", "-c", f"import time; {prefix}{command}"]
        return _value("POST", "/execute", body=json.dumps({"command": words}))

    def get_screenshot(self) -> bytes | None:
        return _bytes("GET", "/screenshot")

    def get_accessibility_tree(self) -> Any:
        return _value("GET", "/accessibility", "AT", body="")

    def get_terminal_output(self) -> Any:
        return _value("GET", "/terminal", "output", body="")

    def get_vm_platform(self) -> str:
        return self._platform("system")

    def get_vm_machine(self) -> str:
        return self._platform("machine")

    def get_vm_screen_size(self) -> Any:
        return _value("POST", "/screen_size")

    def get_vm_window_size(self, app_class_name: str) -> Any:
        fields = urlencode({"app_class_name": app_class_name})
        return _value("POST", "/window_size", body=fields, form=True)

    def get_vm_wallpaper(self) -> bytes | None:
        return _bytes("POST", "/wallpaper", "{}")

    def get_vm_desktop_path(self) -> Any:
        return _value("POST", "/desktop_path", "desktop_path")

    def get_vm_directory_tree(self, path: str) -> Any:
        return _value("POST", "/list_directory", "directory_tree", json.dumps({"path": path}))

    def __getattr__(self, name: str) -> NoReturn:
        absences.note_attribute(f"env.controller.{name}")
        raise AttributeError(f"the controller has no {name}")

    def _platform(self, fact: str) -> str:
        reply = self.execute_python_command(f"import platform; print(platform.{fact}())")
        return str(reply["output"]).strip()


class Desktop:
    vm_ip = ADDRESS
    server_port = SERVER_PORT
    chromium_port = DEVTOOLS_PORT
    vlc_port = VLC_PORT
    cache_dir = str(CACHE)
    current_use_proxy = False
    controller = Controller()

    @property
    def vm_platform(self) -> str:
        return self.controller.get_vm_platform()

    @property
    def vm_machine(self) -> str:
        return self.controller.get_vm_machine()

    @property
    def vm_screen_size(self) -> Any:
        return self.controller.get_vm_screen_size()

    def __getattr__(self, name: str) -> NoReturn:
        absences.note_attribute(f"env.{name}")
        raise AttributeError(f"the desktop has no {name}")

    def read(self, path: str) -> bytes | None:
        return self.controller.get_file(path)

    def run(self, command: str | list[str], shell: bool = False) -> CompletedProcess[str]:
        status, body = _call("POST", "/execute", json.dumps({"command": command, "shell": shell}))
        reply = json.loads(body)
        if status != 200:
            raise RuntimeError(reply["message"])
        return CompletedProcess(command, reply["returncode"], reply["output"], reply["error"])
