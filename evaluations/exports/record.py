"""One line of `sessions.jsonl`."""

import json
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema

from evaluations.exports.authorship import Maker
from evaluations.exports.splits import Split
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import UserKind
from evaluations.protocol.policy import Risk

SCHEMA_FILE = "sessions.schema.json"
Answers = dict[str, str | int]
Pseudonym = Annotated[str, Field(pattern="^rater:")]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class TaskDetails(Part):
    pack_version: int | None
    """None if only the task's results were ever imported."""
    content_hash: str
    title: str
    domain: str
    difficulty: str
    scenario_type: str
    interactive: bool
    phases: int


class RubricQuestion(Part):
    key: str
    prompt: str
    kind: Literal["scale", "choice", "yes_no", "text"]
    options: list[str]
    ordered: bool
    optional: bool
    compared: bool


class StudyDetails(Part):
    name: str
    blind: bool
    instructions: str
    """For raters."""
    rubric: list[RubricQuestion]


class DesktopDetails(Part):
    backend: str
    image: str
    network: str


class Label(Part):
    seq: int
    on: Literal["step", "question", "guidance"]
    label: str


class Rating(Part):
    """Its other fields are answers, under the keys of the rubric."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str | int]

    rater: Pseudonym
    at: datetime
    role: Literal["user", "reviewer"]
    labels: list[Label]
    first_mistake: int | None
    """A step's `seq`."""
    seconds: float | None


class Ruling(Part):
    researcher: Pseudonym
    at: datetime
    answers: Answers
    reason: str


class Comparison(Part):
    """A blind choice between two sessions. It is on the line of each."""

    rater: Pseudonym
    at: datetime
    left: UUID
    right: UUID
    left_agent: str = ""
    right_agent: str = ""
    choice: Literal["left", "right", "tie", "both_bad"]
    comment: str
    seconds: float


class Recheck(Part):
    pack_version: int | None
    task_hash: str
    outcome: ev.Outcome
    score: float | None
    check: ev.CheckFinished
    at: datetime | None = None


class SessionRecord(Part):
    """One line of Deskcraft's sessions.jsonl. Earlier releases lack the fields with a default."""

    session: UUID
    task: str
    outcome: ev.Outcome | None
    """None only in the download of a session that is still running."""
    score: float | None
    end_reason: str | None
    steps: int
    questions: int
    interruptions: int
    phases_delivered: int
    pack: str
    agent: str
    scripted: bool
    user: UserKind
    user_model: str | None = None
    user_replaced: bool = False
    study: str | None = None
    rules: Literal["collaborative", "benchmark"]
    risk: Risk = "low"
    assisted: bool = False
    rater_actions: int = 0
    parent: UUID | None = None
    branch_step: int | None = None
    off_brief: bool = False
    refused_actions: int = 0
    review: Literal["due", "done"] | None = None
    actions: int
    missed_questions: int
    working_seconds: float
    waiting_seconds: float
    response_seconds: float = 0
    usage: Usage | None
    """None if nobody counted it, as are `user_usage`, `tokens` and the costs."""
    user_usage: Usage | None = Usage()
    cost: float | None = None
    user_cost: float | None = None
    milestones: dict[str, bool] | None = None
    completion_ratio: float | None = None
    completion_per_action: float | None = None
    completion_per_token: float | None = None
    trial: UUID | None = None
    """Its attempts share this. None for a branch, a practice or an audit, as is `standing`."""
    standing: str | None = None
    """What it means for its trial, such as `passed`, `taken_over` or `provider_fault`."""
    decides_trial: bool = False
    result: Literal["passed", "failed"] | None = None
    """Its trial's, on the one attempt that decides it. Rates count these."""
    agent_version: str = ""
    conditions: dict[str, str | bool | float | None] = {}
    task_version: str = ""
    """The hash of the task as last checked."""
    flags: list[str] = []
    latest_outcome: ev.Outcome | None = None
    """By the latest check, as is `latest_score`."""
    latest_score: float | None = None
    tokens: int | None = None
    """The agent's and the simulated user's together, as is `total_cost`."""
    total_cost: float | None = None
    usage_is_partial: bool = False
    """Its tokens and costs are lower bounds."""
    blame: ev.Blame | None
    cause: str
    format_version: Literal[1]
    files_omitted: bool = False
    split: Split | None = None
    made_by: dict[str, Maker] = {}
    """What each `actor` of an event is, and each author of a rating, ruling or comparison."""
    created_at: datetime | None = None
    rater: Pseudonym | None = None
    """Who sat at the console."""
    practice: bool = False
    """A rater's practice, or a branch of it. Results leave it out."""
    audit: bool = False
    imported_from: str = ""
    user_kind: str = ""
    """As results group it: also `mixed` and `human`. Empty if an import did not say."""
    app_type: str = ""
    triggers: list[str] = []
    unmeasured: list[ev.Measure] = []
    task_details: TaskDetails | None = None
    study_details: StudyDetails | None = None
    desktop: DesktopDetails | None = None
    ratings: list[Rating]
    rulings: list[Ruling] = []
    known_answer: Answers | None = None
    known_answer_by: Pseudonym | None = None
    comparisons: list[Comparison] = []
    rechecks: list[Recheck] = []
    missing_files: list[str] = []
    """Files that the trace names, and that were no longer in storage."""
    events: list[Annotated[ev.Event, Field(discriminator="kind")]]


class _Schema(GenerateJsonSchema):
    """The models fill in an event's envelope and an action's name, but a file always has them."""

    def model_fields_schema(self, schema: Any) -> dict[str, Any]:
        made = super().model_fields_schema(schema)
        fields = schema["fields"]
        always = ("seq", "at", "actor", "kind") if "actor" in fields else ("action",)
        if required := [name for name in always if name in fields]:
            made["required"] = list(dict.fromkeys([*required, *made.get("required", ())]))
        return made

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def schema_text() -> str:
    schema = SessionRecord.model_json_schema(schema_generator=_Schema)
    return json.dumps({"$schema": _Schema.schema_dialect, **schema}, indent=1) + "\n"
