"""The sessions of a `jsonl` export, as they were."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import IO, Any
from uuid import UUID

from evaluations.exports.record import Label, SessionRecord
from evaluations.imports import findings, limits, pseudonyms, session_validation, studies
from evaluations.imports.batch import Batch, Incoming
from evaluations.imports.errors import BadResultError, ImportRefusedError, quoted
from evaluations.imports.exported_files import keep_files
from evaluations.imports.sources import Source
from evaluations.imports.tasks import TaskOutline, digest
from evaluations.models import Session
from evaluations.protocol.events import FORMAT_VERSION
from evaluations.protocol.plan import Plan
from evaluations.protocol.state import State
from evaluations.ratings.labels import clean_labels
from evaluations.ratings.rubric import RatingRefusedError
from evaluations.text import megabytes

_Seen = dict[UUID, tuple[tuple[int, datetime], Incoming]]
"""Each with the number and time of its last event."""


def read_exports(source: Source, paths: Sequence[str], batch: Batch) -> None:
    """`paths` are those of the exports' `sessions.jsonl`."""
    batch.report.format = "jsonl"
    if batch.options.agent:
        raise ImportRefusedError("an export's sessions keep their agents' names; give none")
    if not (total := sum(1 for _ in _lines(source, paths))):
        raise ImportRefusedError("the export has no sessions")
    seen: _Seen = {}
    for path, number, text in batch.counted(_lines(source, paths), total):
        place = f"{path}, line {number}"
        with batch.report.attempt(place):
            line = _parse_line(text)
            folder = path.removesuffix(path.rpartition("/")[2])
            faults = _read(line, place, source, folder, batch, seen)
            batch.comparisons.update(line.comparisons)
            if line.files_omitted:
                batch.report.warn(place, "It had secrets, so it was exported without its files.")
            elif faults:
                batch.report.warn(place, f"{len(faults):,} of its files are lacking: {faults[0]}.")


def _lines(source: Source, paths: Sequence[str]) -> Iterator[tuple[str, int, bytes]]:
    for path in paths:
        source.require_content(path)
        with source.open(path) as file:
            yield from ((path, *each) for each in _numbered_lines(file))


def _numbered_lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank. A line that is too long is cut a byte past the limit."""
    number = 0
    while text := file.readline(limits.MAX_LINE_BYTES + 1):
        number, rest = number + 1, text
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(limits.MAX_LINE_BYTES)
        if text.strip():
            yield number, text


def _parse_line(text: bytes) -> SessionRecord:
    if len(text) > limits.MAX_LINE_BYTES:
        raise BadResultError(f"it is over the limit of {megabytes(limits.MAX_LINE_BYTES)}")
    try:
        data = json.loads(text)
    except ValueError:
        raise BadResultError("it is not JSON, or it is cut short") from None
    match data:
        case {"format_version": version} if version != FORMAT_VERSION:
            raise BadResultError(f"its format, {quoted(version)}, needs a later release")
        case {"events": [{"kind": "session_started"} as first, *_]} if "plan" not in first:
            raise BadResultError("it is a rater's download, which lacks the session's plan")
        case {"events": _}:
            return SessionRecord.model_validate(data)
    raise BadResultError("it is not an exported session, since it has no events")


def _read(
    line: SessionRecord,
    place: str,
    source: Source,
    folder: str,
    batch: Batch,
    seen: _Seen,
) -> list[str]:
    """Gives its files' faults. A session that ran here is left as it is."""
    state = session_validation.ended_state(line.events)
    plan, stored = state.plan, Session.objects.filter(pk=line.session).first()
    end, first = seen.get(line.session, (None, None))
    if (end and end != (state.seq, state.at)) or (stored and _clashes(stored, state)):
        raise BadResultError(f"another trace is stored as the session {line.session}")
    # An imported session outlives its study.
    if plan.study and not line.study_details:
        line.study_details = studies.default_details(plan.study)
    withdrawn = pseudonyms.withdrawn_from(line.study_details.name) if line.study_details else set()
    line.comparisons = [each for each in line.comparisons if each.rater not in withdrawn]
    if stored and not stored.imported_from:
        batch.report.already_stored += 1
        return []
    if withdrawn & {line.rater, *(event.actor for event in line.events)}:
        raise BadResultError("its rater has withdrawn from the study")
    line.ratings = [each for each in line.ratings if each.rater not in withdrawn]
    _require_sound(line)
    findings.prepare(line, withdrawn)
    faults = keep_files(line.events, source, folder, batch)
    outline = TaskOutline(key=plan.task, **line.task_details.model_dump(exclude={"pack_version"}))
    judges = [
        batch.tasks.pinned(
            replace(outline, content_hash=each.task_hash), plan.pack, each.pack_version
        )
        for each in line.rechecks
    ]
    if first and first.line:
        # A folder of several exports can have a session twice, and the later may say more.
        first.line.ratings += line.ratings
        first.line.rulings += line.rulings
        first.line.findings += line.findings
        first.line.tag_reviews += line.tag_reviews
        first.line.rechecks += line.rechecks
        first.judges = [*first.judges, *judges]
        batch.report.already_stored += 1
        return faults
    task = batch.tasks.pinned(outline, plan.pack, line.task_details.pack_version)
    result = Incoming(
        place,
        task,
        outline.description,
        content=digest([line.session, state.seq, line.trial, line.off_brief]),
        identity=line.session,
        original=line.session,
        line=line.model_copy(update={"events": []}),
        judges=judges,
    )
    batch.add(result, line.events, **_columns(line, plan))
    seen[line.session] = ((state.seq, state.at), result)
    return faults


def _clashes(stored: Session, state: State) -> bool:
    """Only a session that its origin imported can have been corrected since."""
    if (stored.last_seq, stored.ended_at) == (state.seq, state.at):
        return False
    return not (state.imported and stored.imported_from == state.imported.source)


def _require_sound(line: SessionRecord) -> None:
    if line.study_details:
        studies.require_readable(line.study_details)
    for rating in line.ratings:
        given = {str(each.seq): each.label for each in rating.labels}
        try:
            labels, _ = clean_labels(line.events, given, rating.first_mistake)
        except RatingRefusedError as error:
            raise BadResultError(f"the rating by {rating.rater}: {error}") from None
        rating.labels = [Label.model_validate(each) for each in labels]


def _columns(line: SessionRecord, plan: Plan) -> dict[str, Any]:
    """The columns of the session's row that do not follow from its trace."""
    return {
        "trial": line.trial or line.session,
        "created_at": line.created_at,
        "branch_step": plan.origin.step if plan.origin else None,
        "off_brief": line.off_brief,
        "for_audit": line.audit,
        "desktop_backend": line.desktop.backend,
        "desktop_image": line.desktop.image,
        "desktop_network": line.desktop.network,
    }
