"""Reading environment variables without Django. An empty one, as in `.env`, has its default.

A variable is declared where it is read: in a top-level assignment whose docstring describes it.
`python -m codegen` gathers those into docs/reference/settings.md.
"""

import os
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

_Default = TypeVar("_Default")


class VariableError(Exception):
    """A variable has a value that cannot be used."""


def text(name: str, default: str = "") -> str:
    return os.environ.get(name) or default


def number(name: str, default: _Default, kind: type[float] = int, least: int = 0) -> _Default:
    if not (given := text(name).strip()):
        return default
    with suppress(ValueError):
        if (value := kind(given)) >= least:
            return cast(_Default, value)
    wanted = "a whole number" if kind is int else "a number"
    raise VariableError(f"{name} is {wanted}, {least} or more: not {given}")


# The extension for Inspect reads these too.
sandbox_memory_mib = partial(number, "DESKCRAFT_SANDBOX_MEMORY_MIB", 4096, least=1)
"""The most memory that one sandbox may use for its programs and its files together."""
sandbox_processes = partial(number, "DESKCRAFT_SANDBOX_PROCESSES", 4096, least=1)
"""The most processes and threads that one sandbox may have."""
vm_memory_mib = partial(number, "DESKCRAFT_VM_MEMORY_MIB", None)
"""The memory of all virtual machines together. Default: three quarters of the host's."""
libvirt_uri = partial(text, "DESKCRAFT_LIBVIRT_URI")
"""A libvirt on this machine, such as `qemu:///system`. Default: a private libvirtd."""
