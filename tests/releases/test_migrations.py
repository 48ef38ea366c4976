"""What a database keeps, also when it is migrated where it stands."""

import json
from functools import partial

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from evaluations.catalog import library
from evaluations.models import Export, ResultImport, Session, Task, Upload
from evaluations.sessions.trials import trials_of
from tests.support.tasks import task, write_pack

RELEASE_0_3 = "0014_definitions_as_text"
DEFINITION = task(note="你好\n")
COLUMNS = {"Quantity": 1e22, "Name": "你好", "Id": [1.0, None]}


def models_at(migration):
    call_command("migrate", "evaluations", migration, verbosity=0)
    apps = MigrationLoader(connection).project_state(("evaluations", migration)).apps
    return partial(apps.get_model, "evaluations")


def store_a_definition_as_json(model):
    model("Pack").objects.create(name="json").tasks.create(key="json", definition=DEFINITION)


def store_attempts_and_rechecks(model):
    pack = model("Pack").objects.create(name="old")
    stored = pack.tasks.create(key="a", definition="{}", content_hash="first")
    study = model("Study").objects.create(name="old")
    work = study.assignments.create(kind="automatic", task=stored, status="done")
    ran = partial(stored.sessions.create, stage="ended")
    ran(outcome="error", blame="provider", assignment=work)
    ran(outcome="passed", assignment=work)
    ran(outcome="error", blame="provider")
    mended = ran(outcome="failed")
    for outcome, verdict in (
        ("failed", {"score": 0}),
        ("passed", {"score": 1}),
        ("error", {"score": None}),
        ("failed", {"score": 0, "warnings": ["The task's steps or instructions have changed."]}),
    ):
        mended.rechecks.create(task=stored, outcome=outcome, body=json.dumps(verdict))


def store_jobs_without_a_state(model, user):
    held = {"heard_at": timezone.now(), "attempts": 2, "done": 3}
    upload, results, export = (
        partial(model(name).objects.create, user_id=user.pk)
        for name in ("Upload", "ResultImport", "Export")
    )
    pack = model("Pack").objects.create(name="uploaded")
    for create, result in ((upload, {"pack": pack}), (results, {"report": {"imported": 1}})):
        for columns in ({}, held, held | result, held | {"error": "No."}):
            create(**columns)
    results(preview={"imported": 1}, **held)
    results(preview={"imported": 1}, confirmed=True)
    export(state="running", **held)


def test_definitions_trials_and_jobs_outlive_the_upgrades(transactional_db, admin_user):
    """One test, since each way through the migrations takes seconds."""
    try:
        store_a_definition_as_json(models_at("0013_parking_and_deletion"))
        store_attempts_and_rechecks(models_at(RELEASE_0_3))
        store_jobs_without_a_state(models_at("0018_reapplying"), admin_user)
    finally:
        call_command("migrate", verbosity=0)

    assert Task.objects.get(key="json").definition == DEFINITION

    # A retried attempt joins its trial, and the latest check counts.
    trials = [
        (len(each.attempts), each.result) for each in trials_of(Session.objects.all()).values()
    ]
    assert trials == [(2, "passed"), (1, None), (1, "passed")]

    uploads, imports, exports = (
        list(model.objects.order_by("pk").values_list("state", "claim", "done"))
        for model in (Upload, ResultImport, Export)
    )
    assert uploads == [("queued", 0, 0), ("running", 2, 3), ("done", 2, 3), ("failed", 2, 3)]
    assert imports == [*uploads, ("done", 2, 3), ("queued", 0, 0)]
    assert exports == [("running", 2, 3)]


def test_a_definition_keeps_the_order_of_its_keys_and_the_kind_of_its_numbers(db, tmp_path):
    library.import_pack(write_pack(tmp_path / "pack", a=task(columns=COLUMNS)))
    assert repr(Task.objects.get().definition["columns"]) == repr(COLUMNS)


def test_a_definition_survives_djangos_own_dump(db, tmp_path):
    library.import_pack(write_pack(tmp_path / "pack", a=task(columns=COLUMNS)))
    call_command("dumpdata", "evaluations.Task", output=tmp_path / "tasks.json", verbosity=0)
    call_command("loaddata", tmp_path / "tasks.json", verbosity=0)
    assert Task.objects.get().definition["columns"] == COLUMNS
