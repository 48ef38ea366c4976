"""A run: a study with one agent and no raters, which its command finds again by its settings."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from evaluations.fleet import routing
from evaluations.guardrails.choice import PolicyChoice
from evaluations.models import Assignment, Study, Task
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Limits
from evaluations.protocol.rule_defaults import agent_under
from evaluations.protocol.rules import EDITION, rules_of
from evaluations.sessions import planning, trials
from evaluations.studies import launch, lifecycle, pinned_builds, scheduler
from evaluations.studies.design import Frozen, Rules, StudyRefusedError
from evaluations.studies.preview import Preview, with_tasks
from evaluations.studies.queue import claims

State, Status = Study.State, Assignment.Status
MOST_NAME_CHARACTERS = 90
"""Leaves room for a number."""


@dataclass(frozen=True)
class RunDesign:
    tasks: Sequence[Task]
    agent: AgentConfig
    user_model: AgentConfig | None
    desktop: DesktopConfig
    rules: Rules
    limits: Limits
    """The rules choose those that are not set."""
    policy: PolicyChoice
    repeats: int = 1
    name: str = ""
    within: Study | None = None
    """Its policy and limits replace those given."""

    @cached_property
    def all_limits(self) -> Limits:
        return planning.complete_limits(self.rules, self.limits)

    @cached_property
    def key(self) -> str:
        tasks = sorted((task.pack.name, task.key, task.content_hash) for task in self.tasks)
        # Without defaults, so that a run outlasts an upgrade that adds or changes one.
        usual = planning.default_limits(self.rules)
        own = {name for name, value in self.all_limits if value != getattr(usual, name)}
        values = (self.agent, self.user_model, self.desktop, self.policy)
        settings = [each and each.model_dump_json(exclude_defaults=True) for each in values]
        settings.insert(3, self.all_limits.model_dump_json(include=own))
        rest = (self.rules, self.repeats, self.name, self.within and self.within.pk)
        return hashlib.sha256(repr((tasks, settings, rest)).encode()).hexdigest()


def earlier(design: RunDesign) -> QuerySet[Study]:
    """The runs of the same settings, the latest first."""
    keys = [design.key]
    if routing.value_of(design.desktop) == routing.AUTO:
        # Whoever names no desktop and no image also accepts a run in the host's sandbox.
        keys.append(replace(design, desktop=routing.with_value(design.desktop, "sandbox")).key)
    return Study.objects.filter(run_key__in=keys, deletion_tried_at=None)


def preview(design: RunDesign) -> Preview:
    """Stores nothing. Raises `StudyRefusedError`."""
    pack, agent = design.tasks[0].pack, design.agent
    run = Study(
        name=_free_name(design),
        run_key=design.key,
        within=design.within,
        blind=False,
        task_packs=[pack.name],
        task_keys=[task.key for task in design.tasks] * (len(design.tasks) < pack.tasks.count()),
        agents=[agent.label],
        user_kinds=["model" if design.user_model else "script"],
        user_model=design.user_model.label[:60] if design.user_model else "",
        repeat_count=design.repeats,
        rule_set=design.rules,
        desktop=routing.value_of(design.desktop)[:110],
        limits=design.all_limits.model_dump(mode="json"),
        policy=design.policy.model_dump(mode="json", exclude_defaults=True),
    )
    if design.within:
        run.limits, run.policy = design.within.limits, design.within.policy
    _require_open(run)
    edition = planning.edition_of(design.within) if design.within else EDITION
    frozen = Frozen(
        agents={agent.label: agent_under(rules_of(design.rules, edition), agent)},
        user_model=design.user_model,
        desktop=design.desktop,
        rules=design.rules,
        packs={pack.name: pack.version},
        rules_edition=edition,
    )
    return with_tasks(Preview(run, frozen), design.tasks)


def start(design: RunDesign, planned: Preview) -> Study:
    run, agent = planned.study, design.agent
    run.name = _free_name(design)
    if agent.needs_invitation and not agent.name:
        # An unnamed remote agent may differ from run to run, so each run is its own version.
        planned.frozen.agents[agent.label] = agent.model_copy(update={"revision": run.name})
    run.state, run.launched_at = State.RUNNING, timezone.now()
    run.frozen = planned.pinned
    with transaction.atomic():
        run.save()
        Assignment.objects.bulk_create(launch.assignments_of(planned), batch_size=500)
    return run


def require_same_builds(run: Study, *, mix: bool) -> None:
    """With `mix`, it goes on with its images as they are now. Raises `StudyRefusedError`."""
    if mix:
        pinned_builds.accept(run)
    elif change := pinned_builds.change(run):
        raise StudyRefusedError(
            f"The run {run} cannot go on as it was. {change} "
            "Add --mix-builds to go on with the new one, or start another run with a new --name."
        )


def resume(run: Study, *, retry: bool = False) -> None:
    """With `retry`, even a run that has ended goes on. Raises `StudyRefusedError`."""
    _require_open(run)
    # First, or a session that was left unsettled could pause it again.
    scheduler.settle()
    run.refresh_from_db()
    with transaction.atomic():
        if retry or run.pause_cause == scheduler.ALL_FAIL:
            Study.objects.filter(pk=run.pk).update(state=State.PAUSED)
            # Settling decides each of these, since its session may have a result after all.
            run.assignments.filter(status=Status.CANCELLED).update(status=Status.CLAIMED)
            lifecycle.retry_errors(run)
        lifecycle.reopen_broken(run)
        lifecycle.resume(run)
    scheduler.settle()


def finish(run: Study) -> None:
    """Close the run. If faults left it with no result at all, pause it for a retry instead."""
    found = trials.planned_trials(run.assignments.all()).values()
    if any(each.standing in trials.RETRIED for each in found) and not any(e.result for e in found):
        claims.pause_for(run.pk, scheduler.ALL_FAIL)
    else:
        lifecycle.close(run)


def other_unfinished(run: Study) -> list[str]:
    """The names of other unfinished runs of its pack and agent, whose trials lack a result."""
    others = Study.objects.exclude(run_key="").exclude(pk=run.pk)
    unfinished = others.filter(state__in=Study.UNDER_WAY).only("name", "agents", "task_packs")
    return [e.name for e in unfinished if (e.agents, e.task_packs) == (run.agents, run.task_packs)]


def to_discard(name: str) -> Study:
    """A cancelled run counts, as an interrupted discard leaves one. Raises `StudyRefusedError`."""
    found = Study.objects.exclude(run_key="").order_by("pk")
    if not (run := found.filter(name=name).first()):
        names = found.filter(state__in=Study.UNDER_WAY).values_list("name", flat=True)
        known = ", ".join(names) or "none"
        raise StudyRefusedError(f"There is no run {name!r}. Unfinished runs: {known}.")
    if run.state == State.CLOSED:
        raise StudyRefusedError(f"The run {run} has finished. Delete it under Studies.")
    return run


def why_stalled(run: Study) -> str:
    """Why no more of its sessions start. Empty while they do."""
    studies = Study.objects.filter(pk__in=(run.pk, run.governing.pk)).order_by("pk")
    if run not in studies:
        return "It was deleted."
    for study in studies:
        if study.state not in (State.DRAFT, State.RUNNING):
            return study.pause_cause or f"The study {study} is {study.state}."
    return ""


def _require_open(run: Study) -> None:
    try:
        if run.within:
            planning.require_open(run.within)
    except planning.SessionRefusedError as refusal:
        raise StudyRefusedError(str(refusal)) from None


def _free_name(design: RunDesign) -> str:
    if design.name and (holder := Study.objects.filter(name=design.name).first()):
        if not holder.run_key:
            raise StudyRefusedError(f"A study is named {holder}. Choose another --name.")
        if holder.state in Study.UNDER_WAY:
            fault = "has other settings. Delete it with `deskcraft discard`, or choose"
            if holder.run_key == design.key:
                fault = "is being run by another command. Choose"
            raise StudyRefusedError(f"The unfinished run {holder} {fault} another --name.")
    agent = design.agent.kind if design.agent.scripted else design.agent.label
    words = f"{design.tasks[0].pack.name} {agent}".replace("/", " ").replace(".", " ")
    stem = design.name or slugify(words)[:MOST_NAME_CHARACTERS] or "run"
    taken = set(Study.objects.filter(name__startswith=stem).values_list("name", flat=True))
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
