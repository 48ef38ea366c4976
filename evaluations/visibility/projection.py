"""Events as a viewer may see them. A field that is not listed here does not leave the server."""

from datetime import datetime
from typing import Any

from evaluations.protocol import events as ev
from evaluations.visibility.access import Viewer, visible_outcome
from evaluations.visibility.blinding import blinded

_ENVELOPE = ("seq", "kind", "actor", "at", "version")
_VERDICT = ("check_finished", "milestones_checked")
_PLAIN = (str, int, float, bool, type(None))

_FIELDS: dict[type[ev.BaseEvent], tuple[str, ...]] = {
    ev.SessionStarted: (),
    ev.Imported: ("source", "unmeasured"),
    ev.DesktopReady: ("desktop", "size"),
    ev.ScreenObserved: ("image", "settled", "waited", "motion"),
    ev.UserSpoke: ("purpose", "text", "phase", "scripted_text", "command_id", "sent_at", "mark"),
    ev.StepTaken: ("number", "message", "reasoning", "calls", "halt", "usage"),
    ev.StepAbandoned: ("usage",),
    ev.AgentNotice: ("text",),
    ev.ActionScreened: ("step", "index", "verdict", "reasons", "excerpts", "target"),
    ev.ApprovalAnswered: ("step", "index", "approved", "reason", "command_id"),
    ev.Throttled: (),
    ev.RepetitionFlagged: ("step", "times"),
    ev.NetworkUsed: ("destinations",),
    ev.UserModelCalled: ("purpose", "reasoning", "condition_met", "usage"),
    ev.UserReplaced: (),
    ev.RaterAttended: ("seconds",),
    ev.ControlTaken: (),
    ev.RaterActed: ("action", "path"),
    ev.InputLost: ("reason", "may_have_run"),
    ev.ControlReturned: ("report", "command_id"),
    ev.Checkpointed: (),
    ev.Branched: (),
    ev.Rewound: ("method", "reapplied", "differs", "share"),
    ev.ActionStarted: ("step", "index"),
    ev.ActionFinished: ("step", "index", "status", "text", "typed"),
    ev.ButtonReleased: ("coordinate",),
    ev.QuestionAsked: ("text",),
    ev.TurnEnded: ("claim", "text"),
    ev.FilesCollected: ("files", "left_out", "problem"),
    ev.TriggerFired: ("trigger", "next_phase", "instruction", "missed_question"),
    ev.Interrupted: (),
    ev.Paused: (),
    ev.Resumed: (),
    ev.Recovered: (),
    ev.Parked: (),
    ev.Unparked: (),
    ev.WorkEnded: ("reason",),
    ev.CheckStarted: (),
    ev.CheckFinished: (
        "score",
        "conjunction",
        "items",
        "warnings",
        "error",
        "blame",
        "checker",
        "files",
    ),
    ev.MilestonesChecked: ("step", "actions", "reached", "errors"),
    ev.SessionEnded: ("outcome", "score", "end_reason", "blame", "cause"),
}


def project_event(event: ev.Event, viewer: Viewer) -> dict[str, Any]:
    """A withheld event keeps its `seq`, so that a reader can still tell there is no gap."""
    fields = vars(event)
    shown = {name: fields[name] for name in (*_ENVELOPE, *_visible_fields(event, viewer))}
    _make_plain(shown)
    if event.kind in _VERDICT and not viewer.sees_verdict:
        shown["kind"] = "withheld"
    return blinded(shown, viewer.hidden_names) if viewer.blind else shown


def _make_plain(fields: dict[str, Any]) -> dict[str, Any]:
    """As the stored JSON has them. Going through that would slow a long trace down."""
    for name, value in fields.items():
        if type(value) not in _PLAIN:
            fields[name] = _plain(value)
    return fields


def _plain(value: Any) -> Any:
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, (tuple, list)):
        return [_plain(each) for each in value]
    return _make_plain(dict(value) if isinstance(value, dict) else value.model_dump())


def _visible_fields(event: ev.Event, viewer: Viewer) -> tuple[str, ...]:
    # By `kind`, since asking for a model's class is slow.
    if event.kind in _VERDICT and not viewer.sees_verdict:
        return ()
    if event.kind == "session_ended" and not visible_outcome(event.outcome, viewer):
        return ("end_reason",)
    # A folder's name and a row's cells can tell the agent and the verdict.
    if event.kind == "imported" and viewer.sees_everything:
        return ("source", "unmeasured", "name", "totals", "details", "warnings")
    # Setup commands can give later phases away.
    if event.kind == "desktop_ready" and viewer.researcher and not (viewer.drives or viewer.blind):
        return ("desktop", "size", "warnings")
    return _FIELDS[type(event)]
