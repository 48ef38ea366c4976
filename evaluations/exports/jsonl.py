"""A session as one line of `sessions.jsonl`, and as a download."""

import json
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from typing import IO, Any

from evaluations.exports import record
from evaluations.exports.judgements import Judgements, visible_judgements
from evaluations.exports.splits import split_of
from evaluations.exports.trial_standing import Counted, Spent, how_counted
from evaluations.models import Assignment, Session, Study, Task
from evaluations.protocol.authorship import maker_of
from evaluations.protocol.events import FORMAT_VERSION, Event
from evaluations.protocol.fold import fold
from evaluations.protocol.partial_credit import Completion, completion
from evaluations.protocol.state import State
from evaluations.ratings.rubric import rubric_of
from evaluations.store import traces
from evaluations.store.event_files import files_of, read_exported
from evaluations.visibility.access import OPERATOR, Viewer, review_standing, visible_outcome
from evaluations.visibility.projection import project_event
from evaluations.visibility.rating_status import sees_findings

SESSIONS_FILE = "sessions.jsonl"
_TELLING = ("agent", "scripted", "user_model", "usage", "cost", "user_cost", "cause")


def result_row(session: Session, state: State) -> dict[str, Any]:
    """What `deskcraft run --json` prints."""
    counted = how_counted([session.id])[session.id]
    return record.SessionRecord.row(**_result(session, state, counted, OPERATOR))


def _result(session: Session, state: State, counted: Counted, viewer: Viewer) -> dict[str, Any]:
    end, spent = state.end, Spent.of(state)
    outcome = visible_outcome(end.outcome, viewer) if end else None
    row = {
        "session": str(session.id),
        "task": state.plan.task,
        "outcome": outcome,
        "score": end.score if end and outcome else None,
        "end_reason": end.end_reason if end else None,
        "steps": state.steps,
        "questions": state.questions,
        "interruptions": state.interruptions,
        "phases_delivered": state.phase,
        "pack": state.plan.pack,
        "agent": state.plan.agent.label,
        "scripted": state.plan.agent.scripted,
        "user": state.plan.user,
        "user_model": state.plan.user_model.label if state.plan.user_model else None,
        "user_replaced": state.user_replaced,
        "study": state.plan.study or None,
        "rules": state.plan.rules,
        "risk": state.plan.policy.risk,
        "assisted": state.assisted,
        "rater_actions": state.rater_actions,
        "parent": state.plan.origin.session if state.plan.origin else None,
        "branch_step": state.plan.origin.step if state.plan.origin else None,
        "off_brief": session.off_brief,
        "refused_actions": state.refusals,
        "review": review_standing(session) if state.needs_review else None,
        "actions": state.actions,
        "missed_questions": state.missed_questions,
        "working_seconds": round(state.working_seconds, 3),
        "waiting_seconds": round(state.waiting_seconds, 3),
        "response_seconds": round(state.response_seconds, 3),
        "usage": spent.usage and spent.usage.model_dump(),
        "user_usage": spent.user_usage and spent.user_usage.model_dump(),
        "cost": spent.cost,
        "user_cost": spent.user_cost,
        **_milestones(state, viewer),
        **counted.fields(viewer),
        "blame": end.blame if end and outcome else None,
        "cause": end.cause if end and outcome else "",
    }
    return row | dict.fromkeys(_TELLING) if viewer.blind else row


def _milestones(state: State, viewer: Viewer) -> dict[str, Any]:
    if not (state.plan.milestones and viewer.sees_verdict):
        return {"milestones": None, **asdict(Completion())}
    reached = {each.name: each.name in state.milestones_reached for each in state.plan.milestones}
    return {"milestones": reached, **asdict(completion(state))}


