"""The images and files of an exported session."""

import hashlib
import re
from collections.abc import Sequence

from evaluations.exports import attachments
from evaluations.imports import limits
from evaluations.imports.batch import Batch
from evaluations.imports.errors import BadResultError, quoted
from evaluations.imports.sources import Source
from evaluations.protocol.events import Event
from evaluations.protocol.state import State
from evaluations.sessions import deliverables
from evaluations.store.evidence import StoredEvidence
from evaluations.store.images import CONTENT_TYPES, StoredImages
from evaluations.visibility.access import OPERATOR

_DIGEST = "[0-9a-f]{64}"
_PATH = re.compile(
    rf"(images|motion)/{_DIGEST}\.({'|'.join(CONTENT_TYPES)})|(evidence|deliverables)/{_DIGEST}"
)


def keep_files(
    events: Sequence[Event], state: State, source: Source, folder: str, batch: Batch
) -> list[str]:
    """Store those that the trace names, and say what is wrong with each that is not to be had."""
    faults: list[str] = []
    tried: set[str] = set()
    # A check's transcript, once it is stored, names further files.
    while paths := sorted(_named(events, state) - tried):
        tried.update(paths)
        for path in paths:
            try:
                content = source.read(folder + path, limits.MAX_KEPT_FILE_BYTES)
                _require_whole(path, content)
                if batch.keeps_files:
                    _keep(path, content)
                    batch.note_file(path)
            except BadResultError as error:
                faults.append(str(error))
    return faults


def _named(events: Sequence[Event], state: State) -> set[str]:
    try:
        paths = attachments.paths_of(events, state, OPERATOR)
    except ValueError:
        raise BadResultError("its check's transcript cannot be read") from None
    if odd := [path for path in paths if not _PATH.fullmatch(path)]:
        raise BadResultError(f"{quoted(odd[0])} is not a stored file's name")
    return set(paths)


def _require_whole(path: str, content: bytes) -> None:
    name = path.partition("/")[2]
    if hashlib.sha256(content).hexdigest() != name.partition(".")[0]:
        raise BadResultError(f"{name} is damaged")


def _keep(path: str, content: bytes) -> None:
    kind, name = path.split("/")
    extension = name.partition(".")[2]
    if kind == "deliverables":
        deliverables.store(name, content, new=False)
    elif kind == "evidence":
        StoredEvidence().put(content)
    else:
        StoredImages().put(content, extension)
