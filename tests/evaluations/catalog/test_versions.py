"""Trust, overlays, and what a later release makes of a stored pack."""

import pytest

from deskcraft.cli import task_batch
from evaluations.catalog import library
from evaluations.models import Pack, Task
from evaluations.packs import PackError
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions.control import SessionRefusedError, plan_session, start_session
from tests.support.git_repositories import commit
from tests.support.pack_samples import SCORED_BY_CODE, uploading, write_folder, write_zip
from tests.support.tasks import task

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("stored_files")]

LACKING = {"a.json": uploading("assets/deep/x.txt"), "b.json": task()}


def plan(stored):
    return plan_session(stored, AgentConfig(kind="noop"), with_rater=False)


def statuses(pack):
    return dict(pack.tasks.values_list("key", "status"))


@pytest.fixture
def store(tmp_path):
    return lambda files: library.import_pack(write_folder(tmp_path / "office", files))


def test_only_the_tasks_that_need_the_packs_code_wait_for_trust(store):
    pack = store(SCORED_BY_CODE | {"plain.json": task()})
    assert plan(pack.tasks.get(key="plain")).task == "plain"
    with pytest.raises(SessionRefusedError, match=r"not trusted.*superuser.*--trust-checkers"):
        plan(pack.tasks.get(key="own"))
    library.set_trust(pack, True)
    assert plan(Task.objects.get(key="own")).task == "own"


def test_trust_stays_with_the_version_that_was_given_it(store, tmp_path):
    first = store(SCORED_BY_CODE)
    library.set_trust(first, True)
    assert store(SCORED_BY_CODE).trusted
    changed = {"checks.py": b"def mine(result): return 0"}
    overlaid = library.import_overlay(write_zip(tmp_path / "o.zip", changed), first, name="copy")
    second = store(changed)
    assert list(Pack.objects.filter(trusted=True)) == [first]
    hashes = [pack.tasks.get().content_hash for pack in (first, second, overlaid)]
    assert hashes[0] != hashes[1] == hashes[2]


@pytest.mark.parametrize("name", library.bundled_names())
def test_a_bundled_pack_is_there_trusted_and_keeps_its_name(name, tmp_path):
    pack = library.resolve_pack(name)
    assert pack.trusted
    assert set(statuses(pack).values()) == {"ready"}
    with pytest.raises(PackError, match="bundled pack's name"):
        library.import_overlay(write_zip(tmp_path / "o.zip", SCORED_BY_CODE), pack)


@pytest.mark.parametrize("wrapper", ["", "more/", "a/assets/"])
def test_an_overlay_unblocks_a_task_in_a_new_version(store, tmp_path, wrapper):
    first = store(LACKING)
    session = start_session(first.tasks.get(key="b"), plan(first.tasks.get(key="b")))
    overlay = write_zip(tmp_path / "o.zip", {f"{wrapper}assets/deep/x.txt": b"x"})
    second = library.import_overlay(overlay, first)
    assert (second.name, second.version) == ("office", 2)
    assert (statuses(first)["a"], statuses(second)["a"]) == ("blocked", "ready")
    assert second.tasks.get(key="a").domain == "office"
    assert list(first.tasks.get(key="b").sessions.all()) == [session]
    assert library.import_overlay(overlay, second) == second


def test_an_empty_overlay_is_refused(store, tmp_path):
    with pytest.raises(PackError, match="holds no file"):
        library.import_overlay(write_zip(tmp_path / "o.zip", {}), store(LACKING))


@pytest.mark.parametrize("meet", [library.bring_up_to_date, lambda: library.find_pack("office")])
def test_a_later_release_judges_stored_tasks_again(store, meet, monkeypatch):
    monkeypatch.setattr(library, "bundled_names", list)
    pack = store({"a.json": task(), "all.json": [task(id="x"), task(id="y")]})
    # As a release that could not read the list, and lacked something that `a` uses, left it.
    pack.tasks.filter(key="y").delete()
    pack.tasks.filter(key="x").update(key="all", status="invalid")
    pack.tasks.filter(key="a").update(status="blocked", needs=["sudo"])
    before = pack.tasks.get(key="a").pk
    Pack.objects.update(judged_by="")
    meet()
    assert statuses(pack) == {"a": "ready", "x": "ready", "y": "ready"}
    after = pack.tasks.get(key="a")
    assert (after.pk, after.needs, after.domain) == (before, [], "office")


def test_a_lost_archive_leaves_the_statuses_alone(store, stored_files):
    pack = store(LACKING)
    stored_files()[0].unlink()
    Pack.objects.update(judged_by="")
    assert statuses(library.find_pack("office")) == {"a": "blocked", "b": "ready"}
    assert Pack.objects.get() == pack


def test_a_name_that_is_also_a_folder_says_how_to_choose(store, tmp_path, monkeypatch, capsys):
    stored = store(LACKING)
    write_folder(tmp_path / "office", {"c.json": task()})
    monkeypatch.chdir(tmp_path)
    assert task_batch.choose_pack("office", trust_checkers=False) == stored
    assert "stored pack office (version 1). For the one in this folder, write ./office." in (
        capsys.readouterr().err
    )
    newer = task_batch.choose_pack("./office", trust_checkers=True)
    assert (newer.version, Pack.objects.get(trusted=True)) == (2, newer)


def test_a_clones_provenance_is_kept_shown_and_passed_on(tmp_path, admin_client):
    repo = tmp_path / "office"
    held = commit(repo, LACKING | {"assets/deep/x.txt": b"x"})
    head = commit(repo, {"assets/deep/x.txt": None})
    pack = library.import_pack(repo)
    commit(repo, {})
    assert library.import_pack(repo.as_uri()) == pack
    assert Pack.objects.get().provenance.commit == head
    for page in (f"pack/{pack.pk}", f"task/{pack.tasks.get(key='a').pk}"):
        assert held[:12] in admin_client.get(f"/admin/evaluations/{page}/change/").text
    later = library.import_overlay(write_zip(tmp_path / "o.zip", {"assets/deep/x.txt": b"y"}), pack)
    assert later.source == {"commit": head, "changed": 1}


def test_tasks_that_an_earlier_release_took_for_duplicates_become_usable(store):
    pack = store({"a/a.json": task(), "b/b.json": task(), "b2/b.json": task(id="b2")})
    pack.tasks.filter(key="b2/b").update(key="./b2/b.json", status="invalid")
    Pack.objects.update(judged_by="0.3")
    tasks = library.resolve_pack("office").tasks.values_list("key", "status", "domain")
    assert list(tasks) == [(key, "ready", "office") for key in ("a", "b", "b2/b")]
