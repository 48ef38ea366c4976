"""One turn of a scan in one process: a few requests at once, within its budget.

Only the requests run in other threads. Each is charged the most that it could use before it is
sent, and its real counts afterwards, so the budget holds even if the process dies between the two.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from threading import Event
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError, transaction

from evaluations.agents.base import AgentConfigError, AgentError, CutShortError
from evaluations.agents.registry import create_asker
from evaluations.agents.shared.question import Answer, Asker
from evaluations.agents.shared.retrying import PaidTryError, TooLargeError
from evaluations.jobs.running import Claim, JobFailedError
from evaluations.models import Scan, Session
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import AgentConfig
from evaluations.scanners.amounts import Amount, Budget
from evaluations.scanners.purposes import Answering, Proposing, Purpose
from evaluations.scanners.replies import UnusableError
from evaluations.scanners.requests import Request
from evaluations.scanners.scope import sendable

MOST_FAILURES_IN_A_ROW = 5
GRACE_SECONDS = 20.0
"""After a stop, for the requests under way."""
POLL_SECONDS = 1.0
_CUT = "The scan was stopped during the request, which may have been billed."
_OUT_OF_ROOM = "The reply ran out of room at {:,} tokens. Lower the stored model’s effort."


def budget_of(scan: Scan) -> Budget:
    return Budget(scan.budget_tokens, scan.budget_cost)


def spent_by(scan: Scan) -> Amount:
    return Amount(scan.tokens, scan.cost)


@dataclass
class _Call:
    request: Request
    asker: Asker
    reserved: Amount
    is_second: bool
    cancel: Event = field(default_factory=Event)


class Turn:
    def __init__(self, scan: Scan, claim: Claim, must_leave: Callable[[], bool]) -> None:
        self._scan, self._claim, self._must_leave = scan, claim, must_leave
        self._config = AgentConfig.model_validate(scan.config)
        self._purpose: Purpose = (
            Answering(scan, scan.scanner, self._config)
            if scan.scanner
            else Proposing(scan, self._config)
        )
        self._at_once: int = settings.DESKCRAFT_SCAN_REQUESTS
        self._threads = ThreadPoolExecutor(self._at_once)
        self._calls: dict[Future[Answer], _Call] = {}
        self._idle_askers: list[Asker] = []
        self._due: deque[Sequence[UUID]] = deque()
        self._halted_at: float | None = None
        self._fault = ""

    def take(self, seconds: float) -> str:
        """How the scan ended. Empty if it has more to do. Raises `JobFailedError`."""
        if self._scan.in_flight:
            with transaction.atomic():
                self._claim.renew()
                self._purpose.recover()
            self._scan.refresh_from_db(fields=["in_flight", "is_estimated", "done"])
        self._due.extend(self._purpose.due())
        try:
            has_funds = self._ask_until(time.monotonic() + seconds)
        finally:
            for call in self._calls.values():
                call.cancel.set()
            self._threads.shutdown()
        if self._scan.stop_asked and (self._due or self._scan.failures_in_a_row):
            return Scan.Ending.STOPPED
        if self._fault:
            raise JobFailedError(self._fault)
        if not self._due:
            return Scan.Ending.FINISHED
        return "" if has_funds else Scan.Ending.BUDGET

    def _ask_until(self, deadline: float) -> bool:
        """False if the budget does not cover the next request."""
        has_asked = False
        while True:
            self._look_around()
            may_go_on = self._halted_at is None and not (has_asked and time.monotonic() > deadline)
            if may_go_on and self._due and len(self._calls) < self._room():
                if self._ask_next():
                    has_asked = True
                    continue
                if not self._calls:
                    return False
            if not self._calls:
                return True
            for future in wait(self._calls, POLL_SECONDS, FIRST_COMPLETED).done:
                self._settle(future)

    def _room(self) -> int:
        """One at a time until a call has worked, and so has shown what calls really use."""
        return self._at_once if self._scan.done and not self._scan.failures_in_a_row else 1

    def _look_around(self) -> None:
        scan = self._scan
        with transaction.atomic():
            self._claim.renew()
            scan.refresh_from_db(fields=["stop_asked", "model"])
        if scan.model_id is None and self._due:
            self._fault = f"Its model, {self._config.name}, was deleted."
        if self._halted_at is None and (scan.stop_asked or self._fault or self._must_leave()):
            self._halted_at = time.monotonic()
        is_late = self._halted_at is not None and time.monotonic() - self._halted_at > GRACE_SECONDS
        # A request that is being retried would send a withdrawn rater's words again.
        allowed = _allowed([s for call in self._calls.values() for s in call.request.sessions])
        for call in self._calls.values():
            if is_late or not allowed.issuperset(call.request.sessions):
                call.cancel.set()

    def _ask_next(self) -> bool:
        """False if the budget does not cover it."""
        request = self._purpose.request(self._due[0])
        if request and not self._is_covered(request):
            return False
        sessions = self._due.popleft()
        if not (request and self._send(request, is_second=False)):
            with transaction.atomic():
                self._claim.renew(done=self._scan.done + len(sessions))
                if not request and _allowed(sessions):
                    self._purpose.note_unreadable(sessions)
        return True

    def _ceiling(self, request: Request) -> Amount:
        return Amount.at_most(request.ceiling, self._config.prices) * self._scan.overrun

    def _is_covered(self, request: Request) -> bool:
        return budget_of(self._scan).covers(spent_by(self._scan) + self._ceiling(request))

    def _send(self, request: Request, *, is_second: bool) -> bool:
        """False if a session of it has just been withdrawn or deleted."""
        reserved = self._ceiling(request)
        call = _Call(request, self._asker(), reserved, is_second)
        before = self._ledger()
        try:
            with transaction.atomic():
                self._claim.renew()
                if not _allowed(request.sessions).issuperset(request.sessions):
                    return False
                self._purpose.begin(request)
                self._charge(reserved, in_flight=self._scan.in_flight + 1)
        except IntegrityError:
            self._claim.renew(**before)
            return False
        self._calls[self._threads.submit(call.asker.ask, request.question, call.cancel)] = call
        return True

    def _asker(self) -> Asker:
        """A client serves one request at a time."""
        try:
            return self._idle_askers.pop() if self._idle_askers else create_asker(self._config)
        except AgentConfigError as error:
            raise JobFailedError(str(error)) from None

    def _settle(self, future: Future[Answer]) -> None:
        call = self._calls.pop(future)
        self._idle_askers.append(call.asker)
        request, again = call.request, None
        try:
            answer = future.result()
            usage = answer.usage
            with transaction.atomic():
                self._claim.renew()
                self._purpose.store(request, answer.text, usage.output_tokens)
                self._pay(call, usage)
                self._count(request, failures_in_a_row=0)
            return
        except UnusableError as error:
            cause, again = f"The reply could not be used. {error}", request.repeated(str(error))
            if usage.output_tokens >= request.longest_reply:
                cause, again = _OUT_OF_ROOM.format(request.longest_reply), None
        except PaidTryError as error:
            cause, usage, again = str(error), error.usage, request
        except TooLargeError as error:
            cause, usage = str(error), error.usage
            again = self._purpose.request(request.sessions, small=True)
        except AgentError as error:
            cause, usage = str(error), error.usage
        except CutShortError as error:
            cause, usage = _CUT, error.usage
        with transaction.atomic():
            self._pay(call, usage)
            self._purpose.fail(request, cause)
        may_repeat = not (call.is_second or call.cancel.is_set()) and self._halted_at is None
        if not (
            again and may_repeat and self._is_covered(again) and self._send(again, is_second=True)
        ):
            self._give_up(request, cause)

    def _give_up(self, request: Request, cause: str) -> None:
        failures = self._scan.failures_in_a_row + 1
        self._count(request, failures_in_a_row=failures)
        if not self._scan.scanner_id:
            self._fault = cause
        elif failures >= MOST_FAILURES_IN_A_ROW:
            self._fault = f"{failures} calls in a row failed. The last: {cause}"

    def _count(self, request: Request, **fields: Any) -> None:
        self._claim.renew(done=self._scan.done + len(request.sessions), **fields)

    def _pay(self, call: _Call, usage: Usage) -> None:
        """A try that may have been billed, and lacks some counts, stays charged at its ceiling."""
        scan, ceiling = self._scan, call.request.ceiling
        counted = Amount.of(usage, self._config.prices)
        self._charge(
            call.reserved if usage.has_gaps and counted.tokens < call.reserved.tokens else counted,
            less=call.reserved,
            in_flight=scan.in_flight - 1,
            is_estimated=scan.is_estimated or usage.has_gaps,
            # A server may count screens far more dearly than others, or ignore a reply's limit.
            overrun=max(
                scan.overrun,
                usage.all_input_tokens / ceiling.input_tokens,
                usage.output_tokens / ceiling.output_tokens,
            ),
        )

    def _charge(self, amount: Amount, less: Amount | None = None, **fields: Any) -> None:
        spent = spent_by(self._scan) + amount
        spent = spent + less * -1 if less else spent
        self._claim.renew(tokens=spent.tokens, cost=spent.cost, **fields)

    def _ledger(self) -> dict[str, Any]:
        return {name: getattr(self._scan, name) for name in ("tokens", "cost", "in_flight")}


def _allowed(sessions: Sequence[UUID]) -> set[UUID]:
    if not sessions:
        return set()
    return set(sendable(Session.objects.filter(id__in=sessions)).values_list("id", flat=True))
