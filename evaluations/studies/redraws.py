"""Telling that a study draws its raters' tasks again, after an earlier study's draw.

A draw that is kept only because an earlier one displeased is not random. After one that was
played to its end, another is a replication. With the same seed it is the same draw, whatever the
share: the tasks are taken in the same order.
"""

from collections.abc import Collection, Iterator

from django.db.models import Count, Q, QuerySet

from evaluations.models import AbandonedDraw, Assignment, Study
from evaluations.protocol.setups import version_of
from evaluations.studies.design import Frozen
from evaluations.studies.rater_draw import MOST_IN_DOUBT, RaterDraw, TaskName


def replaced_draws(study: Study, frozen: Frozen, tasks: Collection[TaskName]) -> dict[str, int]:
    """By study, the other seeds that drew from much the same tasks for one of its agents."""
    deleted = AbandonedDraw.objects.exclude(seed=study.seed).order_by("pk")
    stored = _unplayed(Study.objects.exclude(pk=study.pk).exclude(seed=study.seed))
    versions, seeds = set(map(version_of, frozen.agents.values())), {}
    for other in (*deleted, *stored):
        theirs = set(map(tuple, other.tasks))
        overlaps = 2 * len(theirs.intersection(tasks)) > max(len(theirs), len(tasks))
        if overlaps and not versions.isdisjoint(other.agent_versions):
            seeds[other.study_name] = other.seed
    return seeds


def remember_draw(study: Study) -> None:
    """As its deletion begins, which would otherwise allow a second draw."""
    AbandonedDraw.objects.bulk_create(_unplayed(Study.objects.filter(pk=study.pk)))


def _unplayed(studies: QuerySet[Study]) -> Iterator[AbandonedDraw]:
    live = Q(assignments__kind=Assignment.Kind.LIVE)
    drawing = studies.filter(deletion_tried_at=None).exclude(rater_draw=None)
    counted = drawing.exclude(launched_at=None).annotate(
        live=Count("assignments", filter=live),
        done=Count("assignments", filter=live & Q(assignments__status=Assignment.Status.DONE)),
    )
    for study in counted.order_by("launched_at"):
        draw = RaterDraw.model_validate(study.rater_draw)
        if not draw.replaces and study.live - study.done > MOST_IN_DOUBT * study.live:
            simulated = study.assignments.filter(kind=Assignment.Kind.AUTOMATIC).order_by()
            agents = Frozen.model_validate(study.frozen).agents.values()
            yield AbandonedDraw(
                study_name=study.name,
                seed=draw.seed,
                tasks=list(simulated.values_list("task__pack__name", "task__key").distinct()),
                agent_versions=list(map(version_of, agents)),
            )
