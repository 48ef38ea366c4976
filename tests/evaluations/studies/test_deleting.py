from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db.models import F
from django.urls import reverse

from evaluations.models import Rating, Session, Study
from evaluations.ops.backup.verification import files_of, verify
from evaluations.protocol import events as ev
from evaluations.sessions import stored_files
from evaluations.sessions.exportable import exportable
from evaluations.store.hashed_files import HASHED_FOLDERS, IMAGES
from evaluations.studies import deleting, lifecycle
from tests.support.sessions.recorded import delivered, failed_check, record, working
from tests.support.studies import draft_study, launched_study


@pytest.fixture
def study(db, settings, tmp_path):
    """With two sessions. One screen and one file are theirs alone."""
    settings.MEDIA_ROOT = tmp_path
    study, (ann, *_) = launched_study()
    own = [ev.ScreenObserved(image=IMAGES.put(b"own", "webp")), delivered({"a": b"own"})]
    parent, branch = (record(ann, [*working(), *own, *failed_check()]) for _ in range(2))
    Session.objects.filter(pk=branch.pk).update(parent=parent)
    Session.objects.update(study=study)
    Rating.objects.create(session=parent, rater=ann, answers={})
    return study


def stored():
    return {path for each in HASHED_FOLDERS for path in stored_files.listing(each)}


def delete_page(study):
    return reverse("admin:evaluations_study_delete", args=[study.pk])


def test_deleting_a_study_frees_the_files_that_nothing_else_uses(study, admin_client):
    outsider = record(None, [*working(), *failed_check()])
    before = stored()
    refused = admin_client.post(delete_page(study), {"post": "yes"})
    selection = {"action": "delete_selected", "_selected_action": [study.pk], "post": "yes"}
    refused_too = admin_client.post(reverse("admin:evaluations_study_changelist"), selection)
    for page in (refused.text, refused_too.text):
        assert "Cancel or close it first" in page
        assert "protected related objects" not in page
    lifecycle.close(study)
    assert "screens and files: 2" in admin_client.get(delete_page(study)).text
    listed = admin_client.post(delete_page(study), {"post": "yes"}, follow=True)
    assert "its files are being deleted" in listed.text
    assert list(exportable(Session.objects.all())) == [outsider]
    assert deleting.due() == [study]
    deleting.finish_deletions()
    assert (list(Session.objects.all()), Study.objects.count()) == ([outsider], 0)
    assert files_of(outsider.id) <= stored() < before
    assert not any(default_storage.open(path).read() == b"own" for path in stored())
    assert verify(lambda *_: None).problems == []


def test_a_file_that_a_running_session_has_just_stored_is_kept(study):
    running = record(None)
    # A file's time comes from a coarser clock, which can lag a row made just before it.
    Session.objects.update(created_at=F("created_at") - timedelta(seconds=1))
    IMAGES.put(b"own", "webp")
    lifecycle.cancel(study)
    deleting.delete_study(study)
    deleting.finish_deletions()
    assert (Study.objects.count(), deleting.due()) == (1, [])
    Session.objects.filter(pk=running.pk).update(stage="ended")
    assert deleting.due() == [study]
    deleting.finish_deletions()
    assert not Study.objects.exists()


def test_a_study_with_no_sessions_goes_at_once(admin_client):
    admin_client.post(delete_page(draft_study()), {"post": "yes"})
    assert not Study.objects.exists()
