"""What a check learns from a desktop: noted as it goes, so that it can be judged again later."""

import base64
import hashlib
import json
import socket
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from pydantic import BaseModel

from evaluations.checks.display import shorten
from evaluations.protocol.events import KeptFile
from evaluations.text import storable
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import CommandResult, GuestReply

MAX_FILES = 100
MAX_FILE_BYTES = 100 * 2**20
MAX_TOTAL_BYTES = 300 * 2**20
MAX_TRANSCRIPT_BYTES = 32 * 2**20
_LEAST_FILE_COST = 100_000
_ENTRY_BYTES = 1000


class Probe(Protocol):
    """The part of `Guest` that checks use."""

    def run(self, command: str | Sequence[str], *, shell: bool = False) -> CommandResult: ...

    def get_file(self, path: str) -> bytes | None: ...

    def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = ""
    ) -> GuestReply: ...

    def connect(self, port: int) -> socket.socket: ...


class Store(Protocol):
    def put(self, content: bytes) -> str:
        """Keep it, and give its SHA-256."""

    def get(self, digest: str, /) -> bytes: ...


class NotKeptError(Exception):
    """A re-check asked for something that only the desktop could have told."""


class _Answer(BaseModel):
    """To a command, with its exit status and two streams, or to a request, in base64."""

    status: int = 0
    output: str = ""
    error: str = ""
    refusal: str | None = None


class _Transcript(BaseModel):
    answers: dict[str, list[_Answer]] = {}
    """By the question, in the order given."""
    outputs: tuple[KeptFile, ...] = ()


def keep_outputs(outputs: Mapping[str, bytes], store: Store) -> tuple[KeptFile, ...]:
    return tuple(
        KeptFile(path=name, size=len(content), sha256=store.put(content))
        for name, content in outputs.items()
    )


def read_outputs(kept: Iterable[KeptFile], store: Store) -> dict[str, bytes]:
    return {file.path: store.get(file.sha256) for file in kept if file.sha256}


def transcript_files(transcript: str, store: Store) -> tuple[KeptFile, ...]:
    """The steps' outputs that a transcript names."""
    return _Transcript.model_validate_json(store.get(transcript)).outputs


class Recorder:
    """A probe that keeps what passes through it, up to the limits."""

    def __init__(self, guest: Probe, store: Store) -> None:
        self._guest = guest
        self._store = store
        self._files: dict[str, KeptFile] = {}
        self._answers: dict[str, list[_Answer]] = {}
        self._file_room = MAX_TOTAL_BYTES
        self._answer_room = MAX_TRANSCRIPT_BYTES

    @property
    def files(self) -> tuple[KeptFile, ...]:
        return tuple(self._files.values())

    def save_transcript(self, outputs: Mapping[str, bytes]) -> str:
        kept = keep_outputs(outputs, self._store)
        transcript = _Transcript(answers=dict(self._answers), outputs=kept)
        return self._store.put(transcript.model_dump_json().encode())

    def run(self, command: str | Sequence[str], *, shell: bool = False) -> CommandResult:
        question = _command_question(command, shell)
        try:
            result = self._guest.run(command, shell=shell)
        except GuestCommandError as error:
            self._note(question, _Answer(refusal=storable(str(error))))
            raise
        output, complaint = storable(result.stdout), storable(result.stderr)
        self._note(question, _Answer(status=result.returncode, output=output, error=complaint))
        return result

    def get_file(self, path: str) -> bytes | None:
        try:
            content = self._guest.get_file(path)
        except GuestCommandError as error:
            self._note(_file_question(path), _Answer(refusal=storable(str(error))))
            raise
        name = _file_name(path)
        if name in self._files or len(self._files) < MAX_FILES:
            self._files[name] = self._keep(name, content)
        return content

    def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = ""
    ) -> GuestReply:
        reply = self._guest.request(method, path, body, content_type)
        answer = _Answer(status=reply.status, output=base64.b64encode(reply.body).decode())
        self._note(_request_question(method, path, body), answer)
        return reply

    def connect(self, port: int) -> socket.socket:
        return self._guest.connect(port)

    def _keep(self, name: str, content: bytes | None) -> KeptFile:
        if content is None:
            return KeptFile(path=name)
        earlier = self._files.get(name)
        if earlier and earlier.sha256 == hashlib.sha256(content).hexdigest():
            return earlier
        if len(content) > min(MAX_FILE_BYTES, self._file_room):
            return KeptFile(path=name, size=len(content))
        # A small file costs more than its size, or one that keeps changing could be kept for ever.
        self._file_room -= max(len(content), _LEAST_FILE_COST)
        return KeptFile(path=name, size=len(content), sha256=self._store.put(content))

    def _note(self, question: str, answer: _Answer) -> None:
        size = len(question) + len(answer.output) + len(answer.error) + _ENTRY_BYTES
        if size <= self._answer_room:
            self._answer_room -= size
            self._answers.setdefault(question, []).append(answer)


class Replay:
    """A probe that answers from what a `Recorder` kept. Otherwise it raises `NotKeptError`."""

    def __init__(self, files: Iterable[KeptFile], transcript: str, store: Store) -> None:
        self._store = store
        self._files = {file.path: file for file in files}
        kept = _Transcript.model_validate_json(self._read(transcript, "the check's transcript"))
        self._answers = kept.answers
        self._asked: Counter[str] = Counter()
        self.outputs = {file.path: self._read(file.sha256, file.path) for file in kept.outputs}

    def run(self, command: str | Sequence[str], *, shell: bool = False) -> CommandResult:
        line = command if isinstance(command, str) else " ".join(command)
        answer = self._answer(_command_question(command, shell), f"the output of {line}")
        if answer.refusal is not None:
            raise GuestCommandError(answer.refusal)
        return CommandResult(answer.output, answer.error, answer.status)

    def get_file(self, path: str) -> bytes | None:
        file = self._files.get(_file_name(path))
        if not file and (refused := self._answers.get(_file_question(path))):
            raise GuestCommandError(refused[-1].refusal)
        if file and file.size is None:
            return None
        return self._read(file.sha256 if file else None, path)

    def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = ""
    ) -> GuestReply:
        answer = self._answer(_request_question(method, path, body), f"the answer to {path}")
        return GuestReply(answer.status, "application/json", base64.b64decode(answer.output))

    def connect(self, port: int) -> socket.socket:
        raise NotKeptError(f"it needs a live connection to the desktop's port {port}")

    def _answer(self, question: str, what: str) -> _Answer:
        if not (answers := self._answers.get(question)):
            raise NotKeptError(f"{shorten(what, 200)} was not kept")
        self._asked[question] += 1
        return answers[min(self._asked[question], len(answers)) - 1]

    def _read(self, digest: str | None, what: str) -> bytes:
        if digest is None:
            raise NotKeptError(f"{shorten(what, 200)} was not kept")
        try:
            return self._store.get(digest)
        except FileNotFoundError:
            raise NotKeptError(f"{shorten(what, 200)} is gone from storage") from None


def _file_name(path: str) -> str:
    return shorten(path, 4096)


def _file_question(path: str) -> str:
    return json.dumps(["file", path])


def _command_question(command: str | Sequence[str], shell: bool) -> str:
    return json.dumps(["run", command if isinstance(command, str) else list(command), shell])


def _request_question(method: str, path: str, body: bytes) -> str:
    return json.dumps([method, path, hashlib.sha256(body).hexdigest()])
