"""What the sessions that decide trials recorded about themselves."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from evaluations.analysis.trial_groups import Results
from evaluations.models import Event, Recheck
from evaluations.protocol.events import CheckFinished, DesktopReady, Imported, parse_event
from evaluations.protocol.limits import idle_limit
from evaluations.protocol.plan import Limits, Plan

_KINDS = (
    *("session_started", "imported", "desktop_ready", "check_finished"),
    *("step_abandoned", "step_declined"),
)
_ABOUT_THE_DESKTOP = (
    *("image", "build", "system", "acceleration", "started_from", "network", "machine", "reset"),
)


@dataclass(frozen=True)
class Record:
    plan: Plan
    deskcraft: str
    imported: Imported | None
    ready: DesktopReady | None
    verdict: CheckFinished | None
    """Of its latest check."""
    checked_by_pack: int | None
    """The version of its pack that checked it again, if any did."""
    discarded: int
    """The agent's replies to a screenshot that had to be taken again."""

    @property
    def limits(self) -> Limits:
        return self.plan.limits.model_copy(update={"idle_seconds": idle_limit(self.plan)})

    @property
    def desktop(self) -> dict[str, str]:
        return self.ready.desktop if self.ready else {}

    @property
    def programs(self) -> dict[str, str]:
        """Their versions."""
        return {name: each for name, each in self.desktop.items() if name not in _ABOUT_THE_DESKTOP}

    @property
    def size(self) -> tuple[int, int]:
        planned = self.plan.desktop
        return (self.ready and self.ready.size) or (planned.width, planned.height)

    @property
    def network(self) -> str:
        """`none`, `allowlist` or `open`. Empty if it is not known, as on someone's own machine."""
        if self.plan.policy.network != "default":
            return self.plan.policy.network
        if self.plan.desktop.backend == "sandbox":
            return "none"
        return {"on": "open", "off": "none"}.get(self.desktop.get("network", ""), "")


def read_records(results: Results) -> dict[UUID, Record]:
    wanted = {trial.id for trial in results.trials}
    events: dict[UUID, dict[str, Any]] = defaultdict(dict)
    discarded = Counter[UUID]()
    rows = Event.objects.filter(session__in=results.attempts, kind__in=_KINDS).order_by("seq")
    for session, kind, body in rows.values_list("session", "kind", "body").iterator():
        if session in wanted:
            events[session][kind] = event = parse_event(json.loads(body))
            discarded[session] += event.kind == "step_abandoned" and event.answered
            discarded[session] += event.kind == "step_declined"
    latest = Recheck.objects.filter(pk__in=results.attempts.values("recheck"))
    rechecks = {each.session_id: each for each in latest.select_related("task__pack")}
    records = {}
    for session, own in events.items():
        recheck = rechecks.get(session)
        records[session] = Record(
            plan=own["session_started"].plan,
            deskcraft=own["session_started"].deskcraft,
            imported=own.get("imported"),
            ready=own.get("desktop_ready"),
            verdict=recheck.verdict if recheck else own.get("check_finished"),
            checked_by_pack=recheck.task.pack.version if recheck else None,
            discarded=discarded[session],
        )
    return records
