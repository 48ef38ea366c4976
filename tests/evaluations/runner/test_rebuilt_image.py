"""Sessions whose image is built again before they have a desktop."""

import pytest

from evaluations.fleet import backends
from evaluations.runner.run_session import run_next_in_queue
from evaluations.sessions import trials
from evaluations.sessions.planning import default_desktop
from evaluations.studies import lifecycle, scheduler
from tests.support.images import hollow_image
from tests.support.runs import design_of, started
from tests.support.sessions.live import Live
from tests.support.sessions.local_host import ASK, work
from vmcontrol.backends.sandbox import backend, launcher

pytestmark = pytest.mark.usefixtures("cramped")


@pytest.fixture
def rebuild(settings, tmp_path, monkeypatch):
    """The image has nothing to run, so its sandboxes get the host's programs."""
    settings.DESKCRAFT_VM_IMAGES = tmp_path / "images"
    monkeypatch.setattr(backend, "launch", lambda *given: launcher.launch(*given[:4]))
    return lambda: hollow_image(backends.image_store()).build


def test_a_queued_session_takes_no_new_build_until_its_run_accepts_it(rebuild):
    first = rebuild()
    run = started(design_of(desktop=default_desktop("sandbox", "lab")))
    scheduler.feed_run(run)
    queued = Live(run.own_sessions.get())
    second = rebuild()
    run_next_in_queue()
    end = queued.state.end
    assert (end.outcome, end.end_reason) == ("cancelled", "image_rebuilt")
    assert f"a new build, {second}. Its sessions so far had {first}." in end.cause
    assert not backends.backend("sandbox").names()
    (trial,) = trials.planned_trials(run.assignments.all()).values()
    run.refresh_from_db()
    assert (run.state, trial.tries, trial.is_tried_again) == ("paused", 0, True)

    lifecycle.resume(run)
    scheduler.feed_run(run)
    work()
    again = Live(run.own_sessions.exclude(id=queued.id).get())
    assert again.until("desktop_ready").desktop["build"] == second


def test_a_rewind_on_a_new_build_names_both(rebuild, start, branch):
    first = rebuild()
    parent = start(ASK, on="sandbox:lab", pause=0)
    work()
    parent.until("question")
    second = rebuild()
    child = branch(parent, 1)
    work()
    child.until("rewound")
    assert child.events("desktop_ready")[-1].warnings == (
        f"The image is now build {second}. The original session had {first}.",
    )
