from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate
from pydantic import ConfigDict

from evaluations.analysis.outlook import Outlook
from evaluations.models import Assignment, Study
from evaluations.studies import document, drafts, lifecycle
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.document import Design, DesignError
from evaluations.studies.preview import preview
from evaluations.studies.progress import Progress
from frontend.api.common import Pages, refusing, researcher

router = Router(tags=["Studies"])
_MAY_SEE = ("view_study", "change_study")


class CopyIn(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str


class PilotIn(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str = Field("", description="If empty, the study's name and `-pilot`.")
    tasks: int = drafts.PILOT_TASKS


class StudyOut(Schema):
    name: str
    state: str
    pause_cause: str
    blind: bool
    created_at: datetime
    launched_at: datetime | None


_MADE = {200: StudyOut, 201: StudyOut}


class AmountOut(Schema):
    value: float | None = Field(description="Null if no earlier session tells.")
    is_partial: bool = Field(description="Some of the work is not in it.")


class DetectableOut(Schema):
    user_kind: str
    tasks: int
    difference: float | None = Field(description="0.12 is 12 points. Null with too few tasks.")
    assumptions: str


class PreviewOut(Schema):
    tasks: int
    sessions: int
    reviews: int
    comparisons: int
    left_out: dict[str, list[str]]
    desktops: dict[str, int] = Field(
        description="If the desktop is `auto`, the tasks sent to each."
    )
    raters_needed: int
    raters_missing: dict[str, int]
    drawn_tasks: int | None = Field(description="How many raters play, if only a share.")
    share_warnings: list[str] = Field(description="Why there would be no estimate with people.")
    warnings: list[str] = Field(description="Those, and every other doubt about the design.")
    rater_hours: AmountOut
    agent_hours: AmountOut
    cost: AmountOut
    rests_on: dict[str, str] = Field(description="The basis of the estimate for each kind of work.")
    detectable: list[DetectableOut]


class WorkOut(Schema):
    kind: str
    agent: str
    user: str
    total: int
    done: int
    counts: dict[str, int]


class ProgressOut(Schema):
    study: StudyOut
    finished: bool
    total: int
    done: int
    broken: int
    running: int
    errors: int
    tokens: int | None
    cost: float | None
    usage_is_partial: bool
    work: list[WorkOut]
    waiting_for: list[str] = Field(description="Each pool whose pinned version is not served.")


@router.get("/studies", response=list[StudyOut])
@paginate(Pages)
def list_studies(request: HttpRequest) -> QuerySet[Study]:
    researcher(request, *_MAY_SEE)
    return Study.objects.all()


@router.post("/studies", response=_MADE)
def add_study(request: HttpRequest, design: Design) -> Status[Study]:
    """As a draft. If a draft has this name and this design already, the answer is that, and 200."""
    researcher(request, "add_study")
    with refusing(DesignError):
        # Its launch pinned the packs and agents of that day, so its results may be out of date.
        return _status(drafts.still_a_draft(drafts.create_study(design)))


@router.get("/studies/{slug:name}/design", response={200: Design})
def study_design(request: HttpRequest, name: str) -> HttpResponse:
    """The study's file, which `POST /studies` takes."""
    researcher(request, *_MAY_SEE)
    text = document.file_text(document.design_of(get_object_or_404(Study, name=name)))
    return HttpResponse(text, content_type="application/json")


@router.post("/studies/{slug:name}/copy", response=_MADE)
def copy_study(request: HttpRequest, name: str, wanted: CopyIn) -> Status[Study]:
    """A draft with its design, and nothing of its raters."""
    source = _source(request, name)
    with refusing(DesignError):
        return _status(drafts.copy_study(source, wanted.name))


@router.post("/studies/{slug:name}/pilot", response=_MADE)
def pilot_study(request: HttpRequest, name: str, wanted: PilotIn) -> Status[Study]:
    """A draft of its own with a few of the study's tasks, drawn by its seed."""
    source = _source(request, name)
    with refusing(DesignError), refusing(StudyRefusedError, status=409):
        return _status(drafts.pilot_study(source, wanted.name, wanted.tasks))


def _source(request: HttpRequest, name: str) -> Study:
    researcher(request, *_MAY_SEE)
    researcher(request, "add_study")
    return get_object_or_404(Study, name=name)


def _status(made: drafts.Made) -> Status[Study]:
    return Status(201 if made.is_new else 200, made.study)


@router.get("/studies/{slug:name}", response=ProgressOut)
def follow_study(request: HttpRequest, name: str) -> dict[str, object]:
    """`finished` is true once no work is open or running."""
    researcher(request, *_MAY_SEE)
    study = get_object_or_404(Study, name=name)
    so_far = Progress(study)
    waiting = study.assignments.filter(status__in=Assignment.UNFINISHED).exists()
    return {
        "study": study,
        "finished": study.launched_at is not None and not (waiting or so_far.running),
        "total": so_far.total,
        "done": so_far.done,
        "broken": so_far.broken,
        "running": so_far.running,
        "errors": so_far.error_count,
        "tokens": so_far.spent.tokens,
        "cost": so_far.spent.cost,
        "usage_is_partial": so_far.spent.tokens_are_partial or so_far.spent.cost_is_partial,
        "work": so_far.tallies,
        "waiting_for": so_far.absences,
    }


@router.get("/studies/{slug:name}/preview", response=PreviewOut)
def preview_study(request: HttpRequest, name: str) -> dict[str, Any]:
    viewer = researcher(request, *_MAY_SEE)
    with refusing(StudyRefusedError, status=409):
        return Outlook(preview(get_object_or_404(Study, name=name)), viewer).as_json()


@router.post("/studies/{slug:name}/{command}", response=StudyOut)
def command_study(
    request: HttpRequest,
    name: str,
    command: Literal["launch", "pause", "resume", "cancel", "close", "retry-errors"],
) -> Study:
    """Each is safe to repeat."""
    researcher(request, "change_study")
    study = get_object_or_404(Study, name=name)
    with refusing(StudyRefusedError, status=409):
        lifecycle.command(study, command)
    return study