def export_zip(session: Session, viewer: Viewer) -> IO[bytes]:
    """The `jsonl` export of one session, holding only what the viewer may see."""
    events = list(traces.read_events(session.id))
    judged = visible_judgements(session, viewer)
    counted = how_counted([session.id])[session.id]
    if viewer != OPERATOR and not sees_findings(session, viewer):
        counted.hide_findings()
    spool = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with zipfile.ZipFile(spool, "w") as archive:

        def copy(path: str) -> bool:
            if (content := read_exported(path)) is not None:
                archive.writestr(path, content)
            return content is not None

        line = session_line(session, events, judged, counted, viewer, copy)
        archive.writestr(SESSIONS_FILE, line, zipfile.ZIP_DEFLATED)
    spool.seek(0)
    return spool


def session_line(
    session: Session,
    events: list[Event],
    judged: Judgements,
    counted: Counted,
    viewer: Viewer,
    copy: Callable[[str], bool],
    secret_files: bool = False,
) -> bytes:
    """`copy` puts a stored file into the export, and says whether there was one."""
    state = fold(events)
    viewer = viewer.knowing(state.plan)
    whole = viewer.sees_everything

    def shown(event: Event) -> dict[str, Any]:
        return event.model_dump() if whole else project_event(event, viewer)

    # A program may have shown or saved a secret.
    omitted = bool(state.plan.policy.secrets) and not secret_files
    trace = [shown(each) for each in events]
    files = () if omitted else files_of(trace)
    paths = sorted({file.export_path for file in files if file.mark.exported})
    actors = {each.actor for each in events} | judged.authors
    row = {
        **_result(session, state, counted, viewer),
        "format_version": FORMAT_VERSION,
        "files_omitted": omitted,
        "split": split_of(session.task.key),
        "made_by": {
            actor: maker_of(actor, state.plan)
            for actor in sorted(actors - {"agent"} if viewer.blind else actors)
        },
        **(_context(session, state, judged) if whole else {}),
        "ratings": judged.ratings,
        "rulings": judged.rulings,
        "known_answer": judged.known_answer,
        "known_answer_by": judged.known_answer_by,
        "comparisons": judged.comparisons,
        "rechecks": [
            record.Recheck.row(
                each,
                pack_version=_pack_version(each.task),
                task_hash=each.task.content_hash,
                check=shown(each.verdict),
                at=each.created_at,
            )
            for each in judged.rechecks
        ],
        "findings": judged.findings,
        "scanner_answers": judged.scanner_answers,
        "tag_reviews": judged.tag_reviews,
        "missing_files": [path for path in paths if not copy(path)],
        "events": trace,
    }
    return json.dumps(record.SessionRecord.row(**row), default=datetime.isoformat).encode() + b"\n"


def _context(session: Session, state: State, judged: Judgements) -> dict[str, Any]:
    """What another installation needs beside the trace. It could give a task away to a rater."""
    summary, task = traces.summary(state), session.task
    return {
        "created_at": session.created_at,
        "rater": judged.rater,
        "practice": _is_practice(session),
        "audit": session.for_audit,
        "imported_from": session.imported_from,
        "user_kind": summary["user_kind"],
        "app_type": summary["app_type"],
        "triggers": summary["triggers"].split(),
        "unmeasured": summary["unmeasured"],
        "task_details": record.TaskDetails.row(task, pack_version=_pack_version(task)),
        "study_details": _study_details(session.study) if session.study else None,
        "desktop": record.DesktopDetails.row(
            backend=session.desktop_backend,
            image=session.desktop_image,
            network=session.desktop_network,
        ),
    }


def _study_details(study: Study) -> dict[str, Any]:
    return record.StudyDetails.row(study, rubric=[each.model_dump() for each in rubric_of(study)])


def _pack_version(task: Task) -> int | None:
    """A placeholder remembers the version that its task had where it came from."""
    return task.definition.get("pack_version") if task.pack.placeholder else task.pack.version


def _is_practice(session: Session) -> bool:
    while session.parent:
        session = session.parent
    return session.assignment is not None and session.assignment.kind == Assignment.Kind.PRACTICE
