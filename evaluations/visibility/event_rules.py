"""What viewers may see of each kind of event. A field that is not listed stays on the server."""

from collections.abc import Callable, Set
from typing import Any, NamedTuple

from evaluations.protocol import events as ev
from evaluations.visibility.access import Viewer, visible_outcome


class Rule(NamedTuple):
    fields: Set[str] = frozenset()
    """Sent with the event's `seq`, `kind`, `actor`, `at` and `version`."""
    only_if: Callable[[Viewer], bool] = lambda _: True
    """Any other viewer gets an event of the kind `withheld`, with none of the fields."""
    more: Set[str] = frozenset()
    more_if: Callable[[Any, Viewer], bool] = lambda *_: False
    """Of the event and the viewer: whether the fields in `more` are sent too."""
    agents_words: bool = False
    """The agent may name itself in this event, so names are masked for a blind viewer."""
    compared: bool = True
    """False leaves it out of a blind comparison, in which it would tell the sides apart."""


HIDDEN = Rule(only_if=lambda _: False)
"""No page gets the event. A researcher's export still holds it."""

_PLACE = frozenset({"step", "index", "part"})

RULES: dict[type[ev.BaseEvent], Rule] = {
    ev.SessionStarted: Rule(),
    ev.Imported: Rule(
        {"source", "unmeasured"},
        # A folder's name and a row's cells can tell the agent and the verdict.
        more={"name", "totals", "details", "warnings"},
        more_if=lambda _, viewer: viewer.sees_everything,
        compared=False,
    ),
    ev.DesktopReady: Rule(
        {"desktop", "size"},
        # Setup commands can give later phases away.
        more={"warnings"},
        more_if=lambda _, viewer: viewer.researcher and not (viewer.drives or viewer.blind),
        compared=False,
    ),
    ev.ScreenObserved: Rule({"image", "settled", "waited", "motion"}),
    ev.UserSpoke: Rule(
        {"purpose", "text", "phase", "scripted_text", "command_id", "sent_at", "mark"}
    ),
    ev.StepTaken: Rule(
        {"number", "message", "reasoning", "calls", "halt", "usage"},
        # Only some kinds of agent ever begin afresh.
        more={"restarted"},
        more_if=lambda _, viewer: not viewer.blind,
        agents_words=True,
    ),
    ev.StepAbandoned: Rule({"usage"}),
    ev.StepDeclined: HIDDEN,
    ev.ImagesStored: HIDDEN,
    ev.AgentNotice: Rule({"text"}, compared=False),
    ev.ActionScreened: Rule(
        {*_PLACE, "verdict", "reasons", "excerpts", "target", "sources"}, agents_words=True
    ),
    ev.ApprovalAnswered: Rule({*_PLACE, "approved", "reason", "command_id"}),
    ev.Throttled: Rule(),
    ev.RepetitionFlagged: Rule({"step", "times"}),
    ev.NetworkUsed: Rule({"destinations"}),
    ev.UserModelCalled: Rule({"purpose", "reasoning", "condition_met", "usage"}),
    ev.UserReplaced: Rule(),
    ev.RaterAttended: Rule({"seconds"}),
    ev.ControlTaken: Rule(),
    ev.RaterActed: Rule({"action", "path"}),
    ev.ActionsSpelled: HIDDEN._replace(compared=False),
    ev.InputLost: Rule({"reason", "may_have_run"}),
    ev.ControlReturned: Rule({"report", "command_id"}),
    ev.Checkpointed: Rule(),
    ev.Branched: Rule({"correcting"}),
    ev.Rewound: Rule({"method", "reapplied", "differs", "share"}),
    ev.SnippetAsked: Rule({*_PLACE, "action"}, agents_words=True),
    ev.ActionStarted: Rule(_PLACE),
    ev.ActionFinished: Rule({*_PLACE, "status", "text", "typed"}, agents_words=True),
    ev.ButtonReleased: Rule({"coordinate", "button"}),
    ev.KeysReleased: Rule({"keys"}),
    ev.QuestionAsked: Rule({"text"}, agents_words=True),
    ev.TurnEnded: Rule({"claim", "text"}, agents_words=True),
    ev.FilesCollected: Rule({"files", "left_out", "problem"}),
    ev.TriggerFired: Rule({"trigger", "next_phase", "instruction", "missed_question"}),
    ev.Interrupted: Rule(),
    ev.Paused: Rule(),
    ev.Resumed: Rule(),
    ev.Recovered: Rule(compared=False),
    ev.Parked: Rule(compared=False),
    ev.Unparked: Rule(compared=False),
    ev.WorkEnded: Rule({"reason"}),
    ev.CheckDelayed: Rule({"seconds", "program", "file"}, agents_words=True, compared=False),
    ev.DelayEnded: Rule({"seconds", "unfinished"}, compared=False),
    ev.CheckStarted: Rule(),
    ev.CheckFinished: Rule(
        {"score", "conjunction", "items", "warnings", "error", "blame", "checker", "files"},
        only_if=lambda viewer: viewer.sees_verdict,
    ),
    ev.MilestonesChecked: Rule(
        {"step", "actions", "reached", "errors"}, only_if=lambda viewer: viewer.sees_verdict
    ),
    ev.SessionEnded: Rule(
        {"end_reason"},
        more={"outcome", "score", "blame", "cause"},
        more_if=lambda event, viewer: bool(visible_outcome(event.outcome, viewer)),
        compared=False,
    ),
}

COMPARED_KINDS = {
    kind for kind, model in ev.KINDS.items() if model in RULES and RULES[model].compared
}
