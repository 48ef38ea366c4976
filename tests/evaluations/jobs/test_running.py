"""The job runner, with each real kind of job."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from deskcraft.celery import app
from evaluations import tasks
from evaluations.catalog import uploads
from evaluations.exports import jobs as export_jobs
from evaluations.exports.selection import Selection
from evaluations.imports import jobs as import_jobs
from evaluations.imports.batch import Options
from evaluations.jobs import dispatch, running
from evaluations.models import Export, Import, Job, Pack, Session
from tests.support.import_samples import TABLE
from tests.support.pack_samples import as_bytes
from tests.support.tasks import task


@dataclass
class Queued:
    kind: running.JobKind
    job: Job
    count_results: Callable[[], int]

    @property
    def rows(self):
        return self.kind.model.objects.filter(pk=self.job.pk)

    def process(self):
        self.kind.process(self.job.pk)

    def fall_silent(self):
        self.rows.update(heard_at=timezone.now() - running.LONGEST_SILENCE)

    def process_and_die(self):
        def die(job, claim):
            raise SystemExit

        with pytest.raises(SystemExit):
            replace(self.kind, work=die).process(self.job.pk)


@pytest.fixture
def sent(monkeypatch, stored_files):
    messages = []
    monkeypatch.setattr(dispatch, "run_job", lambda *message: messages.append(message))
    monkeypatch.setattr(import_jobs, "LARGEST_DIRECT_BYTES", 0)
    return messages


@pytest.fixture
def pack_upload(sent, admin_user):
    upload = uploads.accept(SimpleUploadedFile("ours.json", as_bytes(task())), admin_user)
    return Queued(uploads.JOB, upload, Pack.objects.count)


@pytest.fixture
def preview(sent, admin_user):
    upload = import_jobs.accept(SimpleUploadedFile("a.csv", TABLE.encode()), admin_user, Options())
    return Queued(import_jobs.JOB, upload, Import.objects.count)


@pytest.fixture
def result_import(preview):
    preview.process()
    import_jobs.confirm(preview.rows.get(), "")
    return preview


@pytest.fixture
def export(sent, admin_user):
    asked = export_jobs.request_export("jsonl", Selection(), admin_user)
    return Queued(export_jobs.JOB, asked, Export.objects.exclude(file="").count)


@pytest.fixture(params=["pack_upload", "result_import", "export"])
def queued(request):
    return request.getfixturevalue(request.param)


def test_celery_runs_each_kind_under_its_released_name(queued):
    names = {"deskcraft.import_upload", "deskcraft.import_results", "deskcraft.write_export"}
    assert names <= {kind.task for kind in tasks.JOBS}
    for _ in range(2):
        app.tasks[queued.kind.task](queued.job.pk)
    assert queued.rows.values_list("state", "attempts").get() == ("done", 1)
    assert queued.count_results() == 1


@pytest.mark.parametrize("then", ["reports", "goes on unheard", "fails"])
def test_a_worker_that_lost_its_claim_changes_nothing(queued, then, stored_files):
    taken_over = []

    def stalled(job, claim):
        queued.fall_silent()
        queued.process_and_die()
        taken_over.extend([queued.rows.values().get(), stored_files()])
        if then == "fails":
            raise OSError("The disk is full")
        if then == "goes on unheard":
            claim.report = lambda *progress: None
        queued.kind.work(job, claim)

    replace(queued.kind, work=stalled).process(queued.job.pk)
    assert [queued.rows.values().get(), stored_files()] == taken_over
    assert (queued.count_results(), Session.objects.count()) == (0, 0)
    queued.fall_silent()
    queued.process()
    assert (queued.rows.get().state, queued.count_results()) == ("done", 1)


def test_an_upload_that_is_deleted_meanwhile_leaves_no_file(pack_upload, stored_files):
    def deleted(job, claim):
        pack_upload.rows.delete()
        pack_upload.kind.work(job, claim)

    replace(pack_upload.kind, work=deleted).process(pack_upload.job.pk)
    assert (stored_files(), Pack.objects.count()) == ([], 0)


def test_a_stalled_preview_cannot_write_although_the_attempts_were_reset(preview):
    def stalled(job, claim):
        preview.fall_silent()
        preview.process()
        import_jobs.preview_as(preview.rows.get(), "")
        preview.process_and_die()
        preview.kind.work(job, claim)

    replace(preview.kind, work=stalled).process(preview.job.pk)
    assert preview.rows.values_list("attempts", "state", "preview").get() == (1, "running", None)


def test_a_stalled_preview_cannot_fail_the_confirmed_import(preview):
    def stalled(job, claim):
        preview.fall_silent()
        preview.process()
        import_jobs.confirm(preview.rows.get(), "")
        preview.process_and_die()
        assert preview.rows.get().attempts == job.attempts
        raise running.JobFailedError("Too late.")

    replace(preview.kind, work=stalled).process(preview.job.pk)
    assert preview.rows.values_list("state", "error").get() == ("running", "")
    assert default_storage.exists(preview.job.file)


def test_a_job_is_sent_again_until_it_has_lost_three_workers(queued, sent, stored_files):
    for _ in range(running.MAX_ATTEMPTS):
        queued.process_and_die()
        sent.clear()
        queued.kind.redispatch()
        assert sent == []
        queued.fall_silent()
        queued.kind.redispatch()
        assert sent == [(queued.kind.task, queued.job.pk)]
    queued.process()
    cause = f"The {queued.kind.noun} lost its worker 3 times."
    assert queued.rows.values_list("state", "error").get() == ("failed", cause)
    assert stored_files() == []


def test_an_unexpected_error_is_shown_and_ends_the_job(queued, sent):
    def broken(job, claim):
        raise ValueError("a\0b")

    replace(queued.kind, work=broken).process(queued.job.pk)
    assert queued.rows.get().error == f"The {queued.kind.noun} failed: ValueError: a\ufffdb"
    queued.fall_silent()
    sent.clear()
    queued.kind.redispatch()
    assert sent == []
