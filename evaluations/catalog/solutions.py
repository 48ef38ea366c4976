"""A finished session's steps as a script, and that script as its task's solution."""

import io
import json
import logging
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from pydantic import JsonValue

from evaluations.catalog import library
from evaluations.models import Pack, Session, Task
from evaluations.packs import PackError
from evaluations.packs.jsontext import parse_json
from evaluations.packs.limits import MAX_JSON_BYTES
from evaluations.packs.task_files import LINES_SUFFIXES, read_candidates
from evaluations.protocol import events as ev
from evaluations.protocol.branching import performable
from evaluations.protocol.call_events import with_actions
from evaluations.protocol.calls import AgentAction, Ask, Code, EndTurn, Invalid
from evaluations.protocol.plain_code import is_plain
from evaluations.protocol.plan import Phase
from evaluations.protocol.scripts import MAX_ENTRIES, Entry
from evaluations.store import traces
from evaluations.text import megabytes
from vmcontrol.actions import CursorPosition, HoldKey, Screenshot, Type, Wait, Zoom

log = logging.getLogger(__name__)

SOLVED_SUFFIX = "-solved"
UNSURE = "(The session lost its desktop during this action, which may not have run.)"
STOPPED = "(A snippet was stopped here. Whatever it did besides its actions is left out.)"

Script = list[dict[str, JsonValue]]
_Line = tuple[Entry, str]


class SolutionRefusedError(ValueError):
    """The session gives no solution. The message says why."""


def save_as_solution(session: Session) -> Pack:
    """Store the next version of the session's pack, in which its task has this solution.

    A bundled pack belongs to the release, so its solutions go to a copy, `NAME-solved`.
    """
    if session.withdrawn:
        raise SolutionRefusedError("The session was withdrawn from its study.")
    script = session_script(session)
    source = session.task.pack
    if source.placeholder:
        raise SolutionRefusedError("Only the session was imported, and not its task.")
    name = source.name + SOLVED_SUFFIX * (source.name in library.bundled_names())
    try:
        # The latest version, or else what was changed or saved since the session would be lost.
        base = library.find_pack(name) or source
        overlay = _with_solution(_same_task(session.task, base), script)
        pack = library.import_upload(overlay, "solution.zip", name=name, base=base)
    except PackError as error:
        raise SolutionRefusedError(str(error)) from None
    if base.trusted:
        # Only the solution differs, and it runs nowhere but on a desktop.
        library.set_trust(pack, True)
    return pack


def remove_solutions(sessions: QuerySet[Session]) -> None:
    """Take what was saved from these sessions out of every pack. The solution before returns."""
    sources = {
        task: session.task_id
        for session in sessions.select_related("task")
        for task in _solved_by(session)
    }
    # The oldest first, so that the version before is clean by then.
    for pk in sorted(sources):
        task = Task.objects.select_related("pack").get(pk=pk)
        earlier = Task.objects.filter(
            key=task.key, pack__name=task.pack.name, pack__version__lt=task.pack.version
        )
        before = earlier.order_by("pack__version").last() or Task.objects.get(pk=sources[pk])
        solution = before.definition.get("solution")
        try:
            library.amend(task.pack, _with_solution(task, solution))
        except (PackError, SolutionRefusedError) as error:
            # A pack whose zip is lost must not hold a purge up for ever.
            log.error("The zip of %s could not be cleared of a solution: %s", task.pack, error)
            definition = _solved(task, solution)
            Task.objects.filter(pk=pk).update(definition=definition, has_solution=bool(solution))


def _solved_by(session: Session) -> list[int]:
    """Known by its steps, since later versions and copies of a pack carry a solution along."""
    same = Task.objects.filter(key=session.task.key)
    later = same.filter(pack__created_at__gte=session.created_at)
    later = later.exclude(pack__name__in=library.bundled_names())
    try:
        steps = parse_json(script_text(session_script(session)).encode()) if later else None
    except SolutionRefusedError:
        return []
    found = {each.pk for each in same if steps and each.definition.get("solution") == steps}
    # One that was there before is not from this session, which only played it.
    return list(found) if found <= {each.pk for each in later} else []


def session_script(session: Session) -> Script:
    """What the agent, and a rater who took over, did, in the form of a script file."""
    events = list(traces.read_events(session.id))
    if not isinstance(events[-1], ev.SessionEnded):
        raise SolutionRefusedError("The session is still running. Wait for its end.")
    return trace_script(events)


def trace_script(events: Sequence[ev.Event]) -> Script:
    started = events[0]
    assert isinstance(started, ev.SessionStarted), "a trace opens with its plan"
    # What is released after the last turn is released in a replay too.
    claims = [each.seq for each in events if isinstance(each, ev.TurnEnded)]
    later = [each for each in events if claims and each.seq > claims[-1]]
    if not any(isinstance(each, ev.StepTaken | ev.RaterActed) for each in later):
        events = events[: len(events) - len(later)]
    script = [
        {**entry.model_dump(mode="json", exclude_none=True), **({"note": note} if note else {})}
        for entry, note in _for_the_script_user(list(_performed(events)), started.plan.phases)
    ]
    if not script:
        raise SolutionRefusedError("The agent did nothing in this session.")
    if len(script) > MAX_ENTRIES:
        cause = f"A script holds at most {MAX_ENTRIES:,} steps, and this needs {len(script):,}."
        raise SolutionRefusedError(cause)
    return script


def script_text(script: Script) -> str:
    """JSON with one step a line."""
    lines = [json.dumps(entry, ensure_ascii=False) for entry in script]
    return _encoded("[\n  " + ",\n  ".join(lines) + "\n]\n").decode()


