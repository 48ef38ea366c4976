import json
import os
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.utils import timezone

from deskcraft.cli.export import export as export_command
from evaluations.fleet import backends
from evaluations.models import Comparison, Enrolment, Rating, Session
from evaluations.protocol import events as ev
from evaluations.sessions import control, stored_files
from evaluations.sessions.exportable import exportable
from evaluations.store.hashed_files import EVIDENCE, IMAGES
from evaluations.studies import branches, purging, seen_tasks, withdrawal
from evaluations.studies.progress import Progress
from evaluations.studies.queue import claims, next_work, work_reports
from tests.support.sessions.recorded import delivered, failed_check, record, working
from tests.support.studies import end_session, launched_study

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


def place_of(rater):
    return Enrolment.objects.get(rater=rater)


def recorded_in(study, rater, events):
    session = record(rater, events)
    Session.objects.filter(pk=session.pk).update(study=study)
    session.refresh_from_db()
    return session


def stored(settings):
    files, others = settings.MEDIA_ROOT.rglob("*"), ("packs", "withdrawals")
    return {each.name for each in files if each.is_file() and each.parent.name not in others}


def private_events():
    output = EVIDENCE.put(b"what a step printed")
    transcript = EVIDENCE.put(json.dumps({"outputs": [{"path": "a", "sha256": output}]}).encode())
    work_ended, check, end = failed_check()
    return [
        *working(),
        ev.ScreenObserved(image=IMAGES.put(b"a private screen", "webp")),
        delivered({"diary.txt": b"private"}),
        work_ended,
        check.model_copy(update={"transcript": transcript}),
        end,
    ]


def test_withdrawing_stops_their_work_and_returns_it_to_the_queue():
    study, (ann, bo, _) = launched_study(agents=["noop"])
    for _ in range(2):
        next_work.claim_next(ann)
    elsewhere = record(ann)
    finished, running = study.sessions.all()
    end_session(finished)
    claims.complete(finished.assignment, ann)
    for _ in range(2):
        withdrawal.withdraw(study.enrolments.get(rater=ann))
    running.refresh_from_db()
    assert running.outcome == "cancelled"
    assert set(exportable(Session.objects.all())) == {elsewhere}
    assert list(study.assignments.values_list("status", "rater")) == [("open", None)] * 2
    assert isinstance(next_work.claim_next(ann), next_work.NothingToDo)
    assert next_work.claim_next(bo).kind == "live"


def test_branches_are_withdrawn_whoever_makes_them_and_whenever():
    study, (ann, *_) = launched_study()
    researcher = User.objects.create_user("researcher", is_staff=True)
    root = recorded_in(study, ann, [*working(3), *failed_check()])
    child = branches.branch_session(root, 3, researcher)
    branches.branch_session(child, 2, researcher)
    withdrawal.withdraw(place_of(ann))
    branches.branch_session(root, 1, researcher)
    assert list(Session.objects.values_list("withdrawn", flat=True)) == [True] * 4
    with pytest.raises(control.SessionRefusedError, match="withdrawn"):
        branches.branch_session(root, 1, ann)


def test_their_sessions_and_ratings_leave_the_export_and_the_download(
    tmp_path, monkeypatch, admin_client
):
    monkeypatch.setitem(export_command.callback.__globals__, "open_home", lambda: None)
    study, (ann, bo, _) = launched_study()
    hers, his = (recorded_in(study, each, [*working(), *failed_check()]) for each in (ann, bo))
    for rater in (ann, bo):
        Rating.objects.create(session=his, rater=rater, answers={"comment": rater.username})
    withdrawal.withdraw(place_of(ann))
    run = CliRunner().invoke
    assert run(export_command, ["--out", str(tmp_path)]).exit_code == 0
    (row,) = map(json.loads, (tmp_path / "sessions.jsonl").read_text().splitlines())
    assert (row["session"], [each["comment"] for each in row["ratings"]]) == (str(his.id), ["bo"])
    refused = run(export_command, ["--out", str(tmp_path), "--session", str(hers.id)])
    assert "was withdrawn" in refused.output
    assert admin_client.get(f"/sessions/{hers.id}/download/").status_code == 410


def judge(rater):
    claim = next_work.claim_next(rater)
    if claim.kind == "review":
        Rating.objects.create(session=claim.subject, rater=rater, answers={})
    else:
        pair = {"left": claim.subject, "right": claim.other}
        Comparison.objects.create(assignment=claim, rater=rater, choice="tie", **pair)
    claims.complete(claim, rater)


