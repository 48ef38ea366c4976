from datetime import datetime
from typing import Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import File, Form, Router, Schema, Status, UploadedFile
from ninja.errors import HttpError
from ninja.pagination import paginate

from evaluations.catalog import library, pools, uploads
from evaluations.models import Pack, StoredAgent, Task, Upload
from frontend.api.common import Pages, researcher

router = Router(tags=["Packs and agents"])
_MAY_SEE = ("view_pack", "add_pack")


class PackOut(Schema):
    id: int
    name: str
    version: int
    trusted: bool
    created_at: datetime


class TaskOut(Schema):
    key: str
    title: str
    domain: str
    difficulty: str
    scenario_type: str
    interactive: bool
    status: str
    needs: list[str]
    problems: list[dict[str, str]]


class UploadOut(Schema):
    id: int
    state: Literal["running", "done", "failed"]
    stage: str
    done: int
    total: int
    error: str
    pack: PackOut | None

    @staticmethod
    def resolve_state(upload: Upload) -> str:
        return "running" if upload.state == Upload.State.QUEUED else upload.state


class PoolOut(Schema):
    version: str
    slots: int
    free_slots: int


class AgentOut(Schema):
    name: str
    kind: str
    model: str
    pool: PoolOut | None

    @staticmethod
    def resolve_pool(agent: StoredAgent) -> PoolOut | None:
        if not agent.is_pool:
            return None
        version, (slots, free) = pools.summary(agent)
        return PoolOut(version=version, slots=slots, free_slots=free)


@router.get("/packs", response=list[PackOut])
@paginate(Pages)
def list_packs(request: HttpRequest) -> QuerySet[Pack]:
    """Every version of every pack."""
    researcher(request, *_MAY_SEE)
    return Pack.objects.filter(placeholder=False)


@router.post("/packs", response={202: UploadOut})
def upload_pack(
    request: HttpRequest, file: File[UploadedFile], name: Form[str] = ""
) -> Status[Upload]:
    """A worker imports it. Follow it at `/uploads/{id}`."""
    user = researcher(request, "add_pack")
    if len(name) > library.MAX_NAME_LENGTH or not name.isprintable():
        raise HttpError(400, f"A name has at most {library.MAX_NAME_LENGTH} printable characters.")
    return Status(202, uploads.accept(file, user, name=name))


@router.get("/uploads/{int:upload_id}", response=UploadOut)
def get_upload(request: HttpRequest, upload_id: int) -> Upload:
    researcher(request, "add_pack")
    return get_object_or_404(Upload, pk=upload_id)


@router.get("/packs/{int:pack_id}/tasks", response=list[TaskOut])
@paginate(Pages)
def list_tasks(request: HttpRequest, pack_id: int) -> QuerySet[Task]:
    researcher(request, *_MAY_SEE)
    return get_object_or_404(Pack, pk=pack_id, placeholder=False).tasks.defer("definition")


@router.post("/packs/{int:pack_id}/trust", response=PackOut)
def trust_pack(request: HttpRequest, pack_id: int) -> Pack:
    """Let this version's own checkers run."""
    if not researcher(request).is_superuser:
        raise HttpError(403, "Only a superuser can trust a pack.")
    library.set_trust(pack := get_object_or_404(Pack, pk=pack_id, placeholder=False), True)
    return pack


@router.get("/agents", response=list[AgentOut])
@paginate(Pages)
def list_agents(request: HttpRequest) -> QuerySet[StoredAgent]:
    researcher(request, "view_storedagent", "change_storedagent", "add_study")
    return StoredAgent.objects.order_by("name")
