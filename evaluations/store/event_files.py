"""Finding the stored files that events name, by the `StoredFile` marks on their fields."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel

from evaluations.checks.recording import transcript_files
from evaluations.protocol.events import KINDS, StoredFile
from evaluations.store.hashed_files import EVIDENCE, HASHED_FOLDERS, IMAGES, HashedFiles

STORES = HASHED_FOLDERS | {"motion": IMAGES}
"""Where each kind of file is kept. An export has a folder for each kind."""
_IMAGE_NAME = re.compile(r"[0-9a-f]{64}\.[a-z]+")


class NamedFile(NamedTuple):
    mark: StoredFile
    name: str

    @property
    def store(self) -> HashedFiles:
        return STORES[self.mark.kind]

    @property
    def digest(self) -> str:
        return self.name.partition(".")[0]

    @property
    def export_path(self) -> str:
        return f"{self.mark.kind}/{self.name}"


def _marked_fields(annotation: Any, *path: str) -> Iterator[tuple[tuple[str, ...], StoredFile]]:
    for argument in get_args(annotation):
        yield from _marked_fields(argument, *path)
    if isinstance(annotation, StoredFile):
        yield path, annotation
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield from _marked_fields(field.rebuild_annotation(), *path, name)


_MARKS = {kind: list(_marked_fields(model)) for kind, model in KINDS.items()}
KINDS_WITH_FILES = [kind for kind, marks in _MARKS.items() if marks]


def files_of(
    events: Iterable[Mapping[str, Any]], *, mentions: bool = False, strict: bool = False
) -> Iterator[NamedFile]:
    """The events are dictionaries: whole, or with only the fields that a viewer may see.

    `mentions` adds whatever looks like a name in a provider's record, which a purge must not miss.
    A damaged transcript names no further files. With `strict`, it raises `ValueError`.
    """
    for event in events:
        for path, mark in _MARKS.get(event["kind"], ()):
            names = _values_at(event, path)
            if mark.form == "mentions":
                names = _IMAGE_NAME.findall(json.dumps(names)) if mentions else []
            for name in names:
                yield NamedFile(mark, name)
                if mark.form == "transcript":
                    yield from _listed_in(name, strict)


def read_exported(path: str) -> bytes | None:
    """The file with this `export_path`, or None if it is gone from storage."""
    kind, name = path.split("/")
    try:
        return STORES[kind].get(name)
    except FileNotFoundError:
        return None


def _values_at(value: Any, path: tuple[str, ...]) -> list[Any]:
    if isinstance(value, list | tuple):
        return [name for each in value for name in _values_at(each, path)]
    if not value:
        return []
    return _values_at(value.get(path[0]), path[1:]) if path else [value]


def _listed_in(transcript: str, strict: bool) -> list[NamedFile]:
    try:
        outputs = transcript_files(transcript, EVIDENCE)
    except FileNotFoundError:
        return []
    except ValueError:
        if strict:
            raise
        return []
    return [NamedFile(StoredFile("evidence"), each.sha256) for each in outputs if each.sha256]
