"""Which stored session each result is, and so what an import would change."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from evaluations.imports import removal
from evaluations.imports.batch import SHOWN, Batch, Incoming
from evaluations.imports.limits import in_parts
from evaluations.imports.session_validation import UNFINISHED
from evaluations.imports.tasks import digest
from evaluations.models import Import, ImportEntry, Session

BEGUN = "begun "
"""Opens the key of a run that was imported before it had ended."""
_NAMES = {"working_seconds": "seconds", "app_type": "app type", "user_kind": "user"}


class Entry(NamedTuple):
    pk: int
    session: UUID
    owner: int
    identity: UUID | None
    keys: list[str]
    content: str
    fingerprint: str
    task_says: list[str]
    aside: bool


@dataclass
class Pair:
    result: Incoming
    session: UUID | None = None
    entry: Entry | None = None
    """The one that it takes the place of. With none, it joins a session of another import's."""

    @property
    def is_rewritten(self) -> bool:
        return not self.session or bool(
            self.entry and self.entry.fingerprint != self.result.fingerprint
        )


@dataclass
class Pairing:
    pairs: list[Pair]
    leaving: list[Entry]
    stored: dict[UUID, dict[str, Any]] = field(default_factory=dict)
    """What is stored of each session that either names."""


def pair(batch: Batch) -> Pairing:
    """Fills in the batch's report."""
    own = _entries(ImportEntry.objects.filter(owner=batch.earlier)) if batch.earlier else []
    others = ImportEntry.objects.exclude(owner=batch.earlier or 0)
    unclaimed = _entries(others.filter(Q(owner__inferred=True) | Q(aside=True)))
    pairs = _by_identity(batch, own, unclaimed)
    unfinished = ImportEntry.objects.filter(session__end_reason=UNFINISHED, session__ratings=None)
    _by_keys(pairs, own, unclaimed, _entries(unfinished))
    staying = {each.session for each in pairs}
    pairing = Pairing(pairs, [each for each in own if each.session not in staying])
    columns = ("pk", "task", "task__key", "study", "study__name", "trial", "off_brief", *SHOWN)
    for part in in_parts([*filter(None, staying), *(each.session for each in pairing.leaving)]):
        rows = Session.objects.filter(pk__in=part).values(*columns)
        pairing.stored |= {row["pk"]: row for row in rows}
    _report(batch, pairing, own)
    return pairing


def digest_of(results: Sequence[Incoming]) -> str:
    return digest(sorted(each.content for each in results))


def _entries(entries: QuerySet[ImportEntry]) -> list[Entry]:
    return list(map(Entry._make, entries.order_by("pk").values_list(*Entry._fields)))


def _by_identity(batch: Batch, own: list[Entry], unclaimed: list[Entry]) -> list[Pair]:
    known: dict[UUID | None, UUID] = {}
    for part in in_parts([each.identity for each in batch.results if each.identity]):
        known.update(
            ImportEntry.objects.filter(identity__in=part).values_list("identity", "session")
        )
    known.update((each.identity, each.session) for each in own if each.identity)
    originals: set[UUID] = set()
    for part in in_parts([each.original for each in batch.results if each.original]):
        originals.update(Session.objects.filter(pk__in=part).values_list("pk", flat=True))
    entries = {each.session: each for each in (*unclaimed, *own)}
    pairs, taken = [], set()
    for result in batch.results:
        session = result.original if result.original in originals else None
        session = session or (None if result.line else known.get(result.identity))
        if session in taken:
            batch.report.already_stored += 1
        elif session:
            taken.add(session)
            pairs.append(Pair(result, session, entries.get(session)))
        else:
            pairs.append(Pair(result))
    return pairs


