"""The random share of a study's tasks that raters play, while a simulated user plays all."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from evaluations.protocol.value import Value
from evaluations.studies.seeded import draw

if TYPE_CHECKING:
    from evaluations.models import Study

FEWEST_TASKS = 15
FEWEST_RATERS = 3
MOST_IN_DOUBT = 0.1
"""The limits of the estimate with people. The last is a share of the drawn trials."""

TaskName = tuple[str, str]
"""Its pack's name and its key."""


class RaterDraw(Value):
    """What a launch drew. It is short, since every line of an export repeats it."""

    seed: int = Field(ge=0, lt=2**31)
    share: float = Field(gt=0, le=1)
    tasks: int
    """Those that it drew from: the ones that both a rater and a simulated user can play."""
    drawn: int
    last_ticket: str = Field(pattern=r"^[0-9a-f]{16}$")
    """A task was drawn if its ticket, a hash of the seed and its name, is not after this."""
    repeats: int = Field(ge=1)
    trials: int
    """The agents' trials that the study planned, with any user."""
    replaces: tuple[Annotated[str, Field(pattern=r"^[\w-]{1,100}$")], ...] = ()
    """Earlier studies whose draws, by another seed, were unfinished at this launch."""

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


def draw_of(study: "Study") -> RaterDraw | None:
    return RaterDraw.model_validate(study.rater_draw) if study.rater_draw else None
