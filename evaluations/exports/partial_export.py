"""An export while it is written. Each file's checksum is taken as it is finished."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, BinaryIO

from evaluations.analysis.trial_rows import TrialRow
from evaluations.exports.episodes import Episode
from evaluations.exports.selection import Selection
from evaluations.exports.splits import Split
from evaluations.protocol.setups import Setup
from evaluations.store.event_files import read_exported

CHUNK_BYTES = 4 << 20


class LeftOutError(Exception):
    """A decision can give no row. The message says why, for the card."""


@dataclass
class Tally:
    """What an export holds, for its card."""

    read: int = 0
    sessions: Counter[Split] = field(default_factory=Counter)
    """Those that gave a row."""
    rows: Counter[Split] = field(default_factory=Counter)
    tasks: dict[Split, set[str]] = field(default_factory=lambda: defaultdict(set))
    sources: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    left_out: Counter[str] = field(default_factory=Counter)
    """Sessions that gave no row, by the reason, where a format has several."""
    rows_left_out: Counter[str] = field(default_factory=Counter)
    """By the reason."""
    results: Counter[str | None] = field(default_factory=Counter)
    """Of the trials."""
    missing_files: set[str] = field(default_factory=set)
    tables: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """For `load_dataset`: by configuration and split, the pattern of its files."""
    fingerprint: str = ""
    """Of the names and contents of all files so far."""

    @property
    def unexplained(self) -> int:
        """Sessions that gave no row, for the reason that their format's first limit gives."""
        return self.read - self.sessions.total() - self.left_out.total()

    def count(self, episode: Episode, rows: int = 1) -> None:
        if not rows:
            return
        self.sessions[episode.split] += 1
        self.rows[episode.split] += rows
        self.tasks[episode.split].add(episode.about["task"])
        for name in ("study", "pack", "agent", "user_kind", "latest_outcome"):
            self.sources[name][episode.about[name] or "none"] += 1


@dataclass
class PartialExport:
    folder: Path
    checksums: IO[str]
    pulse: Callable[[], None]
    """Called during long work, to show that it goes on."""
    names: dict[Setup, str]
    selection: Selection
    tally: Tally = field(default_factory=Tally)
    trials: Sequence[TrialRow] = ()
    """Those of `trials.csv`, which is written first."""

    def put(self, name: str, content: bytes) -> None:
        self._place(name).write_bytes(content)
        self._list(name, hashlib.sha256(content).hexdigest())

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        digest = hashlib.sha256()
        # Under its own name, half a file could be taken for a whole one.
        growing = self._place(f"{name}.part")
        with growing.open("wb") as file:
            yield file
        with growing.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                digest.update(chunk)
                self.pulse()
        growing.rename(self.folder / name)
        self._list(name, digest.hexdigest())

    @contextmanager
    def row(self) -> Iterator[None]:
        """Around the making of a row, which is counted if `LeftOutError` stops it."""
        try:
            yield
        except LeftOutError as reason:
            self.tally.rows_left_out[str(reason)] += 1

    def check_basis(self, basis: str | None) -> None:
        if self.selection.bases and basis not in self.selection.bases:
            raise LeftOutError("The basis is not one that was asked for.")

    def stored(self, path: str) -> bytes | None:
        """By its path in an export. None if it is gone from storage, which the card then says."""
        self.pulse()
        content = read_exported(path)
        if content is None:
            self.tally.missing_files.add(path)
        return content

    def image(self, name: str | None) -> bytes | None:
        return self.stored(f"images/{name}") if name else None

    def copy(self, path: str, within: str = ".") -> bool:
        """Take a stored file in, once. False if it is gone."""
        name = path if within == "." else f"{within}/{path}"
        if (self.folder / name).exists():
            return True
        if (content := self.stored(path)) is not None:
            self.put(name, content)
        return content is not None

    def _place(self, name: str) -> Path:
        path = self.folder / name
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True)
        return path

    def _list(self, name: str, digest: str) -> None:
        self.checksums.write(line := f"{digest}  {name}\n")
        chained = self.tally.fingerprint + line
        self.tally.fingerprint = hashlib.sha256(chained.encode()).hexdigest()
        self.pulse()
