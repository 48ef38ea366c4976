"""Other harnesses' results as sessions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, get_args
from uuid import UUID, uuid5

from evaluations.catalog import library
from evaluations.imports import folders, session_validation
from evaluations.imports.batch import Batch, Incoming, Key
from evaluations.imports.cells import plain
from evaluations.imports.errors import BadResultError, ImportRefusedError, quoted
from evaluations.imports.folder_traces import recorded_phases, trace_of
from evaluations.imports.folders import Notes
from evaluations.imports.layouts import Layout, is_trial
from evaluations.imports.matching import BEGUN
from evaluations.imports.sheets import Sheet
from evaluations.imports.sources import Source
from evaluations.imports.step_limits import StepLimits
from evaluations.imports.tables import Result, Table, find_table
from evaluations.imports.tasks import TaskOutline, digest
from evaluations.models import Session, Task
from evaluations.packs import PackError
from evaluations.protocol import events as ev
from evaluations.protocol.plan import AgentConfig, Phase, Plan, UserKind
from evaluations.protocol.policy import Policy
from evaluations.store import traces

_NAMESPACE = UUID("6f0c5d0e-3b0b-4c56-9a53-1d7e0c8f42b1")


def read_folders(source: Source, found: list[str], batch: Batch) -> None:
    batch.report.format = "folder"
    logs, summaries = folders.split_results_and_summaries(source, found)
    paths = {folder: (*source.above, *folder.split("/")[:-1]) for folder in logs}
    layout = Layout(list(paths.values()), batch.options.layout, batch.tasks.is_stored)
    notes, step_limits = Notes(source, layout, summaries), StepLimits(source)
    trials: dict[str, list[object]] = defaultdict(list)
    for folder in batch.counted(logs, len(logs)):
        place = folder.rstrip("/") or source.above[-1]
        with batch.report.attempt(place):
            run = folders.read_run(source, folder, logs[folder], layout.names(paths[folder]))
            run.agent = batch.options.agent or run.agent
            run.is_out_of_steps = step_limits.was_reached(run)
            trial = [run.trial, *filter(is_trial, folder.split("/"))]
            identity, original = _identity(run, trial, trials), _original(run)
            ran_here = original and Session.objects.filter(pk=original, imported_from="").exists()
            if ran_here or identity in batch.identities:
                batch.report.already_stored += 1
                continue
            result, events = _run_as_result(run, place, source, batch)
            result.identity, result.original = identity, original
            result.sought, result.keys = _keys(
                run, paths[folder], renamed=bool(batch.options.agent)
            )
            batch.add(result, events)
            notes.add(folder, place, run)
    notes.tell(batch.report)


def _identity(run: folders.Run, trial: object, trials: dict[str, list[object]]) -> UUID | None:
    """An equal log is a copy, except in another trial. With no times, it may be a repeat."""
    if not any(row.at for row in run.rows):
        return None
    log = [row.data for row in run.rows]
    # A zip of the model's own folder has only the last part of a name such as Qwen/Qwen3.
    model = run.agent.rpartition("/")[2]
    seen = trials[same := digest([model, run.domain, run.key, run.score, run.crash, log])]
    seen += [trial] * (trial not in seen)
    return uuid5(_NAMESPACE, f"folder {same} {seen.index(trial) + 1}")


def _keys(
    run: folders.Run, path: tuple[str, ...], *, renamed: bool
) -> tuple[list[Key | None], list[str]]:
    """To look for, and to be found by. A session stays for as long as the agent's actions do.

    They use the path as it is, which does not change when it is understood otherwise.
    """
    *_, above, _, _ = ("", "", "", *path)
    tail = [run.domain, run.key] if run.ours else list(path[-2:])
    acts = [[row.get("stamp"), row.get("action")] for row in run.rows if row.step]
    is_timed, models = any(row.at for row in run.rows), (run.agent.rpartition("/")[2], above)
    done, first = digest(acts), digest(acts[:1])
    sought: list[Key | None] = [Key(_key(each, tail, done, run.score), True) for each in models]
    sought += [Key(_key(each, tail, done), True) if acts else None for each in models]
    sought.append(Key(_key(tail, done), is_timed and renamed) if acts else None)
    keys = [each.text for each in sought if each]
    begun = [BEGUN + _key(each, tail, first) for each in models]
    slots = [_key(run.agent, run.domain, run.key, run.trial), _key(run.domain, run.key, run.trial)]
    is_unfinished = run.score is None and not run.crash
    sought += [Key(each, True) if is_timed else None for each in begun]
    sought += map(Key, slots)
    keys += begun * (is_unfinished and is_timed) + slots * (not run.rows)
    return sought, list(dict.fromkeys(keys))


def _key(*parts: object) -> str:
    return digest(parts)[:24]


def read_sheets(sheets: list[Sheet], name: str, batch: Batch) -> None:
    batch.report.format = "table"
    if batch.options.layout:
        raise ImportRefusedError("a layout is for result folders, and this is a table")
    tables = list(_tables(sheets, name, batch))
    rows = [(table, *row) for table in tables for row in table.rows]
    if not rows:
        raise ImportRefusedError("it has no rows under its header")
    seen: Counter[str] = Counter()
    for table, number, row in batch.counted(rows, len(rows)):
        place = f"{table.name}, row {number}" if len(sheets) > 1 else f"row {number}"
        with batch.report.attempt(place):
            result = table.result(row, batch.options.agent)
            seen[identity := digest(result.identity)] += 1
            exact = uuid5(_NAMESPACE, f"table {identity} {seen[identity]}")
            incoming, events = _row_as_result(result, place, name, batch)
            # Equal rows of two tables are two results, so only its own file may claim a row.
            incoming.sought = [
                Key(_key(name, exact), anywhere=True),
                Key(_key(identity)),
                Key(_key(result.key, result.agent, result.repeat)),
                Key(_key(result.key, result.agent)),
                Key(_key(result.key)),
            ]
            incoming.keys = [each.text for each in incoming.sought if each]
            batch.add(incoming, events)
    _note_spellings(name, batch)


def _note_spellings(name: str, batch: Batch) -> None:
    spellings = defaultdict(list)
    for agent in dict.fromkeys(each.shown["agent"] for each in batch.results):
        spellings[plain(agent).casefold().rstrip(".\ufffd")].append(quoted(agent))
    for alike in spellings.values():
        if len(alike) > 1:
            batch.report.warn(name, f"{' and '.join(alike)} count as different agents.")


def _tables(sheets: list[Sheet], name: str, batch: Batch) -> Iterator[Table]:
    found = [(sheet, find_table(sheet)) for sheet in sheets]
    if not any(table for _, table in found):
        raise ImportRefusedError(
            "no row names a column for the task (such as task_id) "
            "and one for the outcome (such as completed, success or score)"
        )
    for sheet, table in found:
        if table is None and sheet.rows:
            batch.report.warn(sheet.name, "This sheet has no table of results.")
        elif table:
            if sheet.doubt:
                batch.report.warn(name, sheet.doubt)
            if others := ", ".join(table.other_columns):
                batch.report.warn(sheet.name or name, f"Kept only as details: {others}.")
            if sums := ", ".join(f"row {number}" for number in table.rows_of_sums):
                batch.report.warn(sheet.name or name, f"Left out as totals: {sums}.")
            yield table


def _original(run: folders.Run) -> UUID | None:
    """The session that the folder is an export of."""
    try:
        return UUID(str((run.ours or {}).get("session")))
    except ValueError:
        return None


def _run_as_result(
    run: folders.Run, place: str, source: Source, batch: Batch
) -> tuple[Incoming, list[ev.Event]]:
    stored = batch.tasks.named(run.key, run.domain)
    if stored and stored.phases < run.phase_count:
        run.warnings.append(f"It has more phases than its namesake in {stored.pack}.")
        stored = None
    phases = recorded_phases(run)
    level = re.match("(L[123])_", run.key)
    outline = TaskOutline(
        key=run.key,
        title=run.first_words[:200],
        domain=run.domain,
        difficulty=level[1] if level else "",
        interactive=run.interactive,
        phases=len(phases),
    )
    task = stored or batch.tasks.placeholder_for(outline, telling=["domain"])
    known = _from_task(stored) if stored else {"phases": phases, "interactive": run.interactive}
    user = "model" if run.interactive else "script"
    if run.ours and run.ours.get("user_kind") in get_args(UserKind):
        user = run.ours["user_kind"]
    plan = _plan(task, run.agent, user=user, rules="benchmark", **known)
    events = trace_of(run, source, plan, batch, task_is_known=bool(stored))
    screens = [each.image for each in events if isinstance(each, ev.ScreenObserved)]
    said = [run.agent, run.domain, run.key, run.score, run.crash, run.instruction, run.messages]
    # Only where it holds, so that the digests of earlier imports still match.
    said += ["step_limit"] * run.is_out_of_steps
    content = digest([said, [row.data for row in run.rows], screens])
    return Incoming(place, task, outline.description, content), events


def _row_as_result(
    result: Result, place: str, file: str, batch: Batch
) -> tuple[Incoming, list[ev.Event]]:
    stored = batch.tasks.named(result.key, result.domain, result.difficulty)
    outline = TaskOutline(
        key=result.key, title=result.title[:200], domain=result.domain, difficulty=result.difficulty
    )
    task = stored or batch.tasks.placeholder_for(outline, telling=["title", "domain", "difficulty"])
    phases = (Phase(instruction=result.title or result.key),)
    known = _from_task(stored) if stored else {"phases": phases, "interactive": False}
    if result.risk:
        known["policy"] = Policy(risk=result.risk)
    if result.app_type:
        known["app_type"] = result.app_type
    stated = {"risk": "policy" in known, "rules": False, "user": result.user}
    imported = ev.Imported(
        source="table",
        name=f"{file}, {place}",
        totals=result.totals,
        unmeasured=[each for each in get_args(ev.Measure) if getattr(result.totals, each) is None],
        unstated=[part for part, is_stated in stated.items() if not is_stated],
        details=result.details,
    )
    plan = _plan(task, result.agent, user=result.user or "script", **known)
    events = [ev.SessionStarted(plan=plan), imported, *_ending(result)]
    content = digest([result.identity, result.difficulty, result.details])
    return Incoming(place, task, outline.description, content), traces.stamp(events, after=0)


def _ending(result: Result) -> list[ev.Event]:
    if result.score is not None:
        return session_validation.verdict(result.score, "unrecorded", result.outcome)
    if result.outcome == "error":
        return [ev.failure("harness_error", "unknown", "The table records an error.")]
    return [ev.SessionEnded(outcome=result.outcome, end_reason="unrecorded")]


def _from_task(task: Task) -> dict[str, Any]:
    try:
        spec = library.load_task(task)
    except PackError as error:
        raise BadResultError(f"its task in {task.pack} cannot be read: {error}") from None
    return {
        "phases": spec.phases,
        "interactive": spec.interactive,
        "persona": spec.persona,
        "policy": Policy(risk=spec.safety.risk),
        "app_type": str(task.definition.get("app_type") or "")[:50],
    }


def _plan(task: Task, agent: str, **fields: Any) -> Plan:
    return Plan(
        pack=task.pack.name,
        task=task.key,
        task_hash=task.content_hash,
        agent=AgentConfig(kind="imported", model=agent),
        **fields,
    )
