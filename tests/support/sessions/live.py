"""Sessions on real workers and desktops, and what a test does to one."""

import uuid

import pytest

from evaluations.agents.registry import parse_spec
from evaluations.catalog import library
from evaluations.fleet import backends
from evaluations.guardrails.choice import parse_policy
from evaluations.models import Session
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Limits
from evaluations.sessions import control, trials
from evaluations.store import traces
from evaluations.studies import branches
from tests.support.installation import wait_for
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task, write_pack


class Live:
    """A session as its rater and its trace see it."""

    def __init__(self, session):
        self.session = session
        self.id = session.id

    @property
    def state(self):
        return traces.load_state(self.id)

    @property
    def row(self):
        return Session.objects.get(id=self.id)

    def events(self, kind=None):
        return [event for event in traces.read_events(self.id) if kind in (None, event.kind)]

    def send(self, kind, text="", **fields):
        why = "leaving" if kind == "stop" else None
        fields = {"id": uuid.uuid4().hex, "kind": kind, "text": text, "why": why, **fields}
        control.submit_command(self.session, self.session.rater, fields)

    def until(self, kind, count=1):
        def arrived():
            ended = self.row.stage == "ended"
            found = self.events(kind)
            assert len(found) >= count or not ended, self.state.end
            return found[count - 1 :]

        return wait_for(arrived, f"{kind} number {count}")[0]

    def end(self, seconds=90):
        wait_for(lambda: self.row.stage == "ended", "the end", seconds)
        return self.state.end


@pytest.fixture
def start(transactional_db, tmp_path, django_user_model, settings):
    settings.DESKCRAFT_SCRIPT_PACE = 0
    started = []

    def start(
        agent=(),
        definition=None,
        *,
        rater=True,
        pause=None,
        on="sandbox",
        policy=None,
        study=None,
        rules="collaborative",
        **limits,
    ):
        """`agent` is a script, a spec or a configuration. `on` is BACKEND or BACKEND:IMAGE."""
        backend, _, image = on.partition(":")
        pack = library.import_pack(write_pack(tmp_path / "pack", only=definition or task()))
        stored = pack.tasks.get()
        if isinstance(agent, str):
            agent = parse_spec(agent)
        elif not isinstance(agent, AgentConfig):
            agent = AgentConfig(kind="script", script=agent)
        plan = control.plan_session(
            stored,
            agent,
            with_rater=rater,
            rules=rules,
            limits=Limits(**limits),
            policy=parse_policy(policy or {}),
            study=study,
            desktop=DesktopConfig(
                backend=backend, image=image, width=1024, height=768, pause=pause
            ),
        )
        person = django_user_model.objects.get_or_create(username="rater")[0] if rater else None
        started.append(Live(control.start_session(stored, plan, person)))
        return started[-1]

    yield start
    started = [live for live in started if Session.objects.filter(id=live.id).exists()]
    for live in started:
        control.stop_session(live.id)
    for live in started:
        live.end()
    wait_for(lambda: not backends.backend("sandbox").names(), "every desktop to be destroyed")


@pytest.fixture
def branch(start):
    made = []

    def branch(live, step, **agreed):
        made.append(Live(branches.branch_session(live.row, step, live.session.rater, **agreed)))
        return made[-1]

    yield branch
    for live in made:
        control.stop_session(live.id)
        live.end()


LONG_WAIT = {"action": "wait", "duration": 300}


def in_terminal(line):
    return [{"action": "key", "text": "ctrl+alt+t"}, {"action": "type", "text": f"{line}\n"}]


def trial_of(live):
    (trial,) = trials.trials_of(Session.objects.filter(id=live.id)).values()
    return trial.standing, trial.result, trial.is_tried_again


TYPED_ONCE = task(config=OPEN_NOTE, evaluator=output_is(f"cat {NOTE}", "before after"))


def session_worker(site):
    worker = wait_for(lambda: site.service("sessions@"), "the worker")
    return worker, worker.children()


def next_turn(client):
    return wait_for(lambda: "observation" in (seen := client.observation(5)) and seen, "a turn")
