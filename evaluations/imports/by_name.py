"""Finding, listing, renaming and locking imports."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from django.db import connection, transaction
from django.db.models import Count, Q, QuerySet

from evaluations.imports.errors import ImportRefusedError, quoted
from evaluations.models import Import, ImportEntry

LONGEST_NAME = 100


def require_valid(name: str) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        rule = f"1 to {LONGEST_NAME} printable characters, with no space at either end"
        raise ImportRefusedError(f"an import's name has {rule}")


def name_after(stem: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in stem)
    return printable.strip()[:LONGEST_NAME].strip() or "results"


def find(name: str) -> Import:
    """By its name, or else by its file's."""
    imports = list(Import.objects.all())
    found = [each for each in imports if each.name == name]
    found = found or [each for each in imports if name and PurePath(each.source).name == name]
    if len(found) == 1:
        return found[0]
    names = ", ".join(each.name for each in (found or imports)[:20] if not each.removed)
    choices = f"Choose from: {names}" if names else "Nothing has been imported"
    raise ImportRefusedError(f"there is no import named {quoted(name)}. {choices}")


def listed() -> QuerySet[Any]:
    """Each with the numbers of its `sessions`, of those that `passed`, and of those `set_aside`."""
    held = Q(entries__aside=False)
    passed = Q(entries__session__recheck__outcome="passed") | Q(
        entries__session__recheck=None, entries__session__outcome="passed"
    )
    counted = Import.objects.select_related("study", "user").annotate(
        sessions=Count("entries", filter=held),
        passed=Count("entries", filter=held & passed),
        set_aside=Count("entries", filter=Q(entries__aside=True)),
    )
    return counted.exclude(removed=True, set_aside=0).order_by("name")


def rename(stored: Import, name: str) -> None:
    require_valid(name)
    with locked():
        if other := Import.objects.filter(name=name).exclude(pk=stored.pk).first():
            kind = "a removed import, for its ratings," if other.removed else "another import"
            raise ImportRefusedError(f"{kind} has the name {quoted(name)}")
        Import.objects.filter(pk=stored.pk).update(name=name)


@contextmanager
def locked() -> Iterator[None]:
    """A transaction in which nothing else changes any import, as is every one in SQLite."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            connection.cursor().execute("SELECT pg_advisory_xact_lock(hashtext('imports'))")
        yield


def revision() -> object:
    """It differs after any change to any import."""
    imports = Import.objects.values_list("pk", "name", "imported_at", "removed", "study")
    return list(imports), ImportEntry.objects.count()
