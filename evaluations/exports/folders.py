"""Putting a finished export into its folder, so that no part of one ever looks whole.

Each format's data hangs on one name, its entry, which comes and goes by a single rename. While
files are moving, `SHA256SUMS` lies in `.replaced`, where it tells the next export what to clear.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from evaluations.exports.dataset_card import CARD_NAMES, is_card
from evaluations.exports.jsonl import SESSIONS_FILE
from evaluations.exports.trial_table import TRIALS_FILE
from vmcontrol.files import opened

CHECKSUMS = "SHA256SUMS"
_DRAFT, _REPLACED = ".partial", ".replaced"


class FolderRefusedError(ValueError):
    """Nothing in it was changed."""


@contextmanager
def drafting(out: Path, names: tuple[str, ...]) -> Iterator[Path]:
    """A folder to write in. `names` are those that the export may put at the top of `out`."""
    with opened(out) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FolderRefusedError(f"Another export is being written to {out}.") from None
        except OSError:
            pass  # A network file system may lock no folders.
        _refuse_clashes(out, names)
        draft = out / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def card_name(out: Path) -> str:
    """A README that no export wrote is the user's own."""
    for name in CARD_NAMES:
        if not (out / name).exists() or is_card(out / name):
            return name
    raise FolderRefusedError(_clash(out / CARD_NAMES[-1]))


def publish(draft: Path, out: Path, entry: str) -> None:
    _clear_earlier(out)
    (out / _REPLACED).mkdir(exist_ok=True)
    listing = (draft / CHECKSUMS).replace(out / _REPLACED / CHECKSUMS)
    for path in sorted(draft.iterdir(), key=lambda each: each.name == entry):
        _merge(path, out / path.name)
    listing.replace(out / CHECKSUMS)
    (out / _REPLACED).rmdir()


def listed(listing: Path) -> Iterator[PurePosixPath]:
    with listing.open(encoding="utf-8") as lines:
        for line in lines:
            path = PurePosixPath(line.partition("  ")[2].removesuffix("\n"))
            if path.parts and not path.is_absolute() and ".." not in path.parts:
                yield path


def _refuse_clashes(out: Path, names: tuple[str, ...]) -> None:
    card_name(out)
    if (out / CHECKSUMS).exists() and not any(is_card(out / name) for name in CARD_NAMES):
        raise FolderRefusedError(_clash(out / CHECKSUMS))
    listings = [path for path in (out / CHECKSUMS, out / _REPLACED / CHECKSUMS) if path.exists()]
    ours = {path.parts[0] for listing in listings for path in listed(listing)}
    for name in sorted(set(names) - ours):
        if (out / name).is_file() or any((out / name).glob("*")):
            raise FolderRefusedError(_clash(out / name))


def _clash(path: Path) -> str:
    return f"{path} is in the way, and no export wrote it. Move it, or choose another folder."


def _clear_earlier(out: Path) -> None:
    """Only what an export listed. It can be cut short anywhere, and run again."""
    aside = out / _REPLACED
    listing = aside / CHECKSUMS
    if (out / CHECKSUMS).exists():
        aside.mkdir(exist_ok=True)
        (out / CHECKSUMS).replace(listing)
    if listing.exists():
        tops = {path.parts[0] for path in listed(listing)}
        # Files before folders: an index goes before the images that it names. Data that
        # can still be loaded keeps its trials.
        in_order = sorted(tops, key=lambda name: (name != SESSIONS_FILE, (out / name).is_dir()))
        for top in sorted(in_order, key=lambda name: name == TRIALS_FILE):
            if (out / top).exists() and not (aside / top).exists():
                (out / top).rename(aside / top)
        for path in listed(listing):
            if (aside / path).parent.resolve().is_relative_to(aside.resolve()):
                (aside / path).unlink(missing_ok=True)
        listing.unlink()
    if aside.exists():
        _drop_empty_folders(aside)
    if aside.exists():
        _merge(aside, out)


def _drop_empty_folders(folder: Path) -> None:
    with os.scandir(folder) as entries:
        for each in entries:
            if each.is_dir(follow_symlinks=False):
                _drop_empty_folders(Path(each))
    with suppress(OSError):
        folder.rmdir()


def _merge(source: Path, target: Path) -> None:
    if source.is_symlink() or not (source.is_dir() and target.is_dir()):
        source.replace(target)
        return
    for name in os.listdir(source):  # noqa: PTH208 (no path object for each of a million files)
        _merge(source / name, target / name)
    source.rmdir()
