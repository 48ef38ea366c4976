"""Running a machine's reset command on the host."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO

from vmcontrol.backends.attach.machine import Machine
from vmcontrol.errors import DesktopError
from vmcontrol.files import write_whole
from vmcontrol.processes import Process

_RECORD = "reset.json"
_TAIL_BYTES = 600
_MODEL_SETTINGS = ("ANTHROPIC_", "OPENAI_")


def run_reset(machine: Machine, folder: Path, check_wanted: Callable[[], None]) -> None:
    """What a command that succeeds leaves running stays, as that may be the machine itself."""
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            # It waits to be recorded, so that it can be stopped even if we die.
            ["/bin/sh", "-c", f"read -r _ || exit\n{machine.reset}"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=Path.home(),
            env={k: v for k, v in os.environ.items() if not k.startswith(_MODEL_SETTINGS)},
            start_new_session=True,
        ) as process,
    ):
        try:
            write_whole(folder / _RECORD, json.dumps(asdict(Process.find(process.pid))))
            check_wanted()
            assert process.stdin
            process.stdin.write(b"\n")
            process.stdin.close()
            if trouble := _await_end(process, machine.reset_seconds, check_wanted):
                raise DesktopError(f"its reset command {trouble}{_tail(output, machine.password)}")
        except BaseException:
            _kill_group(process.pid)
            raise


def stop_reset(folder: Path) -> None:
    """End a reset that is still running, which would strike in the next session."""
    with suppress(FileNotFoundError, json.JSONDecodeError):
        process = Process(**json.loads((folder / _RECORD).read_text()))
        if process.is_running():
            _kill_group(process.pid)
            process.wait()


def _await_end(
    process: "subprocess.Popen[bytes]", seconds: float, check_wanted: Callable[[], None]
) -> str:
    deadline = time.monotonic() + seconds
    while (status := process.poll()) is None:
        if time.monotonic() > deadline:
            return f"did not end in {seconds:g} s"
        check_wanted()
        time.sleep(0.05)
    check_wanted()
    return f"ended with status {status}" if status else ""


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def _tail(output: IO[bytes], password: str) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - 10 * _TAIL_BYTES))
    text = output.read(10 * _TAIL_BYTES).decode(errors="replace")
    if password:
        text = text.replace(password, "***")
    text = " ".join(text.split())[-_TAIL_BYTES:]
    return f": {text}" if text else ""
