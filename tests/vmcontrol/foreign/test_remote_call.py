import ast
import json
import socket
import sys
import threading
from pathlib import Path

import pytest

from vmcontrol.errors import DesktopError
from vmcontrol.foreign import ForeignGuest, UnfitMachineError, inside


def guest_that_replies(status, body):
    def answer(channel):
        with channel:
            channel.sendall(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n" % (status, len(body)))
            channel.sendall(body)
            while channel.recv(65536):
                pass

    def connect():
        ours, theirs = socket.socketpair()
        threading.Thread(target=answer, args=(theirs,), daemon=True).start()
        return ours

    return ForeignGuest(connect)


def printed(output, error=""):
    return json.dumps({"output": output, "error": error}).encode()


@pytest.mark.parametrize(
    ("status", "body", "kind", "cause"),
    [
        (404, b"<h1>Not Found</h1>", UnfitMachineError, "did not run python3.*Not Found"),
        (200, printed('{"unfit": "it runs win32"}'), UnfitMachineError, "it runs win32"),
        (200, printed("", "MemoryError"), DesktopError, "no answer.*MemoryError"),
        (200, printed('{"refusal": "cannot open"}'), DesktopError, "display.*cannot open"),
        (200, printed('{"result": "here"}'), DesktopError, "malformed"),
        (200, printed("Welcome!"), DesktopError, "malformed"),
        (200, b"<html>", DesktopError, "malformed"),
    ],
)
def test_an_odd_reply_names_the_cause(status, body, kind, cause):
    with pytest.raises(DesktopError, match=cause) as caught:
        guest_that_replies(status, body).pointer()
    assert caught.type is kind


def test_remote_calls_need_only_the_standard_library_of_python_3_10():
    imported = set()
    for path in Path(inside.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 10))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    others = {name for name in imported if name.split(".")[0] not in sys.stdlib_module_names}
    assert others
    assert all(name.startswith("vmcontrol.guest.server") for name in others)