def _same_task(task: Task, pack: Pack) -> Task:
    """The task in another version of its pack, where only its solution may differ."""
    found = pack.tasks.filter(key=task.key).first()
    if found and (found == task or _substance(found) == _substance(task)):
        return found
    raise SolutionRefusedError(
        f"The task {task.key} has {'changed in' if found else 'left'} {pack}, so this session may "
        "not solve it. `deskcraft solution show` still gives its steps."
    )


def _substance(task: Task) -> object:
    if task.status == Task.Status.INVALID:
        return None
    with library.open_assets(task.pack) as files:
        assets = [path in files and files.read(path) for path in library.load_task(task).assets]
    return {**task.definition, "solution": None}, assets


def _solved(task: Task, script: Script | None) -> dict[str, Any]:
    rest = {key: value for key, value in task.definition.items() if key != "solution"}
    return rest if script is None else {**task.definition, "solution": script}


def _with_solution(task: Task, script: Script | None) -> io.BytesIO:
    """An overlay that holds the task's file, which may have other tasks in it."""
    with library.open_assets(task.pack) as files:
        candidates = read_candidates(task.path, files.read(task.path))
    if any(each.data is None for each in candidates):
        raise SolutionRefusedError(f"{task.path} has a malformed task, which saving would lose.")
    tasks = [_solved(task, script) if each.key == task.name else each.data for each in candidates]
    if task.path.lower().endswith(LINES_SUFFIXES):
        text = "\n".join(json.dumps(each, ensure_ascii=False) for each in tasks)
    else:
        text = json.dumps(tasks if tasks[1:] else tasks[0], ensure_ascii=False, indent=2)
    content = _encoded(text + "\n")
    if len(content) > MAX_JSON_BYTES:
        limit = megabytes(MAX_JSON_BYTES)
        raise SolutionRefusedError(f"With this solution, {task.path} is past its limit of {limit}.")
    overlay = io.BytesIO()
    with zipfile.ZipFile(overlay, "w") as archive:
        archive.writestr(task.path, content)
    return overlay


def _encoded(json_text: str) -> bytes:
    """Half a surrogate pair, which UTF-8 cannot hold, becomes its JSON escape."""
    return json_text.encode(errors="backslashreplace")


def _performed(events: Sequence[ev.Event]) -> Iterator[_Line]:
    """What took effect. A step's message is the note of its first such action."""
    note = ""
    began = events[0].at
    parts: list[Entry] = []
    is_baseline = isinstance(events[0], ev.SessionStarted) and events[0].plan.agent.is_human
    for event, action in with_actions(events):
        entries: list[Entry] = []
        match event:
            case ev.StepTaken():
                note = event.message
            case ev.ActionStarted():
                began = event.at
            case ev.ActionFinished() if isinstance(action, Code):
                # One that was stopped would run on past that point.
                ended = event.status in ("ok", "failed")
                entries, parts = [action] if ended else parts, []
                if entries and not (ended or is_plain(action.source)):
                    note = f"{note} {STOPPED}".lstrip()
            case ev.ActionFinished() if action:
                ran = _as_far_as_it_went(action, event, began)
                (parts if event.part else entries).extend([ran] if ran else [])
                if ran and event.status == "unknown":
                    note = f"{note} {UNSURE}".lstrip()
            case ev.RaterActed() | ev.ButtonReleased() | ev.KeysReleased():
                yield from ((each, "") for each in performable(event))
            case ev.TriggerFired() if is_baseline:
                entries = [EndTurn(action="done")]
            case ev.QuestionAsked():
                entries = [Ask(text=event.text)]
            case ev.TurnEnded():
                entries = [EndTurn(action=event.claim, text=event.text)]
        for entry in entries:
            yield entry, note
            note = ""


def _as_far_as_it_went(
    action: AgentAction, end: ev.ActionFinished, began: datetime
) -> Entry | None:
    if isinstance(action, Invalid) and action.source:
        raise SolutionRefusedError(f"Step {end.step} was imported as code, which is never run.")
    if isinstance(action, Invalid | Screenshot | Zoom | CursorPosition):
        return None
    match end.status, action:
        case "ok" | "unknown", _:
            return action
        case "cut_short", Type(text=text) if end.typed:
            return Type(text=text[: end.typed])
        case "cut_short", (Wait() | HoldKey()) as timed:
            seconds = round(max(0.0, (end.at - began).total_seconds()), 2)
            return timed.model_copy(update={"duration": min(seconds, timed.duration)})
        case _:
            return None


def _for_the_script_user(lines: list[_Line], phases: Sequence[Phase]) -> Iterator[_Line]:
    """Follow the phases as a replay will, so that it ends where the session did.

    The task's script accepts the first done of the last phase, where a rater may have asked for
    more. And with one action a step, a `step_count` trigger may fire sooner than it did.
    """
    ahead = [phase.trigger for phase in phases[:-1]]
    steps = 0
    for number, (entry, note) in enumerate(lines, 1):
        if isinstance(entry, EndTurn) and number == len(lines):
            # A script that has run out says done, which would take a fail back.
            yield from [(entry, note)] * (1 + len(ahead) * (entry.action == "fail"))
        elif ahead:
            yield entry, note
            steps += 1
            if isinstance(entry, Ask):
                fires = ahead[0].type == "agent_asks"
            else:
                counted = ahead[0].type == "step_count" and steps >= ahead[0].value
                fires = counted or isinstance(entry, EndTurn)
            if fires:
                ahead, steps = ahead[1:], 0
        elif not isinstance(entry, EndTurn):
            yield entry, note
