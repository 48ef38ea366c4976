"""Removing sessions from an import. Ratings of them are kept, unless the user asks otherwise."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import IO
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from evaluations.imports import by_name, pseudonyms, tasks
from evaluations.imports.limits import in_parts
from evaluations.jobs import running
from evaluations.models import (
    Assignment,
    Comparison,
    Export,
    Finding,
    Import,
    ImportEntry,
    KnownAnswer,
    Rating,
    RatingDraft,
    Ruling,
    SearchChunk,
    Session,
    Study,
    TagReview,
)
from evaluations.sessions import stored_files
from evaluations.studies.lifecycle import UNCLAIMED
from evaluations.studies.queue import review_planning

_WORK = (
    (Rating, "session", "rater"),
    (RatingDraft, "session", "rater"),
    (Ruling, "session", "researcher"),
    (KnownAnswer, "session", "researcher"),
    (Finding, "session", "author"),
    (TagReview, "session", "author"),
    (Comparison, "left", "rater"),
    (Comparison, "right", "rater"),
    (Assignment, "subject", "rater"),
    (Assignment, "other", "rater"),
)
_LONGEST_IMPORT = timedelta(days=1)


@dataclass
class RemovalEffects:
    deleted: set[UUID] = field(default_factory=set)
    judged: set[UUID] = field(default_factory=set)
    """Someone here has judged them, or is doing so."""
    shared: set[UUID] = field(default_factory=set)
    """Another import holds them too."""

    @property
    def summary(self) -> str:
        parts = [f"Sessions deleted: {len(self.deleted):,}."]
        if self.judged:
            parts.append(
                f"Set aside with their ratings, and out of the results: {len(self.judged):,}."
            )
        if self.shared:
            parts.append(f"Still in another import: {len(self.shared):,}.")
        return " ".join(parts)


def effects_of(owner: Import, sessions: Sequence[UUID]) -> RemovalEffects:
    """What would become of these sessions if they left the import."""
    found = RemovalEffects()
    for part in in_parts(sessions):
        others = ImportEntry.objects.filter(session__in=part).exclude(owner=owner)
        found.shared.update(others.values_list("session", flat=True))
        for model, link, person in _WORK:
            work = model._default_manager.filter(
                **{f"{link}__in": part, f"{person}__isnull": False}
            ).exclude(**{f"{person}__in": pseudonyms.imported_accounts()})
            found.judged.update(work.values_list(link, flat=True))
    found.judged -= found.shared
    found.deleted = set(sessions) - found.judged - found.shared
    return found


def sessions_of(stored: Import) -> list[UUID]:
    return list(stored.entries.values_list("session", flat=True))


def remove(stored: Import, *, with_ratings: bool = False) -> RemovalEffects:
    """All at once or not at all."""
    with by_name.locked():
        found, unused = detach(stored, sessions_of(stored), with_ratings=with_ratings)
        Import.objects.filter(pk=stored.pk).update(removed=True)
        delete_leftovers(sessions_changed=True)
    free_files(unused)
    return found


def detach(
    owner: Import, sessions: Sequence[UUID], *, with_ratings: bool = False
) -> tuple[RemovalEffects, set[str]]:
    """Inside `by_name.locked`. Also gives the files that may be unused once that is committed."""
    for part in in_parts(sessions):
        # So that no rating arrives between looking for one and deleting.
        list(Session.objects.filter(pk__in=part).select_for_update().values_list("pk"))
    found = effects_of(owner, sessions)
    if with_ratings:
        found.deleted, found.judged = found.deleted | found.judged, set()
    for part in in_parts(list(found.shared)):
        owner.entries.filter(session__in=part).delete()
        # What is stored may be this import's version, so the other's next import writes its own.
        ImportEntry.objects.filter(session__in=part).update(fingerprint="")
    for part in in_parts(list(found.judged)):
        owner.entries.filter(session__in=part).update(aside=True)
        Session.objects.filter(pk__in=part).update(withdrawn=True)
        SearchChunk.objects.filter(session__in=part).delete()
    review_planning.cancel_withdrawn()
    unused: set[str] = set()
    for part in in_parts(list(found.deleted)):
        doomed = Session.objects.filter(pk__in=part)
        unused |= stored_files.named_by(doomed)
        # A branch may be another import's, and would be deleted with its parent.
        Session.objects.filter(parent__in=part).update(parent=None)
        studies = set(doomed.values_list("study", flat=True))
        doomed.delete()
        copies = Study.objects.filter(pk__in=studies, state=Study.State.CLOSED, launched_at=None)
        copies.filter(sessions=None).delete()
    return found, unused


def reinstate(sessions: Sequence[UUID]) -> None:
    """Those that were set aside count again, and their unfinished reviews are offered again."""
    for part in in_parts(sessions):
        back = Session.objects.filter(pk__in=part, study__deletion_tried_at=None)
        back.update(withdrawn=False, derived_version=0)
        Assignment.objects.filter(
            Q(subject__in=part) | Q(other__in=part),
            status=Assignment.Status.CANCELLED,
            study__state__in=Study.UNDER_WAY,
            subject__withdrawn=False,
            slot__isnull=False,
        ).exclude(other__withdrawn=True).update(status=Assignment.Status.OPEN, **UNCLAIMED)


def delete_leftovers(*, sessions_changed: bool) -> None:
    """Delete what was there only for sessions that are gone."""
    Import.objects.filter(Q(removed=True) | Q(inferred=True), entries=None).delete()
    practice = Assignment.objects.filter(kind=Assignment.Kind.PRACTICE, attempts=None)
    practice.filter(rater__in=pseudonyms.imported_accounts()).delete()
    tasks.refresh_placeholders()
    if sessions_changed:
        # One that is being written would hold some of the old and some of the new.
        running.restart(Export.objects.filter(state="running"))


@contextmanager
def storing_files() -> Iterator[None]:
    """An import stores its files before any trace names them."""
    with _lock_file() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def free_files(digests: set[str]) -> None:
    """Delete those that nothing uses, unless a running import may be about to."""
    if not digests:
        return
    with _lock_file() as file:
        stored_before = timezone.now()
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            stored_before -= _LONGEST_IMPORT
        stored_files.delete_unused(digests, stored_before)


def _lock_file() -> IO[str]:
    return Path(settings.DESKCRAFT_HOME, "importing.lock").open("a")
