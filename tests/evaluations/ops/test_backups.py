import re
import shutil
from base64 import b64encode

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage
from django.core.management import call_command

from deskcraft.cli import main
from evaluations.agents.base import Decision, Exchange
from evaluations.catalog import library
from evaluations.catalog.solutions import save_as_solution
from evaluations.guardrails.secrets import Vault
from evaluations.models import Download, Enrolment, Event, Pack, Session
from evaluations.ops.backup import create
from evaluations.protocol import events as ev
from evaluations.sessions import stored_files
from evaluations.sessions.control import end_by_force
from evaluations.store.exchanges import ExchangeReader, ExchangeWriter
from evaluations.store.hashed_files import DOWNLOADS, EVIDENCE, IMAGES
from evaluations.studies import deleting, lifecycle, purging, withdrawal
from tests.support.installation import Installation
from tests.support.sessions.recorded import delivered, failed_check, record, working
from tests.support.studies import launched_study
from vmcontrol.actions import Type

SECRET = b"words-of-her-own"
OWN = "images/5b/5b3975651c3cab92d044c096dc30a1c2d9525497457472de48c51ecb363d1f4a.webp"


@pytest.fixture
def session(transactional_db, settings, tmp_path, monkeypatch):
    # Or else Django's tests would refuse the database that a backup of PostgreSQL is written to.
    monkeypatch.setattr("django.test.testcases.NO_DB_ALIAS", "backup")
    settings.MEDIA_ROOT = tmp_path / "files"
    own = ev.ScreenObserved(image=IMAGES.put(b"own", "webp"))
    return record(None, [*working(), own, delivered({"a": b"a"}), *failed_check()])


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def stored_download():
    row = Download.objects.create(key="k", url="http://files.test/a", digest=DOWNLOADS.put(b"a"))
    return DOWNLOADS.path(row.digest)


def test_a_stored_download_is_verified_and_kept_until_it_is_removed(session, settings, tmp_path):
    path, folder = stored_download(), tmp_path / "backup"
    run("backup", folder)
    (settings.MEDIA_ROOT / path).write_bytes(b"b")
    assert f"files.test/a: {path} does not match its hash" in run("verify", status=1)
    default_storage.delete(path)
    assert f"{path} is gone from storage" in run("backup", folder, status=1)
    assert (folder / "files" / path).read_bytes() == b"a"
    Download.objects.all().delete()
    run("backup", folder)
    assert path not in (folder / "SHA256SUMS").read_text()


def test_verify_names_each_file_that_is_missing_or_changed(session, settings):
    assert "Verified 1 session and 7 files" in run("verify")
    (settings.MEDIA_ROOT / OWN).write_bytes(b"changed")
    default_storage.delete(evidence := next(stored_files.listing("evidence")))
    (settings.MEDIA_ROOT / Pack.objects.get().archive).write_bytes(b"cut")
    said = run("verify", status=1)
    assert f"Session {session.id}: {OWN} does not match its hash" in said
    assert f"{evidence} is missing" in said
    assert ".zip is damaged" in said


@pytest.mark.parametrize("seq", [1, 3, 13])
def test_verify_finds_an_event_that_is_gone(seq, session):
    Event.objects.get(seq=seq).delete()
    assert "its trace cannot be read" in run("verify", status=1)


@pytest.mark.slow
def test_a_restore_closes_what_was_under_way_and_replaces_no_data(session, tmp_path):
    launched_study()
    live = record(None, working())
    run("backup", tmp_path / "backup")
    site = Installation(tmp_path / "new")
    assert "Restored and verified 2 sessions" in site.cli("restore", tmp_path / "backup").stderr
    found = site.shell(
        "from evaluations.models import *\n"
        f"live = Session.objects.get(id='{live.id}')\n"
        "print(live.created_at, live.end_reason, Study.objects.get().state)"
    )
    assert found == f"{live.created_at} shutdown paused"
    assert "holds data" in site.cli("restore", tmp_path / "backup", status=2).stderr


