"""Which of a pack's tasks have a result, and why each of the others has none."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from evaluations.analysis.paper.records import Record
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Assignment, Pack, Study, Task
from evaluations.protocol.setups import Setup
from evaluations.sessions.planning import UNTRUSTED, UNTRUSTED_REACH
from evaluations.sessions.trials import Standing
from evaluations.studies.design import FILTERS, Arm, Frozen, Omission, setup_of_arm


class Reason(NamedTuple):
    kind: str
    words: str
    """They follow “one task was” or “two were”."""


NEVER_CHOSEN = Reason("never_chosen", "never chosen")
_NOT_IMPORTED = Reason("not_imported", "absent from the imported results")
_UNRECORDED = Reason("unrecorded", "not run, for a reason that was not recorded")
_FILTERED = Reason("filtered", "planned but kept out of this row, as by a filter of the report")
_SETUP_FAILED = Reason("setup_failed", "started but could not be set up")
_CHECK_FAILED = Reason("check_failed", "run but could not be checked")
_REFUSED_LATE = Reason("refused", "planned but then refused")
_SET_ASIDE = Reason("set_aside", "set aside, because a rater changed the task or the user")
_OPEN = {
    Standing.NOT_STARTED: Reason("open", "planned but not started"),
    Standing.RUNNING: Reason("open", "still running"),
    Standing.STOPPED: Reason("open", "stopped before the end"),
}
_INTERRUPTED = Reason("open", "cut short by the provider, the infrastructure or an absent rater")
_REFUSALS = {
    "invalid": Reason("blocked", "blocked by an invalid definition"),
    "no desktop": Reason("needs_unmet", "left out, because no desktop could start"),
    "download not stored": Reason("needs_unmet", "left out, because a download could not be had"),
    "no solution": Reason("refused", "left out for want of a solution to play"),
    "needs a model as the user": Reason("refused", "left out, because the user must be a model"),
    "the practice task": Reason("refused", "kept for the raters' practice"),
    UNTRUSTED: Reason("refused", "left out, because the pack's checkers were not trusted"),
    UNTRUSTED_REACH: Reason(
        "refused", "left out, because the pack was not trusted with a network or secrets"
    ),
}
_BLOCKERS = {
    "missing_asset": "a missing input file",
    "missing_gold": "a missing gold file",
    "lfs_pointer": "a file that is only a Git LFS pointer",
    "missing_getter": "an unknown getter",
    "missing_metric": "an unknown metric",
    "unsupported_step": "an unsupported setup step",
    "needs_windows": "a need of Windows",
}


class ListedTask(NamedTuple):
    key: str
    path: str
    interactive: bool
    domain: str
    difficulty: str
    scenario_type: str


@dataclass(frozen=True)
class Coverage:
    packs: Sequence[Pack]
    """The versions that the trials used, the oldest first."""
    tasks: Sequence[ListedTask]
    """Those of the latest of them, and any other that has a trial."""
    without_result: Mapping[Reason, Sequence[str]]

    @cached_property
    def with_result(self) -> list[ListedTask]:
        lacking = {key for keys in self.without_result.values() for key in keys}
        return [task for task in self.tasks if task.key not in lacking]

    @cached_property
    def benchmark(self) -> str:
        """The public benchmark whose repository the pack is laid out as, if any."""
        paths = [f"/{task.path}" for task in self.tasks]
        for folder, name in (
            ("/ubuntu_examples/", "DeskCraft"),
            ("/evaluation_examples/examples/", "OSWorld"),
        ):
            if any(folder in path for path in paths):
                return name
        return ""


class Catalogue:
    """The packs and the launches that some trials come from, each read once."""

    def __init__(self, trials: Sequence[TrialRow], pools: Collection[str]) -> None:
        self._pools = pools
        self._packs = Pack.objects.in_bulk({trial.task.pack for trial in trials})
        planners = {trial.planned_by for trial in trials}
        self._studies = Study.objects.select_related("within").in_bulk(planners - {None})
        self._tasks: dict[int, list[ListedTask]] = defaultdict(list)
        rows = Task.objects.filter(pack__in=self._packs).order_by("key")
        for pack, *fields in rows.values_list("pack", *ListedTask._fields):
            self._tasks[pack].append(ListedTask(*fields))

    def coverage(self, trials: Sequence[TrialRow], records: Mapping[UUID, Record]) -> Coverage:
        """For the trials of one row, in one pack."""
        used = (self._packs[pk] for pk in {trial.task.pack for trial in trials})
        packs = sorted(used, key=lambda pack: (not pack.placeholder, pack.version))
        by_key = defaultdict(list)
        for trial in trials:
            by_key[trial.task.identity[1]].append(trial)
        tasks = {
            task.key: task
            for pack in packs
            for task in self._tasks[pack.pk]
            if pack == packs[-1] or task.key in by_key
        }
        planners = sorted(self._studies.keys() & {trial.planned_by for trial in trials})
        launches = [_Launch(self._studies[pk], packs[-1].name) for pk in reversed(planners)]
        is_imported = all((e := t.id and records.get(t.id)) and e.imported for t in trials)
        otherwise = NEVER_CHOSEN if launches else _NOT_IMPORTED if is_imported else _UNRECORDED
        without = defaultdict(list)
        for key, task in tasks.items():
            if key not in by_key:
                causes = (each.why_not(task, trials[0].setup, self._pools) for each in launches)
                without[next(filter(None, causes), otherwise)].append(key)
            elif not any(trial.result for trial in by_key[key]):
                without[_why_no_result(by_key[key])].append(key)
        ranked = sorted(without.items(), key=lambda each: (-len(each[1]), each[0]))
        return Coverage(packs, list(tasks.values()), dict(ranked))


class _Launch:
    def __init__(self, study: Study, pack: str) -> None:
        self._study = study
        omissions = Frozen.model_validate(study.frozen).omissions
        self._kept_a_record = omissions is not None
        self._omissions = defaultdict(list)
        for each in omissions or ():
            if each.pack == pack:
                self._omissions[each.task].append(each)
        self._planned = defaultdict(set)
        kinds = (Assignment.Kind.LIVE, Assignment.Kind.AUTOMATIC)
        work = study.assignments.filter(kind__in=kinds, task__pack__name=pack)
        for key, agent, user_kind in work.values_list("task__key", "agent", "user_kind"):
            self._planned[key].add(Arm(agent, user_kind))

    def why_not(self, task: ListedTask, setup: Setup, pools: Collection[str]) -> Reason | None:
        """None if it did not choose the task."""
        for each in self._omissions.get(task.key, ()):
            if not each.arm or setup_of_arm(self._study, each.arm).pooled(pools) == setup:
                return _why_omitted(each)
        arms = self._planned.get(task.key, ())
        if any(setup_of_arm(self._study, arm).pooled(pools) == setup for arm in arms):
            return _FILTERED
        return _UNRECORDED if not self._kept_a_record and self._chose(task) else None

    def _chose(self, task: ListedTask) -> bool:
        filters = (FILTERS | {"task_keys": "key"}).items()
        wanted = ((getattr(self._study, name), column) for name, column in filters)
        return all(getattr(task, column) in values for values, column in wanted if values)


def _why_omitted(omission: Omission) -> Reason:
    if omission.cause in _REFUSALS:
        return _REFUSALS[omission.cause]
    if omission.cause == Task.Status.BLOCKED:
        blocker = _BLOCKERS.get(omission.problem, "a fault in the definition")
        return Reason("blocked", f"blocked by {blocker}")
    if need := omission.cause.partition("needs ")[2]:
        need = need.replace("network", "a network") if need.startswith("network") else need
        return Reason("needs_unmet", f"left out for want of {need}")
    return Reason("refused", f"left out ({omission.cause})")


def _why_no_result(trials: Iterable[TrialRow]) -> Reason:
    """By the trial that got furthest, and of those the latest."""
    trial = max(trials, key=lambda each: (bool(each.outcome), each.created_at))
    if trial.standing == Standing.TASK_FAULT:
        if not trial.id:
            return _REFUSED_LATE
        return _SETUP_FAILED if trial.end_reason == "setup_failed" else _CHECK_FAILED
    if trial.standing in (Standing.OFF_BRIEF, Standing.USER_REPLACED):
        return _SET_ASIDE
    return _OPEN.get(Standing(trial.standing), _INTERRUPTED)
