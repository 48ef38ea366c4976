"""Events as a viewer may see them, by the rules in `event_rules`."""

from datetime import datetime
from typing import Any

from evaluations.protocol.events import Event
from evaluations.visibility.access import Viewer
from evaluations.visibility.blinding import blinded
from evaluations.visibility.event_rules import RULES

_ENVELOPE = ("seq", "kind", "actor", "at", "version")
_PLAIN = (str, int, float, bool, type(None))


def project_event(event: Event, viewer: Viewer) -> dict[str, Any]:
    """A withheld event keeps its `seq`, so that a reader can still tell there is no gap."""
    rule, fields = RULES[type(event)], vars(event)
    shown = {name: fields[name] for name in _ENVELOPE}
    if rule.only_if(viewer):
        allowed = rule.fields | rule.more if rule.more_if(event, viewer) else rule.fields
        shown |= {name: value for name, value in fields.items() if name in allowed}
    else:
        shown["kind"] = "withheld"
    _make_plain(shown)
    return blinded(shown, viewer.hidden_names, rule.agents_words) if viewer.blind else shown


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
