"""Withdrawals and purges as empty files in storage, where restoring a database cannot undo them."""

import sqlite3
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from evaluations.models import Enrolment
from evaluations.sessions import stored_files

FOLDER = "withdrawals"
Act = Literal["withdrawn", "purged"]


def path_of(place_id: int, joined_at: datetime, act: Act) -> str:
    """The path names no rater. It has the time of joining, since a restore can reuse an id."""
    return f"{FOLDER}/{place_id}-{joined_at.astimezone(UTC):%Y%m%dT%H%M%S.%fZ}.{act}"


def mark(place: Enrolment, act: Act) -> None:
    if not default_storage.exists(path := path_of(place.pk, place.joined_at, act)):
        default_storage.save(path, ContentFile(b""))


def mark_all() -> None:
    """Mark withdrawals that lack a mark: older ones, and those made while storage was down."""
    for place in Enrolment.objects.exclude(withdrawn_at=None):
        mark(place, "withdrawn")
        if place.purge_tried_at:
            mark(place, "purged")


def due_in(database: sqlite3.Connection) -> set[str]:
    """What `mark_all` would store for that database."""
    withdrawn = paths_in(database, "withdrawn_at IS NOT NULL", "withdrawn")
    return withdrawn | paths_in(database, "purge_tried_at IS NOT NULL", "purged")


def paths_in(database: sqlite3.Connection, condition: str, act: Act) -> set[str]:
    """In SQL, since the database may not be migrated."""
    rows = database.execute(f"SELECT id, joined_at FROM evaluations_enrolment WHERE {condition}")
    return {path_of(pk, datetime.fromisoformat(at).replace(tzinfo=UTC), act) for pk, at in rows}


def stored() -> set[str]:
    return set(stored_files.listing(FOLDER))


def places(marks: Collection[str], act: Act) -> list[Enrolment]:
    return [p for p in Enrolment.objects.all() if path_of(p.pk, p.joined_at, act) in marks]
