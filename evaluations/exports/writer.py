"""Writing an export of any format."""

from collections.abc import Iterator
from pathlib import Path

from django.contrib.auth.models import User

from evaluations.exports import folders
from evaluations.exports.dataset_card import card_text, omissions
from evaluations.exports.episodes import Episode, episodes_of
from evaluations.exports.formats import Format, format_named
from evaluations.exports.partial_export import PartialExport, Tally
from evaluations.exports.repeat_layout import names_of
from evaluations.exports.selection import Selection
from evaluations.exports.trial_table import TRIALS_FILE, write_trials
from evaluations.packs.files import Progress
from evaluations.protocol.setups import Setup
from evaluations.text import counted


class Written:
    def __init__(self, written: Format, tally: Tally, notes: list[str]) -> None:
        self.sessions, self.rows = tally.read, tally.rows.total()
        self.notes = [*notes, *_remarks(written, tally)]
        self.summary = counted(self.sessions, "session")
        """Such as "3 pairs from 2 of 5 sessions"."""
        if (used := tally.sessions.total()) < self.sessions:
            self.summary = f"{used:,} of {self.summary}"
        if written.unit != "session":
            self.summary = f"{counted(self.rows, written.unit)} from {self.summary}"


def write_export(
    name: str,
    selection: Selection,
    out: Path,
    progress: Progress = lambda *_: None,
    viewer: User | None = None,
) -> Written:
    """An earlier export in `out` stays until this one is ready. Raises `FolderRefusedError`."""
    written = format_named(name, selection.style)
    allowed = selection.matching(practice=written.keeps_practice, viewer=viewer)
    ended = allowed.filter(stage="ended").order_by(*written.order, "created_at", "id")
    ids = list(ended.values_list("id", flat=True))
    setups = ended.filter(parent=None).order_by("setup").values_list("setup", flat=True)
    names = names_of(map(Setup.parse, setups.distinct()))
    live = allowed.exclude(stage="ended").count()
    hidden = selection.hidden_from(viewer) if viewer else 0
    done = 0

    def pulse() -> None:
        progress("Writing sessions", done, len(ids))

    def episodes() -> Iterator[Episode]:
        nonlocal done
        for episode in episodes_of(ids, secret_files=selection.secret_files):
            pulse()
            yield episode
            done += 1
        pulse()

    out.mkdir(parents=True, exist_ok=True)
    with folders.drafting(out, (*written.names, TRIALS_FILE)) as folder:
        with (folder / folders.CHECKSUMS).open("w", encoding="utf-8") as checksums:
            draft = PartialExport(folder, checksums, pulse, names, selection)
            write_trials(selection, viewer, draft)
            written.write(episodes(), draft)
            draft.tally.read = done
            card = card_text(name, written, selection, draft.tally)
            draft.put(folders.card_name(out), card.encode())
        folders.publish(folder, out, written.names[0])
    notes = [f"Left out {live} still running."] if live else []
    if hidden:
        notes.append(f"Left out {hidden} that you have yet to rate, or in a study blind to you.")
    return Written(written, draft.tally, notes)


def _remarks(written: Format, tally: Tally) -> Iterator[str]:
    if not tally.read:
        yield "The export is empty: no session that has ended matches."
    elif not tally.rows.total():
        yield "The export is empty."
    yield from omissions(written, tally)
    if tally.missing_files:
        example = min(tally.missing_files)
        yield f"Gone from storage: {counted(len(tally.missing_files), 'file')}, such as {example}."
