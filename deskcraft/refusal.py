"""Telling a command's user that their input cannot be used."""

import click


class Refused(click.ClickException):
    """The input is at fault, not the system."""

    exit_code = 2


def printable(text: str) -> str:
    """A pack's names must not drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
