"""`celery worker`, without the rest of Celery's command line, which is slow to load."""

import sys
from importlib import import_module

from deskcraft.loading import loading

_LOADED_ON_FIRST_USE = (
    *("celery.app.amqp", "celery.app.control", "celery.backends.base", "celery.beat"),
    *("celery.concurrency.prefork", "celery.worker.components", "celery.worker.consumer"),
    *("django.db.models.sql.compiler", "kombu.transport.redis"),
)


def load() -> None:
    """It opens no connection, so that a process may fork afterwards."""
    with loading():
        import celery.apps.worker
        import celery.bin.worker  # noqa: F401
        import django

        from deskcraft.celery import app

        django.setup()
        app.loader.import_default_modules()


def load_for_forks() -> None:
    """What each worker, and each process of its pool, would otherwise load for itself."""
    from billiard.util import get_pdeathsig  # type: ignore[attr-defined]

    with loading():
        for name in _LOADED_ON_FIRST_USE:
            import_module(name)
        # Each process of a pool sets this signal, and builds a parser of C to do so.
        get_pdeathsig()


def work(options: list[str]) -> None:
    from celery.bin.base import CLIContext
    from celery.bin.worker import worker

    from deskcraft.celery import app

    worker.main(options, obj=CLIContext(app, no_color=True, workdir=None, quiet=True))


if __name__ == "__main__":
    load()
    work(sys.argv[1:])