def judged_study():
    """Ann and Bo have run the task, and Cy has reviewed and compared their sessions."""
    study, raters = launched_study(
        tasks=1, raters=["ann", "bo", "cy", "di"], reviews_per_session=1, comparisons_per_pair=1
    )
    for rater in raters[:2]:
        claim = next_work.claim_next(rater)
        end_session(claim.attempts.get())
        claims.complete(claim, rater)
    for _ in range(3):
        judge(raters[2])
    return study, raters


def test_a_judges_work_is_left_out_and_done_again_by_another():
    study, (*_, cy, di) = judged_study()
    withdrawal.withdraw(place_of(cy))
    assert (Progress(study).done, Progress(study).total) == (2, 5)
    for _ in range(3):
        judge(di)
    for model, count in ((Rating, 2), (Comparison, 1)):
        assert [each.rater for each in exportable(model.objects.all())] == [di] * count
    assert purging.purge(place_of(cy))
    assert (Rating.objects.count(), Comparison.objects.count()) == (2, 1)


def test_judgements_of_their_sessions_go_but_the_judge_still_knows_the_task():
    study, (ann, bo, cy, _) = judged_study()
    withdrawal.withdraw(place_of(ann))
    assert not exportable(Comparison.objects.all())
    assert exportable(Rating.objects.all()).get().session.rater == bo
    assert purging.purge(place_of(ann))
    assert purging.purge(place_of(bo))
    assert not (Session.objects.exists())
    assert not (Rating.objects.exists())
    assert seen_tasks.known_tasks(cy) == {study.assignments.first().task_id}


@pytest.mark.parametrize("cut_after", [None, 0, 2, 3])
def test_a_purge_deletes_the_files_that_only_they_use_even_if_cut_short(
    settings, monkeypatch, cut_after
):
    study, (ann, bo, _) = launched_study()
    his = recorded_in(study, bo, [*working(), *failed_check()])
    shared = stored(settings)
    recorded_in(study, ann, private_events())
    assert len(stored(settings) - shared) == 4
    if cut_after is None:
        assert purging.purge(place_of(ann))
    else:
        delete, allowed = default_storage.delete, iter(range(cut_after))

        def delete_a_few(path):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            delete(path)

        with monkeypatch.context() as patch:
            patch.setattr(default_storage, "delete", delete_a_few)
            with pytest.raises(KeyboardInterrupt):
                purging.purge(place_of(ann))
        purging.finish_purges()
    assert (stored(settings), list(Session.objects.all())) == (shared, [his])
    assert place_of(ann).purged_at


def test_a_purge_spares_a_file_that_a_running_session_has_yet_to_name(settings):
    study, (ann, bo, _) = launched_study()
    recorded_in(study, ann, private_events())
    for file in settings.MEDIA_ROOT.rglob("*"):
        os.utime(file, (0, 0))
    running = recorded_in(study, bo, [])
    Session.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    name = IMAGES.put(b"a private screen", "webp")
    assert not purging.purge(place_of(ann))
    purging.finish_purges()
    assert name in stored(settings)
    end_session(running)
    purging.finish_purges()
    assert name not in stored(settings)
    assert list(Session.objects.all()) == [running]


def test_a_purged_report_frees_its_task_unless_another_stands():
    study, (ann, bo, cy) = launched_study(tasks=1)
    for claim in [next_work.claim_next(each) for each in (ann, bo)]:
        work_reports.report_broken(claim, "No file.")
    for rater, status in ((ann, "broken"), (bo, "open")):
        assert purging.purge(place_of(rater))
        assert {each.status for each in study.assignments.all()} == {status}
    assert next_work.claim_next(cy).kind == "live"


def test_another_host_discards_a_purged_checkpoint_at_its_sweep(settings, tmp_path):
    study, (ann, *_) = launched_study()
    recorded_in(study, ann, [*working(), ev.Checkpointed(checkpoint="hers"), *failed_check()])
    assert purging.purge(place_of(ann))
    settings.DESKCRAFT_VM_STATE = tmp_path / "elsewhere"
    backend = backends.backend("libvirt")
    for name in ("hers", "his"):
        (backend._checkpoints.root / name).mkdir(parents=True)
    stored_files.discard_freed_checkpoints(backend)
    assert [each.name for each in backend.checkpoints()] == ["his"]
