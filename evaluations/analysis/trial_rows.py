"""Each trial as one light row, read in a few queries."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from evaluations.analysis.shared_json import shared_json
from evaluations.models import Assignment, Session, Study, Task
from evaluations.protocol.setups import Setup
from evaluations.sessions.trials import CHECKED, RESULTS, Standing, credit, deciding, with_standing


class TaskRow(NamedTuple):
    identity: tuple[str, str]
    """Its pack's name and its key, which its versions share."""
    domain: str
    level: str
    scenario: str
    interactive: bool
    pack: int
    """The primary key of its pack's version."""


class TrialRow(NamedTuple):
    """A trial, with the measures of the session that decides it."""

    task: TaskRow
    content: str
    """The hash of the task's version."""
    setup: Setup
    agent: str
    """The label of its row."""
    standing: str
    created_at: datetime
    study: str | None
    user_kind: str
    rules: str
    id: UUID | None = None
    parent: UUID | None = None
    branch_step: int | None = None
    outcome: str = ""
    """By the latest check, like `score`."""
    score: float | None = None
    rater: int | None = None
    risk: str = ""
    app_type: str = ""
    triggers: str = ""
    steps: int = 0
    actions: int = 0
    tokens: int = 0
    cost: float | None = None
    usage_is_partial: bool = False
    working_seconds: float = 0
    response_seconds: float = 0
    phases_needing_a_question: int = 0
    phases_with_their_question: int = 0
    rejections: int = 0
    unmeasured: Sequence[str] = ()
    flags: Sequence[str] = ()
    end_reason: str = ""
    planned_by: int | None = None
    """The primary key of its run or study."""
    rechecked: bool = False
    """A later check changed its outcome."""
    endings: Sequence[str] = ()
    """The outcome of each of its attempts that has ended."""

    @property
    def result(self) -> str | None:
        return RESULTS.get(self.standing)

    @property
    def is_branch(self) -> bool:
        """An imported one may lack its parent."""
        return self.parent is not None or self.branch_step is not None

    @property
    def passed(self) -> bool:
        return self.standing == Standing.PASSED

    @property
    def is_checked(self) -> bool:
        """The check judged the agent's own work on the task as set."""
        return self.standing in CHECKED

    @property
    def credit(self) -> float | None:
        return credit(self.standing, self.score)

    @property
    def planned_user(self) -> str:
        """Before any rater took the part over."""
        return str(self.setup.conditions.get("user", self.user_kind))

    @property
    def standing_label(self) -> str:
        return Standing(self.standing).label


_STORED = TrialRow._fields[TrialRow._fields.index("agent") : TrialRow._fields.index("rechecked")]
_OUTCOMES = _STORED[: _STORED.index("score") + 1]
_RELATED = {"study": "study__name", "planned_by": "assignment__study"}
_LISTS = ("unmeasured", "flags")
_RECHECK = ("recheck__outcome", "recheck__score", "recheck__task__content_hash")


def read_started(sessions: QuerySet[Session], *, measures: bool = True) -> list[TrialRow]:
    """A branch is a row of its own. Without `measures`, nothing after `score` is read."""
    names = [
        shared_json(name) if name in _LISTS else _RELATED.get(name, name)
        for name in (_STORED if measures else _OUTCOMES)
    ]
    chosen = with_standing(sessions).order_by("-created_at")
    # A trial's id only groups the rows, and text is quicker to read than a UUID.
    rows = list(chosen.values_list(Cast("trial", TextField()), "task", "setup", *_RECHECK, *names))
    tasks = _tasks_of(sessions)
    attempts = defaultdict(list)
    for trial_id, task, setup, outcome, score, content, *rest in rows:
        if task not in tasks:  # It was deleted between the two queries.
            continue
        trial = TrialRow(*tasks[task], Setup.parse(setup), *rest)
        if outcome:
            changed = outcome != trial.outcome
            trial = trial._replace(outcome=outcome, score=score, content=content, rechecked=changed)
        attempts[trial_id].append(trial)
    return [
        deciding(each)._replace(endings=[trial.outcome for trial in each if trial.outcome])
        for each in attempts.values()
    ]


def read_unstarted(assignments: QuerySet[Assignment]) -> list[TrialRow]:
    rows = list(assignments.values_list("study", "agent", "user_kind", "task", "status"))
    if not rows:
        return []
    tasks = _tasks_of(assignments)
    studies = Study.objects.select_related("within").in_bulk({row[0] for row in rows})
    arms: dict[tuple[int, str, str], dict[str, Any]] = {}
    trials = []
    for study, agent, user_kind, task, status in rows:
        if task not in tasks or study not in studies:
            continue
        if (key := (study, agent, user_kind)) not in arms:
            arms[key] = _planned(studies[study], agent, user_kind)
        is_broken = status == Assignment.Status.BROKEN
        standing = Standing.TASK_FAULT if is_broken else Standing.NOT_STARTED
        trials.append(TrialRow(*tasks[task], standing=standing, **arms[key]))
    return trials


def _planned(study: Study, agent: str, user_kind: str) -> dict[str, Any]:
    # It loads the desktops' backends, which a report of finished runs does without.
    from evaluations.studies.design import Arm, setup_of_arm

    setup = setup_of_arm(study, Arm(agent, user_kind))
    return {
        "setup": setup,
        "agent": setup.agent,
        "created_at": study.launched_at,
        "study": study.governing.name,
        "planned_by": study.pk,
        "user_kind": user_kind,
        "rules": setup.conditions["rules"],
    }


def _tasks_of(work: QuerySet[Any]) -> dict[int, tuple[TaskRow, str]]:
    columns = ("domain", "difficulty", "scenario_type", "interactive", "pack")
    used = Task.objects.filter(pk__in=work.values("task")).order_by()
    rows = used.values_list("pk", "content_hash", "pack__name", "key", *columns)
    return {pk: (TaskRow((pack, key), *rest), content) for pk, content, pack, key, *rest in rows}
