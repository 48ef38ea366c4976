"""Planning each of a study's tasks before it has an agent, which is most of a preview's work."""

import time

from evaluations.fleet.hosts import live_hosts
from evaluations.guardrails.choice import parse_policy
from evaluations.models import Study, Task
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Plan
from evaluations.sessions import planning
from evaluations.sessions.planning import SessionRefusedError

RECENT_SECONDS = 120
_Known = dict[object, Plan | tuple[str, str]]
"""Each task's plan, or the message and the label of its refusal."""
_recent: dict[object, tuple[float, _Known]] = {}
"""Under the latest settings alone, with the time at which they were first asked for."""


class TaskPlans:
    def __init__(self, study: Study, desktop: DesktopConfig, *, reuse: bool = False) -> None:
        """With `reuse`, a change to the hosts or the downloads may show only minutes later."""
        self._limits, self._policy = planning.limits_of(study), parse_policy(study.policy)
        self._desktop, self._hosts = desktop, live_hosts()
        self._known = _recently((self._limits, self._policy, desktop)) if reuse else {}

    def of(self, task: Task) -> Plan:
        """Raises `SessionRefusedError`."""
        key = (task.pk, task.status, task.pack.created_at, task.pack.trusted)
        if key not in self._known:
            self._known[key] = self._plan(task)
        if isinstance(found := self._known[key], Plan):
            return found
        raise SessionRefusedError(*found)

    def _plan(self, task: Task) -> Plan | tuple[str, str]:
        try:
            return planning.plan_session(
                task,
                AgentConfig(kind="noop"),
                with_rater=False,
                limits=self._limits,
                desktop=self._desktop,
                policy=self._policy,
                hosts=self._hosts,
            )
        except SessionRefusedError as refusal:
            return str(refusal), refusal.label


def _recently(settings: object) -> _Known:
    now, found = time.monotonic(), _recent.get(settings)
    if not found or now - found[0] > RECENT_SECONDS:
        _recent.clear()
        found = _recent[settings] = (now, {})
    return found[1]
