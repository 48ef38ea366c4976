"""Starting and stopping a scan, and telling how it stands."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from evaluations.analysis.trial_groups import Results, Scope
from evaluations.models import Scan
from evaluations.scanners import editing, job
from evaluations.scanners.amounts import Budget
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.scanners.quotes import Quote
from evaluations.scanners.scope import ScanScope
from evaluations.scanners.turn import budget_of, spent_by
from evaluations.text import counted


def start(quote: Quote, budget: Budget, user: User | None, *, by_workers: bool = True) -> Scan:
    """Only the quoted sessions are sent. To resume is to start again: answers are not asked twice.

    Without `by_workers`, the caller runs it with `job.run_here`.
    """
    budget.check(quote.config)
    if not quote.sessions:
        raise ScannerRefusedError(" ".join([quote.summary, *quote.notes]))
    if not budget.covers(quote.ceiling):
        raise ScannerRefusedError(f"The budget is too small. {quote.headroom}")
    try:
        with transaction.atomic():
            _make_way(quote, user)
            scan = Scan.objects.create(
                scanner=quote.scanner,
                model=quote.model,
                config=quote.config.model_dump(mode="json", exclude_defaults=True),
                scope=quote.scope.model_dump(mode="json", exclude_defaults=True),
                user=user,
                total=len(quote.sessions),
                budget_tokens=budget.tokens,
                budget_cost=budget.cost,
                cost=0 if quote.config.prices else None,
                waiting_since=timezone.now() if by_workers else None,
            )
            link = Scan.sessions.through
            link.objects.bulk_create(link(scan=scan, session_id=each) for each in quote.sessions)
    except IntegrityError:
        raise ScannerRefusedError("A session or the model was just deleted. Try again.") from None
    if by_workers:
        transaction.on_commit(lambda: job.JOB.send(scan.pk))
    return scan


def _make_way(quote: Quote, user: User | None) -> None:
    if not quote.scanner:
        if Scan.objects.unfinished().filter(scanner=None, user=user).exclude(job.abandoned()):
            raise ScannerRefusedError("Tags are being proposed for you. Wait for those first.")
        return
    scanner = editing.locked(quote.scanner)
    if editing.version_of(scanner, editing.config_of(scanner.model)) != quote.version:
        raise ScannerRefusedError(f"{scanner} has just been changed. Look at its cost again.")
    for earlier in scanner.scans.unfinished().filter(job.abandoned() | Q(stop_asked=True)):
        stop(earlier)
    if scanner.scans.unfinished().exists():
        raise ScannerRefusedError(f"{scanner} is scanning already. Wait for it, or stop it.")
    editing.adopt_version(scanner, quote.config)


def stop(scan: Scan) -> None:
    """The requests under way are paid for, so a live worker first stores their answers."""
    row = Scan.objects.unfinished().filter(pk=scan.pk)
    with transaction.atomic():
        row.update(stop_asked=True)
        idle = row.filter(Q(heard_at=None) | job.abandoned())
        if idle.update(state=Scan.State.DONE, ending=Scan.Ending.STOPPED, claim=F("claim") + 1):
            job.close(scan.pk)


@dataclass(frozen=True)
class Progress:
    scan: Scan
    scope: ScanScope | None
    """None if it is kept from the viewer."""

    @property
    def state(self) -> str:
        """`waiting`, `running`, `stopping`, `failed`, or how it ended."""
        scan = self.scan
        if not scan.is_unfinished:
            return scan.ending or "failed"
        if scan.stop_asked:
            return "stopping"
        return "running" if scan.state == Scan.State.RUNNING or scan.done else "waiting"

    @property
    def label(self) -> str:
        return self.scan.get_ending_display() or self.state.capitalize()

    @property
    def is_upper_bound(self) -> bool:
        """Requests that are under way, or gave no counts, are charged at their ceilings."""
        return self.scan.is_estimated or self.scan.in_flight > 0

    @property
    def spending(self) -> str:
        at_most = "at most " * self.is_upper_bound
        return f"Spent {at_most}{spent_by(self.scan)} of {budget_of(self.scan)}"

    def __str__(self) -> str:
        return f"{self.label}: {self.scan.done:,} of {counted(self.scan.total, 'trace')}"

    def as_data(self) -> dict[str, Any]:
        scan = self.scan
        return {
            "id": scan.pk,
            "scanner": scan.scanner and scan.scanner.name,
            "model": scan.config["name"],
            "scope": self.scope and self.scope.model_dump(mode="json"),
            "created_at": scan.created_at.isoformat(),
            "state": self.state,
            "done": scan.done,
            "total": scan.total,
            "budget": vars(budget_of(scan)),
            "spent": vars(spent_by(scan)),
            "spent_is_upper_bound": self.is_upper_bound,
            "error": scan.error,
        }


def progress_of(scans: QuerySet[Scan], viewer: User | None) -> list[Progress]:
    """A blind rater is not told others' scopes: a count of an agent's failures would tell."""
    blind = viewer if Results(Scope(viewer=viewer)).hidden else None
    return [
        Progress(scan, None if blind and scan.user_id != blind.pk else ScanScope(**scan.scope))
        for scan in scans.select_related("scanner")
    ]
