"""The images and files of an exported session."""

from collections.abc import Sequence

from evaluations.imports import limits
from evaluations.imports.batch import Batch
from evaluations.imports.errors import BadResultError, quoted
from evaluations.imports.sources import Source
from evaluations.protocol.events import Event
from evaluations.store.event_files import KINDS_WITH_FILES, NamedFile, files_of
from evaluations.store.hashed_files import name_of


def keep_files(events: Sequence[Event], source: Source, folder: str, batch: Batch) -> list[str]:
    """Store the files that the trace names, and say what is wrong with each that cannot be."""
    faults: list[str] = []
    tried: set[str] = set()
    # A check's transcript, once it is stored, names further files.
    while paths := sorted((files := _named(events)).keys() - tried):
        tried.update(paths)
        for path in paths:
            try:
                _keep(files[path], source.read(folder + path, limits.MAX_KEPT_FILE_BYTES), batch)
            except BadResultError as error:
                faults.append(str(error))
    return faults


def _named(events: Sequence[Event]) -> dict[str, NamedFile]:
    bodies = (event.model_dump() for event in events if event.kind in KINDS_WITH_FILES)
    try:
        files = {f.export_path: f for f in files_of(bodies, strict=True) if f.mark.exported}
    except ValueError:
        raise BadResultError("its check's transcript cannot be read") from None
    if odd := [path for path, file in files.items() if not file.store.is_name(file.name)]:
        raise BadResultError(f"{quoted(min(odd))} is not a stored file's name")
    return files


def _keep(file: NamedFile, content: bytes, batch: Batch) -> None:
    extension = file.name.partition(".")[2]
    if name_of(content, extension) != file.name:
        raise BadResultError(f"{file.name} is damaged")
    if batch.keeps_files:
        batch.note_file(file.store.put(content, extension))
