"""Launching a study, and starting its sessions from what the launch pinned."""

import random

from django.contrib.auth.models import User
from django.db import transaction
from django.forms import model_to_dict
from django.utils import timezone

from evaluations.models import Assignment, Session, Study
from evaluations.protocol.plan import Plan
from evaluations.sessions import control
from evaluations.sessions.planning import limits_of
from evaluations.studies import design, enrolment, pinned_builds
from evaluations.studies.design import Arm, Frozen, StudyRefusedError
from evaluations.studies.preview import Preview, preview

_CHANGED = "The study has changed since its preview. Look at it again."


def launch_study(study: Study, fingerprint: str | None = None) -> bool:
    """False if it was launched before. Raises `StudyRefusedError`."""
    study.refresh_from_db()
    if study.state != Study.State.DRAFT:
        return False
    planned = preview(study)
    if fingerprint not in (None, planned.fingerprint):
        raise StudyRefusedError(_CHANGED)
    if not (planned.runnable or planned.imported):
        raise StudyRefusedError("None of the study’s tasks can run.")
    assignments = assignments_of(planned)
    with transaction.atomic():
        current = enrolment.locked(study)
        if is_first := current.state == Study.State.DRAFT:
            if model_to_dict(current) != model_to_dict(study):
                raise StudyRefusedError(_CHANGED)
            current.state, current.launched_at = Study.State.RUNNING, timezone.now()
            current.frozen = planned.pinned
            current.rater_draw = planned.draw and planned.draw.model_dump(mode="json")
            current.limits = limits_of(study).model_dump(mode="json")
            current.save()
            Assignment.objects.bulk_create(assignments, batch_size=500)
    study.refresh_from_db()
    return is_first


def assignments_of(planned: Preview) -> list[Assignment]:
    """Shuffled before they are stored, so that neither a position nor an id tells the agent.

    A task's arms stay together, so that a study that is stopped early is still balanced.
    A run has nobody to keep blind, and so keeps its tasks' order.
    """
    study = planned.study
    chance = random.Random(study.seed)
    made: list[Assignment] = []
    for repeat in range(1, study.repeat_count + 1):
        tasks = planned.runnable
        for each in tasks if study.run_key else chance.sample(tasks, len(tasks)):
            for arm in chance.sample(each.arms, len(each.arms)):
                assignment = Assignment(
                    study=study,
                    kind=Assignment.Kind.LIVE if arm.needs_rater else Assignment.Kind.AUTOMATIC,
                    position=len(made),
                    task=each.task,
                    language=each.language,
                    agent=arm.agent,
                    user_kind=arm.user_kind,
                    repeat=repeat,
                )
                made.append(assignment)
    return made


def plan_attempt(assignment: Assignment) -> Plan:
    """Raises `SessionRefusedError`."""
    study = Study.objects.get(pk=assignment.study_id)
    _require_running(study)
    frozen = Frozen.model_validate(study.frozen)
    arm = Arm(assignment.agent, assignment.user_kind)
    if assignment.kind == Assignment.Kind.PRACTICE:
        arm = design.practice_arm(study, assignment.task)
    plan = control.plan_session(
        assignment.task,
        frozen.agent_of(arm),
        with_rater=arm.needs_rater,
        rules=frozen.rules,
        desktop=frozen.desktop_of(assignment.task),
        user_model=frozen.user_model_of(arm),
        study=study.governing,
    )
    pinned_builds.pin(study, plan.desktop)
    if pinned_builds.pause_if_changed(study):
        raise control.SessionRefusedError(pinned_builds.change(study), "not running")
    return plan


def start_attempt(assignment: Assignment, rater: User | None) -> Session:
    """Raises `SessionRefusedError`, whose message may name the agent or tell it by its cause."""
    plan = plan_attempt(assignment)
    with transaction.atomic():
        study = enrolment.locked(assignment.study)
        _require_running(study)
        if study.enrolments.filter(rater=rater).exclude(withdrawn_at=None).exists():
            raise control.SessionRefusedError("You have withdrawn from this study.")
        return control.start_session(assignment.task, plan, rater, assignment=assignment)


def _require_running(study: Study) -> None:
    if study.state != Study.State.RUNNING:
        raise control.SessionRefusedError(f"The study is {study.state}.", "not running")
