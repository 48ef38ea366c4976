"""supervisord, made quick to start and to stop."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from supervisor import options, poller, supervisord
from supervisor.states import SupervisorStates

from deskcraft.launcher import worker

_RUNNING_SECONDS = 0.05
_CHANGING_SECONDS = 0.005
_ITS_SIGNALS = ("SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGCHLD", "SIGUSR2")


class _BriskPoller(poller.Poller):  # type: ignore[misc]
    """Its own sleeps for a second before it starts or stops each program."""

    def poll(self, timeout: float) -> Any:
        is_running = self.options.pidhistory and self.options.mood >= SupervisorStates.RUNNING
        return super().poll(_RUNNING_SECONDS if is_running else _CHANGING_SECONDS)


class _Options(options.ServerOptions):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.poller = _BriskPoller(self)


class _ForkingOptions(_Options):
    def execve(self, filename: str, argv: list[str], env: dict[str, str]) -> None:
        """Called in each program's new process."""
        if worker.__name__ in argv:
            for name in _ITS_SIGNALS:
                signal.signal(signal.Signals[name], signal.SIG_DFL)
            _exit_after(lambda: worker.work(argv[argv.index(worker.__name__) + 1 :]))
        super().execve(filename, argv, env)


def supervise(arguments: list[str], *, has_loaded_worker: bool = False) -> None:
    """A process that has loaded a worker's code forks its workers, which then load nothing."""
    # It has no setting for either.
    supervisord.ServerOptions = _ForkingOptions if has_loaded_worker else _Options
    supervisord.main(arguments)


def _exit_after(work: Callable[[], object]) -> NoReturn:
    """For a forked process, which must never return into its parent's code."""
    try:
        work()
    except SystemExit as ending:
        os._exit(bool(ending.code))
    except BaseException:  # noqa: BLE001 (logged)
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    supervise(sys.argv[1:])
