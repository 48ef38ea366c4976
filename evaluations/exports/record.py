"""One line of `sessions.jsonl`: exports write it, imports read it, and the schema describes it."""

import json
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StrictInt
from pydantic.json_schema import GenerateJsonSchema

from evaluations.exports.splits import Split
from evaluations.protocol import events as ev
from evaluations.protocol.authorship import Maker
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import UserKind
from evaluations.protocol.policy import Risk
from evaluations.ratings.rubric import Question
from evaluations.studies.rater_draw import RaterDraw
from evaluations.text import storable

SCHEMA_FILE = "sessions.schema.json"


def _within_reason(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("the year is out of range")
    return moment


Row = dict[str, Any]
Text = Annotated[str, AfterValidator(storable)]
Time = Annotated[AwareDatetime, AfterValidator(_within_reason)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Pseudonym = Annotated[str, Field(pattern=r"^rater:[A-Za-z0-9_-]{1,20}$")]
PackVersion = Annotated[int, Field(ge=1, lt=2**31)]
Step = Annotated[int, Field(ge=1, lt=2**31)]
Answers = dict[Text, Text | StrictInt]


class Part(BaseModel):
    """An import passes over the fields of a later release, while the schema refuses them."""

    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_extra={"additionalProperties": False}
    )

    @classmethod
    def row(cls, source: object = None, /, **given: Any) -> Row:
        """The fields to write, in order. One not given is read from `source`, or else left out.

        Values are not validated, since a rater's download has nulls for what they may not see.
        """
        if unknown := given.keys() - cls.model_fields.keys():
            raise TypeError(f"{cls.__name__} has no field {min(unknown)}")
        names = (name for name in cls.model_fields if name in given or source is not None)
        return {name: given[name] if name in given else getattr(source, name) for name in names}


class TaskDetails(Part):
    pack_version: PackVersion | None
    """None if only the task's results were ever imported."""
    content_hash: str
    title: str
    domain: str
    difficulty: str
    scenario_type: str
    interactive: bool
    phases: int


class StudyDetails(Part):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")
    blind: bool
    instructions: Text
    """For raters."""
    rubric: list[Question]
    rater_draw: RaterDraw | None = None
    """If raters played only a share of its tasks, how its launch drew them."""
    pilot: bool = False
    """Its sessions count only where it is chosen by name."""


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

    model_config = ConfigDict(extra="allow", json_schema_extra=None)
    __pydantic_extra__: dict[str, Text | StrictInt]

    rater: Pseudonym
    at: Time
    role: Literal["user", "reviewer"]
    labels: list[Label]
    first_mistake: int | None
    """A step's `seq`."""
    seconds: Amount | None


class Ruling(Part):
    researcher: Pseudonym
    at: Time
    answers: Answers
    reason: Text


class Comparison(Part):
    """A blind choice between two sessions. It is on the line of each."""

    model_config = ConfigDict(frozen=True)

    rater: Pseudonym
    at: Time
    left: UUID
    right: UUID
    left_agent: str
    right_agent: str
    choice: Literal["left", "right", "tie", "both_bad"]
    comment: Text
    seconds: Amount


class Recheck(Part):
    pack_version: PackVersion | None
    task_hash: str = Field(min_length=1)
    outcome: ev.Outcome
    score: Amount | None
    check: ev.CheckFinished
    at: Time


class Finding(Part):
    source: Literal["flag", "tag", "scanner"]
    name: Text = Field(min_length=1, max_length=100)
    step: Step | None
    """None for the whole session."""
    last_step: Step | None
    """If it goes on past `step`."""
    seq: Step | None
    """The event of `step`."""
    note: Text
    made_by: Literal["system", "person", "model"]
    """A scanner's finding is model-labelled."""
    author: Pseudonym | None
    at: Time | None
    """None for a flag, which follows from the trace."""
    description: Text
    """A tag's, or a scanner's model and question."""


class ScannerAnswer(Part):
    """Model-labelled. A scanner that was never asked about the session has none."""

    scanner: Text
    version: Text
    """A digest of its question, its model and its choice of screens."""
    model: Text
    question: Text
    answer: Literal["yes", "no", "failed"]
    """A failed call is neither a yes nor a no."""
    steps: list[Step]
    explanation: Text
    error: Text
    """Why the call failed."""
    unseen: Text
    """What of the trace the model was not shown."""
    made_by: Literal["model"]


class TagReview(Part):
    """Its author read the whole session, so the tags that it lacks do not apply."""

    author: Pseudonym
    at: Time


class SessionRecord(Part):
    """One line of Deskcraft's sessions.jsonl. Release 0.3 lacks the fields with a default."""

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
    user_model: str | None
    user_replaced: bool
    study: str | None
    rules: Literal["collaborative", "benchmark"]
    risk: Risk
    assisted: bool
    rater_actions: int
    parent: UUID | None
    branch_step: int | None
    off_brief: bool
    refused_actions: int
    review: Literal["due", "done"] | None
    actions: int
    missed_questions: int
    working_seconds: float
    waiting_seconds: float
    response_seconds: float
    usage: Usage | None
    """None if nobody counted it, as are `user_usage`, `tokens` and the costs."""
    user_usage: Usage | None
    cost: float | None
    user_cost: float | None
    milestones: dict[str, bool] | None
    completion_ratio: float | None
    completion_per_action: float | None
    completion_per_token: float | None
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
    files_omitted: bool
    split: Split
    made_by: dict[str, Maker]
    """What each `actor` of an event is, and each author of a rating, ruling or comparison."""
    created_at: Time
    rater: Pseudonym | None
    """Who sat at the console."""
    practice: bool
    """A rater's practice, or a branch of it. Results leave it out."""
    audit: bool
    imported_from: str
    user_kind: str
    """As results group it: also `mixed` and `human`. Empty if an import did not say."""
    app_type: str
    triggers: list[str]
    unmeasured: list[ev.Measure]
    task_details: TaskDetails
    study_details: StudyDetails | None
    desktop: DesktopDetails
    ratings: list[Rating]
    rulings: list[Ruling]
    known_answer: Answers | None
    known_answer_by: Pseudonym | None
    comparisons: list[Comparison]
    rechecks: list[Recheck]
    findings: list[Finding] = []
    scanner_answers: list[ScannerAnswer] = []
    tag_reviews: list[TagReview] = []
    missing_files: list[str]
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
