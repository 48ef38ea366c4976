"""The design's form, what it asks as one types, and the pages that make a study from another."""

import io
import re

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from evaluations.admin import study_steps
from evaluations.catalog import library
from evaluations.models import Pack, Study, Task
from evaluations.studies import document, editing, launch
from tests.support.pages import as_shown
from tests.support.studies import draft_study

pytestmark = pytest.mark.django_db
STUDIES = "/admin/evaluations/study/"
ADD = f"{STUDIES}add/"


@pytest.fixture(autouse=True)
def _quick_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


def store_pack(name, count):
    """Every third task is in German, and every second is interactive."""
    pack = Pack.objects.create(name=name)
    Task.objects.bulk_create(
        Task(
            pack=pack,
            key=f"t{n:03}",
            domain="mail",
            interactive=n % 2 == 0,
            status="ready",
            definition={
                "instruction": f"Open the window. {'And so on. ' * 20}Then Écris {n}!",
                "language": "de" if n % 3 == 0 else "en",
                "evaluator": {"func": "infeasible"},
            },
        )
        for n in range(count)
    )


def words(response):
    return " ".join(strip_tags(response.text).split())


def test_the_list_is_searched_filtered_and_sent_in_parts_with_the_same_queries(admin_client):
    def listed(**asked):
        return admin_client.post(f"{STUDIES}design/tasks/", {"task_packs": "big"} | asked).json()

    def names(**asked):
        return [row["name"] for row in listed(**asked)["rows"]]

    def queries(pack):
        listed(task_packs=pack)
        with CaptureQueriesContext(connection) as seen:
            listed(task_packs=pack)
        return len(seen)

    store_pack("big", 60)
    store_pack("small", 2)
    assert (listed()["found"], len(names()), names(start=50)[0]) == (60, 50, "t050")
    assert names(search="écris 17!") == names(search="T017") == ["t017"]
    german = {"task_languages": "de", "task_interactive": "False"}
    assert listed(**german, all="")["names"] == [f"t{n:03}" for n in range(3, 60, 6)]
    ticked = listed(**german, task_keys="t003, t004\nnope", only_ticked="")
    assert (ticked["found"], ticked["unmatched"]) == (1, ["t004", "nope"])
    assert names(task_packs=["big", "small"], search="t001") == ["big/t001", "small/t001"]
    assert queries("big") == queries("small")


def test_the_count_of_what_is_typed_is_the_previews_and_stores_nothing(admin_client):
    store_pack("big", 12)
    form = as_shown(admin_client, ADD) | {"task_packs": "big", "task_languages": "de"}
    count = f"{STUDIES}design/count/"
    assert words(admin_client.post(count, form)) == "Choose who plays the user."
    form |= {"agents": "noop", "user_kinds": ["rater", "script"], "rater_share": 50}
    assert "Times each is run: Ensure" in words(
        admin_client.post(count, form | {"repeat_count": 0})
    )
    form |= {"repeat_count": 3, "reviews_per_session": 1}
    typed = words(admin_client.post(count, form))
    assert "Tasks 4 Trials 18 Of those, with a rater 6 Reviews 18 Raters needed 3" in typed
    assert "no earlier sessions" in typed
    assert re.search(
        r"With a rater, on 2 tasks Too few With the script, on 4 tasks \d+ points", typed
    )
    assert not Study.objects.exists()
    plan = admin_client.post(ADD, form | {"name": "s"}, follow=True).context["plan"]
    assert (plan.sessions, plan.live_sessions, plan.study.rater_share) == (18, 6, 0.5)
    count = f"{STUDIES}{plan.study.pk}/count/"
    assert "Trials 6 " in words(admin_client.post(count, form | {"repeat_count": 1}))
    assert Study.objects.get().repeat_count == 3
    launch.launch_study(plan.study)
    assert "launched meanwhile" in words(admin_client.post(count, form))


def test_the_form_has_every_column_and_saving_it_as_shown_changes_none(admin_client):
    assert set(editing._editable(Study())) - set(study_steps.FIELDS) == {"policy", "limits"}
    practice = library.ensure_starter().tasks.last()
    chosen = {"task_interactive": False, "rater_share": 0.07, "practice_task": practice}
    study = draft_study(task_languages=["en"], **chosen)
    url, before = f"{STUDIES}{study.pk}/change/", document.design_of(study)
    assert admin_client.post(url, as_shown(admin_client, url)).status_code == 302
    assert before.differences(document.design_of(Study.objects.get())) == []


def test_an_error_unfolds_its_field_and_a_second_click_on_save_is_none(admin_client):
    form = as_shown(admin_client, ADD) | {"name": "s", "consent": "Hi\r\nthere"}
    page = admin_client.post(ADD, form | {"steps": 0, "seed": 5})
    steps = page.context["steps"]
    assert [step["key"] for step in steps if step["faults"]] == ["limits"]
    folds = [fold for step in steps for fold in step["folds"]]
    assert [fold["title"] for fold in folds if fold["is_open"]] == ["Limits on each session"]
    assert sum(fold["set"] for fold in folds) == 2
    first, second = (admin_client.post(ADD, form) for _ in range(2))
    assert first.url == second.url
    assert "already exists" in admin_client.post(ADD, form | {"seed": 5}).text


def test_a_file_is_downloaded_and_uploaded_and_a_study_is_copied_and_piloted(admin_client):
    def upload(content, name=""):
        (file := io.BytesIO(content)).name = "mine.json"
        return admin_client.post(f"{STUDIES}from-file/", {"file": file, "name": name}, follow=True)

    study = draft_study("first", 4)
    saved = admin_client.get(f"{STUDIES}{study.pk}/file/")
    assert 'filename="first.json"' in saved["Content-Disposition"]
    assert "nothing was added" in upload(saved.content).text
    assert upload(saved.content, "second").context["plan"].sessions == 8
    refused = upload(b'{"name": "third", "pack": []}')
    assert (refused.status_code, "mine.json: pack: there is no such" in refused.text) == (400, True)
    for kind in ("copy", "pilot"):
        url = f"{STUDIES}{study.pk}/{kind}/"
        form = {each.name: each.value() for each in admin_client.get(url).context["form"]}
        assert admin_client.post(url, form).url == admin_client.post(url, form).url
    tasks = {each.name: len(each.task_keys) for each in Study.objects.all()}
    assert tasks == {"first": 4, "second": 4, "first-copy": 4, "first-pilot": 3}


def test_whoever_may_only_look_gets_the_file_and_makes_nothing(client, django_user_model):
    study = draft_study()
    client.force_login(user := django_user_model.objects.create_user("ann", is_staff=True))
    assert client.get(f"{STUDIES}{study.pk}/file/").status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="view_study"))
    assert client.get(f"{STUDIES}{study.pk}/file/").status_code == 200
    own = [f"{study.pk}/{name}" for name in ("copy", "pilot", "count")]
    for path in (*own, "from-file", "design/count", "design/tasks"):
        assert client.post(f"{STUDIES}{path}/", {"name": "new"}).status_code == 403, path
