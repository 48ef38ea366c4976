"""Handing work to Celery's workers."""
