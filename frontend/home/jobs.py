"""Workers' long jobs of every kind, as the home page lists them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Model, Q
from django.http import HttpRequest
from django.urls import reverse

from evaluations.models import Export, Fetch, Pack, ResultImport, Scan, Upload
from evaluations.models.jobs import Job
from frontend.navigation import may_view

MOST_OF_A_KIND = 5


class Kind(NamedTuple):
    name: Callable[[Any], str]
    url: Callable[[Any], str]
    listed_under: type[Model] | None
    """Whoever may view these may open it."""
    related: tuple[str, ...] = ()
    is_private: bool = False


class Shown(NamedTuple):
    name: str
    url: str
    job: Job


def _admin(page: str, key: str = "pk") -> Callable[[Job], str]:
    return lambda job: reverse(f"admin:evaluations_{page}", args=[getattr(job, key)])


def _scan_name(scan: Scan) -> str:
    return f"The scan with {scan.scanner}" if scan.scanner else "The proposal of tags"


def _scan_page(scan: Scan) -> str:
    return reverse("scanner", args=[scan.scanner_id]) if scan.scanner else reverse("tag-proposals")


KINDS: dict[type[Job], Kind] = {
    Export: Kind("The {}".format, _admin("export_change"), Export),
    Upload: Kind("The upload of {}".format, _admin("pack_upload"), None, is_private=True),
    Fetch: Kind(str, _admin("pack_change", "pack_id"), Pack, related=("pack",)),
    ResultImport: Kind("The import of {}".format, _admin("resultimport_change"), ResultImport),
    Scan: Kind(_scan_name, _scan_page, None, related=("scanner",)),
}


def unfinished_or_failed(request: HttpRequest, since: datetime) -> list[Shown]:
    unfinished = Q(state__in=(Job.State.QUEUED, Job.State.RUNNING))
    failed = Q(state=Job.State.FAILED, heard_at__gte=since)
    found = []
    for model, kind in KINDS.items():
        if kind.listed_under and not may_view(request, kind.listed_under):
            continue
        own = Q(user=request.user) if kind.is_private else Q()
        jobs = model._default_manager.filter(own).order_by("-pk")
        jobs = jobs.select_related(*kind.related) if kind.related else jobs
        for wanted in (unfinished, failed):
            latest = jobs.filter(wanted)[:MOST_OF_A_KIND]
            found += [Shown(kind.name(job), kind.url(job), job) for job in latest]
    return found
