"""Runs the workers for commands that found none, until the last of those commands has ended.

It is a process of its own, so that no command's end is the end of another's sessions.
"""

import contextlib
import os
import time

from deskcraft.launcher.locks import hold_for_life, is_held, lock, lock_soon
from deskcraft.launcher.stop_signals import interrupt_on_stop_signals
from deskcraft.loading import loading
from deskcraft.paths import HomeError

READY = "ready"


def keep() -> None:
    """Prints one line for its starter: `READY`, or what is wrong."""
    from deskcraft.launcher import services

    interrupt_on_stop_signals()
    # In this order, so that no command joins between the workers' end and the lock's.
    with contextlib.ExitStack() as closing, lock_soon("services") as alone:
        if not alone:
            print(READY, flush=True)
            return
        hold_for_life("keeper")
        try:
            with services.running(port=None) as supervisor:
                print(READY, flush=True)
                while supervisor.poll() is None:
                    closing.enter_context(lock("joining"))
                    if not is_held("borrowers"):
                        break
                    closing.close()
                    time.sleep(0.1)
        except (services.ServicesError, HomeError) as error:
            print(error, flush=True)


if __name__ == "__main__":
    with loading():
        import django

        os.environ["DJANGO_SETTINGS_MODULE"] = "deskcraft.settings"
        django.setup()
    keep()
