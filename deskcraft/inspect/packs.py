"""Packs by name or path, read once for all their samples."""

import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from deskcraft import paths, variables
from deskcraft.inspect import stored_downloads
from evaluations import download_policy
from evaluations.packs import PackError, open_pack
from evaluations.packs.checkers import find_checkers
from evaluations.packs.reader import BUNDLED_FOLDER


class OpenPack:
    def __init__(self, source: str) -> None:
        self.is_bundled = source in (folder.name for folder in BUNDLED_FOLDER.glob("*/"))
        path = BUNDLED_FOLDER / source if self.is_bundled else Path(source).expanduser().resolve()
        self.source = source if self.is_bundled else str(path)
        self.name = path.stem if path.is_file() else path.name
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        contents = stack.enter_context(open_pack(path))
        self.files = contents.files
        self.tasks = {task.key: task for task in contents.tasks}
        self.checkers = find_checkers(self.files)


_latest: dict[str, OpenPack] = {}


def read_pack(source: str) -> OpenPack:
    """A bundled pack's name, or a path. Raises `PackError`."""
    # In a process that has loaded the app too, that has said where downloads are.
    if download_policy.current.cache is None:
        cache, stored = paths.home() / "downloads", stored_downloads.read
        download_policy.configure(replace(download_policy.current, cache=cache, stored=stored))
    if reach := variables.text("DESKCRAFT_DOWNLOADS"):
        download_policy.allow(reach)
    pack = OpenPack(source)
    _latest[pack.source] = pack
    return pack


def pack_of_sample(source: str, key: str, task_hash: str) -> OpenPack:
    pack = _latest.get(source) or read_pack(source)
    if key not in pack.tasks or pack.tasks[key].content_hash != task_hash:
        raise PackError(f"{source}: the task {key} has changed since the dataset was made")
    return pack
