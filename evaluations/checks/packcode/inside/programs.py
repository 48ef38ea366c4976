"""Stands in for a program that describes files, so that the desktop's own copy does the work."""

import hashlib
import json
import os
import sys
from http.client import HTTPConnection
from pathlib import Path

FOLDER = "/opt/checks/bin"
NAMES = ("ffprobe", "file")
ROUTE = "/program"


def main(address: str, port: int) -> None:
    command = [Path(sys.argv[0]).name, *sys.argv[1:]]
    files = {
        word: hashlib.sha256(Path(word).read_bytes()).hexdigest()
        for word in command[1:]
        if os.path.isfile(word)  # noqa: PTH113 (Path's raises for a long word)
    }
    connection = HTTPConnection(address, port)
    connection.request("POST", ROUTE, json.dumps({"command": command, "files": files}))
    response = connection.getresponse()
    if response.status != 200:
        path = os.environ["PATH"].removeprefix(f"{FOLDER}:")
        os.execvpe(command[0], command, {**os.environ, "PATH": path})
    reply = json.load(response)
    sys.stdout.write(reply["output"])
    sys.stderr.write(reply["error"])
    sys.exit(reply["returncode"])
