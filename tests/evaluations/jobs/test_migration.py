"""Jobs that were stored before all kinds had a state and a claim."""

from functools import partial

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from evaluations.models import Export, ResultImport, Upload

BEFORE = ("evaluations", "0018_reapplying")


def test_stored_jobs_keep_their_progress_and_get_a_state(transactional_db, admin_user):
    held = {"heard_at": timezone.now(), "attempts": 2, "done": 3}
    call_command("migrate", *BEFORE, verbosity=0)
    try:
        then = MigrationLoader(connection).project_state(BEFORE).apps
        upload, results, export = (
            partial(then.get_model("evaluations", name).objects.create, user_id=admin_user.pk)
            for name in ("Upload", "ResultImport", "Export")
        )
        pack = then.get_model("evaluations.Pack").objects.create(name="old")
        for create, result in ((upload, {"pack": pack}), (results, {"report": {"imported": 1}})):
            for columns in ({}, held, held | result, held | {"error": "No."}):
                create(**columns)
        results(preview={"imported": 1}, **held)
        results(preview={"imported": 1}, confirmed=True)
        export(state="running", **held)
    finally:
        call_command("migrate", verbosity=0)
    uploads, imports, exports = (
        list(model.objects.order_by("pk").values_list("state", "claim", "done"))
        for model in (Upload, ResultImport, Export)
    )
    assert uploads == [("queued", 0, 0), ("running", 2, 3), ("done", 2, 3), ("failed", 2, 3)]
    assert imports == [*uploads, ("done", 2, 3), ("queued", 0, 0)]
    assert exports == [("running", 2, 3)]
