"""The files that the agent made or changed in the desktop's home, kept for people to look at.

What is kept depends only on what the agent did, never on what the task's check looks for.
"""

import codecs
import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from pydantic import TypeAdapter

from evaluations import stalls
from evaluations.guardrails.secret_files import WithheldError, without_secrets
from evaluations.guardrails.secrets import Vault
from evaluations.protocol.events import Deliverable, DesktopReady, Event, FilesCollected
from evaluations.protocol.state import State
from evaluations.store.hashed_files import DELIVERABLES, name_of
from evaluations.text import megabytes
from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.interfaces import Guest

MAX_FILES = 50
MAX_FILE_BYTES = 100 * 2**20
MAX_TOTAL_BYTES = 300 * 2**20
"""For a whole session. A third is held back, so that drafts cannot crowd out the last version."""
MAX_LISTED = 50_000
SECONDS = 60

OTHER = "application/octet-stream"
TEXT = "text/plain"
# Our own table, since the host's differs from machine to machine and names types that run script.
_MEDIA_TYPES = {
    **{name: f"image/{name}" for name in ("avif", "bmp", "gif", "jpeg", "png", "tiff", "webp")},
    **{name: f"audio/{name}" for name in ("aac", "aiff", "flac", "ogg", "wav")},
    **{name: f"video/{name}" for name in ("mp4", "mpeg", "webm")},
    "ico": "image/x-icon",
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
    "tif": "image/tiff",
    "aif": "audio/aiff",
    "m4a": "audio/mp4",
    "mp3": "audio/mpeg",
    "oga": "audio/ogg",
    "opus": "audio/ogg",
    "wma": "audio/x-ms-wma",
    "avi": "video/x-msvideo",
    "m4v": "video/mp4",
    "mkv": "video/x-matroska",
    "mov": "video/quicktime",
    "mpg": "video/mpeg",
    "ogv": "video/ogg",
    "wmv": "video/x-ms-wmv",
    "pdf": OTHER,
}
_SNIFFED_BYTES = 8192

_FIND = (
    r"cd ~ && find . -mindepth 1 \( -name '.*' -o -name __pycache__ -o -name node_modules \)"
    r" -prune -o -type f -printf '%s %T@ %P\0'"
)
_LISTED = re.compile(r"(\d{1,20}) (-?\d{1,20}(?:\.\d{1,20})?) ([^\0]+)\0")


class _Stamp(NamedTuple):
    size: int
    modified: float


_INVENTORY = TypeAdapter(dict[str, _Stamp])


def take_inventory(guest: Guest) -> str:
    """Store what the home holds now, and give that record's name. Empty if it cannot be listed."""
    try:
        return DELIVERABLES.put(_INVENTORY.dump_json(_list_home(guest)))
    except GuestCommandError:
        return ""


def store(path: str, content: bytes, *, new: bool) -> Deliverable:
    name, kind = DELIVERABLES.put(content), _media_type(path, content)
    return Deliverable(path=path, size=len(content), new=new, stored=name, media_type=kind)


class _Room:
    """What a session has stored. Each content counts once, whichever collection stored it."""

    def __init__(self) -> None:
        self.limit = MAX_TOTAL_BYTES
        self._sizes: dict[str, int] = {}
        self._paths: set[str] = set()

    def add(self, file: Deliverable) -> None:
        if file.stored:
            self._sizes[file.stored] = file.size
            self._paths.add(file.path)

    def refuses(self, file: Deliverable, content: bytes | None = None) -> str:
        """Why, if so. Without its content, a file that was stored before may yet be the same."""
        size = file.size if content is None else len(content)
        if size > MAX_FILE_BYTES:
            return f"It is larger than {megabytes(MAX_FILE_BYTES)}."
        if size <= self.limit - sum(self._sizes.values()):
            return ""
        if file.path in self._paths if content is None else name_of(content) in self._sizes:
            return ""
        return f"With their earlier versions, the session’s files pass {megabytes(self.limit)}."


