"""What launching a study would create, and what stands in the way."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from django.forms import model_to_dict

from evaluations.fleet import routing
from evaluations.fleet.offers import probing_once
from evaluations.models import Study, Task
from evaluations.protocol.plan import Plan
from evaluations.sessions import planning
from evaluations.sessions.planning import SessionRefusedError
from evaluations.studies import design, enrolment, languages, rater_draw, redraws, seen_tasks
from evaluations.studies.design import Arm, Frozen, Omission, StudyRefusedError
from evaluations.studies.task_plans import TaskPlans
from evaluations.text import counted

MOST_SESSIONS = 100_000
_NEVER_FROZEN = ("invitation", "consent_version", *design.ADJUSTABLE)


@dataclass(frozen=True)
class Runnable:
    task: Task
    language: str
    arms: list[Arm]

    @property
    def name(self) -> rater_draw.TaskName:
        return self.task.pack.name, self.task.key


@dataclass(frozen=True)
class Staffing:
    language: str
    tasks: int
    needed: int
    eligible: int

    @property
    def name(self) -> str:
        return languages.name_of(self.language) or "Any"

    @property
    def missing(self) -> int:
        return max(0, self.needed - self.eligible)


@dataclass
class Preview:
    study: Study
    frozen: Frozen
    runnable: list[Runnable] = field(default_factory=list)
    left_out: dict[str, list[tuple[Task, str]]] = field(default_factory=lambda: defaultdict(list))
    """By the cause in a few words, each with the whole of it."""
    omissions: list[Omission] = field(default_factory=list)
    imported: Counter[tuple[int, str]] = field(default_factory=Counter)
    """The sessions that are there to be judged already, by task and agent."""
    unmatched: list[str] = field(default_factory=list)
    """The keys that name no task, since it is gone from its pack or a filter keeps it out."""
    draw: rater_draw.RaterDraw | None = None
    """If raters play only a share. `runnable` then has their arms on the drawn tasks alone."""
    replaced: dict[str, int] = field(default_factory=dict)
    """The seeds of the unfinished draws that it would replace, by their studies' names."""

    def leave_out(self, task: Task, label: str, message: str, arm: Arm | None = None) -> None:
        self.left_out[f"{label}, for {arm.label}" if arm else label].append((task, message))
        problem = task.problems[0]["code"] if label == Task.Status.BLOCKED else ""
        self.omissions.append(
            Omission(pack=task.pack.name, task=task.key, cause=label, problem=problem, arm=arm)
        )

    @property
    def pinned(self) -> dict[str, Any]:
        """What a launch stores."""
        frozen = self.frozen.model_copy(update={"omissions": tuple(self.omissions)})
        return frozen.model_dump(mode="json")

    @property
    def sessions_by_arm(self) -> dict[Arm, int]:
        counts = Counter(arm for each in self.runnable for arm in each.arms)
        return {arm: counts[arm] * self.study.repeat_count for arm in design.arms(self.study)}

    @property
    def sessions(self) -> int:
        return sum(self.sessions_by_arm.values())

    @property
    def share_warnings(self) -> list[str]:
        """Why the results would refuse the estimate with people, before raters' hours are spent."""
        if not (draw := self.draw) or "rater" not in self.study.user_kinds:
            return []
        warnings = []
        if draw.drawn == draw.tasks:
            warnings.append("The share leaves no task to the simulated user alone.")
        if draw.drawn < rater_draw.FEWEST_TASKS:
            warnings.append(
                f"The share is {counted(draw.drawn, 'task')}. "
                f"The estimate with people takes at least {rater_draw.FEWEST_TASKS}."
            )
        if self.replaced:
            name, seed = next(iter(self.replaced.items()))
            warnings.append(
                f"The study {name} drew from these tasks with the seed {seed}, and raters did not "
                "finish it. A second draw gets no estimate with people, so use that seed."
            )
        return warnings

    @property
    def desktops(self) -> str:
        return routing.announcement(self.frozen.tasks_by_desktop)

    @property
    def live_sessions(self) -> int:
        return sum(count for arm, count in self.sessions_by_arm.items() if arm.needs_rater)

    @property
    def imported_sessions(self) -> int:
        return self.imported.total()

    @property
    def reviews(self) -> int:
        return (self.sessions + self.imported_sessions) * self.study.reviews_per_session

    @property
    def comparisons(self) -> int:
        """Every two agents' sessions of a task are a pair, unless the agent is the same."""
        arms = (pair for each in self.runnable for pair in combinations(_compared(each.arms), 2))
        pairs = sum(one.agent != other.agent for one, other in arms) * self.study.repeat_count**2
        return (pairs + self._imported_pairs()) * self.study.comparisons_per_pair

    @property
    def fingerprint(self) -> str:
        """By which a launch knows that it is the study that was previewed."""
        described = [
            [(each.task.pk, each.arms) for each in self.runnable],
            sorted(self.imported.items()),
            model_to_dict(self.study, exclude=_NEVER_FROZEN),
            planning.limits_of(self.study).model_dump(mode="json"),
            self.frozen.model_dump(mode="json"),
            self.draw,
        ]
        text = json.dumps(described, sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()

    def staffing(self) -> list[Staffing]:
        enrolled = enrolment.consenting().filter(study=self.study.pk)
        spoken = dict(enrolled.values_list("rater", "languages"))
        speakers = Counter(language for each in spoken.values() for language in each)
        # From a pilot, say. After the launch they would also know tasks from this very study.
        knowing = seen_tasks.who_knows(set() if self.study.launched_at else set(spoken))
        needs = defaultdict(list)
        for each in self.runnable:
            knowers = knowing[each.name] | knowing[each.task.content_hash]
            barred = sum(each.language in spoken[rater] for rater in knowers)
            if needed := self._raters_needed(each.arms, barred):
                needs[each.language].append(needed)
        speakers[""] = len(spoken)
        compared = self.study.comparisons_per_pair if self._imported_pairs() else 0
        if self.imported and (judges := max(self.study.reviews_per_session, compared)):
            needs[""] = [judges] * len({task for task, _ in self.imported})
        return [
            Staffing(language, len(needed), max(needed), speakers[language])
            for language, needed in sorted(needs.items())
        ]

    def _imported_pairs(self) -> int:
        counts = defaultdict(list)
        for (task, _), count in self.imported.items():
            counts[task].append(count)
        return sum(a * b for each in counts.values() for a, b in combinations(each, 2))

    def _raters_needed(self, arms: list[Arm], barred: int) -> int:
        """No rater runs a task twice, as the `barred` would, or judges a session of their own."""
        study = self.study
        live = sum(arm.needs_rater for arm in arms) * study.repeat_count
        needed = [live and live + barred]
        if study.reviews_per_session:
            needed.append(study.reviews_per_session + min(live, 1))
        if study.comparisons_per_pair and len({arm.agent for arm in _compared(arms)}) > 1:
            own = min(2, len({arm.agent for arm in _compared(arms) if arm.needs_rater}))
            needed.append(study.comparisons_per_pair + own)
        return max(needed)


def _compared(arms: list[Arm]) -> list[Arm]:
    """A human baseline is no agent's unaided work."""
    return [arm for arm in arms if arm.user_kind != "human"]


def preview(study: Study, *, as_typed: bool = False) -> Preview:
    """Raises `StudyRefusedError` if the design is incomplete, or its practice cannot run.

    With `as_typed` it is asked again at every change, and reuses what it found of each task.
    """
    result = Preview(study, design.freeze(study))
    result.imported = Counter(design.imported_sessions(study).values_list("task", "agent"))
    if not study.task_packs:
        if study.practice_task:
            raise StudyRefusedError("A study that runs no session can have no practice task.")
        result.left_out = {}
        return result
    tasks = design.chosen_tasks(study)
    known = design.names_of(tasks) if study.task_keys else set()
    result.unmatched = [key for key in study.task_keys if key not in known]
    return with_tasks(result, list(tasks), as_typed=as_typed)


def with_tasks(result: Preview, tasks: Sequence[Task], *, as_typed: bool = False) -> Preview:
    """Sorts the tasks into those that can run and those that cannot."""
    study, arms = result.study, design.arms(result.study)
    if (most := len(tasks) * len(arms) * study.repeat_count) > MOST_SESSIONS:
        raise StudyRefusedError(f"That is {most:,} sessions. A study holds {MOST_SESSIONS:,}.")
    if not most:
        raise StudyRefusedError("No task matches all the filters.")
    plans = TaskPlans(study.governing, result.frozen.desktop, reuse=as_typed)
    with probing_once():
        _check_practice(study, result.frozen, plans)
        for task in tasks:
            _add(result, task, arms, plans)
    result.left_out = dict(result.left_out)
    if design.draws_share(study):
        _draw_share(result)
    return result


def _draw_share(result: Preview) -> None:
    """Takes raters off the tasks that are not drawn. One that only they can play stays theirs."""
    study = result.study
    pool = {
        each.name
        for each in result.runnable
        if {arm.needs_rater for arm in each.arms} == {True, False}
    }
    if not (drawn := rater_draw.drawn_from(pool, study.seed, study.rater_share)):
        return
    undrawn = pool.difference(drawn)
    result.runnable = [
        replace(each, arms=[arm for arm in each.arms if not arm.needs_rater])
        if each.name in undrawn
        else each
        for each in result.runnable
    ]
    result.frozen = result.frozen.model_copy(update={"drawn_tasks": sorted(drawn)})
    result.replaced = redraws.replaced_draws(study, result.frozen, pool)
    result.draw = rater_draw.RaterDraw(
        seed=study.seed,
        share=study.rater_share,
        tasks=len(pool),
        drawn=len(drawn),
        last_ticket=rater_draw.ticket(study.seed, drawn[-1]),
        repeats=study.repeat_count,
        trials=sum(len(_compared(each.arms)) for each in result.runnable) * study.repeat_count,
        replaces=tuple(result.replaced),
    )


def _add(result: Preview, task: Task, arms: list[Arm], plans: TaskPlans) -> None:
    study, practice = result.study, result.study.practice_task
    if practice and (practice.pack.name, practice.key) == (task.pack.name, task.key):
        result.leave_out(task, "the practice task", "No rater does a task twice.")
        return
    try:
        plan = plans.of(task)
    except SessionRefusedError as refusal:
        label = refusal.label if task.status == Task.Status.READY else task.status
        result.leave_out(task, label, str(refusal))
        return
    fit = []
    for arm in arms:
        try:
            _check_arm(study, result.frozen, task, plan, arm)
        except SessionRefusedError as refusal:
            result.leave_out(task, refusal.label, str(refusal), arm)
        else:
            fit.append(arm)
    if fit:
        result.frozen.note_route(task, plan.desktop)
        # A run has no raters to match, and telling a language can take most of a second.
        language = "" if study.run_key else languages.language_of(task)
        result.runnable.append(Runnable(task, language, fit))


def _check_arm(study: Study, frozen: Frozen, task: Task, plan: Plan, arm: Arm) -> None:
    agent = frozen.agent_of(arm)
    if agent.kind == "solution" and not task.has_solution:
        raise SessionRefusedError(f"The task {task.key} has no solution to play.", "no solution")
    user = "rater" if arm.needs_rater else arm.user_kind
    cast = {"agent": agent, "user": user, "user_model": frozen.user_model_of(arm)}
    plan = plan.model_copy(update=cast)
    planning.require_judge(plan)
    try:
        planning.require_prices(plan, study.governing)
    except SessionRefusedError as refusal:
        raise StudyRefusedError(str(refusal)) from None


def _check_practice(study: Study, frozen: Frozen, plans: TaskPlans) -> None:
    if task := study.practice_task:
        try:
            plan = plans.of(task)
            _check_arm(study, frozen, task, plan, design.practice_arm(study, task))
            frozen.note_route(task, plan.desktop)
        except SessionRefusedError as refusal:
            raise StudyRefusedError(f"The practice task cannot run. {refusal}") from None
