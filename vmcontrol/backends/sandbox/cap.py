"""The most that one sandbox may use, as a whole."""

import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from vmcontrol.backends.sandbox import bubblewrap, cgroup
from vmcontrol.backends.sandbox.folder import DesktopFolder
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Diagnosis
from vmcontrol.processes import Process

_WATCHER = Path(__file__).with_name("watcher.py")


@dataclass(frozen=True)
class Cap:
    memory_mib: int = 4096
    """Its programs' and its files' together."""
    processes: int = 4096
    """Threads count too."""

    def __post_init__(self) -> None:
        if self.memory_mib < 1 or self.processes < 1:
            raise DesktopError("a sandbox's caps on memory and processes must be above 0")


def confine(folder: DesktopFolder, init: Process, cap: Cap) -> None:
    """Before process 1 starts anything. Without cgroups, the watcher does it all."""
    if parent := cgroup.parent():
        group = parent / f"deskcraft-{uuid.uuid4().hex}"
        folder.record_cgroup(group)
        cgroup.confine(group, init.pid, cap.memory_mib, cap.processes)


def watch(folder: DesktopFolder, init: Process, cap: Cap) -> None:
    """Start the watcher, unless there is one. It ends with the sandbox."""
    with folder.new_watch() as verdict, _WATCHER.open("rb") as source:
        if not verdict:
            return
        arguments = [init.pid, cap.memory_mib, cap.processes, folder.cgroup() or ""]
        # setsid forks, so the watcher is neither our child nor in our session.
        said = subprocess.run(
            ["setsid", "--fork", "/usr/bin/python3", "-BIS", "-", *map(str, arguments)],
            stdin=source,
            stdout=verdict,
            stderr=subprocess.PIPE,
            env=bubblewrap.HOST_ENVIRONMENT,
            cwd="/",
            **bubblewrap.account(),
        ).stderr.decode(errors="replace")
    if said and init.is_running():
        raise DesktopError(f"the desktop cannot be held to its cap: {said.strip()[-300:]}")


def diagnose(cap: Cap) -> Diagnosis:
    means = "a cgroup" if cgroup.parent() else "watching it, as no cgroup can be made here"
    limits = f"{cap.memory_mib:,} MiB and {cap.processes:,} processes"
    return Diagnosis("Sandbox cap", True, f"each is held to {limits} by {means}")
