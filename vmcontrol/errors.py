"""Faults of a desktop, split by whose they are."""


class DesktopError(Exception):
    """The desktop cannot start, is gone or does not answer."""


class NoRoomError(DesktopError):
    """The backend is full. Nothing was started, and the same start may work later."""


class GuestCommandError(Exception):
    """The desktop is well, but could not do what was asked: no such program, a time-out."""


class InvalidActionError(ValueError):
    """The action is malformed or impossible, and nothing was done. The message says why."""
