"""The life of the process: it answers requests until Deskcraft's command is gone."""

from __future__ import annotations

import json
import logging
import os
import select
import signal
import time
import traceback
from contextlib import suppress
from typing import Any

from .calls import Host
from .channel import MARK, Channel, Withdrawn
from .errors import describe

GRACE_SECONDS = 2


def end_with_the_command() -> None:
    """Leaves a process that ends this whole group once the command is gone, even if killed."""
    if os.fork():
        return
    os.close(1)
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    hung_up = select.poll()
    hung_up.register(0, select.POLLHUP)
    hung_up.poll()
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def tell_of_new_variables() -> None:
    """Among its prints, so that a key from a `.env` file is known before it can be printed."""
    log, putenv = os.dup(2), os.putenv

    def telling(name: Any, value: Any) -> None:
        variable = json.dumps({os.fsdecode(name): os.fsdecode(value)})
        with suppress(OSError):
            os.write(log, f"\n{MARK}variable {variable}\n".encode())
        putenv(name, value)

    os.putenv = telling


def main() -> None:
    end_with_the_command()
    tell_of_new_variables()
    channel = Channel()
    log = logging.getLogger("desktopenv")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    host = Host(channel)
    channel.spell = host.spell
    for request in iter(channel.requests.get, None):
        assert request
        try:
            reply = {"value": getattr(host, request.pop("do"))(**request)}
        except Withdrawn:
            reply = {"value": None}
        except BaseException as error:  # noqa: BLE001 (the lab's code may raise anything)
            traceback.print_exc()
            reply = {"error": describe(error, host.doing)}
        # With any keys that the lab has loaded from a file, so that they can be hidden.
        channel.send(**reply, environment=dict(os.environ))
