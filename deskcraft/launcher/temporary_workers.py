"""Workers for a command: those that are up, or else some that a keeper runs meanwhile."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings

from deskcraft.launcher import worker_keeper
from deskcraft.launcher.locks import is_held, lock
from deskcraft.launcher.services import ServicesError
from evaluations.jobs import dispatch
from evaluations.models import Host

RETURN_SECONDS = 5
"""How long workers that died may take to come back, as they do under a service manager."""


class Workers:
    def __init__(self, before_starting: Callable[[], None]) -> None:
        self._before_starting = before_starting
        self._were_up = False

    def keep_up(self) -> None:
        """Take over from workers that were killed. Raises `ServicesError` if they were stopped."""
        # A host is forgotten in an orderly stop alone.
        is_known = Host.objects.filter(name=settings.DESKCRAFT_HOST).exists()
        if self._were_up and not is_known:
            raise ServicesError("Deskcraft was stopped.")
        self._were_up = is_known
        deadline = time.monotonic() + RETURN_SECONDS
        while not is_held("services"):
            if time.monotonic() > deadline:
                with lock("joining"):
                    self.start_if_none()
            time.sleep(0.1)

    def start_if_none(self) -> None:
        """The caller holds the joining lock."""
        if is_held("services"):
            return
        self._before_starting()
        if (said := worker_keeper.start(meanwhile=dispatch.load)) != worker_keeper.READY:
            raise ServicesError(said)


@contextmanager
def borrowed(before_starting: Callable[[], None]) -> Iterator[Workers]:
    """The last command to leave a keeper's workers waits until nothing is left of them."""
    workers = Workers(before_starting)
    try:
        with ExitStack() as loan:
            with lock("joining"):
                loan.enter_context(lock("borrowers", shared=True))
                workers.start_if_none()
            yield workers
    finally:
        while is_held("keeper") and not _is_borrowed():
            time.sleep(0.02)


def _is_borrowed() -> bool:
    # Under this lock, or the keeper's own asking could look like a borrower.
    with lock("joining"):
        return is_held("borrowers")
