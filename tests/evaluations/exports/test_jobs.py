"""Exports that a worker writes, for the admin and the API."""

import hashlib
import io
import zipfile
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.files.storage import default_storage
from django.db import connection
from django.test import Client
from django.utils import timezone

from evaluations.accounts import tokens
from evaluations.exports import archives, jobs, partial_export
from evaluations.exports.selection import Selection
from evaluations.jobs import dispatch, running
from evaluations.models import Export
from tests.support.sessions.played import Stage, person

ADMIN = "/admin/evaluations/export/"


def staff(name, *permissions):
    user = person(name)
    user.is_staff = True
    user.save()
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    client = Client(headers={"Authorization": f"Bearer {tokens.create_token(user, 'script')}"})
    client.force_login(user)
    return client


def ask(client, **body):
    return client.post("/api/v1/exports", body, content_type="application/json")


def unzipped(response):
    with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def queued(lab):
    return jobs.request_export("jsonl", Selection(), person("Asker"))


def test_the_admin_asks_follows_downloads_and_deletes(lab):
    client = staff("Ann", "add_export")
    wanted = {"format": "csv", "outcomes": ["failed", "error"], "ratings": ["success=no"]}
    page = client.post(f"{ADMIN}add/", wanted, follow=True)
    export = Export.objects.get()
    address = f"/exports/{export.pk}/download/"
    assert "Waiting for a worker" in page.text
    assert "is not finished" in client.get(address, follow=True).text
    jobs.JOB.process(export.pk)
    for path in (ADMIN, f"{ADMIN}{export.pk}/change/"):
        text = client.get(path).text
        assert (address in text, "1 rating from 1 session" in text) == (True, True)
        assert "refresh" not in text
    files = unzipped(client.get(address))
    assert lab.failed.encode() in files["ratings.csv"]
    sums = files.pop("SHA256SUMS").decode().splitlines()
    assert sums == [f"{hashlib.sha256(held).hexdigest()}  {name}" for name, held in files.items()]
    export.refresh_from_db()
    assert staff("Bo", "add_export").post(f"{ADMIN}{export.pk}/delete/").status_code == 403
    client.post(f"{ADMIN}{export.pk}/delete/", {"post": "yes"})
    assert not Export.objects.exists()
    assert not default_storage.exists(export.file)


def test_a_script_asks_follows_and_downloads(lab, monkeypatch, django_capture_on_commit_callbacks):
    client, sent = staff("Ann", "add_export"), []
    monkeypatch.setattr(dispatch, "run_job", lambda task, pk: sent.append(pk))
    with django_capture_on_commit_callbacks(execute=True):
        asked = ask(client, format="atif", studies=["pilot"], agents=["beta"])
    address = f"/api/v1/exports/{asked.json()['id']}"
    assert (asked.status_code, asked.json()["state"]) == (202, "queued")
    assert client.get(f"{address}/download").status_code == 409
    jobs.JOB.process(*sent)
    done = client.get(address).json()
    assert (done["state"], done["summary"]) == ("done", "3 steps from 1 session")
    assert client.get("/api/v1/exports").json() == {"items": [done], "count": 1}
    assert f"trajectories/test/{lab.rival}.json" in unzipped(client.get(f"{address}/download"))
    rest = client.get(f"{address}/download", headers={"Range": "bytes=10-"})
    assert len(rest.getvalue()) == done["size"] - 10


def test_bad_requests_name_their_cause(lab):
    client = staff("Ann", "add_export")
    for body, status, words in (
        ({"format": "xml"}, 400, "jsonl, parquet"),
        ({"studies": ["pilto\0"]}, 400, "studies: pilot."),
        ({"study": "pilot"}, 422, "study"),
        ({"outcomes": ["won"]}, 422, "passed"),
    ):
        refused = ask(client, **body)
        assert (refused.status_code, words in refused.text) == (status, True)
    assert "not one of the available" in client.post(f"{ADMIN}add/", {"agents": "x"}).text
    assert not Export.objects.exists()


