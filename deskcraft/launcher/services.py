"""Starting and stopping the local services."""

import contextlib
import ctypes
import fcntl
import http.client
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator

from django.conf import settings

from deskcraft import paths
from deskcraft.launcher import locks, programs, supervisord
from deskcraft.launcher.service_process import environment
from deskcraft.launcher.stop_signals import unstoppable
from evaluations.fleet import backends, health, hosts
from evaluations.models import Session
from evaluations.protocol.events import failure
from evaluations.runner.sweep import destroy_orphans
from evaluations.sessions import remote
from evaluations.sessions.control import end_by_force

START_SECONDS = 120
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


class ServicesError(Exception):
    pass


class _ForkedSupervisor:
    """In the folder and with the variables of this process, whose standard error is its log."""

    def __init__(self, variables: dict[str, str]) -> None:
        def supervise() -> None:
            _detach()
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            os.environ.update(variables)
            supervisord.supervise(programs.SUPERVISORD_OPTIONS, has_loaded_worker=True)

        self._process = multiprocessing.get_context("fork").Process(target=supervise)
        self._process.start()
        self.pid, self.terminate = self._process.pid, self._process.terminate
        self.wait = self._process.join

    def poll(self) -> int | None:
        return self._process.exitcode


Supervisor = subprocess.Popen[bytes] | _ForkedSupervisor


@contextlib.contextmanager
def running(port: int | None, *, forking: bool = False) -> Iterator[Supervisor]:
    """Ready on entry; on exit no process or desktop is left. The caller holds the services lock.

    `forking` is for a caller that has loaded a worker's code, and has no thread or connection.
    """
    if programs.uses_private_redis():
        if not programs.redis_server():
            raise ServicesError("Redis is not installed. Run: sudo apt-get install redis-server")
        paths.make_private_folder(paths.redis_socket().parent)
    supervisor = _start_supervisor(port, forking)
    try:
        _wait_until_ready(supervisor, port)
        # The first sweep may be yet to come.
        hosts.record_this_host()
        yield supervisor
    finally:
        with unstoppable():
            supervisor.terminate()
            supervisor.wait()
            close_sessions()
            if paths.redis_socket().parent != settings.DESKCRAFT_HOME / "run":
                with contextlib.suppress(OSError):
                    paths.redis_socket().parent.rmdir()


def _start_supervisor(port: int | None, forking: bool) -> Supervisor:
    home = settings.DESKCRAFT_HOME
    variables = programs.write_configuration(programs.programs(port), home / "run/supervisord.conf")
    with locks.path_of("supervisor").open("a") as own:
        # It keeps this lock, since one whose starter was killed takes a moment to stop.
        fcntl.flock(own, fcntl.LOCK_EX)
        if forking:
            return _ForkedSupervisor(variables)
        with (home / "logs/supervisord.log").open("ab") as log:
            return subprocess.Popen(
                programs.SUPERVISORD,
                cwd=home / "run",
                env=environment(variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[own.fileno()],
                preexec_fn=_detach,
            )


def _detach() -> None:
    """Ctrl+C reaches only the starter, which stops things in order.

    If the starter is killed outright, the kernel tells supervisord.
    """
    os.setsid()
    _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _wait_until_ready(supervisor: Supervisor, port: int | None) -> None:
    deadline = time.monotonic() + START_SECONDS
    while problems := health.problems() or web_problems(port):
        if supervisor.poll() is not None or time.monotonic() > deadline:
            logs = settings.DESKCRAFT_HOME / "logs"
            raise ServicesError(f"Deskcraft did not start. {' '.join(problems)} See {logs}.")
        time.sleep(0.02)


def web_problems(port: int | None) -> list[str]:
    if port is None:
        return []
    try:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as web:
            web.request("GET", "/healthz")
            status = web.getresponse().status
    except (OSError, http.client.HTTPException):
        return ["The web server does not answer."]
    return [] if status == 200 else [f"The web server answers /healthz with {status}."]


def close_sessions() -> None:
    end = failure("shutdown", "infrastructure", "Deskcraft was stopped during the session.")
    hosts.forget_this_host()
    # The queue is left to the other hosts, if there are any.
    own = [settings.DESKCRAFT_HOST, *([] if hosts.live_hosts().exists() else [""])]
    for session in Session.objects.exclude(stage="ended").filter(desktop_host__in=own):
        end_by_force(session.id, end)
    remote.forget_ended()
    destroy_orphans()
    backends.for_each_backend(lambda backend: backend.shut_down())
