"""Telling that a study draws its raters' tasks again, after an earlier study's draw."""

from collections.abc import Collection

from django.db.models import Count, Q

from evaluations.models import Assignment, Study
from evaluations.protocol.setups import version_of
from evaluations.studies.design import Frozen
from evaluations.studies.rater_draw import MOST_IN_DOUBT, RaterDraw, TaskName


def replaced_studies(study: Study, frozen: Frozen, tasks: Collection[TaskName]) -> list[str]:
    """Those that drew otherwise from much the same tasks for one of its agents, and were left.

    A draw that is kept only because an earlier one displeased is not random. After one that was
    played to its end, another is a replication.
    """
    live = Q(assignments__kind=Assignment.Kind.LIVE)
    earlier = Study.objects.exclude(rater_draw=None).exclude(launched_at=None).exclude(pk=study.pk)
    counted = earlier.annotate(
        live=Count("assignments", filter=live),
        done=Count("assignments", filter=live & Q(assignments__status=Assignment.Status.DONE)),
    )
    versions, names = set(map(version_of, frozen.agents.values())), []
    for other in counted.order_by("launched_at"):
        theirs = RaterDraw.model_validate(other.rater_draw)
        is_same = (theirs.seed, theirs.share) == (study.seed, study.rater_share)
        if is_same or theirs.replaces or other.live - other.done <= MOST_IN_DOUBT * other.live:
            continue
        agents = Frozen.model_validate(other.frozen).agents.values()
        played = set(other.assignments.values_list("task__pack__name", "task__key").distinct())
        overlaps = 2 * len(played.intersection(tasks)) > max(theirs.tasks, len(tasks))
        if overlaps and not versions.isdisjoint(map(version_of, agents)):
            names.append(other.name)
    return names
