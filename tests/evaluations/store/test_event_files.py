import json

import pytest
from django.core.files.storage import default_storage

from evaluations.models import Session
from evaluations.protocol import events as ev
from evaluations.sessions import stored_files
from evaluations.store.event_files import files_of
from evaluations.store.hashed_files import DELIVERABLES, EVIDENCE, IMAGES
from tests.support.sessions.recorded import delivered, passed_check, record

pytestmark = pytest.mark.usefixtures("stored_files")

ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def named(*events, **options):
    return {file.export_path for file in files_of((e.model_dump() for e in events), **options)}


def test_files_lie_where_they_always_have():
    assert IMAGES.path(IMAGES.put(b"abc", "webp")) == f"images/ba/{ABC}.webp"
    assert EVIDENCE.path(EVIDENCE.put(b"abc")) == f"evidence/ba/{ABC}"
    assert DELIVERABLES.path(DELIVERABLES.put(b"abc")) == f"deliverables/ba/{ABC}"
    assert default_storage.exists(f"images/ba/{ABC}.webp")


@pytest.mark.parametrize("name", ["", "../secret_key", ABC, f"{ABC}.html", f"{ABC}.webp/../a"])
def test_only_an_images_name_reaches_storage(name):
    with pytest.raises(ValueError, match="is not the name of a file in images"):
        IMAGES.get(name)


def test_marked_fields_are_found_at_any_depth_and_through_a_transcript():
    transcript = EVIDENCE.put(json.dumps({"outputs": [{"path": "a", "sha256": "out"}]}).encode())
    files = (ev.KeptFile(path="kept", sha256="fetched"), ev.KeptFile(path="absent"))
    assert named(
        ev.ScreenObserved(image="screen", motion="clip"),
        ev.StepTaken(number=1, images=("one", "two"), message=f"{ABC}.webp"),
        delivered({"a": b"abc", "too large": None}),
        ev.CheckFinished(score=1, files=files, transcript=transcript),
    ) == {
        *("images/screen", "motion/clip", "images/one", "images/two", f"deliverables/{ABC}"),
        *("evidence/fetched", f"evidence/{transcript}", "evidence/out"),
    }


def test_a_damaged_transcript_is_still_named():
    check = ev.CheckFinished(score=1, transcript=EVIDENCE.put(b"abc"))
    assert named(check) == {f"evidence/{ABC}"}
    with pytest.raises(ValueError, match="Invalid JSON"):
        named(check, strict=True)


def test_an_image_that_only_a_providers_record_names_is_freed_but_not_exported(db):
    marked_screen = IMAGES.put(b"abc", "webp")
    step = ev.StepTaken(number=1, record={"screen": marked_screen})
    assert named(step) == set()
    record(None, [step, *passed_check()])
    assert stored_files.free(Session.objects.all())
    assert not default_storage.exists(IMAGES.path(marked_screen))
