"""Finding an imported session's task, or making a placeholder for it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

from django.db.models import Min

from evaluations.catalog import library
from evaluations.imports.cells import gist
from evaluations.imports.session_validation import require_storable
from evaluations.models import Import, ImportEntry, Pack, Task
from evaluations.text import storable

# No stored pack's name has a slash.
_PREFIX = "imported/"
_FOREIGN = f"{_PREFIX}results"
_WHY_IT_CANNOT_RUN = {
    "code": "placeholder",
    "message": "Only its results were imported, not the task itself.",
}

_DESCRIPTION = ("title", "domain", "difficulty")

_Place = tuple[str, int, str]
"""A pack's name and version, and a task's key."""


@dataclass(frozen=True)
class TaskOutline:
    """What results say of their task."""

    key: str
    content_hash: str = ""
    title: str = ""
    domain: str = ""
    difficulty: str = ""
    scenario_type: str = ""
    interactive: bool = False
    phases: int = 1

    @property
    def description(self) -> list[str]:
        return [storable(getattr(self, name)) for name in _DESCRIPTION]


def digest(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()


class Tasks:
    """The placeholders that it gives are not stored until `save`."""

    def __init__(self, pack: Pack | None, replaced: Import | None) -> None:
        """With a pack, only its tasks are linked to."""
        self._pack, self._replaced = pack, replaced
        self._pinned: dict[tuple[TaskOutline, str, int | None], Task] = {}
        self._made: set[_Place] = set()
        self._bundled = set(library.bundled_names())

    def named(self, name: str, domain: str = "", difficulty: str = "") -> Task | None:
        """The one stored task with this key or id."""
        found = self._by_name.get(name, [])
        namesakes = [each for each in found if (each.name, each.domain) == (name, domain)]
        found = namesakes or found
        found = [each for each in found if each.key == name] or found
        if difficulty and not self._pack:
            # Tables' names are short, and T01 may well be another pack's too.
            found = [each for each in found if each.difficulty.lower() == difficulty.lower()]
        if len(found) > 1:
            found = [each for each in found if each.domain == domain]
        return found[0] if len({each.content_hash for each in found}) == 1 else None

    def is_stored(self, name: str) -> bool:
        return name in self._by_name

    def placeholder_for(self, outline: TaskOutline, telling: Sequence[str]) -> Task:
        """A placeholder. Two of one key are the same unless they differ in a `telling` field."""
        outline = replace(outline, key=storable(outline.key))
        require_storable(Task, _fields(outline))

        def agrees(said: list[str]) -> bool:
            pairs = zip(_DESCRIPTION, map(gist, said), map(gist, outline.description), strict=True)
            return all(
                one == other for name, one, other in pairs if name in telling and one and other
            )

        taken = self._descriptions[outline.key]
        # Results take a pack's versions of a key for one task, so a namesake needs another pack.
        names = chain([_FOREIGN], (f"{_FOREIGN} {number}" for number in count(2)))
        name = next((each for each, said in taken.items() if agrees(said)), None)
        if name is None:
            name = next(each for each in names if each not in taken)
            self._make(name, 1, replace(outline, content_hash=digest(vars(outline))), {})
        taken[name] = _merged([taken.get(name, outline.description), outline.description])
        return self._placeholders[name, 1, outline.key]

    def pinned(self, outline: TaskOutline, pack: str, version: int | None = None) -> Task:
        """The task that has the outline's hash. `version` is its pack's where it came from."""
        if (outline, pack, version) not in self._pinned:
            found = self._stored(outline, pack, version) or self._stand_in(outline, pack, version)
            self._pinned[outline, pack, version] = found
        return self._pinned[outline, pack, version]

    def save(self) -> None:
        packs: dict[tuple[str, int], Pack] = {}
        made = [self._placeholders[place] for place in sorted(self._made)]
        for task in made:
            name, version = task.pack.name, task.pack.version
            if (name, version) not in packs:
                stored = Pack.objects.get_or_create(name=name, version=version, placeholder=True)
                packs[name, version] = stored[0]
            task.pack = packs[name, version]
        Task.objects.bulk_create(
            made,
            update_conflicts=True,
            unique_fields=["pack", "key"],
            update_fields=[
                "definition",
                *(name for name in vars(TaskOutline("")) if name != "key"),
            ],
        )

    def _stored(self, outline: TaskOutline, pack: str, version: int | None) -> Task | None:
        if pack in self._bundled:
            self._bundled.remove(pack)
            library.ensure_bundled(pack)
        content_hash = storable(outline.content_hash)
        same = Task.objects.filter(key=storable(outline.key), content_hash=content_hash)
        same = same.filter(pack=self._pack) if self._pack else same.filter(pack__placeholder=False)
        own = same.filter(pack__name=storable(pack))
        return own.filter(pack__version=version or 0).first() or own.first() or same.first()

    def _stand_in(self, outline: TaskOutline, pack: str, version: int | None) -> Task:
        """In the first version where its key is free, or is already that task's."""
        require_storable(Task, _fields(outline))
        # An export gives the version again.
        definition = {"pack_version": version} if version else {}
        name, key = (_PREFIX + storable(pack).removeprefix(_PREFIX))[:100], storable(outline.key)
        for number in count(1):
            stored = self._placeholders.get((name, number, key))
            task = stored or self._make(name, number, outline, definition)
            if (task.content_hash, task.definition) == (storable(outline.content_hash), definition):
                break
        return task

    def _make(
        self, name: str, version: int, outline: TaskOutline, definition: dict[str, int]
    ) -> Task:
        task = Task(
            pack=Pack(name=name, version=version, placeholder=True),
            status=Task.Status.INVALID,
            problems=[_WHY_IT_CANNOT_RUN],
            definition=definition,
            **_fields(outline),
        )
        self._placeholders[name, version, task.key] = task
        self._made.add((name, version, task.key))
        return task

    @cached_property
    def _placeholders(self) -> dict[_Place, Task]:
        stored = Task.objects.filter(pack__placeholder=True).select_related("pack")
        return {(each.pack.name, each.pack.version, each.key): each for each in stored}

    @cached_property
    def _descriptions(self) -> dict[str, dict[str, list[str]]]:
        """By key and pack. What the replaced import said binds nothing, so it can be corrected."""
        said = _descriptions(self._replaced)
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for (name, version, key), task in self._placeholders.items():
            if version == 1 and task.pk in said:
                found[key][name] = said[task.pk]
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Task]]:
        tasks = Task.objects.filter(pack__in=[self._pack] if self._pack else library.latest_packs())
        found = defaultdict(list)
        for task in tasks.exclude(status=Task.Status.INVALID).select_related("pack"):
            for name in {task.key, task.name, str(task.definition.get("id", task.key))}:
                found[name].append(task)
        return found


