"""`deskcraft run`: following its trials, and printing what comes of them."""

import json
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

import click
from django.db.models import QuerySet

from deskcraft.cli.common import printable, say, site_address
from deskcraft.cli.progress import Progress
from deskcraft.launcher.temporary_workers import Workers
from evaluations.analysis.paper.table import paper_table
from evaluations.analysis.success_tables import causes, headline
from evaluations.analysis.table_text import as_text
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.catalog import pools
from evaluations.exports.jsonl import result_row
from evaluations.models import Assignment, Event, Session, Study
from evaluations.protocol.rules import is_superseded
from evaluations.sessions import planning, trials
from evaluations.sessions.remote import tokens
from evaluations.store import traces
from evaluations.studies import pooled_agents, runs, scheduler
from evaluations.text import counted

_POLL_SECONDS = 0.05
_POLLS_A_ROUND = 20
_OVER = (Assignment.Status.DONE, Assignment.Status.BROKEN)


def follow(run: Study, workers: Workers, site: str, *, as_json: bool) -> str:
    """Feeds the run until it is finished, or else says what hinders it."""
    over = run.assignments.filter(status__in=_OVER)
    live = run.own_sessions.filter(parent=None).exclude(stage="ended")
    total = run.assignments.count()
    with Progress(sys.stderr, transient=True) as bar:
        bar.report("Trials", over.count(), total)
        lines, notices = _Lines(run, bar, as_json), _Notices(bar, site)
        try:
            while True:
                workers.keep_up()
                # First, so that whatever has ended by now is settled below.
                is_idle = not live.exists()
                scheduler.feed_run(run)
                notices.tell_of(live)
                if (done := over.count()) != lines.taken:
                    lines.take(over.values_list("pk", flat=True))
                bar.report("Trials", done, total)
                if done == total:
                    return ""
                if is_idle and (hindrance := runs.why_stalled(run)):
                    lines.take(run.assignments.values_list("pk", flat=True))
                    return hindrance
                notices.tell_of_wait("" if live.exists() else _awaited(run))
                _await_an_end(live)
        finally:
            lines.flush()


def conclude(run: Study) -> None:
    """Prints the closing tables."""
    results = Results(Scope(studies=[run.name]))
    has_authors = run.rule_set == "benchmark"
    theirs = [replace(paper_table(results), statements=())] if has_authors else []
    for table in (*theirs, headline(results), causes(results, "agent")):
        if table.rows:
            say(f"\n{as_text(table).rstrip()}")
    retryable = sum(each.standing in trials.RETRIED for each in results.trials)
    if retryable and run.state == Study.State.CLOSED:
        say(f"\nWith --retry, the same command tries again what is still open: {retryable:,}.")
    address, is_up = site_address()
    link = f"{address}/results/?{urlencode({'study': run.name})}"
    say(f"\nResults: {link}{'' if is_up else ' (once `deskcraft up` runs)'}")
    say(f"      or: deskcraft report --study {run}{' --table paper' * has_authors}")


def cause_of(run: Study, *standings: str) -> str:
    """Of the latest trial that stands so. Empty if none does."""
    deciders = (each.decider for each in trials.planned_trials(run.assignments.all()).values())
    found = sorted((e for e in deciders if e.standing in standings), key=lambda e: e.created_at)
    return printable(_row(found[-1].id)["cause"]) if found else ""


def resuming(study: Study) -> str:
    planned = study.assignments.filter(kind__in=trials.KINDS)
    left = planned.filter(status__in=Assignment.UNFINISHED).count()
    noun = "run" if study.run_key else "study"
    total = counted(planned.count(), "trial")
    is_old = is_superseded(study.rule_set, planning.edition_of(study.governing))
    old = " It keeps the benchmark rules of 0.3." * is_old
    return f"Resuming the {noun} {study}: {left:,} of {total} unfinished.{old}"


def _awaited(run: Study) -> str:
    """Why its pool takes no session. Empty if it would, or if there is none."""
    full = (need for need in pooled_agents.needs(run).values() if not pools.capacity(need).free)
    return next(map(pools.why_waiting, full), "")


def _await_an_end(live: QuerySet[Session]) -> None:
    """But not for long, since a slot can also come free elsewhere."""
    these = Session.objects.filter(pk__in=list(live.values_list("pk", flat=True)[:100]))
    for _ in range(_POLLS_A_ROUND):
        time.sleep(_POLL_SECONDS)
        if these.filter(stage="ended").exists():
            return


class _Lines:
    """A line for each trial: text as it ends, and JSON in the planned order."""

    def __init__(self, run: Study, bar: Progress, as_json: bool) -> None:
        self._bar, self._as_json = bar, as_json
        self._unprinted = dict.fromkeys(run.assignments.order_by("pk").values_list("pk", flat=True))
        self._ready: set[int] = set()
        self.taken = 0

    def take(self, over: Iterable[int]) -> None:
        self.taken = len(over := set(over))
        self._ready = over & self._unprinted.keys()
        for pk in list(self._unprinted):
            if pk in self._ready:
                self._print(pk)
            elif self._as_json:
                break

    def flush(self) -> None:
        for pk in sorted(self._ready & self._unprinted.keys()):
            self._print(pk)

    def _print(self, pk: int) -> None:
        del self._unprinted[pk]
        work = Assignment.objects.filter(pk=pk)
        self._bar.clear()
        if trial := trials.planned_trials(work).get(pk):
            row = _row(trial.decider.id)
            click.echo(json.dumps(row) if self._as_json else _describe(row, trial))
        for refusal in work.exclude(refusal="").values_list("refusal", flat=True):
            say(f"Not run: {printable(refusal)}")


class _Notices:
    """What the user must hear of sessions that have yet to end."""

    def __init__(self, bar: Progress, site: str) -> None:
        self._bar, self._site = bar, site
        self._invited: set[UUID] = set()
        self._knows_desktop = False
        self._awaited = ""

    def tell_of_wait(self, cause: str) -> None:
        if cause and cause != self._awaited:
            self._bar.clear()
            say(f"Waiting. {cause}")
        self._awaited = cause

    def tell_of(self, live: QuerySet[Session]) -> None:
        if self._site:
            self._invite(live.order_by("created_at").values_list("id", "task__key"))
        if self._knows_desktop:
            return
        ready = Event.objects.filter(session__in=live, kind="desktop_ready")
        for body in ready.values_list("body", flat=True)[:1]:
            self._knows_desktop = True
            if json.loads(body).get("desktop", {}).get("acceleration") == "emulation":
                self._bar.clear()
                say("KVM is not usable, so the desktops are emulated and slow.")

    def _invite(self, live: Iterable[tuple[UUID, str]]) -> None:
        if new := {session: key for session, key in live if session not in self._invited}:
            self._bar.clear()
            for session, key in new.items():
                say(f"\nA remote agent can join {printable(key)}:")
                say(f"    {tokens.shell_line(self._site, session)}")
            say("\nPaste that line into another shell, then run: deskcraft agent observe\n")
            self._invited.update(new)


def _row(session_id: UUID) -> dict[str, Any]:
    return result_row(Session.objects.get(pk=session_id), traces.load_state(session_id))


def _describe(row: dict[str, Any], trial: trials.Trial) -> str:
    ending = row["end_reason"].replace("_", " ")
    cause, *traceback = row["cause"].split("\n")
    detail = cause or f"{counted(row['steps'], 'step')}, {ending}"
    if len(trial.attempts) > 1:
        detail += f"; {len(trial.attempts)} attempts"
    line = f"{trial.result or 'no result':<9} {row['task']}  ({detail})"
    return "\n    ".join(map(printable, [line, *traceback]))
