"""The random share of a study's tasks that raters play, while a simulated user plays all."""

from collections.abc import Collection

from django.db.models import Count, Q

from evaluations.models import Assignment, Study
from evaluations.protocol.setups import version_of
from evaluations.protocol.value import Value
from evaluations.studies.design import Frozen
from evaluations.studies.queue.allocation import draw

FEWEST_TASKS = 15
FEWEST_RATERS = 3
MOST_IN_DOUBT = 0.1
"""The limits of the estimate with people. The last is a share of the drawn trials."""

TaskName = tuple[str, str]
"""Its pack's name and its key."""


class RaterDraw(Value):
    """What a launch drew. It is short, since every line of an export repeats it."""

    seed: int
    share: float
    tasks: int
    """Those that it drew from: the ones that both a rater and a simulated user can play."""
    drawn: int
    last_ticket: str
    """A task was drawn if its ticket, a hash of the seed and its name, is not after this."""
    repeats: int
    trials: int
    """The agents' trials that the study planned, with any user."""
    replaces: tuple[str, ...] = ()
    """Earlier studies whose draws, by another seed or share, were unfinished at this launch."""

    def holds(self, task: TaskName) -> bool:
        return ticket(self.seed, task) <= self.last_ticket


def ticket(seed: int, task: TaskName) -> str:
    return f"{draw(seed, 'rater share', *task):016x}"


def drawn_count(share: float, tasks: int) -> int:
    """The nearest whole number, but at least one."""
    return min(tasks, max(1, int(share * tasks + 0.5)))


def drawn_from(tasks: Collection[TaskName], seed: int, share: float) -> list[TaskName]:
    """In the order of their tickets, so that no task's place depends on the others."""
    return sorted(tasks, key=lambda task: ticket(seed, task))[: drawn_count(share, len(tasks))]


def draw_of(study: Study) -> RaterDraw | None:
    return RaterDraw.model_validate(study.rater_draw) if study.rater_draw else None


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
