"""The processes of a local installation, as supervisord's configuration."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from deskcraft import paths
from deskcraft.launcher.service_process import PYTHON
from evaluations.jobs import dispatch

COMMAND_VARIABLE = "DESKCRAFT_COMMAND_{}"
"""Internal: hands supervisord a command, since an INI file cannot hold every path."""
SUPERVISORD_OPTIONS = ["-c", "supervisord.conf"]
SUPERVISORD = [*PYTHON, "deskcraft.launcher.supervisord", *SUPERVISORD_OPTIONS]

_CELERY = [*PYTHON, "celery", "--quiet", "--app=deskcraft.celery"]
# The default keeps a file, which a full disk or a kill can spoil.
_IN_MEMORY = "--scheduler=celery.beat:Scheduler"


@dataclass(frozen=True)
class Program:
    name: str
    arguments: list[str]
    stop_signal: str = "TERM"
    stops_its_children: bool = False
    """It alone gets the signal, and has a minute."""


def redis_server() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def uses_private_redis() -> bool:
    return bool(f"unix://{paths.redis_socket()}" == settings.REDIS_URL)


def programs(port: int | None) -> list[Program]:
    """In the order of starting. Without a port there is no web server."""
    chosen = workers(hand_on=False)
    if uses_private_redis():
        options = ["--port", "0", "--unixsocket", str(paths.redis_socket()), "--save", ""]
        # It heeds a stop signal only at its next tick, by default a tenth of a second away.
        options += ["--hz", "50"]
        chosen.insert(0, Program("redis", [redis_server() or "redis-server", *options]))
    if port is not None:
        chosen.append(web("127.0.0.1", port))
    return chosen


def workers(*, hand_on: bool) -> list[Program]:
    """One for sessions, and one for the sweep, which must be where the desktops are.

    Without `hand_on` they are killed, for a caller that ends their sessions itself.
    """
    host = settings.DESKCRAFT_HOST
    worker = [*PYTHON, "deskcraft.launcher.worker", "--loglevel=WARNING"]
    worker += ["--without-gossip", "--without-mingle"]
    session_options = [
        f"--hostname=sessions@{host}",
        f"--queues={dispatch.host_queue(host)},{dispatch.NEW_SESSIONS_QUEUE}",
        # One more than sessions may take, so that an upload need not wait for them.
        f"--concurrency={settings.DESKCRAFT_SESSIONS + 1}",
    ]
    sweep_options = [
        f"--hostname=sweep@{host}",
        f"--queues={dispatch.sweep_queue(host)},{dispatch.SITE_SWEEP_QUEUE}",
        *("--concurrency=1", "--beat", _IN_MEMORY),
    ]
    return [
        Program("worker", worker + session_options, "TERM" if hand_on else "KILL", hand_on),
        Program("sweep", worker + sweep_options, "KILL"),
    ]


def scheduler() -> Program:
    return Program("scheduler", [*_CELERY, "beat", "--loglevel=WARNING", _IN_MEMORY])


def web(address: str, port: int) -> Program:
    options = [f"--host={address}", f"--port={port}", "--lifespan=off", "--no-access-log"]
    options += ["--ws-per-message-deflate=false", "--ws-max-size=262144"]
    options += ["--timeout-graceful-shutdown=1", "--log-level=warning", "--no-server-header"]
    options += [f"--forwarded-allow-ips={settings.DESKCRAFT_PROXIES}"]
    return Program("web", [*PYTHON, "uvicorn", "deskcraft.asgi:application", *options])


def write_configuration(chosen: list[Program], path: Path) -> dict[str, str]:
    """Write the file, for a supervisord that runs in `run/`, and give the variables it reads."""
    sections = [
        "[supervisord]\nnodaemon=true\nsilent=true\nlogfile=../logs/supervisord.log\n"
        "pidfile=supervisord.pid\nchildlogdir=../logs\n"
    ]
    variables = {}
    for priority, program in enumerate(chosen):
        variable = COMMAND_VARIABLE.format(program.name.upper())
        variables[variable] = shlex.join(program.arguments)
        stopping = "killasgroup=true\nstopwaitsecs=60"
        if not program.stops_its_children:
            stopping = "stopasgroup=true\nstopwaitsecs=5"
        sections.append(
            f"[program:{program.name}]\ncommand=%(ENV_{variable})s\n"
            f"priority={priority}\nautorestart=true\nstartsecs=0\n"
            f"stopsignal={program.stop_signal}\n{stopping}\n"
            f"redirect_stderr=true\nstdout_logfile=../logs/{program.name}.log\n"
        )
    path.write_text("\n".join(sections))
    return variables
