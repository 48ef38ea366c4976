"""Starting a desktop, which can take minutes, without being deaf to a stop."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Event, Thread

from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Backend, Desktop

_POLL_SECONDS = 0.05


def start_unless_cancelled(
    backend: Backend, name: str, begin: Callable[[], Desktop], cancel: Event
) -> Desktop | None:
    """A cancelled start goes on by itself until its desktop is destroyed, or is ready to be."""
    outcome: Future[Desktop] = Future()

    def start() -> None:
        try:
            outcome.set_result(begin())
        except Exception as error:  # noqa: BLE001 (raised again by `result`)
            outcome.set_exception(error)

    def discard(done: Future[Desktop]) -> None:
        # The sweep destroys whatever this cannot.
        with contextlib.suppress(DesktopError):
            done.result().close()
            backend.destroy(name)

    Thread(target=start, name="boot", daemon=True).start()
    while not wait([outcome], _POLL_SECONDS).done:
        if cancel.is_set():
            outcome.add_done_callback(discard)
            return None
    return outcome.result()
