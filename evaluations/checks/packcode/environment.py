"""A pack's checkers made ready to run: their libraries and compiled code, each built once."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from evaluations.checks.display import shorten
from evaluations.packs import TaskSpec
from evaluations.packs.checkers import PACKAGE, SCRIPT, Checkers, Files
from vmcontrol.files import try_lock

PYTHON = "/usr/bin/python3"
"""The system's, which a sandbox sees. Ours may lie anywhere, a home included."""
PATH = "/usr/bin:/bin:/usr/local/bin"
INSTALL_SECONDS = 1800
_LIBRARIES = Path(__file__).with_name("libraries")
_COMPILER = Path(__file__).with_name("inside") / "compiling.py"
_POLL_SECONDS = 0.2


class CheckerSetupError(Exception):
    """The checkers cannot be made ready on this machine."""


@dataclass(frozen=True)
class PackCode:
    checkers: Checkers
    script: bytes | None
    folders: tuple[Path, ...]
    """What goes on the module path."""
    hidden: tuple[Path, ...]
    """Folders that the sandbox must not see, even if they lie under /usr."""


def install(
    checkers: Checkers,
    files: Files,
    task: TaskSpec,
    folder: Path,
    hidden: Sequence[Path] = (),
    cancel: Event | None = None,
) -> PackCode:
    """Build what the task needs and `folder` lacks. No code of the pack or its wheels runs."""
    cancel = cancel or Event()
    folders = []
    try:
        if checkers.package:
            folders.append(_package(checkers, files, folder, cancel))
        if wanted := sorted({*_pinned("common", checkers), *checkers.requirements}):
            folders.append(_libraries(wanted, folder, cancel))
        rows = (row for evaluator in task.evaluators for row in evaluator.rows)
        for name in sorted({name for row in rows for name in row.libraries(checkers)}):
            if wanted := _pinned(name, checkers):
                folders.append(_libraries(wanted, folder, cancel, "--no-deps"))
    except (OSError, subprocess.SubprocessError) as error:
        raise CheckerSetupError(f"The checkers' environment cannot be built: {error}") from None
    script = files.read(SCRIPT) if checkers.script else None
    return PackCode(checkers, script, tuple(folders), (folder, *hidden))


def _pinned(name: str, checkers: Checkers) -> list[str]:
    listing = _LIBRARIES / f"{name}.txt"
    lines = listing.read_text().splitlines() if checkers.package and listing.is_file() else []
    # The pack's choice of a version replaces ours.
    theirs = {_project(each) for each in checkers.requirements}
    return [line for line in lines if not line.startswith("#") and _project(line) not in theirs]


def _project(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def _package(checkers: Checkers, files: Files, folder: Path, cancel: Event) -> Path:
    sources = {path: files.read(path) for path in checkers.paths if path.startswith(PACKAGE)}

    def build(target: Path) -> None:
        for path, content in sources.items():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_bytes(content)
        status, output = _call([PYTHON, "-I", "-S", str(_COMPILER), str(target)], cancel)
        if status:
            raise CheckerSetupError(f"The checkers cannot be compiled: {shorten(output, 1000)}")

    inputs = {**sources, _COMPILER.name: _COMPILER.read_bytes()}
    parts = (f"{path} {hashlib.sha256(content).hexdigest()}" for path, content in inputs.items())
    return _built_once(folder / f"code-{_key(parts)}", build, cancel)


def _libraries(wanted: list[str], folder: Path, cancel: Event, *options: str) -> Path:
    def build(target: Path) -> None:
        # Not a venv, whose Python would run the wheels' .pth files here on the host.
        command = [sys.executable, "-I", "-m", "pip", "--python", PYTHON, "install", "--quiet"]
        command += ["--no-input", "--disable-pip-version-check", "--only-binary", ":all:"]
        (listing := target / "requirements.txt").write_text("\n".join(wanted))
        command += [*options, "--target", str(target), "--requirement", str(listing)]
        status, output = _call(command, cancel)
        if status:
            cause = shorten(output[max(output.find("ERROR:"), 0) :].strip(), 1000)
            raise CheckerSetupError(f"The checkers' libraries cannot be installed: {cause}")

    return _built_once(folder / f"libraries-{_key([*options, *wanted])}", build, cancel)


def _built_once(target: Path, build: Callable[[Path], None], cancel: Event) -> Path:
    if target.is_dir():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_suffix(".lock").open("w") as lock:
        while not try_lock(lock.fileno()):
            _pause(cancel)
        if not target.is_dir():
            draft = target.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            try:
                draft.mkdir()
                build(draft)
                _open_to_all(draft)
                draft.rename(target)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return target


def _pause(cancel: Event) -> None:
    if cancel.wait(_POLL_SECONDS):
        raise CheckerSetupError("Building the checkers' environment was cut short.")


def _call(command: list[str], cancel: Event) -> tuple[int, str]:
    deadline = time.monotonic() + INSTALL_SECONDS
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            start_new_session=True,
        ) as process,
    ):
        try:
            while process.poll() is None:
                _pause(cancel)
                if time.monotonic() > deadline:
                    raise subprocess.TimeoutExpired("the installation", INSTALL_SECONDS)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return process.wait(), output.read().decode(errors="replace")


def _open_to_all(folder: Path) -> None:
    """Whatever the umask: under root, the sandbox runs as an account that owns nothing."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


def _key(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join([_python_tag(), *parts]).encode()).hexdigest()[:24]


def _python_tag() -> str:
    """Such as `python3.11`. Bytecode and wheels fit one version."""
    return Path(PYTHON).resolve(strict=True).name
