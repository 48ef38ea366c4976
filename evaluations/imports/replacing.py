"""Storing an import in place of the one of its name. The caller makes it one transaction."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import UUID, uuid4

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from evaluations.imports import judgements, labels, pseudonyms, removal, studies
from evaluations.imports.batch import Batch, Body, Incoming
from evaluations.imports.limits import in_parts
from evaluations.imports.matching import Pair, Pairing, digest_of
from evaluations.models import (
    Assignment,
    Event,
    Finding,
    Import,
    ImportEntry,
    ScanAnswer,
    Session,
    Study,
)
from evaluations.sessions import stored_files

_TRACES_AT_ONCE = 50


def replace(batch: Batch, pairing: Pairing, source: str, user: User | None) -> set[str]:
    """Gives the files that may be unused now."""
    report = batch.report
    owner, _ = Import.objects.update_or_create(
        name=report.name,
        defaults={
            "source": source,
            "format": report.format,
            "digest": digest_of(batch.results),
            "study": _study(batch),
            "imported_at": timezone.now(),
            "inferred": False,
            "removed": False,
        },
    )
    if user and not batch.earlier:
        Import.objects.filter(pk=owner.pk).update(user=user)
    batch.tasks.save()
    writer = _Writer(batch, pairing, owner)
    for part in in_parts(pairing.pairs, _TRACES_AT_ONCE):
        writer.write(part)
    if writer.elsewhere:
        stay = f"{writer.elsewhere:,} stored earlier did not move to this study."
        report.warn(report.study, stay)
    removal.reinstate(
        [each.entry.session for each in pairing.pairs if each.entry and each.entry.aside]
    )
    _, unused = removal.detach(owner, [each.session for each in pairing.leaving])
    if report.format == "jsonl" or batch.comparisons:
        judgements.restore(
            batch, owner, [(each.session, each.result) for each in pairing.pairs if each.session]
        )
    removal.delete_leftovers(sessions_changed=bool(report.removed or report.changed))
    return unused | writer.unused


def _study(batch: Batch) -> Study | None:
    if not batch.report.study:
        return None
    like = next((each.line.study_details for each in batch.results if each.line), None)
    return studies.to_review(batch.report.study, like)


class _Writer:
    def __init__(self, batch: Batch, pairing: Pairing, owner: Import) -> None:
        self._batch, self._stored, self._owner = batch, pairing.stored, owner
        self._copies: dict[str, Study] = {}
        self.elsewhere = 0
        self.unused: set[str] = set()

    def write(self, pairs: list[Pair]) -> None:
        moving = self._moving(pairs)
        # A folder's or a table's plan names its study.
        written = [
            each
            for each in pairs
            if each.is_rewritten or (each.entry and each.session in moving and not each.result.line)
        ]
        self._name_new(pairs)
        if written:
            self._write_sessions(written, moving)
        if moving:
            Session.objects.filter(pk__in=moving).update(study=self._owner.study)
        self._write_entries(pairs)

    def _moving(self, pairs: list[Pair]) -> set[UUID]:
        """A session leaves one study for another only if nothing there depends on it."""
        if not (study := self._owner.study_id):
            return set()
        now = {each.session: self._stored[each.session]["study"] for each in pairs if each.session}
        moving = {session for session, where in now.items() if where is None}
        others = [session for session, where in now.items() if where not in (None, study)]
        if others and self._batch.options.study:
            free = Session.objects.filter(
                pk__in=removal.effects_of(self._owner, others).deleted,
                judgings=None,
                assignment=None,
            )
            free = free.exclude(pk__in=Assignment.objects.filter(other__in=others).values("other"))
            moving.update(free.values_list("pk", flat=True))
            self.elsewhere += len(set(others) - moving)
        return moving

    def _name_new(self, pairs: list[Pair]) -> None:
        """A run gets the same id in every installation, unless its corrected self has that."""
        new = [each for each in pairs if not each.session]
        wanted = Session.objects.filter(
            pk__in=[each.result.identity for each in new if each.result.identity]
        )
        taken = set(wanted.values_list("pk", flat=True))
        for each in new:
            identity = each.result.identity
            each.session = identity if identity and identity not in taken else uuid4()

    def _write_sessions(self, pairs: list[Pair], moving: set[UUID]) -> None:
        again = [each.session for each in pairs if each.session and each.session in self._stored]
        marks = labels.marks_of(again)
        if again:
            self.unused |= (
                stored_files.named_by(Session.objects.filter(pk__in=again)) - self._batch.files
            )
            Event.objects.filter(session__in=again).delete()
            # What a model said of the earlier trace is no answer about this one.
            changed = [
                each.session for each in pairs if each.is_rewritten and each.session in again
            ]
            ScanAnswer.objects.filter(session__in=changed).delete()
            Finding.objects.filter(session__in=changed, source=Finding.Source.SCANNER).delete()
        rows: dict[tuple[str, ...], list[Session]] = {}
        events: list[Event] = []
        for each in pairs:
            assert each.session
            body = self._batch.body_of(each.result)
            study, study_name = self._study_of(each, moving)
            columns = body.columns | {"task": each.result.task, "study_id": study}
            if line := each.result.line:
                columns["rater"] = pseudonyms.account_for(line.rater) if line.rater else None
            session = Session(id=each.session, **{"trial": each.session} | columns)
            rows.setdefault(tuple(columns), []).append(session)
            events += _events(each.session, body, "" if line else study_name)
        for names, sessions in rows.items():
            Session.objects.bulk_create(
                sessions, update_conflicts=True, unique_fields=["id"], update_fields=list(names)
            )
        Event.objects.bulk_create(events)
        for each in pairs:
            if each.session in marks and (lost := labels.move(each.session, marks[each.session])):
                gone = f"{lost:,} of its labels were on steps that it no longer has."
                self._batch.report.warn(each.result.place, gone)
        self._follow_corrections([each for each in pairs if each.session in self._stored])

    def _study_of(self, pair: Pair, moving: set[UUID]) -> tuple[int | None, str]:
        if pair.session in self._stored and pair.session not in moving:
            stored = self._stored[pair.session]
            return stored["study"], stored["study__name"] or ""
        study, line = self._owner.study, pair.result.line
        if not study and line and line.study_details:
            if (design := line.study_details.model_dump_json()) not in self._copies:
                self._copies[design] = studies.copy_of(line.study_details)
            study = self._copies[design]
        return (study.pk, study.name) if study else (None, "")

    def _follow_corrections(self, pairs: list[Pair]) -> None:
        """Who is compared with whom follows from agents and tasks, and is worked out again."""
        changed = {
            each.session: each.result.task
            for each in pairs
            if each.session
            and (stored := self._stored[each.session])["study"]
            and (stored["task"], stored["agent"])
            != (each.result.task.pk, each.result.shown["agent"])
        }
        if not changed:
            return
        work = Assignment.objects.filter(Q(subject__in=changed) | Q(other__in=changed))
        work.filter(kind=Assignment.Kind.COMPARISON, status=Assignment.Status.OPEN).delete()
        for pk, subject in list(work.filter(subject__in=changed).values_list("pk", "subject")):
            Assignment.objects.filter(pk=pk).update(task=changed[subject])

    def _write_entries(self, pairs: list[Pair]) -> None:
        fresh = [each for each in pairs if not self._is_entered(each)]
        if superseded := [each.entry.pk for each in fresh if each.entry]:
            ImportEntry.objects.filter(pk__in=superseded).delete()
        ImportEntry.objects.bulk_create(
            ImportEntry(owner=self._owner, session_id=each.session, **_entry(each.result))
            for each in fresh
            if each.session
        )
        for each in pairs:
            stored, line = self._stored.get(each.session or UUID(int=0)), each.result.line
            # A later export knows more than the one that brought the session.
            if stored and line and line.trial and not each.entry:
                latest = {"trial": line.trial, "off_brief": line.off_brief}
                if any(stored[name] != value for name, value in latest.items()):
                    Session.objects.filter(pk=stored["pk"]).update(**latest, derived_version=0)

    def _is_entered(self, pair: Pair) -> bool:
        entry = pair.entry
        if not entry or entry.aside or entry.owner != self._owner.pk:
            return False
        return all(getattr(entry, name) == value for name, value in _entry(pair.result).items())


def _entry(result: Incoming) -> dict[str, Any]:
    names = ("identity", "keys", "content", "fingerprint", "task_says")
    return {name: getattr(result, name) for name in names}


def _events(session: UUID, body: Body, study: str) -> Iterator[Event]:
    for seq, (kind, text) in enumerate(body.events, 1):
        stored = _in_study(text, study) if study and seq == 1 else text
        yield Event(session_id=session, seq=seq, kind=kind, body=stored)


def _in_study(first_event: str, study: str) -> str:
    event = json.loads(first_event)
    event["plan"]["study"] = study
    return json.dumps(event, separators=(",", ":"))
