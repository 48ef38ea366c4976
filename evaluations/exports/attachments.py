"""The stored files that a trace names."""

from collections.abc import Sequence
from contextlib import suppress

from evaluations.checks.recording import transcript_files
from evaluations.protocol.events import Event, FilesCollected, ScreenObserved, StepTaken
from evaluations.protocol.state import State
from evaluations.sessions import deliverables
from evaluations.store.evidence import StoredEvidence
from evaluations.store.images import StoredImages
from evaluations.visibility.access import Viewer

FOLDERS = ("images", "motion", "evidence", "deliverables")


def paths_of(events: Sequence[Event], state: State, viewer: Viewer) -> list[str]:
    """As in an export, of the files that this viewer may have."""
    paths = {f"evidence/{name}" for name in _evidence(state, viewer) if name}
    for event in events:
        if isinstance(event, ScreenObserved):
            paths.add(f"images/{event.image}")
            if event.motion:
                paths.add(f"motion/{event.motion}")
        elif isinstance(event, StepTaken) and viewer.sees_everything:
            paths.update(f"images/{name}" for name in event.images)
        elif isinstance(event, FilesCollected):
            paths.update(f"deliverables/{file.stored}" for file in event.files if file.stored)
    return sorted(paths)


def read(path: str) -> bytes | None:
    """None if it is gone from storage."""
    folder, name = path.split("/")
    try:
        if folder == "deliverables":
            with deliverables.open_stored(name) as stored:
                return stored.read()
        return (StoredEvidence() if folder == "evidence" else StoredImages()).get(name)
    except FileNotFoundError:
        return None


def _evidence(state: State, viewer: Viewer) -> set[str | None]:
    check = state.check
    names = {file.sha256 for file in check.files} if check and viewer.sees_verdict else set()
    if viewer.sees_everything:
        names.update(file.sha256 for file in state.setup_outputs)
        if check and check.transcript:
            names.add(check.transcript)
            with suppress(FileNotFoundError):
                outputs = transcript_files(check.transcript, StoredEvidence())
                names.update(file.sha256 for file in outputs)
    return names
