"""Bringing a desktop to where the agent begins: the task's start, or a branch's step."""

import contextlib
from functools import partial
from threading import Event

from evaluations.catalog import library
from evaluations.checks import set_up
from evaluations.checks.recording import keep_outputs
from evaluations.fleet import backends
from evaluations.guardrails.secret_files import or_a_note
from evaluations.guardrails.secrets import SecretError
from evaluations.models import Pack, Session
from evaluations.packs import TaskSpec
from evaluations.protocol import events as ev
from evaluations.protocol.branching import Rerun, Route, is_online, routes
from evaluations.runner.agent_actions import AgentActions
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.runner.snippet_rerun import rerun
from evaluations.sessions import deliverables
from evaluations.sessions.lease import with_database
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store import screenshots, traces
from evaluations.store.hashed_files import IMAGES, RedactedEvidence
from evaluations.studies import pinned_builds
from vmcontrol.errors import GuestCommandError, InvalidActionError

CHECKPOINT_EVERY = 10
_CUT_SHORT = (
    "The rewind was cut short after it had repeated some actions on a desktop with a network. "
    "To repeat them once more, rewind again."
)


class DesktopSetup:
    def __init__(
        self, trace: TraceWriter, cancel: Event, desktop: SessionDesktop, actions: AgentActions
    ) -> None:
        self._trace = trace
        self._cancel = cancel
        self._desktop = desktop
        self._actions = actions
        self.outputs: dict[str, bytes] | None = None
        """Of a setup that ran here, as they were: the stored ones lack the secrets."""

    def prepare(self, pack: Pack, task: TaskSpec) -> None:
        if not self._trace.state.rewinding:
            if ready := self._set_up(pack, task):
                self._trace.append(ready)
            return
        row = Session.objects.filter(id=self._trace.lease.session_id, reapplying=True)
        if self._is_online() and with_database(row.exists):
            self._trace.abort(ev.failure("rewind_cut_short", "infrastructure", _CUT_SHORT))
            return
        events = list(traces.read_events(self._trace.lease.session_id))
        *from_checkpoints, from_setup = routes(events)
        original = next(e for e in reversed(events) if isinstance(e, ev.DesktopReady))
        for route in from_checkpoints:
            if self._desktop.restore(route.checkpoint):
                facts = {"desktop": self._desktop.describe()}
                self._rewind(original.model_copy(update=facts), route)
                return
        if ready := self._set_up(pack, task):
            self._rewind(_noting_another_build(ready, original), from_setup)

    def checkpoint_if_due(self) -> None:
        """Only where someone is there who may want to go back, and no secret is in memory."""
        state = self._trace.state
        if state.user != "rater" or state.plan.policy.secrets:
            return
        # A branch from it would start with these released.
        if state.held:
            return
        last, actions = state.checkpointed_at, state.actions + state.rater_actions
        is_due = last is None or actions - last >= CHECKPOINT_EVERY
        if is_due and (saved := self._desktop.checkpoint()):
            self._trace.append(saved)

    def _is_online(self) -> bool:
        plan = self._trace.state.plan
        return is_online(
            plan, backends.backend(plan.desktop.backend).capabilities(plan.desktop.image)
        )

    def _set_up(self, pack: Pack, task: TaskSpec) -> ev.DesktopReady | None:
        """None if it was cut short."""
        if self._cancel.is_set() or not self._desktop.start():
            return None
        facts = self._desktop.describe()
        if cause := with_database(
            lambda: pinned_builds.refusal(self._trace.lease.session_id, facts)
        ):
            end = ev.SessionEnded(outcome="cancelled", end_reason="image_rebuilt", cause=cause)
            self._trace.abort(end)
            return None
        desktop = self._desktop.connected
        outputs: dict[str, bytes] = {}
        with library.open_assets(pack) as assets:
            warnings = set_up(task, assets, desktop, self._cancel, outputs)
        if self._cancel.is_set():
            return None
        self.outputs = outputs
        return ev.DesktopReady(
            warnings=tuple(warnings),
            desktop=facts,
            size=desktop.size,
            inventory=deliverables.take_inventory(desktop.guest),
            outputs=keep_outputs(
                outputs, RedactedEvidence(partial(or_a_note, vault=self._trace.vault))
            ),
        )

    def _rewind(self, ready: ev.DesktopReady, route: Route) -> None:
        pause = self._trace.state.plan.desktop.pause
        for action in route.actions:
            self._desktop.connected.observe(self._cancel, pause=pause)
            if self._cancel.is_set():
                return
            with_database(lambda: self._trace.lease.renew(reapplying=True))
            if isinstance(action, Rerun):
                rerun(action, self._desktop.connected, self._actions, self._cancel)
                continue
            # What fails now shows in the comparison.
            with contextlib.suppress(InvalidActionError, GuestCommandError, SecretError):
                self._actions.perform(action, self._cancel)
        reached = self._desktop.observe(self._cancel, pause=pause)
        if self._cancel.is_set():
            return
        recorded = self._trace.state.screen
        assert recorded, "a step follows an observation"
        box, share = screenshots.difference(IMAGES.get(recorded), IMAGES.get(reached.image))
        rewound = ev.Rewound(
            method="checkpoint" if route.checkpoint else "setup",
            reapplied=len(route.actions),
            differs=box,
            share=share,
        )
        self._trace.append(ready, reached, rewound)


def _noting_another_build(ready: ev.DesktopReady, original: ev.DesktopReady) -> ev.DesktopReady:
    """The original's build is gone, so a rewind can only say so."""
    now, before = ready.desktop.get("build"), original.desktop.get("build")
    if not before or now == before:
        return ready
    warning = f"The image is now build {now}. The original session had {before}."
    return ready.model_copy(update={"warnings": (*ready.warnings, warning)})
