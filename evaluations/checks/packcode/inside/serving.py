"""The sandbox's program: it scores one metric for each line that the host sends."""

import base64
import importlib
import json
import logging
import resource
import site
import socket
import sys
import traceback
from typing import Any

from . import absences, getters, lazy_imports
from .desktop import ADDRESS, CACHE, PORTS, Desktop
from .values import score_of, shown

_PACKAGE = "desktop_env.evaluators"


def main() -> None:
    settings = json.loads(sys.argv[1])
    channel = socket.socket(fileno=settings["channel"])
    channel.set_inheritable(False)
    _hand_over_ports(channel)
    _limit_ourselves(settings)
    CACHE.mkdir()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    # It fails to fetch its list, at length, and then uses the copy that it comes with.
    logging.getLogger("tldextract").setLevel(logging.CRITICAL)
    lazy_imports.load_lazily()
    absences.watch_for_programs()
    for folder in settings["folders"]:
        site.addsitedir(folder)
    for line in channel.makefile("rb"):
        reply = _answer(json.loads(line))
        channel.sendall(json.dumps(reply).encode() + b"\n")


def _hand_over_ports(channel: socket.socket) -> None:
    listeners = [socket.create_server((ADDRESS, port)) for port in PORTS]
    socket.send_fds(channel, [b"\n"], [listener.fileno() for listener in listeners])
    for listener in listeners:
        listener.close()


def _limit_ourselves(settings: dict[str, Any]) -> None:
    for kind, most in (
        (resource.RLIMIT_DATA, settings["memory_bytes"]),
        (resource.RLIMIT_FSIZE, settings["disk_bytes"]),
        (resource.RLIMIT_NPROC, settings["processes"]),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_CORE, 0),
    ):
        ceiling = resource.getrlimit(kind)[1]
        limit = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(kind, (limit, limit))


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    absences.noted.clear()
    absences.host_programs.clear()
    try:
        for name, content in request["cache"].items():
            (CACHE / name).parent.mkdir(parents=True, exist_ok=True)
            (CACHE / name).write_bytes(base64.b64decode(content))
        reply["score"] = _score(request, reply)
    except BaseException as error:  # noqa: BLE001 (even SystemExit is the checker's crash)
        reply["error"] = _describe(error)
    if absences.noted:
        reply["error"] = absences.noted[0]
    return reply | {"host_programs": sorted(set(absences.host_programs))[:10]}


def _score(request: dict[str, Any], reply: dict[str, Any]) -> float:
    """Fills `reply` as it goes, so that a crash still shows the values."""
    home, name = request["metric"]
    metric = _find(home, "metrics", name)
    values = []
    for role, (source, config) in zip(("actual", "expected"), request["getters"], strict=False):
        getter = _find(source, "getters", f"get_{config['type']}")
        try:
            values.append(getter(Desktop(), config))
        except FileNotFoundError as error:
            # How OSWorld's getters say that the agent made no such file.
            if role != "actual" or source != "package":
                raise
            print(f"File not found: {error}")
            return 0.0
        reply[role] = shown(values[-1])
    verdict = metric(*values, **request["options"])
    if home == "script" and isinstance(verdict, dict):
        if "score" not in verdict:
            raise TypeError('the metric returned a dict without a "score"')
        reply.update({key: shown(verdict[key]) for key in ("actual", "expected") if key in verdict})
        verdict = verdict["score"]
    if home == "package" and verdict is None:
        # Some of OSWorld's run off their end when they cannot read the work.
        print("The metric returned nothing, which scores 0.")
        return 0.0
    return score_of(verdict)


def _find(home: str, kind: str, name: str) -> Any:
    if home == "built-in":
        return getattr(getters, name)
    module = importlib.import_module("checks" if home == "script" else f"{_PACKAGE}.{kind}")
    return getattr(module, name)


def _describe(error: BaseException) -> str:
    """The exception, and the last line of the pack's that led to it."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:1500]
    if isinstance(error, MemoryError):
        text = "the checker ran out of memory"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        _, found, rest = frame.filename.partition("/desktop_env/")
        if found or frame.filename.endswith("/main/checks.py"):
            text += f" ({f'desktop_env/{rest}' if found else 'checks.py'}, line {frame.lineno})"
            break
    return text.encode(errors="replace").decode()