class Collector:
    """Looks at the home once each time the agent stops working, and so never on its clock."""

    def __init__(self, read_trace: Callable[[], Iterable[Event]], vault: Vault) -> None:
        self._read_trace = read_trace
        self._vault = vault
        self._looked_at: tuple[str, int, int, bool] | None = None
        self._inventory: str | None = None
        self._latest = FilesCollected()
        self._kept: dict[tuple[str, _Stamp], Deliverable] = {}
        self._room = _Room()

    def is_due(self, state: State) -> bool:
        if state.hold:
            # Whoever interrupts or pauses is about to go on, and must not be kept waiting.
            stopped = state.hold.reason not in ("interrupted", "paused")
        else:
            # The check's own steps may save files, which would give it away.
            stopped = state.stage == "checking" and not (state.delay or state.check_started)
        acted = state.actions + state.rater_actions > 0 and not state.driving_since
        return stopped and acted and self._looked_at != _moment(state)

    def collect(self, state: State, guest: Guest) -> FilesCollected | None:
        """None when nothing differs from what the trace last said."""
        self._looked_at = _moment(state)
        if self._inventory is None:
            self._recall()
        held_back = 0 if state.stage == "checking" and not state.hold else MAX_TOTAL_BYTES // 3
        self._room.limit = MAX_TOTAL_BYTES - held_back
        try:
            found = self._look(guest)
        # A slow copy must not decide the outcome. A desktop that is gone fails the next move.
        except (GuestCommandError, DesktopError) as error:
            found = FilesCollected(problem=f"The files could not be collected: {error}")
        if found == self._latest:
            return None
        self._latest = found
        return found

    def _recall(self) -> None:
        for event in self._read_trace():
            if isinstance(event, DesktopReady):
                self._inventory = event.inventory
            elif isinstance(event, FilesCollected):
                for file in event.files:
                    self._room.add(file)
                self._latest = FilesCollected(
                    files=event.files, left_out=event.left_out, problem=event.problem
                )

    def _look(self, guest: Guest) -> FilesCollected:
        if not self._inventory:
            return FilesCollected(problem="The home could not be listed before the agent began.")
        before = _INVENTORY.validate_json(DELIVERABLES.get(self._inventory))
        deadline = stalls.clock() + SECONDS
        changed = [each for each in _list_home(guest).items() if before.get(each[0]) != each[1]]
        changed.sort(key=lambda each: (-each[1].modified, each[0]))
        files, room = [], self._room
        for path, stamp in changed[:MAX_FILES]:
            file = Deliverable(path=path, size=stamp.size, new=path not in before)
            file = self._kept.get((path, stamp)) or _keep(file, guest, room, deadline, self._vault)
            if file.stored:
                self._kept[path, stamp] = file
                room.add(file)
            files.append(file)
        return FilesCollected(files=tuple(files), left_out=len(changed) - len(files))


def _moment(state: State) -> tuple[str, int, int, bool]:
    """A step can go on after a wait for approval, and a render while the check waits."""
    done = state.attempts + state.actions + state.rater_actions
    return state.stage, state.steps, done, state.has_waited


def _list_home(guest: Guest) -> dict[str, _Stamp]:
    listing = guest.run(_FIND, shell=True, timeout=SECONDS)
    found = {
        path: _Stamp(int(size), float(modified))
        for size, modified, path in _LISTED.findall(listing.stdout)
    }
    # One folder that cannot be read also makes `find` fail, and must not hide the others.
    if listing.returncode and not found:
        raise GuestCommandError(listing.stderr.strip()[:200])
    if len(found) > MAX_LISTED:
        raise GuestCommandError(f"the home holds more than {MAX_LISTED:,} files")
    return found


def _keep(
    file: Deliverable, guest: Guest, room: _Room, deadline: float, vault: Vault
) -> Deliverable:
    """The file with its stored content, or with the reason that it has none."""
    if problem := room.refuses(file):
        return file.model_copy(update={"problem": problem})
    if stalls.clock() > deadline:
        return file.model_copy(update={"problem": f"Copying the files took over {SECONDS} s."})
    try:
        content = guest.get_file(f"~/{file.path}")
    except GuestCommandError:
        content = None
    if content is None:
        return file.model_copy(update={"problem": "It could not be read."})
    try:
        content = without_secrets(content, vault)
    except WithheldError as why:
        return file.model_copy(update={"problem": str(why)})
    # A program may have gone on writing since the listing.
    if problem := room.refuses(file, content):
        return file.model_copy(update={"problem": problem})
    return store(file.path, content, new=file.new)


def _media_type(path: str, content: bytes) -> str:
    if known := _MEDIA_TYPES.get(PurePosixPath(path).suffix[1:].lower()):
        return known
    try:
        start = codecs.getincrementaldecoder("utf-8")().decode(content[:_SNIFFED_BYTES])
    except UnicodeDecodeError:
        return OTHER
    return OTHER if "\0" in start else TEXT
