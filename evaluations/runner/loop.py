"""The one session loop: it performs the moves that the protocol decides."""

from functools import cached_property, partial

from evaluations.agents.base import Agent, AgentError, CutShortError, Decision, ImageStore, Prompt
from evaluations.agents.registry import create_agent
from evaluations.agents.remote import asked_for_watch
from evaluations.catalog import library
from evaluations.checks.packcode import CheckerSetupError
from evaluations.guardrails.briefing import briefing
from evaluations.models import Session, Study
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import Code
from evaluations.protocol.instruction import instruction_in_force
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.state import State
from evaluations.protocol.turns import turns_of
from evaluations.runner import desktop_readings, shutdown
from evaluations.runner.action_spellings import ActionSpellings
from evaluations.runner.agent_actions import AgentActions
from evaluations.runner.agent_snippets import AgentSnippets
from evaluations.runner.desktop_setup import DesktopSetup
from evaluations.runner.lease_keeper import LeaseKeeper
from evaluations.runner.session_checks import SessionChecks
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.runner.takeover import Takeover
from evaluations.runner.user_turn import UserTurn
from evaluations.sessions import budget, deliverables, parking, remote
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store import screenshots, traces
from evaluations.store.exchanges import ExchangeWriter
from evaluations.store.hashed_files import IMAGES
from evaluations.store.storage import patiently
from vmcontrol.errors import DesktopError


class _ImagesOfStep:
    """Notes what it stores, since a file that no event names would outlast a purge."""

    def __init__(self) -> None:
        self.unlisted: set[str] = set()

    def put(self, content: bytes, extension: str) -> str:
        self.unlisted.add(name := IMAGES.put(content, extension))
        return name

    def get(self, name: str) -> bytes:
        return IMAGES.get(name)


