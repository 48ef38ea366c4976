"""A task's checking scripts, as its setup left them."""

from collections.abc import Mapping
from contextlib import suppress

from evaluations.checks import downloads
from evaluations.checks.check_inputs import CheckInputs, is_gold, sent_files
from evaluations.packs import Assets, TaskSpec, steps
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import Guest

_NOTED = "/original:"
"""Begins a name among the steps' outputs. Being absolute, it is no file of the task's cache."""


class OriginalScripts:
    """Raises `DownloadError` or `PackError` if one cannot be had."""

    def __init__(self, task: TaskSpec, assets: Assets, outputs: Mapping[str, bytes]) -> None:
        self._task = task
        self._assets = assets
        self._outputs = outputs
        # Twice, since a script may import another.
        self.inputs = CheckInputs(task, self._texts(CheckInputs(task)))
        self._files = self._read(self.inputs)

    def notes(self, guest: Guest) -> dict[str, bytes]:
        """After the setup: outputs that keep those which its commands wrote, changed or removed."""
        found = {path: _now(guest, path) for path in self.inputs.checking_files}
        altered = [path for path in found if found[path] != self._files.get(path)]
        return {_NOTED + path: found[path] or b"" for path in altered}

    def changed(self, guest: Guest) -> list[str]:
        """The paths that hold something else, or nothing."""
        return [path for path, content in self._files.items() if _now(guest, path) != content]

    def rewritten(self, guest: Guest) -> list[str]:
        """Changed since they were put back. A check may clear its own away, or send new ones."""
        late = {file.path for file in sent_files(self._task.evaluator.postconfig)}
        return [path for path in self.changed(guest) if path not in late and _now(guest, path)]

    def put_back(self, guest: Guest, path: str) -> None:
        """Raises `GuestCommandError` if the agent has barred the way."""
        # It may be a link, a folder or read-only by now.
        guest.run(["rm", "-rf", "--", path])
        guest.put_file(path, self._files[path])
        guest.run(["chmod", "+x", "--", path])

    def _texts(self, inputs: CheckInputs) -> dict[str, str]:
        files = self._read(inputs)
        return {path: files[path].decode(errors="replace") for path in files if not is_gold(path)}

    def _read(self, inputs: CheckInputs) -> dict[str, bytes]:
        sent = {file.path: file for file in sent_files(self._task.config)}
        found = {}
        for path in inputs.checking_files:
            if _NOTED + path in self._outputs:
                found[path] = self._outputs[_NOTED + path]
            elif isinstance(file := sent.get(path), steps.Upload):
                found[path] = self._assets.read(file.local_path)
            elif file:
                found[path] = downloads.fetch(file.url, self._assets)
        # An empty note says that the setup took it away again.
        return {path: content for path, content in found.items() if content}


def _now(guest: Guest, path: str) -> bytes | None:
    with suppress(GuestCommandError):
        return guest.get_file(path)
    return None
