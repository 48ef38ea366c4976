"""One line on why a session did not pass. It is part of the verdict."""

import json
from collections.abc import Sequence
from uuid import UUID

from evaluations import models
from evaluations.protocol.end_reasons import end_words
from evaluations.protocol.events import CheckFinished, CheckItem, SessionEnded, parse_event
from evaluations.text import storable

_LONGEST_LINE, _LONGEST_VALUE = 240, 60
_ORDINARY_ENDS = ("accepted", "done", "unrecorded", "")


def failure_lines(sessions: Sequence[models.Session]) -> dict[UUID, str]:
    """By the latest check, in one query. The sessions come with their `recheck`."""
    failed = [each for each in sessions if each.latest_outcome not in ("", "passed")]
    rows = models.Event.objects.filter(
        session__in=failed, kind__in=("check_finished", "session_ended")
    )
    checks, ends = {}, {}
    for session_id, body in rows.order_by("seq").values_list("session", "body"):
        match event := parse_event(json.loads(body)):
            case CheckFinished():
                checks[session_id] = event
            case SessionEnded():
                ends[session_id] = event
    lines = {}
    for each in failed:
        check = each.recheck.verdict if each.recheck else checks.get(each.id)
        end = ends.get(each.id)
        is_mended = each.recheck and each.end_reason == "check_error"
        cause = end.cause if end and not is_mended else ""
        is_ordinary = is_mended or each.end_reason in _ORDINARY_ENDS
        ending = "" if is_ordinary else end_words(each.end_reason)
        line = ". ".join(filter(None, (ending, cause or _of_check(check))))
        bare = f"The check scored {each.latest_score or 0:.3g}, and kept no details"
        lines[each.id] = _cut(line or bare * bool(check), _LONGEST_LINE)
    return lines


def _of_check(check: CheckFinished | None) -> str:
    if check is None or check.error:
        return check.error if check else ""
    missed = [item for item in check.items if (item.score or 0) < 1]
    if not missed:
        return ""
    others = f" ({len(missed)} of {len(check.items)} not met)" * (len(check.items) > 1)
    return _of_item(missed[0]) + others


def _of_item(item: CheckItem) -> str:
    subject = _cut(item.subject, _LONGEST_VALUE) or item.metric
    if item.error:
        return f"{subject}: {item.error}"
    if item.expected is None or item.expected == item.actual:
        said = item.log.strip().rpartition("\n")[2]
        return f"{subject}: {said or f'{item.metric} scored {item.score or 0:.3g}'}"
    return f"{subject}: expected {_value(item.expected)}, found {_value(item.actual)}"


def _value(value: object) -> str:
    # Such as {"expected": "x"}, the usual rule of a metric.
    while isinstance(value, dict) and list(value) == ["expected"]:
        value = value["expected"]
    if value is None:
        return "nothing"
    if isinstance(value, str):
        return f"“{_cut(value, _LONGEST_VALUE)}”"
    return _cut(json.dumps(value, ensure_ascii=False), _LONGEST_VALUE)


def _cut(text: str, longest: int) -> str:
    line = " ".join(storable(text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"
