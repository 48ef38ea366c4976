from datetime import datetime
from typing import Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from evaluations.exports import FORMATS, jobs
from evaluations.exports.selection import Selection, SelectionError
from evaluations.models import Export
from frontend.api.common import Pages, refusing, researcher
from frontend.views.attachments import attachment

router = Router(tags=["Exports"])


class ExportIn(Selection):
    format: str = Field("jsonl", description=f"One of {', '.join(FORMATS)}.")


class ExportOut(Schema):
    id: int
    format: str
    selection: Selection
    created_at: datetime
    state: Literal["queued", "running", "done", "failed"]
    stage: str = Field(description="What `done` and `total` count, while it runs.")
    done: int
    total: int
    error: str
    summary: str = Field(description="What it holds.")
    notes: list[str] = Field(description="What it leaves out, or that it is empty.")
    size: int = Field(description="Of the zip, in bytes.")


@router.post("/exports", response={202: ExportOut})
def request_export(request: HttpRequest, asked: ExportIn) -> Status[Export]:
    """A worker writes it. Follow it at `/exports/{id}`."""
    user = researcher(request, "add_export")
    selection = Selection(**asked.model_dump(exclude={"format"}))
    with refusing(SelectionError):
        return Status(202, jobs.request_export(asked.format, selection, user))


@router.get("/exports", response=list[ExportOut])
@paginate(Pages)
def list_exports(request: HttpRequest) -> QuerySet[Export]:
    """The newest first."""
    return jobs.visible_exports(researcher(request, *jobs.PERMISSIONS))


@router.get("/exports/{int:export_id}", response=ExportOut)
def get_export(request: HttpRequest, export_id: int) -> Export:
    user = researcher(request, *jobs.PERMISSIONS)
    return get_object_or_404(jobs.visible_exports(user), pk=export_id)


@router.get("/exports/{int:export_id}/download")
def download_export(request: HttpRequest, export_id: int) -> HttpResponseBase:
    """The zip, or a `Range` of it. 409 until it is done."""
    export = get_export(request, export_id)
    with refusing(jobs.UnavailableError, status=409):
        archive = jobs.open_archive(export, researcher(request))
    return attachment(request, archive, jobs.archive_name(export), "application/zip")