class SessionLoop:
    def __init__(self, trace: TraceWriter, keeper: LeaseKeeper, desktop: SessionDesktop) -> None:
        self._trace = trace
        self._keeper = keeper
        self._cancel = keeper.cancel
        self._desktop = desktop
        self._plan = trace.state.plan
        self._first_seq = trace.state.seq
        session = Session.objects.get(id=trace.lease.session_id)
        self._task, self._study_id = session.task, session.study_id
        self._spec = library.load_task(self._task)
        self._checks = SessionChecks(self._task.pack, self._spec, trace.vault)
        self._agent = _agent_for(session, self._plan.agent)
        self._exchanges = ExchangeWriter(trace.steps, trace.vault)
        self._spellings = ActionSpellings(trace)
        self._user_turn = UserTurn(trace, keeper.cancel)
        self._actions = AgentActions(trace, keeper, desktop)
        self._snippets = AgentSnippets(trace, keeper.cancel, desktop)
        self._setup = DesktopSetup(trace, keeper.cancel, desktop, self._actions)
        read_trace = partial(traces.read_events, trace.lease.session_id)
        self._files = deliverables.Collector(read_trace, trace.vault)

    def run(self) -> None:
        """Until the session ends or is parked, or the worker stops."""
        self._trace.vault.require_all()
        self._user_turn.prepare()
        self._actions.restore_held_keys()
        try:
            self._make_moves()
        finally:
            self._snippets.end()

    def _make_moves(self) -> None:
        while not self._lets_go():
            driving_since = self._trace.state.driving_since
            self._keeper.disarm()
            self._snippets.end_if_closed()
            self._collect_files()
            self._actions.record_network()
            self._spellings.settle()
            self._trace.apply_pending_commands(before_each=self._finish_input)
            self._snippets.end_if_closed()
            if self._has_handed_back(driving_since):
                self._takeover.report_late(driving_since)
            if move := moves.next_move(self._trace.state, self._trace.now()):
                self._perform(move)

    @cached_property
    def _takeover(self) -> Takeover:
        return Takeover(self._trace, self._keeper, self._desktop, self._actions, self._first_seq)

    def _finish_input(self) -> None:
        if self._trace.state.driving_since:
            self._snippets.end_if_closed()
            self._actions.release_if_due()
            self._takeover.catch_up()
            self._keeper.disarm()
            self._spellings.settle()

    def _has_handed_back(self, driving_since: int) -> bool:
        state = self._trace.state
        return driving_since not in (0, state.driving_since) and not state.end

    def _lets_go(self) -> bool:
        state = self._trace.state
        # No other worker could go on with either.
        finishes = state.check_started or (state.snippet and not shutdown.cuts_short(state))
        return bool(state.end) or state.parked or (shutdown.is_asked() and not finishes)

    def _collect_files(self) -> None:
        state = self._trace.state
        if self._files.is_due(state) and (
            found := self._files.collect(state, self._desktop.connected.guest)
        ):
            self._trace.append(found)

    def _perform(self, move: moves.Move) -> None:
        if isinstance(move, moves.Record):
            self._trace.append_unless_commanded(*move.events)
            return
        if isinstance(move, moves.Prepare | moves.Decide) and (end := self._over_budget()):
            self._trace.abort(end)
            return
        # These are not the agent's time, so its clocks must not cut them.
        untimed = isinstance(move, moves.Judge | moves.Observe | moves.Throttle)
        self._keeper.arm(self._trace.state, timed=not untimed)
        match move:
            case moves.Prepare():
                # Each try begins on a new desktop.
                patiently(self._prepare, also=(DesktopError, CheckerSetupError))
            case moves.Observe():
                self._observe(move)
            case moves.Decide() if not self._cancel.is_set():
                self._decide()
            case (
                moves.Act()
                | moves.RunSnippet()
                | moves.Screen()
                | moves.Throttle()
                | moves.Release()
            ):
                self._use_desktop(move)
            case moves.AwaitUser():
                self._await_user()
            case moves.Drive():
                self._takeover.run()
            case moves.Judge():
                self._user_turn.judge()
            case moves.CheckMilestones():
                self._check_milestones()
            case moves.Check():
                self._check()

    def _use_desktop(self, move: moves.Move) -> None:
        match move:
            case moves.Act(intent, Code() as code):
                self._snippets.start(intent, code)
            case moves.Act(intent, action) if not isinstance(action, Code):
                self._actions.act(intent, action)
            case moves.RunSnippet():
                self._snippets.run()
            case moves.Screen():
                self._actions.screen(move.action)
            case moves.Throttle():
                self._actions.throttle(move.until)
            case moves.Release():
                self._actions.release_if_due()

    def _over_budget(self) -> ev.SessionEnded | None:
        if self._study_id and (cause := budget.exhaustion(Study.objects.get(pk=self._study_id))):
            return ev.SessionEnded(outcome="cancelled", end_reason="study_budget", cause=cause)
        return None

    def _prepare(self) -> None:
        try:
            self._checks.prepare(self._cancel)
        except CheckerSetupError:
            if self._cancel.is_set():
                return
            raise
        self._setup.prepare(self._task.pack, self._spec)
        self._checks.setup_outputs = self._setup.outputs

    def _await_user(self) -> None:
        state = self._trace.state
        if parking.may_park(state) and self._desktop.can_park():
            while (left := parking.seconds_until_away(self._trace.lease.session_id, state)) > 0:
                if self._cancel.wait(left):
                    return
            if self._cancel.is_set():
                return
            if self._desktop.park():
                self._trace.append(ev.Parked())
                return
            # A try that fails connects anew.
            if state.held.can_be_restored:
                self._actions.restore_held_keys()
        self._user_turn.await_reply()

    def _observe(self, move: moves.Observe) -> None:
        pause = self._plan.desktop.pause if move.settle else 0
        seen = self._desktop.observe(self._cancel, pause=pause, provisional=self._can_ask_again())
        self._trace.append(seen if move.settle else seen.model_copy(update={"settled": False}))

    def _can_ask_again(self) -> bool:
        """Whether a decision follows the look, and need not be acted on."""
        agent = self._plan.agent
        # A script replies before a late result can show, and would not read it.
        if agent.scripted or self._trace.state.pending_calls:
            return False
        if not agent.is_remote:
            return True
        # The authors' agents hear nothing of their actions, so they would believe in a skipped one.
        return self._plan.rules != "benchmark" and asked_for_watch(self._trace.steps)

    def _screen_for_agent(self, images: ImageStore) -> str:
        state = self._trace.state
        assert state.screen, "the protocol observes before it asks for a step"
        if not state.marks:
            return state.screen
        return images.put(screenshots.with_marks(images.get(state.screen), state.marks), "webp")

    def _decide(self) -> None:
        self._setup.checkpoint_if_due()
        self._keeper.arm(state := self._trace.state)
        try:
            decision = self._ask_agent(state)
        except CutShortError as cut:
            self._trace.append(ev.StepAbandoned(usage=cut.usage))
        except AgentError as error:
            self._trace.append(ev.StepAbandoned(usage=error.usage))
            self._trace.abort(ev.failure("agent_error", error.blame, str(error)))
        else:
            if not self._answers_stale_screen(decision):
                self._trace.append(self._exchanges.step(state.steps + 1, decision))
            elif self._plan.agent.is_remote:
                self._trace.append(*moves.decline(self._exchanges.step(state.steps + 1, decision)))
            else:
                self._take_back(decision)

    def _answers_stale_screen(self, decision: Decision) -> bool:
        agent, desktop = self._plan.agent, self._desktop.connected
        # A remote program may read the screen with no model.
        if decision.halt or (decision.without_model and not agent.is_remote):
            return False
        desktop.await_timers(self._cancel)
        return desktop.observed_too_soon()

    def _take_back(self, decision: Decision) -> None:
        """The observation goes first, so that the time of the wasted request is not the agent's."""
        self._keeper.arm(self._trace.state, timed=False)
        seen = self._desktop.observe(self._cancel, pause=None).model_copy(update={"retaken": True})
        stored = [ev.ImagesStored(images=tuple(decision.images))] if decision.images else []
        self._trace.append(seen, ev.StepAbandoned(usage=decision.usage, answered=True), *stored)

    def _ask_agent(self, state: State) -> Decision:
        assert self._agent, "the protocol asks no step of a human baseline"
        images = _ImagesOfStep()
        prompt = Prompt(
            steps=self._trace.steps,
            results=state.results,
            messages=state.messages,
            screen=self._screen_for_agent(images),
            screen_size=self._desktop.connected.size,
            may_ask=state.may_ask,
            images=images,
            notify=self._notify,
            briefing=briefing(self._plan),
            turns=partial(turns_of, self._trace.events, self._plan, with_screens=False),
            unmarked_screen=state.screen or "",
            instruction=instruction_in_force(self._plan, self._trace.dialogue),
            rules=self._plan.rules,
            related_apps=self._spec.related_apps,
            read_desktop=partial(
                desktop_readings.read, self._desktop.connected.guest, self._trace.vault
            ),
        )
        try:
            decision = self._agent.decide(prompt, self._cancel)
            images.unlisted -= set(decision.images)
            return decision
        finally:
            if images.unlisted:
                self._trace.append(ev.ImagesStored(images=tuple(sorted(images.unlisted))))

    def _notify(self, text: str) -> None:
        self._trace.append(ev.AgentNotice(text=text))
        self._keeper.arm(self._trace.state)

    def _check_milestones(self) -> None:
        desktop = self._desktop.connected
        self._trace.append(self._checks.milestones(self._trace.state, desktop, self._cancel))

    def _check(self) -> None:
        state = self._trace.state
        if state.check_started and self._spec.has_postconfig:
            cause = "The worker was lost during the check, whose postconfig cannot run twice."
            self._trace.abort(ev.failure("worker_lost", "infrastructure", cause))
            return
        if not state.steps and remote.was_never_joined(self._trace.lease.session_id):
            cause = "No remote agent joined before the time ran out."
            self._trace.abort(ev.failure("never_joined", "provider", cause))
            return
        if self._waits(state):
            return
        self._trace.append(ev.CheckStarted())
        self._trace.append(*self._checks.verdict(state, self._desktop.connected, self._cancel))

    def _waits(self, state: State) -> bool:
        """If so, the check is a move of its own, after the files are collected again."""
        if state.check_started or state.has_waited:
            return False

        def record(delay: ev.CheckDelayed) -> None:
            self._trace.append(delay)
            self._keeper.arm(self._trace.state)

        if ended := self._checks.wait(state, self._desktop.connected, self._cancel, record):
            self._trace.append_unless_commanded(ended)
        return bool(ended) or self._cancel.is_set()


def _agent_for(session: Session, config: AgentConfig) -> Agent | None:
    if config.is_human:
        return None
    return remote.agent_for(session.id) if config.is_remote else create_agent(config)
