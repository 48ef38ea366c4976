"""`celery worker`, without the rest of Celery's command line, which is slow to load."""

import sys

from deskcraft.loading import loading


def load() -> None:
    """It opens no connection, so that a process may fork afterwards."""
    with loading():
        import celery.apps.worker
        import celery.bin.worker  # noqa: F401
        import django

        from deskcraft.celery import app

        django.setup()
        app.loader.import_default_modules()


def work(options: list[str]) -> None:
    from celery.bin.base import CLIContext
    from celery.bin.worker import worker

    from deskcraft.celery import app

    worker.main(options, obj=CLIContext(app, no_color=True, workdir=None, quiet=True))


if __name__ == "__main__":
    load()
    work(sys.argv[1:])
