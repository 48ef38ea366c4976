import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from evaluations.imports import by_name, jobs
from evaluations.jobs import running
from evaluations.models import Import, ResultImport, Session, Study, Task
from tests.support.import_samples import TABLE

pytestmark = pytest.mark.usefixtures("bring")

IMPORTS = "/admin/evaluations/resultimport/"
CORRECTED = TABLE.replace("false,1250", "true,1250")


def send(client, text=TABLE, **fields):
    file = SimpleUploadedFile("spring.csv", text.encode())
    return client.post(f"{IMPORTS}add/", {"file": file, **fields}, follow=True)


def staff(client, *permissions):
    user = User.objects.create_user("staff", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    client.force_login(user)
    return client


@pytest.fixture
def queued(monkeypatch):
    sent = []
    monkeypatch.setattr(jobs, "LARGEST_DIRECT_BYTES", 0)
    monkeypatch.setattr("evaluations.jobs.dispatch.run_job", lambda task, pk: sent.append(pk))
    return sent


def press(client, page, **fields):
    """A button of a preview."""
    upload = page.context["upload"]
    fields = fields or {"replaces": upload.preview["replaces"]}
    return client.post(f"{IMPORTS}{upload.pk}/decide/", fields, follow=True)


def uploads_in(settings):
    return list((settings.MEDIA_ROOT / "uploads").iterdir())


def test_a_small_upload_is_previewed_and_then_imported(client, settings):
    page = send(staff(client, "add_resultimport"), TABLE + "A06,,,,otter-2,<b>maybe</b>\n")
    assert "row 7" in page.text
    assert "&lt;b&gt;maybe" in page.text
    assert not any(model.objects.exists() for model in (Session, Task, Import))
    for _ in range(2):
        assert "Stored as <strong>spring</strong>" in press(client, page).text
    assert Session.objects.count() == 5
    assert "5 new, 1 refused" in client.get(IMPORTS).text
    assert uploads_in(settings) == []


def test_a_preview_shows_the_changes_and_can_take_another_name(admin_client, bring):
    bring(TABLE, "spring.csv")
    page = send(admin_client, CORRECTED)
    assert "A04: outcome failed → passed" in page.text
    press(admin_client, press(admin_client, page, name="summer"))
    assert [(each.name, each.passed) for each in by_name.listed()] == [("spring", 3), ("summer", 4)]


def test_a_preview_that_no_longer_holds_is_shown_again(admin_client, bring):
    page = send(admin_client, CORRECTED)
    bring(TABLE, "spring.csv")
    again = press(admin_client, page)
    assert "have changed since your preview" in again.text
    press(admin_client, page)
    assert by_name.listed().get().passed == 3
    press(admin_client, again)
    assert by_name.listed().get().passed == 4


def test_a_preview_is_discarded_or_expires(admin_client, settings):
    press(admin_client, send(admin_client), discard="")
    send(admin_client)
    jobs.discard_expired()
    assert len(uploads_in(settings)) == 1
    ResultImport.objects.update(created_at=timezone.now() - jobs.LONGEST_WAIT)
    jobs.discard_expired()
    assert (uploads_in(settings), ResultImport.objects.count(), Session.objects.count()) == (
        [],
        0,
        0,
    )


def test_only_ones_own_import_is_changed_without_a_further_permission(client, bring):
    bring(TABLE, "spring.csv")
    page = send(staff(client, "add_resultimport"), CORRECTED)
    assert press(client, page).status_code == 403
    press(client, press(client, page, name="mine"))
    for name, status in (("spring", 403), ("mine", 302)):
        url = f"{IMPORTS}named/{Import.objects.get(name=name).pk}"
        assert client.post(f"{url}/rename/", {"name": "new"}).status_code == status
        assert client.post(f"{url}/remove/", {"with_ratings": ""}).status_code == 403
        assert client.post(f"{url}/remove/").status_code == status
    assert [(each.name, each.passed) for each in by_name.listed()] == [("spring", 3)]


def test_a_refused_upload_says_why(admin_client):
    assert "spring.csv: no row names a column" in send(admin_client, "a,b\n").text


def test_uploading_takes_a_permission(client):
    assert send(staff(client, "view_resultimport")).status_code == 403
    assert not ResultImport.objects.exists()


def test_a_study_takes_a_permission_of_its_own(client):
    page = send(staff(client, "add_resultimport"), study="spring")
    assert "You may not add studies." in page.text
    assert not (Study.objects.exists())
    assert not (Session.objects.exists())


def test_a_large_upload_waits_for_a_worker(admin_client, queued):
    page = send(admin_client, study="spring")
    url = page.redirect_chain[-1][0]
    assert "Waiting for a worker" in page.text
    for _ in range(2):
        jobs.JOB.process(*queued)
    upload = ResultImport.objects.get()
    assert (upload.attempts, upload.done, upload.total, Study.objects.count()) == (1, 5, 5, 0)
    assert "Waiting for a worker" in press(admin_client, admin_client.get(url)).text
    jobs.JOB.process(queued[1])
    assert "Launch it" in admin_client.get(url).text
    assert Study.objects.get().sessions.count() == 5


def test_an_import_that_lost_its_worker_is_taken_up_again(admin_client, queued):
    url = send(admin_client).redirect_chain[-1][0]
    jobs.JOB.process(queued.pop())
    press(admin_client, admin_client.get(url))
    ResultImport.objects.update(attempts=1, heard_at=timezone.now())
    jobs.JOB.redispatch()
    assert len(queued) == 1
    ResultImport.objects.update(heard_at=timezone.now() - running.LONGEST_SILENCE)
    jobs.JOB.redispatch()
    jobs.JOB.process(queued[1])
    assert (ResultImport.objects.get().report["imported"], Session.objects.count()) == (5, 5)
