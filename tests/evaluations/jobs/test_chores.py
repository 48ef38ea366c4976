"""One chore that raises keeps no other from running."""

import pytest

from evaluations import tasks

pytestmark = pytest.mark.django_db

CHORES = {
    "sweep_host": [
        "evaluations.fleet.hosts.record_this_host",
        "evaluations.runner.sweep._redispatch_unheld",
        "evaluations.runner.sweep.destroy_orphans",
        "evaluations.runner.sweep._wake_if_work_waits",
        "evaluations.fleet.backends.for_each_backend",
        "evaluations.exports.jobs.clear_scratch",
    ],
    "sweep_site": [
        "evaluations.runner.sweep._end_stranded",
        "evaluations.sessions.queueing.end_hopeless",
        "evaluations.sessions.remote.forget_ended",
        "evaluations.imports.jobs.discard_expired",
        "evaluations.exports.jobs.discard_outdated",
        "evaluations.jobs.running.JobKind.redispatch",
        "evaluations.studies.queue.review_planning.cancel_withdrawn",
        "evaluations.studies.queue.claims.settle",
        "evaluations.studies.queue.claims.finish_decided",
        "evaluations.studies.scheduler.feed",
        "evaluations.studies.purging.due",
    ],
}


@pytest.mark.parametrize("sweep", CHORES)
def test_every_chore_runs_and_is_logged_although_all_before_it_raise(sweep, monkeypatch, caplog):
    for name in CHORES[sweep]:

        def broken(*_, name=name):
            raise RuntimeError(f"{name} broke")

        monkeypatch.setattr(name, broken)
    getattr(tasks, sweep)()
    assert [name for name in CHORES[sweep] if f"{name} broke" not in caplog.text] == []