def test_exports_need_their_permission(queued):
    jobs.JOB.process(queued.pk)
    pages = [ADMIN, f"{ADMIN}{queued.pk}/change/", f"/exports/{queued.pk}/download/"]
    pages += ["/api/v1/exports", f"/api/v1/exports/{queued.pk}/download"]
    plain, viewer = staff("Ann"), staff("Bo", "view_export")
    assert [plain.get(page).status_code for page in pages] == [403, 403, 404, 403, 403]
    assert {viewer.get(page).status_code for page in pages} == {200}
    assert (ask(viewer).status_code, viewer.get(f"{ADMIN}add/").status_code) == (403, 403)


def test_a_researcher_who_rates_in_a_blind_study_cannot_read_it_in_an_export(lab, queued):
    client = staff("Ann", "add_export")
    lab.study.enrolments.create(rater=person("Ann"))
    own = ask(client).json()["id"]
    for each in (own, queued.pk):
        jobs.JOB.process(each)
    assert client.get(f"/api/v1/exports/{queued.pk}/download").status_code == 409
    assert "Left out 4" in client.get(f"/api/v1/exports/{own}").json()["notes"][0]
    lines = unzipped(client.get(f"/api/v1/exports/{own}/download"))["sessions.jsonl"]
    assert (lines.count(b"\n"), b"pilot" in lines) == (2, False)


def test_a_withdrawal_deletes_the_stored_archives(lab, queued):
    jobs.JOB.process(queued.pk)
    queued.refresh_from_db()
    lab.study.enrolments.create(rater=person(), withdrawn_at=timezone.now())
    stored = queued.file
    with pytest.raises(jobs.UnavailableError, match="has withdrawn"):
        jobs.open_archive(queued, queued.user)
    assert not default_storage.exists(stored)


def test_the_worker_is_heard_within_each_large_file_of_every_stage(db, monkeypatch):
    Stage().end().rate(comment="word " * 200_000)
    export = jobs.request_export("jsonl", Selection(), person())
    monkeypatch.setattr(running, "REPORT_SECONDS", 0)
    monkeypatch.setattr(partial_export, "CHUNK_BYTES", 50_000)
    monkeypatch.setattr(archives, "CHUNK_BYTES", 50_000)
    heard = []

    def listen(execute, sql, parameters, *rest):
        if sql.startswith("UPDATE") and "heard_at" in sql:
            heard.append(parameters[0])
        return execute(sql, parameters, *rest)

    with connection.execute_wrapper(listen):
        jobs.JOB.process(export.pk)
    assert heard.count("Writing sessions") > 20 < heard.count("Zipping files")
    assert "Storing megabytes" in heard


def test_a_lost_workers_export_is_made_again_and_its_files_are_swept(queued, settings, monkeypatch):
    sent = []
    monkeypatch.setattr(dispatch, "run_job", lambda task, pk: sent.append(pk))
    left = settings.DESKCRAFT_HOME / "exporting" / f"{queued.pk}-1"
    left.mkdir(parents=True)
    Export.objects.update(state="running", attempts=1, claim=1, heard_at=timezone.now())
    jobs.JOB.redispatch()
    jobs.clear_scratch()
    jobs.JOB.process(queued.pk)
    assert (sent, left.exists(), Export.objects.get().state) == ([], True, "running")
    Export.objects.update(heard_at=timezone.now() - timedelta(minutes=6))
    jobs.JOB.redispatch()
    jobs.JOB.process(*sent)
    jobs.clear_scratch()
    assert (Export.objects.get().state, list(left.parent.iterdir())) == ("done", [])


def test_deleting_an_export_stops_its_worker(queued, monkeypatch):
    zip_export = archives.zip_export

    def deleted_first(*arguments):
        jobs.delete(Export.objects.get())
        zip_export(*arguments)
        pytest.fail("It went on.")

    monkeypatch.setattr(archives, "zip_export", deleted_first)
    jobs.JOB.process(queued.pk)
    assert not Export.objects.exists()


def test_a_failure_is_shown_and_offers_no_download(queued, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(archives, "store", full)
    jobs.JOB.process(queued.pk)
    page = staff("Ann", "view_export").get(f"{ADMIN}{queued.pk}/change/").text
    assert ("No space left" in page, "Download" in page, "refresh" in page) == (True, False, False)
