"""Each log record says which session it is about."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

_session: ContextVar[UUID | None] = ContextVar("session", default=None)


@contextmanager
def about(session_id: UUID) -> Iterator[None]:
    """It holds for the tasks that start meanwhile, but not for threads."""
    before = _session.set(session_id)
    try:
        yield
    finally:
        _session.reset(before)


class SessionFilter(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        # Django's own records bring their request, which would be logged with its whole address.
        route = getattr(vars(record).pop("request", None), "resolver_match", None)
        if session_id := _session.get() or (route and route.kwargs.get("session_id")):
            record.session = str(session_id)
        return True
