"""Work that Celery's workers do in the background: sending it, running it and sweeping up."""
