"""The list from which a design's tasks are picked."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from evaluations.models import Study
from evaluations.studies import design, editing, languages


class Listed(NamedTuple):
    """A task as a light row, since packs hold thousands."""

    pack: str
    key: str
    title: str
    instruction: str
    domain: str
    difficulty: str
    scenario_type: str
    language: str
    interactive: bool
    status: str

    @property
    def names(self) -> tuple[str, str]:
        return self.key, f"{self.pack}/{self.key}"

    def has(self, words: list[str]) -> bool:
        text = f"{self.names[1]} {self.title} {self.instruction}".casefold()
        return all(word in text for word in words)


@dataclass(frozen=True)
class TaskList:
    matching: list[Listed]
    """Those that the filters let through."""
    keys: list[str]
    """Those that the study names, one by one."""
    offered: dict[str, Counter[str]]
    """For each filter, how many of the packs' tasks have each value."""
    shared: set[str]
    """The keys that more than one of the packs has."""

    def name_of(self, task: Listed) -> str:
        return task.names[task.key in self.shared]

    def find(self, search: str, *, only_named: bool = False) -> list[Listed]:
        words, named = search.casefold().split(), set(self.keys)
        found = (each for each in self.matching if each.has(words))
        return [each for each in found if not only_named or named.intersection(each.names)]

    @property
    def unmatched(self) -> list[str]:
        """The keys that add nothing, since no pack has them or a filter keeps them out."""
        known = {name for task in self.matching for name in task.names}
        return [key for key in self.keys if key not in known]


def task_list(study: Study) -> TaskList:
    everything = design.tasks_of_packs(study.task_packs)
    languages.describe(everything)
    columns = ("pk", "pack__name", *Listed._fields[1:])
    ordered = everything.order_by("pack__name", "key").values_list(*columns)
    rows = {pk: Listed(*row) for pk, *row in ordered}
    let_through = set(design.filtered_tasks(study).order_by().values_list("pk", flat=True))
    known = {name for task in rows.values() for name in task.names}
    uses = Counter(task.key for task in rows.values())
    return TaskList(
        matching=[task for pk, task in rows.items() if pk in let_through],
        keys=editing.split_keys(study.task_keys, known),
        offered={
            name: Counter(getattr(task, column) for task in rows.values())
            for name, column in design.FILTERS.items()
        },
        shared={key for key, times in uses.items() if times > 1},
    )
