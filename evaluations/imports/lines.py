"""What an import reads of a line of `sessions.jsonl`. Its other fields follow from the trace."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, StrictInt

from evaluations.exports.record import Label
from evaluations.imports import limits
from evaluations.imports.errors import BadResultError, quoted
from evaluations.protocol import events as ev
from evaluations.text import megabytes, storable

_ACTOR = r"^rater:[A-Za-z0-9_-]{1,20}$"


def _within_reason(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("the year is out of range")
    return moment


def is_pseudonym(actor: str) -> bool:
    return bool(re.fullmatch(_ACTOR, actor))


Text = Annotated[str, AfterValidator(storable)]
Time = Annotated[AwareDatetime, AfterValidator(_within_reason)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Actor = Annotated[str, Field(pattern=_ACTOR)]
Answers = dict[Text, Text | StrictInt]


class Rating(BaseModel, extra="allow"):
    """Its other fields are its answers."""

    __pydantic_extra__: dict[str, Text | StrictInt]

    rater: Actor
    at: Time
    role: Literal["user", "reviewer"] = "user"
    labels: list[Label] = []
    first_mistake: int | None = None
    seconds: Amount | None = None


class Ruling(BaseModel):
    researcher: Actor
    at: Time
    answers: Answers
    reason: Text


class Comparison(BaseModel, frozen=True):
    rater: Actor
    at: Time
    left: UUID
    right: UUID
    choice: Literal["left", "right", "tie", "both_bad"]
    comment: Text
    seconds: Amount


class Recheck(BaseModel):
    pack_version: int | None = Field(ge=1, lt=2**31)
    task_hash: str = Field(min_length=1)
    outcome: ev.Outcome
    score: Amount | None
    check: ev.CheckFinished
    at: Time | None = None


class TaskDetails(BaseModel):
    pack_version: int | None = Field(ge=1, lt=2**31)
    content_hash: str
    title: str
    domain: str
    difficulty: str
    scenario_type: str
    interactive: bool
    phases: int


class StudyDetails(BaseModel):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")
    blind: bool = True
    instructions: Text = ""
    rubric: list[dict[str, Any]] = []


class Line(BaseModel):
    """Earlier releases lack the fields that have a default."""

    session: UUID
    events: list[Annotated[ev.Event, Field(discriminator="kind")]]
    trial: UUID | None = None
    created_at: Time | None = None
    rater: Actor | None = None
    off_brief: bool = False
    practice: bool = False
    audit: bool = False
    task_details: TaskDetails | None = None
    study_details: StudyDetails | None = None
    desktop: dict[str, str] = {}
    files_omitted: bool = False
    ratings: list[Rating] = []
    rulings: list[Ruling] = []
    known_answer: Answers | None = None
    known_answer_by: Actor = "rater:unknown"
    comparisons: list[Comparison] = []
    rechecks: list[Recheck] = []


def numbered_lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank. One that is too long is cut, a byte past the limit."""
    number = 0
    while text := file.readline(limits.MAX_LINE_BYTES + 1):
        number, rest = number + 1, text
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(limits.MAX_LINE_BYTES)
        if text.strip():
            yield number, text


def parse_line(text: bytes) -> Line:
    if len(text) > limits.MAX_LINE_BYTES:
        raise BadResultError(f"it is over the limit of {megabytes(limits.MAX_LINE_BYTES)}")
    try:
        data = json.loads(text)
    except ValueError:
        raise BadResultError("it is not JSON, or it is cut short") from None
    match data:
        case {"format_version": version} if version != ev.FORMAT_VERSION:
            raise BadResultError(f"its format, {quoted(version)}, needs a later release")
        case {"events": [{"kind": "session_started"} as first, *_]} if "plan" not in first:
            raise BadResultError("it is a rater's download, which lacks the session's plan")
        case {"events": _}:
            return Line.model_validate({k: v for k, v in data.items() if v is not None})
    raise BadResultError("it is not an exported session, since it has no events")
