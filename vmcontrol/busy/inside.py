"""Telling work from motion, inside a desktop, with only the standard library.

CPU time alone cannot: a video and an endless loop use as much as a render. Work shows in a file
that is being written, or in a program that computes only to make something.
"""

import os
import re
import stat
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

GAP_SECONDS = 3
"""The longest that a writer may rest between two writes."""
_LOOKS, _LOOK_SECONDS, _BUSY_LOOKS = 8, 0.025, 6
_MOST_FILES = 20_000
_SHELLS = ("sh", "bash", "dash", "zsh")
_INTERPRETER = re.compile(r"python|node|perl|ruby")
_RENDERER = re.compile(r"(blender|convert|ffmpeg|gimp|inkscape|magick|melt|sox)(?![a-z])")
_NO_WORK = re.compile(r"/\.|/(__pycache__|node_modules)(/|$)|(\.log|/nohup\.out)$")
_DRAWING_THREAD = "llvmpipe"

Finding = dict[str, object]


@dataclass(frozen=True)
class _Stat:
    name: str
    is_running: bool
    """It wants a CPU or a disk, which a program that is starved on a loaded host does too."""
    parent: int
    has_terminal: bool
    started: float


@dataclass(frozen=True)
class _File:
    path: str
    age: float
    is_write_only: bool = False


class _Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.folder = Path(f"/proc/{pid}")
        self.stat = _read_stat(self.folder)
        self.name = self.stat.name

    @cached_property
    def has_window(self) -> bool:
        return b"/libxcb." in self._read("maps")

    @cached_property
    def is_headless(self) -> bool:
        return bool({b"-b", b"--background"} & set(self._read("cmdline").split(b"\0")))

    def open_files(self) -> Iterator[_File]:
        """The user's that it may write."""
        with suppress(OSError):
            for link in (self.folder / "fd").iterdir():
                with suppress(OSError):
                    # A link's own mode tells how its file was opened.
                    mode = link.lstat().st_mode
                    if mode & stat.S_IWUSR and _is_the_users(path := str(link.readlink())):
                        found = link.stat()
                        if stat.S_ISREG(found.st_mode) and found.st_nlink:
                            yield _File(path, time.time() - found.st_mtime, not mode & stat.S_IRUSR)

    def threads(self) -> dict[int, _Stat]:
        found = {}
        with suppress(OSError):
            for thread in (self.folder / "task").iterdir():
                with suppress(OSError, ValueError):
                    found[int(thread.name)] = _read_stat(thread)
        return found

    def _read(self, name: str) -> bytes:
        with suppress(OSError):
            return (self.folder / name).read_bytes()
        return b""


def find(since_setup: float, since_seen: float, awaited: list[str]) -> Finding | None:
    # Twice, since one pass can fall between two of a script's commands.
    processes = _processes() | _processes()
    setup_end = processes.pop(os.getpid()).stat.started - since_setup
    # What the setup left running in the background is a part of the task.
    new = [each for each in processes.values() if each.stat.started > setup_end]
    jobs = [each for each in processes.values() if _is_job(each, processes, setup_end)]
    jobs = [each for each in jobs if each.pid != os.getppid()]
    held = [
        (process, file)
        for process in processes.values()
        for file in process.open_files()
        if process in new or process.has_window
    ]
    for process, file in held:
        # A document that was saved stays open too, but for reading as well.
        if _is_fresh(file) and (file.is_write_only or file.age < since_seen):
            return _finding(process, file)
    if jobs and (written := _latest_file()) and _is_fresh(written):
        first = min(jobs, key=lambda each: each.stat.started)
        # Between two writes, a script is only seen to sleep.
        return _finding(processes[first.stat.parent] if first.name == "sleep" else first, written)
    writers = {process: file for process, file in held if file.is_write_only or _is_fresh(file)}
    renderers = [each for each in processes.values() if _RENDERER.match(each.name)]
    lacks_file = not all(Path(path).expanduser().exists() for path in awaited)
    scripts = [each for each in jobs if lacks_file and each.name not in (*_SHELLS, "yes")]
    busy, computing = _watch({*writers, *renderers, *scripts})
    for process in busy:
        if process in writers or (process in renderers and process in computing):
            return _finding(process, writers.get(process))
    return _finding(busy[0]) | {"is_guess": True} if busy and lacks_file else None


def _finding(process: _Process, file: _File | None = None) -> Finding:
    path = file.path.encode(errors="replace").decode() if file else ""
    return {"program": process.name, "file": path}


def _processes() -> dict[int, _Process]:
    found = {}
    for folder in Path("/proc").iterdir():
        with suppress(OSError, ValueError):  # It is no process, or ended meanwhile.
            found[int(folder.name)] = _Process(int(folder.name))
    return found


def _read_stat(folder: Path) -> _Stat:
    head, _, rest = (folder / "stat").read_text(errors="replace").rpartition(")")
    state, parent, _, _, terminal, *others = rest.split()
    started = int(others[14]) / os.sysconf("SC_CLK_TCK")
    name = head.partition("(")[2]
    return _Stat(name, state in "RD", int(parent), terminal != "0", started)


def _is_job(process: _Process, processes: dict[int, _Process], setup_end: float) -> bool:
    """A command or a script, and no part of the desktop."""

    def is_agents_shell(each: _Process) -> bool:
        return each.name in _SHELLS and (each.stat.has_terminal or each.stat.started > setup_end)

    if is_agents_shell(process) and process.stat.is_running:
        return True
    parent = processes.get(process.stat.parent)
    if not parent or process.stat.started < setup_end:
        return False
    is_script = parent.name not in _SHELLS and _INTERPRETER.match(process.name)
    return bool(is_script or is_agents_shell(parent)) and not process.has_window


def _is_the_users(path: str) -> bool:
    return path.startswith((f"{Path.home()}/", "/tmp/")) and not _NO_WORK.search(path)


def _is_fresh(file: _File) -> bool:
    """An archive may hold files that are dated in the future."""
    return -1 < file.age < GAP_SECONDS


def _latest_file() -> _File | None:
    files = islice(_files_under(str(Path.home())), _MOST_FILES)
    return min(files, key=lambda each: abs(each.age), default=None)


def _files_under(top: str) -> Iterator[_File]:
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if _is_the_users(f"{folder}/{name}")]
        for path in filter(_is_the_users, (f"{folder}/{name}" for name in names)):
            with suppress(OSError):
                yield _File(path, time.time() - os.lstat(path).st_mtime)


def _watch(processes: set[_Process]) -> tuple[list[_Process], list[_Process]]:
    """Those that run nearly all the time, and those of them that do more than draw a window."""
    busy, computing = Counter[_Process](), Counter[_Process]()
    for look in range(1, _LOOKS + 1):
        for process in processes:
            threads = process.threads()
            running = {tid for tid, each in threads.items() if each.is_running}
            drawing = {tid for tid, each in threads.items() if _DRAWING_THREAD in each.name}
            drawing = {process.pid, *drawing} if drawing and not process.is_headless else set()
            busy[process] += bool(running)
            computing[process] += bool(running - drawing)
        processes = {each for each in processes if look - busy[each] <= _LOOKS - _BUSY_LOOKS}
        if not processes:
            break
        time.sleep(_LOOK_SECONDS)
    ordered = sorted(processes, key=lambda each: each.pid)
    return ordered, [each for each in ordered if computing[each] >= _BUSY_LOOKS]
