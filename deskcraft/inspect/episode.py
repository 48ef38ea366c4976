"""One sample's task on its desktop: the setup, the protocol's state and the checks."""

from datetime import UTC, datetime
from threading import Event

from deskcraft import paths
from deskcraft.inspect import host
from deskcraft.inspect.packs import OpenPack
from evaluations.checks import run_check, set_up
from evaluations.checks.milestones import check_milestones
from evaluations.checks.packcode import PackCode, install, try_sandbox
from evaluations.checks.waiting import CheckWait
from evaluations.packs import parse_task
from evaluations.protocol import events as ev
from evaluations.protocol.fold import advance, fold
from evaluations.protocol.plan import Plan
from evaluations.protocol.rule_defaults import limits_under
from evaluations.protocol.state import State
from vmcontrol.interfaces import Desktop


class Episode:
    def __init__(self, pack: OpenPack, key: str, desktop: Desktop) -> None:
        self.pack = pack
        self.task = parse_task(pack.tasks[key].definition)
        self.warnings: list[str] = []
        self.state: State | None = None
        """None unless the protocol plays the task."""
        self._desktop = desktop
        self._code: PackCode | None = None
        self._outputs: dict[str, bytes] = {}
        self._ready_at: datetime | None = None

    def set_up(self, cancel: Event, *, trusted: bool) -> None:
        checkers, files = self.pack.checkers, self.pack.files
        # Once trusted, a benchmark's package also scores the tasks that do not need it.
        has_metrics = any(each.rows for each in self.task.evaluators)
        uses_code = self.task.needs_code(checkers) or (checkers.package and has_metrics)
        if trusted and uses_code and not checkers.problems:
            folder, hidden = paths.checkers(), host.private_folders()
            self._code = install(checkers, files, self.task, folder, hidden, cancel)
            try_sandbox(self._code)
        self.warnings = set_up(self.task, files, self._desktop, cancel, self._outputs)
        self._ready_at = datetime.now(UTC)

    def begin(self, plan: Plan) -> State:
        self.state = fold([ev.SessionStarted(plan=plan, seq=1, at=datetime.now(UTC))])
        return self.record(ev.DesktopReady(size=self._desktop.size))

    def record(self, *events: ev.Event) -> State:
        assert self.state, "a plan comes first"
        for event in events:
            stamp = {"seq": self.state.seq + 1, "at": datetime.now(UTC)}
            self.state = advance(self.state, event.model_copy(update=stamp))
        return self.state

    def milestones(self, cancel: Event) -> ev.MilestonesChecked:
        assert self.state, "only the protocol follows milestones"
        reached, errors = check_milestones(
            self.task,
            self.pack.files,
            self._desktop.guest,
            reached=self.state.milestones_reached,
            code=self._code,
            outputs=self._outputs,
            cancel=cancel,
        )
        return ev.MilestonesChecked(
            step=self.state.steps, actions=self.state.actions, reached=reached, errors=errors
        )

    def wait(self, cancel: Event, *, had_input: bool) -> list[ev.Event]:
        """Before the check, and with Deskcraft's own rules after any other solver."""
        assert self._ready_at, "the setup comes first"
        state, now = self.state, datetime.now(UTC)
        wait = CheckWait(
            state.plan.limits if state else limits_under("collaborative", {}),
            self.task,
            had_input=had_input,
            ready_at=self._ready_at,
            seen_at=now,
            ended_at=(state and state.work_ended_at) or now,
        )
        events: list[ev.Event] = []
        ended = wait.run(self._desktop.guest, cancel, events.append)
        return [*events, ended] if ended else events

    def check(self, cancel: Event, *, had_input: bool) -> ev.CheckFinished:
        is_infeasible = self.task.evaluator.infeasible
        return run_check(
            self.task,
            self.pack.files,
            self._desktop,
            agent_failed=bool(self.state and self.state.gave_up(task_is_infeasible=is_infeasible)),
            had_input=had_input,
            ready_at=self._ready_at,
            code=self._code,
            outputs=self._outputs,
            cancel=cancel,
        )
