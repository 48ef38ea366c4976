"""What `pack fetch` stored. A process of its own reads it, since that needs Django."""

import logging
import os
import subprocess
import sys

from deskcraft import paths

log = logging.getLogger(__name__)


def read(url: str) -> bytes | None:
    """None if it is not stored. Without an installation, it does not make one."""
    database = os.environ.get("DESKCRAFT_DATABASE_URL", os.environ.get("DATABASE_URL"))
    if not (database or paths.sqlite_file().exists()):
        return None
    command = [sys.executable, "-P", "-m", "deskcraft.stored_download"]
    done = subprocess.run(command, input=url.encode(), capture_output=True, check=False)
    if done.returncode and done.stderr:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        log.warning("What `deskcraft pack fetch` stored cannot be read: %s", cause)
    return None if done.returncode else done.stdout
