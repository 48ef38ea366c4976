"""One session's checks: its milestones as it goes, and its verdict."""

from collections.abc import Callable
from functools import partial
from threading import Event

from evaluations.catalog import library
from evaluations.catalog.trusted_checkers import code_for
from evaluations.checks import run_check
from evaluations.checks.milestones import check_milestones
from evaluations.checks.packcode import CheckerSetupError, try_sandbox
from evaluations.checks.recording import read_outputs
from evaluations.checks.waiting import CheckWait
from evaluations.guardrails.secret_files import or_a_note
from evaluations.guardrails.secrets import Vault
from evaluations.models import Pack
from evaluations.packs import TaskSpec
from evaluations.protocol import events as ev
from evaluations.protocol.state import State
from evaluations.store.hashed_files import HeldEvidence
from vmcontrol.interfaces import Desktop


class SessionChecks:
    def __init__(self, pack: Pack, task: TaskSpec, vault: Vault) -> None:
        self._pack = pack
        self._task = task
        self._store = HeldEvidence(partial(or_a_note, vault=vault))
        self._vault = vault
        self.setup_outputs: dict[str, bytes] | None = None
        """None if another worker ran the setup."""

    def prepare(self, cancel: Event) -> None:
        """Fail now, before the agent works, if the pack's checkers cannot run."""
        with library.open_assets(self._pack) as files:
            if code := code_for(self._pack, self._task, files, cancel):
                try_sandbox(code)

    def milestones(
        self,
        state: State,
        desktop: Desktop,
        cancel: Event,
        outputs: dict[str, bytes] | None = None,
    ) -> ev.MilestonesChecked:
        checked = ev.MilestonesChecked(step=state.steps, actions=state.actions)
        if len(state.milestones_reached) == len(state.plan.milestones):
            return checked
        with library.open_assets(self._pack) as files:
            reached, errors = check_milestones(
                self._task,
                files,
                desktop.guest,
                reached=state.milestones_reached,
                code=code_for(self._pack, self._task, files),
                outputs=outputs or self._outputs(state),
                cancel=cancel,
            )
        return checked.model_copy(update={"reached": reached, "errors": errors})

    def wait(
        self,
        state: State,
        desktop: Desktop,
        cancel: Event,
        record: Callable[[ev.CheckDelayed], None],
    ) -> ev.DelayEnded | None:
        assert state.ready_at, "the setup comes before the work"
        assert state.work_ended_at, "the work comes before the check"
        wait = CheckWait(
            state.plan.limits,
            self._task,
            had_input=state.had_input,
            ready_at=state.ready_at,
            seen_at=state.seen_at or state.work_ended_at,
            ended_at=state.work_ended_at,
            recorded=state.delay,
        )
        return wait.run(desktop.guest, cancel, record)

    def verdict(self, state: State, desktop: Desktop, cancel: Event) -> list[ev.Event]:
        outputs = self._outputs(state)
        with library.open_assets(self._pack) as files:
            verdict = run_check(
                self._task,
                files,
                desktop,
                agent_failed=state.gave_up(task_is_infeasible=self._task.evaluator.infeasible),
                had_input=state.had_input,
                ready_at=state.ready_at,
                code=code_for(self._pack, self._task, files),
                store=self._store,
                outputs=outputs,
                cancel=cancel,
            )
        self._store.flush()
        if not state.plan.milestones:
            return [verdict]
        # Once more, since `postconfig` may have saved the work.
        return [self.milestones(state, desktop, cancel, outputs), verdict]

    def _outputs(self, state: State) -> dict[str, bytes]:
        """They hold expected values and checking scripts, so a placeholder would fail good work."""
        if self.setup_outputs is not None:
            return dict(self.setup_outputs)
        stored = read_outputs(state.setup_outputs, self._store)
        if any(map(self._vault.stands_in, stored.values())):
            raise CheckerSetupError(
                "The worker was replaced, and what the setup left for the check "
                "was stored without the session's secrets."
            )
        return stored