def _by_keys(
    pairs: list[Pair], own: list[Entry], unclaimed: list[Entry], unfinished: list[Entry]
) -> None:
    """Every result tries its strongest key before any result tries a weaker one."""
    near: dict[str, deque[Entry]] = defaultdict(deque)
    far: dict[str, deque[Entry]] = defaultdict(deque)
    for index, entries, begun in (
        (near, own, False),
        (far, unclaimed, False),
        (far, unfinished, True),
    ):
        for entry in entries:
            for text in entry.keys:
                if text.startswith(BEGUN) == begun:
                    index[text].append(entry)
    taken = {each.session for each in pairs}
    for level in range(max((len(each.result.sought) for each in pairs), default=0)):
        for each in pairs:
            sought = each.result.sought
            if each.session or level >= len(sought) or not (key := sought[level]):
                continue
            for queue in (near.get(key.text), far.get(key.text) if key.anywhere else None):
                while queue and not each.session:
                    if (entry := queue.popleft()).session not in taken:
                        each.session, each.entry = entry.session, entry
                        taken.add(entry.session)


def _report(batch: Batch, pairing: Pairing, own: list[Entry]) -> None:
    report, earlier = batch.report, batch.earlier
    for held in own:
        if not held.aside and (row := pairing.stored.get(held.session)):
            report.agents_before.setdefault(row["agent"], Counter())[row["outcome"]] += 1
    for each in pairing.pairs:
        result, entry = each.result, each.entry
        report.agents.setdefault(result.shown["agent"], Counter())[result.shown["outcome"]] += 1
        report.without_task += result.task.pack.placeholder
        if not each.session or (entry and entry.aside):
            report.imported += 1
            if entry or report.replaces:
                words = "Back, with its ratings" if entry else "New"
                report.note_change(
                    result.place, f"{words}: {_title(result.task.key, result.shown)}"
                )
        elif entry and (changes := list(_changes(result, entry, pairing.stored[entry.session]))):
            report.changed += 1
            report.note_change(result.place, f"{result.task.key}: {', '.join(changes)}")
        else:
            report.already_stored += 1
    leaving = [each.session for each in pairing.leaving if not each.aside]
    effects = removal.effects_of(earlier, leaving) if earlier else removal.RemovalEffects()
    report.removed, report.set_aside = len(leaving), len(effects.judged)
    for session in leaving:
        row = pairing.stored[session]
        words = "Set aside, with its ratings" if session in effects.judged else "Removed"
        report.note_change("no longer there", f"{words}: {_title(row['task__key'], row)}")
    _note_other_imports(batch, pairing)


def _title(task: str, row: dict[str, Any]) -> str:
    return f"{task} by {row['agent']}, {row['outcome']}"


def _changes(result: Incoming, entry: Entry, stored: dict[str, Any]) -> Iterator[str]:
    if entry.fingerprint == result.fingerprint and entry.content == result.content:
        return
    before, after = stored | {"task": stored["task__key"]}, result.shown | {"task": result.task.key}
    differing = [name for name in ("task", *SHOWN) if _shown(before[name]) != _shown(after[name])]
    for name in differing:
        yield f"{_NAMES.get(name, name)} {_shown(before[name])} → {_shown(after[name])}"
    if not differing and entry.content not in ("", result.content):
        yield "its details"


def _shown(value: object) -> str:
    if value in (None, ""):
        return "none"
    return f"{value:.10g}" if isinstance(value, float | int) else str(value)


def _note_other_imports(batch: Batch, pairing: Pairing) -> None:
    report, others = batch.report, Import.objects.exclude(name=batch.report.name)
    moved = Counter(
        each.entry.owner for each in pairing.pairs if each.entry and not each.entry.aside
    )
    for other in others.filter(pk__in=moved):
        left = other.entries.filter(aside=False).count() - moved[other.pk]
        rest = f" Remove it if its other {left:,} should not count." * bool(left)
        report.warn(
            other.name, f"This import takes over {moved[other.pk]:,} of its sessions.{rest}"
        )
    if joined := sum(1 for each in pairing.pairs if each.session and not each.entry):
        report.warn(
            report.name, f"Another import also holds {joined:,} of these. Each counts once."
        )
    elif report.imported:
        for twin in others.filter(digest=digest_of(batch.results), removed=False):
            report.warn(twin.name, "That import has the very same results, and both count.")
