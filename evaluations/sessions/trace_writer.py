"""The lease holder's end of the trace."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import reduce
from itertools import count
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evaluations import models, stalls
from evaluations.accounts.people import person_named
from evaluations.guardrails.secret_pieces import hide_pieces, may_type_a_secret
from evaluations.guardrails.secrets import Vault
from evaluations.protocol.commands import Command, CommandRefusedError, apply_command
from evaluations.protocol.events import Event, SessionEnded, StepTaken, UserReplaced
from evaluations.protocol.fold import advance, fold
from evaluations.protocol.moves import abort
from evaluations.protocol.state import State
from evaluations.sessions.lease import Lease, brief_transaction, with_database
from evaluations.store import derived_rows, pubsub, traces
from evaluations.users.base import Line

Status = models.Command.Status


def pending_rows(session_id: UUID) -> QuerySet[models.Command]:
    pending = models.Command.objects.filter(session_id=session_id, status=Status.PENDING)
    return pending.order_by("id")


def read_command(row: models.Command) -> Command:
    return Command.model_validate(json.loads(row.body))


class TraceWriter:
    """Appends under the lease's fence, and keeps the fold up to date."""

    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self._stalls = stalls.current()
        events = list(traces.read_events(lease.session_id))
        self.state = fold(events)
        self.vault = Vault(self.state.plan.policy.secrets)
        # Someone else's machine may still hold one from an earlier session.
        self.vault.may_be_on_desktop = self.state.plan.desktop.backend == "attach"
        self.events: list[Event] = []
        self.steps: list[StepTaken] = []
        self.dialogue: list[Line] = []
        self._noted: set[str] = set()
        self._remember(events)

    def now(self) -> datetime:
        """The time by the fold's clocks, which hear of a stall only with the next event."""
        return timezone.now() - timedelta(seconds=self._stalls.seconds - self._stalls.recorded)

    def append(self, *events: Event) -> None:
        self._commit(events)

    def append_unless_commanded(self, *events: Event) -> bool:
        """Append nothing if a command is waiting: no action starts once one is acknowledged."""
        return self._commit(events, yield_to_commands=True)

    def apply_pending_commands(self, before_each: Callable[[], None] = lambda: None) -> None:
        for row in with_database(lambda: list(pending_rows(self.lease.session_id))):
            if self.state.end:
                return
            before_each()
            # The web server has redacted it only if it was given the secrets too.
            command = self.vault.redact(read_command(row))
            row.body = traces.to_text(command)
            try:
                events = apply_command(self.state, command)
            except CommandRefusedError as refusal:
                row.status, row.refusal = Status.REFUSED, str(refusal)
                events = []
            else:
                row.status = Status.APPLIED
            self._commit(events, settled=row)

    def abort(self, end: SessionEnded) -> None:
        self.append(*abort(self.state, end))

    def note_file(self, name: str) -> None:
        """Under the fence too, so that a worker that has lost the session stores nothing new."""

        def store() -> None:
            with brief_transaction():
                self.lease.renew()
                models.FileNote.objects.create(session_id=self.lease.session_id, name=name)

        if name not in self._noted:
            with_database(store)
            self._noted.add(name)

    def _remember(self, events: Sequence[Event]) -> None:
        self.events.extend(events)
        self.steps.extend(event for event in events if isinstance(event, StepTaken))
        self.dialogue.extend(event for event in events if isinstance(event, Line))
        self.vault.may_be_on_desktop |= any(map(may_type_a_secret, events))

    def _commit(
        self,
        drafts: Sequence[Event],
        *,
        yield_to_commands: bool = False,
        settled: models.Command | None = None,
    ) -> bool:
        stalled = self._stalls.seconds - self._stalls.recorded
        redacted = list(hide_pieces(self.vault.redact(drafts), self.vault))
        events = traces.stamp(redacted, after=self.state.seq, stalled=stalled)
        state = reduce(advance, events, self.state)
        tries = count()

        def store() -> bool:
            # A commit can go through and its answer be lost.
            is_stored = next(tries) > 0 and self._is_stored(state)
            return is_stored or self._store(events, state, yield_to_commands, settled)

        if not with_database(store):
            return False
        self._stalls.recorded += stalled if events else 0
        self.state = state
        self._remember(events)
        pubsub.publish(pubsub.changes_channel(self.lease.session_id))
        if events and state.end:
            derived_rows.write_or_leave_due(self.lease.session_id)
        return True

    def _is_stored(self, state: State) -> bool:
        self.lease.renew()
        row = models.Session.objects.filter(id=self.lease.session_id, last_seq=state.seq)
        return state.seq > self.state.seq and row.exists()

    def _store(
        self,
        events: Sequence[Event],
        state: State,
        yield_to_commands: bool,
        settled: models.Command | None,
    ) -> bool:
        session_id = self.lease.session_id
        with brief_transaction():
            # First, because it locks the row against a command that is being stored.
            self.lease.renew(**traces.summary(state))
            if yield_to_commands and pending_rows(session_id).exists():
                transaction.set_rollback(True)
                return False
            traces.insert(session_id, events)
            for seated in (event for event in events if isinstance(event, UserReplaced)):
                self.lease.renew(rater=person_named(seated.actor))
            if settled:
                settled.save(update_fields=["status", "refusal", "body"])
            if state.end:
                pending_rows(session_id).update(
                    status=Status.REFUSED, refusal="The session has ended."
                )
        return True