def test_a_later_backup_keeps_what_was_lost_or_deleted_until_told_to_forget(session, tmp_path):
    record(None, working())
    folder = tmp_path / "backup"
    run("backup", folder)
    default_storage.delete(OWN)
    assert f"{OWN} is gone from storage" in run("backup", folder, status=1)
    assert (folder / "files" / OWN).read_bytes() == b"own"
    session.delete()
    for _ in range(3):
        said = run("backup", folder)
    assert said.count("Kept the earlier state") == len(list(folder.glob("database/*"))) - 1 == 2
    assert "deleted since (sessions: 1)" in said
    assert (folder / "files" / OWN).read_bytes() == b"own"
    run("verify", folder)
    assert "has no earlier state x. It has 20" in run("restore", folder, "--state", "x", status=2)
    run("backup", folder, "--forget")
    assert not (folder / "files" / OWN).exists()
    assert len(list(folder.glob("database/*"))) == 1
    run("verify", folder)


def work_of_two():
    """Ann's session is secret, and gave a solution. Bo's is the fixture's."""
    study, (ann, bo, _) = launched_study()
    Session.objects.update(study=study, rater=bo)
    screen = ev.ScreenObserved(image=IMAGES.put(SECRET, "webp"))
    typed = ev.RaterActed(action=Type(text=SECRET.decode()))
    hers = record(ann, [*working(), ev.ControlTaken(), typed, screen, *failed_check()])
    Session.objects.filter(pk=hers.pk).update(study=study)
    save_as_solution(hers)
    return study.enrolments.get(rater=ann), study.enrolments.get(rater=bo)


def holders_of_the_secret(folder):
    return [path for path in folder.rglob("*") if path.is_file() and SECRET in path.read_bytes()]


def lose_the_database():
    call_command("flush", interactive=False)


def test_an_earlier_state_undoes_an_accident_but_not_a_purge(session, tmp_path):
    ann, _ = work_of_two()
    stored_download()
    run("backup", folder := tmp_path / "backup")
    assert {path.suffix for path in holders_of_the_secret(folder)} == {".sqlite3", ".webp", ".zip"}
    assert purging.purge(ann)
    Session.objects.all().delete()
    (state,) = re.findall(r"state (\S+), .*sessions: 1\)", run("backup", folder))
    assert holders_of_the_secret(folder) == []
    run("verify", folder)
    lose_the_database()
    shutil.rmtree(tmp_path / "files")
    run("restore", folder, "--state", state)
    assert list(Session.objects.all()) == [session]


def asking(*texts):
    """Steps whose requests grow, so that each one's file leans on the one before."""
    writer, messages = ExchangeWriter([], Vault([])), []
    for number, text in enumerate(texts, 1):
        picture = b64encode(b"\x89PNG\r\n\x1a\n\0" + text.encode() * 9).decode()
        messages.append({"role": "user", "content": [{"text": text}, {"image": picture}]})
        yield writer.step(number, Decision(exchange=Exchange(request=[*messages], reply="Yes.")))


def test_kept_requests_are_restored_and_a_purge_spares_those_that_are_shared(session, tmp_path):
    ann, _ = work_of_two()
    hers, his = ([*asking("The same.", last)] for last in (SECRET.decode(), "His own."))
    assert hers[0].exchange == his[0].exchange
    record(None, [*working(), *his, *failed_check()])
    doomed = record(ann.rater, [*working(), *hers, *failed_check()])
    Session.objects.filter(pk=doomed.pk).update(study=ann.study)
    wanted = ExchangeReader(his).read(his[1].exchange)
    run("backup", folder := tmp_path / "backup")
    assert {".json", ".png"} <= {path.suffix for path in holders_of_the_secret(folder)}
    assert purging.purge(ann)
    run("backup", folder)
    assert holders_of_the_secret(folder) + holders_of_the_secret(tmp_path / "files") == []
    lose_the_database()
    shutil.rmtree(tmp_path / "files")
    run("restore", folder)
    assert ExchangeReader(his).read(his[1].exchange) == wanted
    assert b"The same." in IMAGES.get(his[0].images[0])


def test_a_backup_says_that_a_purge_waits_and_the_next_clears_it(session, tmp_path):
    ann, _ = work_of_two()
    running = record(ann.rater, [*working(), ev.RaterActed(action=Type(text=SECRET.decode()))])
    Session.objects.filter(pk=running.pk).update(study=ann.study)
    run("backup", folder := tmp_path / "backup")
    purging.begin(ann)
    assert "A purge has yet to finish" in run("backup", folder, status=1)
    end_by_force(running.id, ev.failure("shutdown", "infrastructure", "Stopped."))
    assert purging.purge(ann)
    run("backup", folder)
    assert holders_of_the_secret(folder) == []
    run("verify", folder)


