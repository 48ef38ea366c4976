"""A new home with its own Redis, in which this process is the only worker."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from deskcraft.cli.common import open_home

_KEPT = ("DESKCRAFT_VM_IMAGES", "DESKCRAFT_DOWNLOADS")


@contextmanager
def new_home() -> Iterator[None]:
    """Once in a process."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "DESKCRAFT_")) and name not in _KEPT:
            del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DESKCRAFT_HOME=home, DESKCRAFT_DATABASE_URL="", DESKCRAFT_SCRIPT_PACE="0")
        open_home()
        from deskcraft import paths
        from deskcraft.launcher import programs

        paths.make_private_folder(paths.redis_socket().parent)
        command = programs.programs(None)[0].arguments
        with subprocess.Popen(command, cwd=home, stdout=subprocess.DEVNULL) as redis:
            try:
                while redis.poll() is None and not paths.redis_socket().exists():
                    time.sleep(0.02)
                yield
            finally:
                redis.terminate()
