"""`deskcraft doctor`: what it looks at."""

import contextlib
import shutil
from collections.abc import Iterator

from django.conf import settings
from django.db import connection

from deskcraft import paths
from deskcraft.launcher import programs
from deskcraft.launcher.locks import lock
from evaluations.fleet import backends, health, hosts, routing
from evaluations.fleet.offers import probe
from evaluations.sessions import queueing
from vmcontrol.errors import DesktopError
from vmcontrol.images.diagnosis import diagnose as diagnose_images
from vmcontrol.interfaces import Diagnosis
from vmcontrol.proxy import control

LOW_DISK_BYTES = 2**30


def findings() -> Iterator[Diagnosis]:
    free = shutil.disk_usage(paths.home()).free
    yield Diagnosis(
        "Data",
        free >= LOW_DISK_BYTES,
        f"{paths.home()}, with {free / 2**30:.1f} GiB free",
        "Free some space, or set DESKCRAFT_HOME to a folder on another disk.",
    )
    yield Diagnosis("Database", True, f"{connection.display_name}, migrated")
    if programs.uses_private_redis():
        server = programs.redis_server()
        remedy = "sudo apt-get install redis-server"
        yield Diagnosis("Redis", bool(server), server or "not installed", remedy)
    with lock("services", wait=False) as stopped:
        problems = [] if stopped else health.problems()
    detail = "not running; `deskcraft up` starts them" if stopped else " ".join(problems)
    yield Diagnosis("Services", not problems, detail or "running", f"See {paths.home() / 'logs'}.")
    for name in backends.KINDS:
        yield from _diagnose_backend(name)
    yield from diagnose_images(backends.image_store())
    yield control.diagnose()
    yield _diagnose_default()


def _diagnose_backend(name: str) -> list[Diagnosis]:
    backend = backends.backend(name)
    try:
        return backend.diagnose()
    except (DesktopError, OSError) as error:
        return [Diagnosis(backends.label(name), False, str(error))]
    finally:
        # A session that is starting needs the backend's helpers before it has a desktop.
        with queueing.held(), contextlib.suppress(DesktopError, OSError):
            if not hosts.sessions_on(settings.DESKCRAFT_HOST).filter(desktop_backend=name).exists():
                backend.shut_down()


def _diagnose_default() -> Diagnosis:
    name = settings.DESKCRAFT_DESKTOP
    problem = probe(*routing.usual()).problem
    remedy = "Mend that, or set DESKCRAFT_DESKTOP to another."
    return Diagnosis("Default desktop", not problem, problem or name, remedy)
