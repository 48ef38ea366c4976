"""No interleaving of stops, kills, retries, re-checks and repeated imports moves a rate."""

import random

import pytest
from django.db import transaction

from deskcraft.launcher.services import close_sessions
from evaluations.analysis.report import report
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.catalog import library
from evaluations.imports.batch import Options
from evaluations.imports.importing import at_path, run_import
from evaluations.models import Session
from evaluations.protocol.events import CheckFinished, failure
from evaluations.sessions import control, rechecks
from evaluations.store import traces
from evaluations.studies import lifecycle, runs, scheduler
from tests.support.runs import design_of, started
from tests.support.studies import end_session

RATES = ("name", "trials", "passed", "failed", "no_result", "success_rate", "success_interval")
TABLES = ("agents", "pass-any", "pass-all", "paired")


class Lab:
    """A run and an imported table. Some first checks, and some drafts of the table, are wrong."""

    def __init__(self, seed, folder):
        self.chance = chance = random.Random(seed)
        tasks = list(library.ensure_starter().tasks.all()[:4])
        self.truth = {(task.pk, n): chance.random() < 0.5 for task in tasks for n in (1, 2)}
        self.scores = {task.key: chance.randrange(2) for task in tasks}
        self.table = folder / "theirs.csv"
        self.run = started(design_of(tasks=tasks, repeats=2))
        self.misjudged = []

    def live(self):
        scheduler.settle()
        if runs.why_stalled(self.run):
            runs.resume(self.run)
        scheduler.feed_run(self.run)
        live = self.run.sessions.exclude(stage="ended").order_by("assignment")
        return list(live.select_related("assignment"))

    def passes(self, session):
        return self.truth[session.task_id, session.assignment.repeat]

    def end(self, session, passed):
        end_session(session, "passed" if passed else "failed", score=passed)

    def finish_one(self):
        for session in self.live()[:1]:
            self.end(session, self.passes(session))

    def misjudge_one(self):
        for session in self.live()[-1:]:
            self.end(session, not self.passes(session))
            self.misjudged.append(session)

    def recheck_one(self):
        """Maybe not for the first time."""
        if self.misjudged:
            self.recheck(self.chance.choice(self.misjudged))

    def recheck(self, session):
        score = int(self.passes(session))
        (verdict,) = traces.stamp([CheckFinished(score=score)], after=1)
        outcome, body = "passed" if score else "failed", traces.to_text(verdict)
        session.rechecks.create(task=session.task, outcome=outcome, score=score, body=body)
        rechecks.adopt(session.id)

    def stop_one(self):
        for session in self.live()[-1:]:
            control.stop_session(session.id)

    def lose_all(self):
        blame = self.chance.choice(["infrastructure", "provider"])
        for session in self.live():
            control.end_by_force(session.id, failure("worker_lost", blame, "It was killed."))

    def stop_deskcraft(self):
        self.live()
        close_sessions()

    def interrupt_and_resume(self):
        lifecycle.pause(self.run)
        lifecycle.stop_sessions(self.run)
        runs.resume(self.run)

    def cancel_and_retry(self):
        lifecycle.cancel(self.run)
        runs.resume(self.run, retry=True)

    def import_a_draft(self):
        keys = self.chance.sample(sorted(self.scores), self.chance.randint(1, 4))
        self.import_table({key: self.chance.randrange(2) for key in keys})

    def import_table(self, scores=None):
        rows = (f"theirs,{key},{score}\n" for key, score in (scores or self.scores).items())
        self.table.write_text("agent,task,score\n" + "".join(rows))
        run_import(at_path(self.table), Options())

    def rates_at_the_end(self):
        while self.live() or lifecycle.retry_errors(self.run):
            self.finish_one()
        for session in self.misjudged:
            self.recheck(session)
        self.import_table()
        found = report(Results(Scope()), "agent")
        groups = [[group[name] for name in RATES] for group in found["groups"]]
        return groups, [table for table in found["tables"] if table["key"] in TABLES]


DISTURBANCES = (
    *(Lab.finish_one, Lab.misjudge_one, Lab.recheck_one, Lab.stop_one, Lab.lose_all, Lab.lose_all),
    *(Lab.stop_deskcraft, Lab.interrupt_and_resume, Lab.cancel_and_retry),
    *(Lab.import_a_draft, Lab.import_table),
)


@pytest.mark.parametrize("seed", range(4))
def test_a_disturbed_run_ends_with_the_rates_of_an_undisturbed_one(db, settings, tmp_path, seed):
    settings.MEDIA_ROOT, settings.DESKCRAFT_SESSIONS = tmp_path / "storage", 2
    with transaction.atomic():
        undisturbed = Lab(seed, tmp_path).rates_at_the_end()
        transaction.set_rollback(True)
    lab = Lab(seed, tmp_path)
    for disturb in lab.chance.choices(DISTURBANCES, k=25):
        disturb(lab)
    assert lab.rates_at_the_end() == undisturbed
    passes = sum(lab.truth.values())
    assert undisturbed[0][0][1:5] == [8, passes, 8 - passes, 0]
    assert Session.objects.filter(study=lab.run).count() > 8
