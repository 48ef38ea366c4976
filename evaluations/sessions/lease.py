"""Who may append to a live trace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from evaluations import stalls
from evaluations.models import Session

T = TypeVar("T")
DATABASE_AWAY = (OperationalError, InterfaceError)


class LeaseLostError(Exception):
    """Another worker holds the session now, and its desktop with it."""


@dataclass(frozen=True)
class Lease:
    session_id: UUID
    fence: int
    takeovers: int = 0
    """With this one, how many holders took over from a lost worker. 0 if this one did not."""

    @classmethod
    def claim(
        cls, session_id: UUID, *, only_queued: bool = False, by_force: bool = False, host: str = ""
    ) -> "Lease | None":
        """None if the session has ended or is held."""
        session = Session.objects.filter(id=session_id)
        live = session.exclude(stage="ended")
        taken = {"fence": F("fence") + 1, "lease_expires_at": _expiry()}
        if host:
            taken["desktop_host"] = host
        with brief_transaction():
            if live.filter(lease_expires_at=None).update(**taken):
                return cls(session_id, session.values_list("fence", flat=True).get())
            lost = live if by_force else live.filter(expired())
            if only_queued or not lost.update(**taken, takeovers=F("takeovers") + 1):
                return None
            return cls(session_id, *session.values_list("fence", "takeovers").get())

    def renew(self, **columns: Any) -> None:
        """Extend the lease and write `columns` of the session row, if this is still its holder."""
        if not self._held().update(lease_expires_at=_expiry(), **columns):
            raise LeaseLostError

    def release(self, wake_at: datetime | None = None) -> None:
        """To the queue. A session that has begun is parked, and keeps its desktop and its host."""
        with brief_transaction():
            self._held().filter(stage="preparing").update(desktop_host="", desktop_name="")
            self._held().update(
                fence=self.fence + 1, lease_expires_at=None, wake_at=wake_at or timezone.now()
            )

    def expire(self) -> None:
        """Let another worker take over at once."""
        self._held().update(fence=self.fence + 1, lease_expires_at=timezone.now())

    def _held(self) -> QuerySet[Session]:
        return Session.objects.filter(id=self.session_id, fence=self.fence)


@contextmanager
def brief_transaction() -> Iterator[None]:
    """PostgreSQL ends it if its process freezes, and so frees the session's row for the next."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            milliseconds = int(settings.DESKCRAFT_LEASE_SECONDS * 1000)
            with connection.cursor() as cursor:
                cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds}")
        yield


def with_database(work: Callable[[], T]) -> T:
    """In a session, wait out a database that is away or full. Not for use in a transaction."""

    def attempt() -> T:
        try:
            return work()
        except DATABASE_AWAY:
            drop_broken_connection()
            raise

    return stalls.current().outlast(attempt, lambda error: isinstance(error, DATABASE_AWAY))


def drop_broken_connection() -> None:
    """SQLite's is kept: on a full disk it can still read, and a new one may not open."""
    if not connection.is_usable():
        connection.close()


def expired() -> Q:
    return Q(lease_expires_at__lt=timezone.now())


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.DESKCRAFT_LEASE_SECONDS)
