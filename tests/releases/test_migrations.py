"""What a database keeps, also when it is migrated where it stands."""

import json
from functools import partial

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from evaluations.catalog import library
from evaluations.models import Session, Task
from evaluations.sessions.trials import trials_of
from tests.support.tasks import task, write_pack

DEFINITIONS_AS_JSON = ("evaluations", "0013_parking_and_deletion")
RELEASE_0_3 = ("evaluations", "0014_definitions_as_text")
COLUMNS = {"Quantity": 1e22, "Name": "你好", "Id": [1.0, None]}


def test_a_tasks_definition_outlives_the_upgrade(transactional_db):
    call_command("migrate", *DEFINITIONS_AS_JSON, verbosity=0)
    try:
        then = MigrationLoader(connection).project_state(DEFINITIONS_AS_JSON).apps
        pack = then.get_model("evaluations.Pack").objects.create(name="old")
        pack.tasks.create(key="a", definition=task(note="你好\n"))
    finally:
        call_command("migrate", verbosity=0)
    assert Task.objects.get().definition == task(note="你好\n")


def test_a_retried_attempt_joins_its_trial_and_the_latest_check_counts(transactional_db):
    call_command("migrate", *RELEASE_0_3, verbosity=0)
    try:
        then = MigrationLoader(connection).project_state(RELEASE_0_3).apps
        pack = then.get_model("evaluations.Pack").objects.create(name="old")
        stored = pack.tasks.create(key="a", definition="{}", content_hash="first")
        study = then.get_model("evaluations.Study").objects.create(name="old")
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
            (
                "failed",
                {"score": 0, "warnings": ["The task's steps or instructions have changed."]},
            ),
        ):
            mended.rechecks.create(task=stored, outcome=outcome, body=json.dumps(verdict))
    finally:
        call_command("migrate", verbosity=0)
    found = trials_of(Session.objects.all()).values()
    assert [(len(trial.attempts), trial.result) for trial in found] == [
        (2, "passed"),
        (1, None),
        (1, "passed"),
    ]


def test_a_definition_keeps_the_order_of_its_keys_and_the_kind_of_its_numbers(db, tmp_path):
    library.import_pack(write_pack(tmp_path / "pack", a=task(columns=COLUMNS)))
    assert repr(Task.objects.get().definition["columns"]) == repr(COLUMNS)


def test_a_definition_survives_djangos_own_dump(db, tmp_path):
    library.import_pack(write_pack(tmp_path / "pack", a=task(columns=COLUMNS)))
    call_command("dumpdata", "evaluations.Task", output=tmp_path / "tasks.json", verbosity=0)
    call_command("loaddata", tmp_path / "tasks.json", verbosity=0)
    assert Task.objects.get().definition["columns"] == COLUMNS
