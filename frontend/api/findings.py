from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Query, Router, Schema, Status
from ninja.errors import HttpError

from evaluations.analysis.trial_groups import Results
from evaluations.findings import listing, tags
from evaluations.findings.tags import TagRefusedError
from evaluations.models import Tag
from frontend.api.common import Paging, refusing, researcher
from frontend.api.results import ScopeFilters, scope_of
from frontend.views.tags import open_session

router = Router(tags=["Findings"])
Key = Annotated[int, Path(ge=0, lt=2**63)]


class TagIn(Schema, extra="forbid"):
    name: str
    description: str = ""


class TagChange(Schema, extra="forbid"):
    name: str | None = None
    description: str | None = None


class TagOut(Schema):
    id: int
    name: str
    description: str
    uses: int


class Merge(Schema, extra="forbid"):
    into: str = Field(description="The name of the tag that stays.")


class Tagging(Schema, extra="forbid"):
    name: str
    step: int | None = Field(None, description="None for the whole session.")
    note: str = ""


@router.get("/findings")
def list_findings(
    request: HttpRequest, filters: Query[ScopeFilters], paging: Query[Paging]
) -> dict[str, Any]:
    """What `deskcraft findings --json` prints, with one page of its `count` sessions."""
    results = Results(scope_of(filters, researcher(request)))
    page = slice(paging.offset, paging.offset + paging.limit)
    return listing.overview(results, page)


@router.get("/sessions/{uuid:session_id}/findings")
def get_findings(request: HttpRequest, session_id: UUID) -> dict[str, Any]:
    return listing.of_session(open_session(request, session_id))


@router.post("/sessions/{uuid:session_id}/tags")
def put_tag(request: HttpRequest, session_id: UUID, given: Tagging) -> dict[str, Any]:
    """The same again only replaces the note. Answers with the session's findings."""
    session = open_session(request, session_id)
    with refusing(TagRefusedError):
        tags.put(session, _named(given.name), researcher(request), given.step, given.note)
    return listing.of_session(session)


@router.delete("/sessions/{uuid:session_id}/tags/{int:finding_id}")
def take_tag_off(request: HttpRequest, session_id: UUID, finding_id: Key) -> dict[str, Any]:
    """By the `id` that it has among the session's findings."""
    tags.take_off(session := open_session(request, session_id), finding_id)
    return listing.of_session(session)


@router.put("/sessions/{uuid:session_id}/reviewed")
def mark_reviewed(request: HttpRequest, session_id: UUID) -> dict[str, Any]:
    """You have read all of it, so a tag that it lacks does not apply."""
    with refusing(TagRefusedError):
        tags.mark_reviewed(session := open_session(request, session_id), researcher(request))
    return listing.of_session(session)


@router.delete("/sessions/{uuid:session_id}/reviewed")
def unmark_reviewed(request: HttpRequest, session_id: UUID) -> dict[str, Any]:
    session = open_session(request, session_id)
    tags.mark_reviewed(session, researcher(request), reviewed=False)
    return listing.of_session(session)


@router.get("/tags", response=list[TagOut])
def list_tags(request: HttpRequest) -> list[TagOut]:
    researcher(request)
    uses = tags.uses()
    return [_out(tag, uses) for tag in Tag.objects.all()]


@router.post("/tags", response={201: TagOut})
def create_tag(request: HttpRequest, given: TagIn) -> Status[TagOut]:
    researcher(request)
    with refusing(TagRefusedError):
        return Status(201, _out(tags.create(given.name, given.description), {}))


@router.patch("/tags/{int:tag_id}", response=TagOut)
def change_tag(request: HttpRequest, tag_id: Key, given: TagChange) -> TagOut:
    """A new name reaches every session that has the tag."""
    tag = _find(request, tag_id)
    fields = {"name": tag.name, "description": tag.description}
    with refusing(TagRefusedError):
        return _out(tags.edit(tag, **fields | given.model_dump(exclude_none=True)), tags.uses())


@router.post("/tags/{int:tag_id}/merge", response=TagOut)
def merge_tag(request: HttpRequest, tag_id: Key, given: Merge) -> TagOut:
    with refusing(TagRefusedError):
        tags.merge(_find(request, tag_id), into := _named(given.into))
    return _out(into, tags.uses())


@router.delete("/tags/{int:tag_id}", response={204: None})
def delete_tag(request: HttpRequest, tag_id: Key, with_uses: int = 0) -> Status[None]:
    """Refused if it has more uses than `with_uses`, since they go with it."""
    with refusing(TagRefusedError, status=409):
        tags.delete(_find(request, tag_id), with_uses=with_uses)
    return Status(204, None)


def _find(request: HttpRequest, tag_id: int) -> Tag:
    researcher(request)
    return get_object_or_404(Tag, pk=tag_id)


def _named(name: str) -> Tag:
    if not (tag := tags.named(name)):
        raise HttpError(400, f"There is no tag {name[:200]!r}. POST /api/v1/tags makes one.")
    return tag


def _out(tag: Tag, uses: dict[str, int]) -> TagOut:
    return TagOut(id=tag.pk, name=tag.name, description=tag.description, uses=uses.get(tag.name, 0))
