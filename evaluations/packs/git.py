"""Reading a git repository's objects, with nothing of the repository's being run.

A clone's own configuration can name programs, so it is used only to resolve a revision. All else
is read through an empty repository of ours that borrows the objects. Nothing is checked out.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import IO
from urllib.parse import unquote, urlsplit

from evaluations.packs.errors import PackError, quote
from evaluations.packs.limits import MIB
from evaluations.text import storable

FILE_MODES = ("100644", "100755")

_URL = re.compile(r"[A-Za-z][\w+.-]*:(?://|:)|[\w.-]+@[\w.-]+:")
_FETCHED = re.compile(r"(?:https?|ssh|git)://[^-/]|\w[\w.-]*@\w[\w.-]*:[^-:]")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|[?#].*")
_NO_PROGRAMS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1"}
_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# These would point git at another repository, as they do within a hook.
_PLACES = re.compile(r"GIT_(?:\w*DIR\w*|WORK_TREE|\w+_FILE|NAMESPACE)")


class GitError(PackError):
    """Git is not installed, or it refused."""


@dataclass(frozen=True)
class Repository:
    commit: str
    url: str
    """Where it came from, if that is known. It holds no credentials."""
    is_shallow: bool
    _scratch: Path
    _store: Path
    """The folder that holds `objects`."""
    _reading: Lock = field(default_factory=Lock)

    def run(self, *arguments: str, given: str = "") -> str:
        return _git(self._scratch, *arguments, given=given, env=self._environment)

    @cached_property
    def tree(self) -> dict[str, str]:
        """The commit's files and their blobs. Links and submodules are left out."""
        entries = self.run("ls-tree", "-rz", self.commit).split("\0")[:-1]
        parts = (entry.partition("\t") for entry in entries)
        return {path: head.split()[2] for head, _, path in parts if head.startswith(FILE_MODES)}

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Of those that this copy of the repository holds."""
        lines = self.run("cat-file", "--batch-check", given="".join(f"{b}\n" for b in blobs))
        found = (line.split() for line in lines.splitlines())
        return {words[0]: int(words[2]) for words in found if words[1] == "blob"}

    def open(self, blob: str) -> IO[bytes]:
        # One process answers every thread, such as those of Inspect's samples.
        with self._reading:
            return self._read(blob)

    def _read(self, blob: str) -> IO[bytes]:
        asking, answers = self._reader.stdin, self._reader.stdout
        assert asking
        assert answers
        asking.write(f"{blob}\n".encode())
        asking.flush()
        head = answers.readline().split()
        left = int(head[2]) if len(head) == 3 else -1
        file = tempfile.SpooledTemporaryFile(16 * MIB)  # noqa: SIM115 (the caller closes it)
        while left > 0 and (chunk := answers.read(min(left, MIB))):
            left -= file.write(chunk)
        if left or answers.read(1) != b"\n":
            file.close()
            raise GitError(f"The repository is damaged: its object {blob} cannot be read")
        file.seek(0)
        return file

    def lfs_object(self, sha256: str) -> Path:
        return self._store / "lfs" / "objects" / sha256[:2] / sha256[2:4] / sha256

    def close(self) -> None:
        if "_reader" in vars(self):
            self._reader.kill()
            self._reader.communicate()

    @property
    def _environment(self) -> dict[str, str]:
        return {**_OFFLINE, **_NO_SETTINGS, "GIT_OBJECT_DIRECTORY": str(self._store / "objects")}

    @cached_property
    def _reader(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            _command(self._scratch, "cat-file", "--batch"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_environment(self._environment),
        )


def is_url(source: str) -> bool:
    return bool(_URL.match(source)) and not os.path.lexists(source)


def without_credentials(url: str) -> str:
    return storable(_CREDENTIALS.sub("", url))


def git_folder(path: Path) -> Path | None:
    """Where a clone or a bare repository keeps its objects. A folder within a clone is neither."""
    if (path / ".git").exists():
        return path / ".git"
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir() and (path / "refs").is_dir()
    return path if is_bare else None


@contextmanager
def open_url(url: str, revision: str | None) -> Iterator[Repository]:
    shown = without_credentials(url)
    if url.startswith("file://"):
        # Git's own transport would start a server with that repository's configuration.
        if not (folder := git_folder(Path(unquote(urlsplit(url).path)))):
            raise PackError(f"{shown}: not a git repository")
        with open_clone(folder, revision, shown) as repository:
            yield repository
    elif _FETCHED.match(url):
        with tempfile.TemporaryDirectory(prefix="deskcraft-clone-") as scratch:
            _clone(url, Path(scratch))
            with open_clone(Path(scratch), revision, shown) as repository:
                yield repository
    else:
        raise PackError(f"{shown}: a repository's URL starts with https, http, ssh, git or file")


@contextmanager
def open_clone(folder: Path, revision: str | None, label: str) -> Iterator[Repository]:
    """`folder` is what `git_folder` gave."""

    def ask(*arguments: str, check: bool = True) -> str:
        return _git(folder, *arguments, env=_OFFLINE, check=check).rstrip("\n")

    try:
        hashing, store = ask(
            "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir"
        ).split("\n", 1)
    except GitError as error:
        raise GitError(f"{label}: {error}") from None
    names = [revision, f"origin/{revision}"] if revision else ["HEAD"]
    resolve = ("rev-parse", "--quiet", "--verify", "--end-of-options")
    commits = (ask(*resolve, f"{name}^{{commit}}", check=False) for name in names)
    if not (commit := next(filter(str.isalnum, commits), "")):
        wanted = f"branch, tag or commit {quote(revision)}" if revision else "default branch"
        raise GitError(f"{label}: the repository has no {wanted}")
    origin = ask("config", "--local", "remote.origin.url", check=False)
    shallow = Path(store, "shallow")
    with tempfile.TemporaryDirectory(prefix="deskcraft-git-") as name:
        scratch = Path(name)
        options = ("--bare", "--template=", f"--object-format={hashing}")
        _git(scratch, "init", *options, env=_NO_SETTINGS)
        if shallow.is_file():
            shutil.copyfile(shallow, scratch / "shallow")
        url = without_credentials(origin) if _FETCHED.match(origin) else ""
        repository = Repository(commit, url, shallow.is_file(), scratch, Path(store))
        try:
            yield repository
        finally:
            repository.close()


def _clone(url: str, folder: Path) -> None:
    """With the user's own settings, such as proxies and ways to sign in."""
    shown = without_credentials(url)
    secrets = [part.strip("@") for part in _CREDENTIALS.findall(url)] if "://" in url else []
    if url.startswith("ssh://"):  # Its account, which is mostly `git`, is no secret.
        secrets = [part for part in secrets if ":" in part]
    # A helper would keep the password that the URL holds.
    forget = ("-c", "credential.helper=") if any(":" in part for part in secrets) else ()
    # A person sees git's progress, and can answer if it asks who they are.
    watched = sys.stderr.isatty() and not secrets
    env = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git"}
    if not sys.stderr.isatty():
        env["GIT_TERMINAL_PROMPT"] = "0"
    stall = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120")
    options = ("--bare", "--template=", "--origin=origin", "--progress" if watched else "--quiet")
    result = subprocess.run(
        [*_command(None, *forget, *stall, "clone", *options), "--", url, str(folder)],
        stdout=subprocess.DEVNULL,
        stderr=None if watched else subprocess.PIPE,
        env=_environment(env),
    )
    if result.returncode:
        said = _last_words(result.stderr or b"")
        for secret in secrets:
            said = said.replace(secret, "…")
        raise GitError(f"{shown}: git could not clone it. {said}".strip())


def _git(
    folder: Path, *arguments: str, env: Mapping[str, str], given: str = "", check: bool = True
) -> str:
    result = subprocess.run(
        _command(folder, *arguments),
        input=given.encode(),
        capture_output=True,
        env=_environment(env),
    )
    if check and result.returncode:
        raise GitError(f"git could not read the repository. {_last_words(result.stderr)}")
    return os.fsdecode(result.stdout)


def _command(folder: Path | None, *arguments: str) -> list[str]:
    if not (program := shutil.which("git")):
        raise GitError("git is not installed, and is needed to read a repository")
    return [program, *_NO_PROGRAMS, *([f"--git-dir={folder}"] if folder else []), *arguments]


def _environment(ours: Mapping[str, str]) -> dict[str, str]:
    kept = {name: text for name, text in os.environ.items() if not _PLACES.fullmatch(name)}
    return {**kept, **ours}


def _last_words(output: bytes) -> str:
    return " ".join(output.decode(errors="replace").split())[-400:]
