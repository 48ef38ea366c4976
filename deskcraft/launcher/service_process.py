"""How each service's process is started. This needs no Django."""

import os
import sys

from deskcraft import paths

PYTHON = [sys.executable, "-P", "-m"]


def environment(variables: dict[str, str]) -> dict[str, str]:
    """For a service, whose log is read by machines more than by people."""
    # Django's checks would load every page, and so delay a worker that sessions are waiting for.
    ours = {"DESKCRAFT_HOME": str(paths.home()), "CELERY_SKIP_CHECKS": "1"}
    return {"DESKCRAFT_LOG_FORMAT": "json", **os.environ, **variables, **ours}