def refresh_placeholders() -> None:
    """Describe each placeholder as the remaining imports do, and delete those that none uses."""
    placeholders = Task.objects.filter(pack__placeholder=True)
    placeholders.filter(sessions=None, assignments=None, rechecks=None).delete()
    Pack.objects.filter(placeholder=True, tasks=None).delete()
    said = _descriptions(None)
    for pk, *stored in list(placeholders.values_list("pk", *_DESCRIPTION)):
        if said.get(pk, stored) != stored:
            Task.objects.filter(pk=pk).update(**dict(zip(_DESCRIPTION, said[pk], strict=True)))


def _descriptions(leaving_out: Import | None) -> dict[int, list[str]]:
    """Of the placeholders for folders and tables, by their ids."""
    entries = ImportEntry.objects.filter(session__task__pack__name__regex=rf"^{_FOREIGN}( \d+)?$")
    if leaving_out:
        entries = entries.exclude(owner=leaving_out)
    rows = entries.filter(aside=False).values("session__task", "task_says")
    said = defaultdict(list)
    for row in rows.annotate(first=Min("pk")).order_by("first"):
        said[row["session__task"]].append(row["task_says"])
    return {pk: _merged(each) for pk, each in said.items()}


def _merged(descriptions: Iterable[list[str]]) -> list[str]:
    return [next(filter(None, said), "") for said in zip(*descriptions, strict=True)]


def _fields(outline: TaskOutline) -> dict[str, object]:
    return {
        name: storable(value) if isinstance(value, str) else value
        for name, value in vars(outline).items()
    }
