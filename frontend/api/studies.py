from datetime import datetime
from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError
from ninja.pagination import paginate
from pydantic import ConfigDict

from evaluations.catalog import library
from evaluations.guardrails.choice import PolicyChoice
from evaluations.models import Assignment, Study, Task
from evaluations.protocol.plan import Limits
from evaluations.studies import editing, lifecycle
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.preview import preview
from evaluations.studies.progress import Progress
from evaluations.text import storable
from frontend.api.common import Pages, refusing, researcher

router = Router(tags=["Studies"])
_MAY_SEE = ("view_study", "change_study")
_COLUMNS = {
    "packs": "task_packs",
    "domains": "task_domains",
    "levels": "task_levels",
    "scenarios": "task_scenarios",
    "tasks": "task_keys",
    "users": "user_kinds",
    "repeats": "repeat_count",
    "rules": "rule_set",
}


class Design(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str
    packs: list[str] = []
    domains: list[str] = []
    levels: list[str] = []
    scenarios: list[str] = []
    tasks: list[str] = Field([], description="Keys. An empty filter lets all tasks through.")
    agents: list[str] = Field([], description="Stored agents' names, `solution` or `noop`.")
    users: list[str] = Field(["script"], description="`rater`, `script`, `model` or `human`.")
    user_model: str = ""
    repeats: int = 1
    rater_share: float = Field(1, description="Below 1, raters play a random share of the tasks.")
    rules: str = "collaborative"
    desktop: str = Field("", description="Such as `sandbox`, `libvirt:studio` or `auto:studio`.")
    gui_only: bool = False
    seed: int = 1
    instructions: str = ""
    consent: str = ""
    practice_task: str = Field("", description="`PACK/KEY`.")
    allows_take_over: bool = True
    allows_stop: bool = True
    allows_rewind: bool = True
    blind: bool = True
    reviews_per_session: int = 0
    comparisons_per_pair: int = 0
    rubric: list[dict[str, Any]] = []
    policy: PolicyChoice = PolicyChoice()
    limits: Limits = Field(Limits(), description="The rules choose those that are left out.")
    budget_tokens: int | None = None
    budget_cost: float | None = None
    budget_hours: float | None = None


class StudyOut(Schema):
    name: str
    state: str
    pause_cause: str
    blind: bool
    created_at: datetime
    launched_at: datetime | None


class PreviewOut(Schema):
    tasks: int
    sessions: int
    reviews: int
    comparisons: int
    left_out: dict[str, list[str]]
    desktops: dict[str, int] = Field(
        description="If the desktop is `auto`, the tasks sent to each."
    )
    raters_missing: dict[str, int]
    drawn_tasks: int | None = Field(description="How many raters play, if only a share.")
    share_warnings: list[str] = Field(description="Why there would be no estimate with people.")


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


@router.post("/studies", response={201: StudyOut})
def add_study(request: HttpRequest, design: Design) -> Status[Study]:
    """As a draft."""
    researcher(request, "add_study")
    given = design.model_dump(mode="json", exclude={"consent"})
    given["limits"] = design.limits.model_dump(mode="json", exclude_unset=True)
    given["practice_task"] = _practice_task(design.practice_task)
    study = Study(**{_COLUMNS.get(name, name): value for name, value in given.items()})
    try:
        editing.save_study(study, design.consent)
    except ValidationError as error:
        names = {column: name for name, column in _COLUMNS.items()}
        causes = (f"{names.get(k, k)}: {' '.join(v)}" for k, v in error.message_dict.items())
        raise HttpError(400, " ".join(causes)) from None
    return Status(201, study)


def _practice_task(name: str) -> Task | None:
    if not name:
        return None
    pack, _, key = storable(name).partition("/")
    latest = Task.objects.filter(pack__in=library.latest_packs(), pack__name=pack, key=key)
    if not (task := latest.first()):
        raise HttpError(400, f"practice_task: there is no task {name}.")
    return task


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
def preview_study(request: HttpRequest, name: str) -> PreviewOut:
    researcher(request, *_MAY_SEE)
    with refusing(StudyRefusedError, status=409):
        planned = preview(get_object_or_404(Study, name=name))
    return PreviewOut(
        tasks=len(planned.runnable),
        sessions=planned.sessions,
        reviews=planned.reviews,
        comparisons=planned.comparisons,
        left_out={why: [task.key for task, _ in tasks] for why, tasks in planned.left_out.items()},
        desktops=planned.frozen.tasks_by_desktop,
        raters_missing={each.language: each.missing for each in planned.staffing() if each.missing},
        drawn_tasks=planned.draw.drawn if planned.draw else None,
        share_warnings=planned.share_warnings,
    )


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
