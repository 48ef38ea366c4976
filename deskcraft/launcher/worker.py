"""`celery worker`, without the rest of Celery's command line, which is slow to load."""

from deskcraft.loading import loading

if __name__ == "__main__":
    with loading():
        import django
        from celery.bin.base import CLIContext
        from celery.bin.worker import worker

        from deskcraft.celery import app

        django.setup()
        app.loader.import_default_modules()
    worker(obj=CLIContext(app, no_color=True, workdir=None, quiet=True))
