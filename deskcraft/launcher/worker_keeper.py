"""Runs the workers for commands that found none, until the last of those commands has ended.

It is a process of its own, so that no command's end is the end of another's sessions. It loads the
workers' code and then waits for a line from its starter, so that both can load at the same time.
"""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

from deskcraft import paths
from deskcraft.launcher import worker
from deskcraft.launcher.locks import hold_for_life, is_held, lock, lock_soon
from deskcraft.launcher.service_process import PYTHON, environment
from deskcraft.launcher.stop_signals import interrupt_on_stop_signals

READY = "ready"
_POLL_SECONDS = 0.02
_standing_by: list[subprocess.Popen[str]] = []


@contextlib.contextmanager
def standing_by() -> Iterator[None]:
    """Meanwhile a keeper loads, for a command that is likely to need one. It starts nothing."""
    # The command itself refuses such a home.
    with contextlib.suppress(paths.HomeError):
        if not is_held("services"):
            _standing_by.append(_spawn())
    try:
        yield
    finally:
        while _standing_by:
            with _standing_by.pop() as unused:
                unused.kill()


def start(meanwhile: Callable[[], object]) -> str:
    """Gives `READY`, or what is wrong."""
    keeper = _standing_by.pop() if _standing_by else _spawn()
    assert keeper.stdin
    assert keeper.stdout
    with contextlib.suppress(BrokenPipeError), keeper.stdin:
        print("go", file=keeper.stdin)
    with keeper.stdout:
        meanwhile()
        said = keeper.stdout.readline().strip()
    return said or f"The workers did not start. See {paths.home() / 'logs/supervisord.log'}."


def _spawn() -> subprocess.Popen[str]:
    # These workers last only as long as their commands, and would cut a study's sessions short.
    variables = {"DESKCRAFT_FEEDS_STUDIES": "0", "DJANGO_SETTINGS_MODULE": "deskcraft.settings"}
    with (paths.home() / "logs/supervisord.log").open("ab") as log:
        return subprocess.Popen(
            [*PYTHON, "deskcraft.launcher.worker_keeper"],
            cwd=paths.home() / "run",
            env=environment(variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        )


def _keep() -> None:
    """Prints one line for its starter."""
    worker.load()
    worker.load_for_forks()
    from multiprocessing.util import get_temp_dir

    from deskcraft.launcher import services

    if not sys.stdin.readline():
        return
    # Each fork would make its own and leave it behind, since it exits without cleaning up.
    get_temp_dir()
    interrupt_on_stop_signals()
    # In this order, so that no command joins between the workers' end and the lock's.
    with contextlib.ExitStack() as closing, lock_soon("services") as alone:
        if not alone:
            print(READY, flush=True)
            return
        hold_for_life("keeper")
        try:
            with services.running(port=None, forking=True) as supervisor:
                print(READY, flush=True)
                while supervisor.poll() is None:
                    closing.enter_context(lock("joining"))
                    if not is_held("borrowers"):
                        break
                    closing.close()
                    time.sleep(_POLL_SECONDS)
        except (services.ServicesError, paths.HomeError) as error:
            print(error, flush=True)


if __name__ == "__main__":
    _keep()
