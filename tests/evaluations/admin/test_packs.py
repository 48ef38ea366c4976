import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from evaluations.admin import upload_forms
from evaluations.catalog import library, uploads
from evaluations.jobs import running
from evaluations.models import Pack, Session, Task, Upload
from tests.support.pack_samples import SCORED_BY_CODE, as_bytes, step, write_zip
from tests.support.tasks import task

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("stored_files")]

PACKS = "/admin/evaluations/pack/"
TASKS = "/admin/evaluations/task/"
MIXED = {
    "good.json": task(),
    "later.json": task(config=[step("googledrive")]),
    "typo.json": task(config=[step("lanch")]),
}


@pytest.fixture
def upload(tmp_path):
    def post(client, files, **fields):
        with write_zip(tmp_path / "office.zip", files).open("rb") as archive:
            return client.post(f"{PACKS}add/", {"archive": archive, **fields}, follow=True)

    return post


def sign_in(client, *permissions):
    user = User.objects.create_user("staff", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    client.force_login(user)
    return client


def test_an_upload_leads_to_a_report_with_the_worst_first(client, upload):
    page = upload(sign_in(client, "add_pack"), MIXED)
    assert "Stored office (version 1). 3 tasks: 1 ready, 1 blocked, 1 invalid." in page.text
    assert "typo.json: line 1, config step 1: unknown step" in page.text
    assert [each.task.key for each in page.context["results"]] == ["typo", "later", "good"]


def test_the_report_can_show_one_status(admin_client, upload):
    upload(admin_client, MIXED)
    page = admin_client.get(f"{PACKS}{Pack.objects.get().pk}/change/?status=blocked")
    assert "config step 1 (googledrive) is not supported" in page.text
    assert "typo" not in page.text


def test_uploading_again_says_that_nothing_changed(admin_client, upload):
    upload(admin_client, MIXED, name="Mine")
    assert "Nothing has changed" in upload(admin_client, MIXED, name="Mine").text
    assert Pack.objects.get().name == "Mine"


def test_a_refused_zip_names_the_cause_and_stores_nothing(admin_client, upload, stored_files):
    page = upload(admin_client, MIXED | {"../x": b""})
    assert "office.zip: &#x27;../x&#x27;: the path escapes" in page.text
    assert not Pack.objects.exists()
    assert stored_files() == []


def test_the_form_asks_for_a_file(admin_client):
    assert "This field is required" in admin_client.post(f"{PACKS}add/").text


def test_viewing_does_not_allow_uploading(client, upload):
    assert upload(sign_in(client, "view_pack"), MIXED).status_code == 403
    assert not Pack.objects.exists()


def test_staff_without_a_permission_see_no_report(client):
    pack = library.ensure_starter()
    assert sign_in(client).get(f"{PACKS}{pack.pk}/change/").status_code == 403


@pytest.mark.parametrize("verb", ["change", "delete"])
def test_not_even_a_superuser_can_alter_what_is_stored(admin_client, verb):
    pack = library.ensure_starter()
    for url in (f"{PACKS}{pack.pk}/{verb}/", f"{TASKS}{pack.tasks.first().pk}/{verb}/"):
        assert admin_client.post(url, {"post": "yes"}).status_code == 403


def test_a_packs_text_stays_text_on_every_page(admin_client, upload):
    markup = "<img src=x>"
    definition = task(title=markup, difficulty=markup, evaluator={"func": markup})
    pages = [upload(admin_client, {f"{markup}/{markup}.json": definition}, name=markup)]
    pages += map(admin_client.get, [PACKS, TASKS, f"{TASKS}{Task.objects.get().pk}/change/"])
    for page in pages:
        assert "&lt;img src=x&gt;" in page.text
        assert markup not in page.text


def test_only_a_superuser_can_trust_a_pack(client, admin_client, upload):
    staff = sign_in(client, "add_pack", "change_pack", "view_pack")
    page = upload(staff, SCORED_BY_CODE, trusted="on")
    assert "This pack is not trusted" in page.text
    assert "Trust this version" not in page.text
    switch = f"{PACKS}{Pack.objects.get().pk}/trust/"
    assert staff.post(switch, {"trusted": "yes"}).status_code == 403
    assert admin_client.get(switch, {"trusted": "yes"}).status_code == 405
    assert not Pack.objects.get().trusted
    for answer, trusted in [("yes", True), ("no", False)]:
        admin_client.post(switch, {"trusted": answer})
        assert Pack.objects.get().trusted is trusted


def test_trust_is_asked_only_for_the_tasks_that_it_frees_and_leaves_no_old_refusal(
    admin_client, upload
):
    own = SCORED_BY_CODE["own.json"]
    unknown = task(evaluator=own["evaluator"] | {"func": "absent"})
    blocked = {"unknown.json": unknown, "later.json": own | {"config": [step("googledrive")]}}
    page = upload(admin_client, SCORED_BY_CODE | blocked)
    assert "1 ready task needs the pack's own Python code, and cannot start" in page.text
    address = f"{PACKS}{Pack.objects.get().pk}"
    assert "checkers not trusted (1)" in admin_client.post(f"{address}/audit/", follow=True).text
    page = admin_client.post(f"{address}/trust/", {"trusted": "yes"}, follow=True)
    assert "This pack is trusted" in page.text
    assert "not tried (1)" in page.text
    for shown in (page, admin_client.get(f"{TASKS}{Task.objects.get(key='own').pk}/change/")):
        assert "not trusted" not in shown.text


def test_the_task_of_an_imported_result_is_not_listed_as_invalid(admin_client, upload):
    upload(admin_client, MIXED)
    pack = Pack.objects.create(name="imported/results", placeholder=True)
    elsewhere = pack.tasks.create(key="elsewhere", status=Task.Status.INVALID, domain="far")
    page = admin_client.get(TASKS, {"status__exact": "invalid"})
    assert [each.key for each in page.context["cl"].result_list] == ["typo"]
    assert "imported/results" not in page.text
    page = admin_client.get(f"{TASKS}{elsewhere.pk}/change/")
    assert "Only this task's results were imported" in page.text
    assert "invalid" not in page.text


def test_auditing_takes_the_permission_to_add_packs(client, admin_client, upload):
    upload(admin_client, MIXED)
    pack, viewer = Pack.objects.get(), sign_in(client, "view_pack", "view_task")
    action = {"action": "audit_selected", "_selected_action": pack.pk}
    viewer.post(PACKS, action)
    for url in (f"{PACKS}{pack.pk}/audit/", f"{TASKS}{pack.tasks.first().pk}/audit/"):
        assert viewer.post(url).status_code == 403
    assert not Session.objects.exists()
    assert "Queued 1 task for audit. 2 cannot" in admin_client.post(PACKS, action, follow=True).text
    admin_client.post(f"{PACKS}{pack.pk}/audit/", {"stop": ""})
    assert Session.objects.get().outcome == "cancelled"


def test_one_file_of_tasks_can_be_uploaded(admin_client):
    file = SimpleUploadedFile("ours.jsonl", as_bytes(task(id=1)) + b"\n" + as_bytes(task(id=2)))
    page = admin_client.post(f"{PACKS}add/", {"archive": file}, follow=True)
    assert "Stored ours (version 1). 2 tasks: 2 ready." in page.text


@pytest.fixture
def queued(admin_client, upload, monkeypatch):
    monkeypatch.setattr(upload_forms, "LARGEST_DIRECT_BYTES", 0)

    def queue(files):
        assert "Waiting for a worker" in upload(admin_client, files).text
        waiting = Upload.objects.get()
        return waiting.pk, lambda: admin_client.get(f"{PACKS}uploads/{waiting.pk}/", follow=True)

    return queue


def test_a_refused_large_upload_names_the_cause_and_leaves_no_file(queued, stored_files):
    number, page = queued(MIXED | {"../x": b""})
    uploads.JOB.process(number)
    assert "the path escapes" in page().text
    assert stored_files() == []


def test_an_upload_is_taken_over_only_from_a_silent_worker(queued):
    number, page = queued(MIXED)
    Upload.objects.update(heard_at=timezone.now(), attempts=1, stage="Reading", done=1, total=3)
    uploads.JOB.process(number)
    assert "Reading: 1 of 3" in page().text
    Upload.objects.update(heard_at=timezone.now() - running.LONGEST_SILENCE)
    uploads.JOB.process(number)
    assert "Stored office (version 1)" in page().text
    assert Upload.objects.values_list("stage", "done").get() == ("Storing the files", 3)


def test_an_upload_that_kills_its_workers_is_given_up(queued):
    number, page = queued(MIXED)
    Upload.objects.update(attempts=running.MAX_ATTEMPTS)
    uploads.JOB.process(number)
    assert "lost its worker 3 times" in page().text