def test_deleting_a_study_first_finishes_a_purge_that_waits(session, tmp_path):
    ann, _ = work_of_two()
    purging.begin(ann)
    lifecycle.cancel(ann.study)
    deleting.delete_study(ann.study)
    deleting.finish_deletions()
    assert not Session.objects.exists()
    assert holders_of_the_secret(tmp_path / "files") == []


@pytest.mark.parametrize("home", ["same", "new"])
def test_restoring_an_older_backup_repeats_later_withdrawals(home, session, tmp_path, settings):
    ann, bo = work_of_two()
    run("backup", folder := tmp_path / "backup")
    assert purging.purge(ann)
    withdrawal.withdraw(bo)
    lose_the_database()
    if home == "new":
        settings.MEDIA_ROOT = tmp_path / "new"
    run("restore", folder, *["--replacing", tmp_path] * (home == "new"))
    assert list(Session.objects.values_list("id", "withdrawn")) == [(session.id, True)]
    assert Enrolment.objects.get(pk=ann.pk).purged_at
    assert holders_of_the_secret(settings.MEDIA_ROOT) == []


def test_a_backup_that_is_cut_short_leaves_the_earlier_one_whole(session, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    folder = tmp_path / "backup"
    run("backup", folder)
    before = (folder / "SHA256SUMS").read_text()
    IMAGES.put(b"new", "webp")
    monkeypatch.setattr(create, "_copy", full)
    assert "The backup failed: No space left" in run("backup", folder, status=1)
    assert (folder / "SHA256SUMS").read_text() == before
    run("verify", folder)
    run("backup", tmp_path / "first", status=1)
    assert "never finished" in run("verify", tmp_path / "first", status=2)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda f: next(f.glob("database/*")).write_bytes(b"cut"), "missing or damaged"),
        (lambda f: (f / "SHA256SUMS").write_text(f"{'0' * 64}  home/../x\n"), "Line 1 of"),
        (lambda f: (f / "deskcraft-backup-1").rename(f / "deskcraft-backup-2"), "later release"),
        (lambda f: (f / "deskcraft-backup-1").unlink(), "not a backup's folder"),
    ],
)
def test_a_spoilt_backup_is_refused_with_the_cause(spoil, words, session, tmp_path):
    run("backup", folder := tmp_path / "backup")
    Session.objects.all().delete()
    spoil(folder)
    assert words in run("restore", folder, status=2)


def test_a_backup_overwrites_neither_other_files_nor_another_installations(session, tmp_path):
    assert "holds other files" in run("backup", tmp_path, status=2)
    assert "cannot be written: Not a" in run("backup", tmp_path / "files" / OWN / "x", status=2)
    run("backup", tmp_path / "backup")
    for rows in (Session, Pack):
        rows.objects.all().delete()
    library.bring_up_to_date()
    assert "another installation's" in run("backup", tmp_path / "backup", status=2)


def test_what_only_a_lost_transcript_names_is_kept(session, tmp_path):
    output = EVIDENCE.put(b"printed")
    transcript = EVIDENCE.put(f'{{"outputs": [{{"path": "a", "sha256": "{output}"}}]}}'.encode())
    record(None, [ev.WorkEnded(reason="done"), ev.CheckFinished(score=0, transcript=transcript)])
    run("backup", tmp_path / "backup")
    shutil.rmtree(tmp_path / "files/evidence")
    assert f"{output} is gone from storage" in run("backup", tmp_path / "backup", status=1)


@pytest.mark.slow
def test_a_damaged_copy_gives_way_to_a_sound_one_in_both_directions(session, tmp_path):
    stored, copy = tmp_path / "files" / OWN, tmp_path / "backup/files" / OWN
    stored.write_bytes(b"rot")
    assert "does not match its hash" in run("backup", tmp_path / "backup", status=1)
    stored.write_bytes(b"own")
    run("backup", tmp_path / "backup")
    assert copy.read_bytes() == b"own"
    copy.write_bytes(b"rot")
    Installation(tmp_path).cli("restore", tmp_path / "backup")
    assert stored.read_bytes() == b"own"
