"""What the readers of one import gather. Until it is stored, nothing that counts has changed."""

import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple, TypeVar
from uuid import UUID

from evaluations.exports.record import Comparison, SessionRecord
from evaluations.imports import by_name, layouts, limits, session_validation
from evaluations.imports.errors import ImportRefusedError, quoted
from evaluations.imports.report import Progress, Report
from evaluations.imports.tasks import Tasks, digest
from evaluations.models import Import, Pack, Task
from evaluations.protocol.events import Event
from evaluations.store import traces
from evaluations.store.hashed_files import DIGEST

_T = TypeVar("_T")

_STUDY_NAME = re.compile(r"[-\w]{1,100}", re.ASCII)
_TIME = re.compile(r'"at":"[^"]*"')
SHOWN = (
    *("agent", "outcome", "score", "steps", "actions", "working_seconds", "tokens", "cost"),
    *("app_type", "risk", "user_kind"),
)
"""The columns whose changes are spelt out."""


@dataclass(frozen=True)
class Options:
    name: str = ""
    """By default, the file's."""
    study: str = ""
    """The sessions join it. If there is none of this name, it is made as a draft."""
    pack: Pack | None = None
    """Only its tasks are linked to."""
    agent: str = ""
    """In place of the name that a folder or a table gives."""
    layout: str = ""
    """What the last parts of a result folder's path are, where that is not to be worked out."""

    def __post_init__(self) -> None:
        if self.name:
            by_name.require_valid(self.name)
        if self.study and not _STUDY_NAME.fullmatch(self.study):
            rule = "up to 100 letters, digits, hyphens and underscores"
            raise ImportRefusedError(f"{quoted(self.study)} cannot be a study's name: use {rule}")
        if len(self.agent) > 200 or not self.agent.isprintable():
            raise ImportRefusedError("an agent's name has up to 200 printable characters")
        if self.layout:
            layouts.parse(self.layout)


class Key(NamedTuple):
    """Something that a result shares with its earlier self."""

    text: str
    anywhere: bool = False
    """Whether it tells enough to take a session from outside this import."""


@dataclass
class Incoming:
    """A result that is to be a session."""

    place: str
    task: Task
    task_says: list[str]
    content: str
    """Of what the source says, without where it says it."""
    sought: Sequence[Key | None] = ()
    """From the most telling to the least."""
    keys: list[str] = field(default_factory=list)
    identity: UUID | None = None
    """If any other import can tell that it is the same run."""
    original: UUID | None = None
    """The session that it says it is."""
    line: SessionRecord | None = None
    """Without its events."""
    judges: Sequence[Task] = ()
    """Of its line's re-checks."""
    shown: dict[str, Any] = field(default_factory=dict)
    fingerprint: str = ""
    offset: int = 0


class Body(NamedTuple):
    columns: dict[str, Any]
    events: Sequence[tuple[str, str]]
    """Each one's kind and text."""


class Batch:
    def __init__(
        self,
        options: Options,
        earlier: Import | None,
        spool: IO[bytes],
        progress: Progress | None,
        *,
        keeps_files: bool,
    ) -> None:
        self.options, self.earlier, self.keeps_files = options, earlier, keeps_files
        self.tasks = Tasks(options.pack, earlier)
        self.report = Report()
        self.results: list[Incoming] = []
        self.comparisons: set[Comparison] = set()
        self.files: set[str] = set()
        """The digests of those that were stored."""
        self._spool = spool
        self.identities: set[UUID] = set()
        self._progress = progress or (lambda done, total: None)

    def counted(self, results: Iterable[_T], total: int) -> Iterator[_T]:
        if total > limits.MAX_SESSIONS:
            raise ImportRefusedError(f"it holds more than {limits.MAX_SESSIONS:,} results")
        for done, result in enumerate(results):
            self._progress(done, total)
            yield result
        self._progress(total, total)

    def note_file(self, name: str) -> None:
        self.files.update(DIGEST.findall(name))

    def add(self, result: Incoming, events: Sequence[Event], **columns: Any) -> None:
        """Traces wait on disk, since an export's can be larger than memory."""
        own = digest(columns)
        columns = session_validation.row_of(events, **columns)
        texts = [(event.kind, traces.to_text(event)) for event in events]
        # A source with no times gets the present one, which is no change.
        result.fingerprint = digest(
            [
                own,
                result.task.pack.name,
                result.task.pack.version,
                *(_TIME.sub("", text, 1) for _, text in texts),
            ]
        )
        result.shown = {name: columns[name] for name in SHOWN}
        result.offset = self._spool.tell()
        pickle.dump(Body(columns, texts), self._spool)
        self.results.append(result)
        if result.identity:
            self.identities.add(result.identity)

    def body_of(self, result: Incoming) -> Body:
        self._spool.seek(result.offset)
        body: Body = pickle.load(self._spool)
        return body
