"""The two things that a scan is for: what each asks, and what it does with a reply."""

from collections.abc import Sequence
from typing import Protocol
from uuid import UUID

from django.db.models import Q, QuerySet

from evaluations.jobs.running import JobFailedError
from evaluations.models import Scan, ScanAnswer, Scanner, TagProposal
from evaluations.protocol.plan import AgentConfig
from evaluations.scanners import answers, replies, requests
from evaluations.scanners.requests import Request
from evaluations.scanners.scope import ScanScope
from evaluations.text import storable

State = ScanAnswer.State


class Purpose(Protocol):
    """The methods that write are called in a transaction that holds the claim."""

    def due(self) -> list[Sequence[UUID]]:
        """The sessions of each request that is still to be made."""

    def request(self, sessions: Sequence[UUID], *, small: bool = False) -> Request | None: ...

    def begin(self, request: Request) -> None: ...

    def store(self, request: Request, reply: str, output_tokens: int) -> None:
        """Raises `UnusableError` before it writes."""

    def fail(self, request: Request, cause: str) -> None: ...

    def note_unreadable(self, sessions: Sequence[UUID]) -> None: ...

    def recover(self) -> None:
        """Account for the requests of a worker that was lost. They are not made again unasked."""


class Answering:
    def __init__(self, scan: Scan, scanner: Scanner, config: AgentConfig) -> None:
        self._scan, self._scanner, self._config = scan, scanner, config
        self._answers = scanner.answers.filter(version=scanner.version)

    def due(self) -> list[Sequence[UUID]]:
        """In random order, so that a scan which ends early has a fair sample."""
        settled = self._answers.filter(Q(state__in=ScanAnswer.GIVEN) | Q(scan=self._scan))
        left = self._scan.sessions.exclude(id__in=settled.values("session"))
        # These go last, or a few traces that always fail would end every scan at its start.
        failed = set(self._answers.filter(state=State.FAILED).values_list("session", flat=True))
        drawn = ScanScope(**self._scan.scope).drawn(left.values_list("id", flat=True))
        return [[each] for each in sorted(drawn, key=failed.__contains__)]

    def request(self, sessions: Sequence[UUID], *, small: bool = False) -> Request | None:
        return requests.about_trace(self._scanner, self._config, sessions[0], small=small)

    def begin(self, request: Request) -> None:
        self._write(request.sessions[0], State.ASKING, unseen=" ".join(request.excerpts[0].unseen))

    def store(self, request: Request, reply: str, output_tokens: int) -> None:
        verdict = replies.read_answer(reply, request.excerpts[0])
        # The row is gone if its session was deleted, or imported anew with other steps.
        if self._asking(request).update(**verdict._asdict(), output_tokens=output_tokens):
            answers.write_findings(self._scanner, self._answers.filter(session=request.sessions[0]))

    def fail(self, request: Request, cause: str) -> None:
        self._asking(request).update(state=State.FAILED, error=storable(cause))

    def note_unreadable(self, sessions: Sequence[UUID]) -> None:
        self._write(sessions[0], State.FAILED, error="Its trace is damaged, so it was not sent.")

    def recover(self) -> None:
        answers.fail_unanswered(self._scan.pk)

    def _write(self, session: UUID, state: str, error: str = "", unseen: str = "") -> None:
        fields = {"scan": self._scan, "state": state, "error": error, "unseen": unseen}
        version = self._scanner.version
        self._scanner.answers.update_or_create(version=version, session_id=session, defaults=fields)

    def _asking(self, request: Request) -> QuerySet[ScanAnswer]:
        return self._answers.filter(session=request.sessions[0], state=State.ASKING)


class Proposing:
    def __init__(self, scan: Scan, config: AgentConfig) -> None:
        self._scan, self._config = scan, config

    def due(self) -> list[Sequence[UUID]]:
        sample = ScanScope(**self._scan.scope).drawn(
            self._scan.sessions.values_list("id", flat=True)
        )
        return [] if self._scan.done else [sample]

    def request(self, sessions: Sequence[UUID], *, small: bool = False) -> Request | None:
        return requests.for_tags(self._config, sessions, small=small)

    def begin(self, request: Request) -> None:
        pass

    def store(self, request: Request, reply: str, output_tokens: int) -> None:
        TagProposal.objects.bulk_create(
            TagProposal(scan=self._scan, **each._asdict())
            for each in replies.read_tags(reply, request.excerpts)
        )

    def fail(self, request: Request, cause: str) -> None:
        """The scan's own error says it."""

    def note_unreadable(self, sessions: Sequence[UUID]) -> None:
        raise JobFailedError("The traces of the sample are damaged, so they were not sent.")

    def recover(self) -> None:
        raise JobFailedError(f"{answers.LOST} Ask again if you want the tags.")
