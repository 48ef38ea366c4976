"""Every request here goes to the tests' own server, on loopback."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage

from deskcraft.cli import pack_fetch, packs
from evaluations import download_policy
from evaluations.catalog import library, stored_downloads
from evaluations.checks.cache import task_cache
from evaluations.checks.packcode import environment
from evaluations.models import Fetch
from evaluations.packs.files import PackFiles
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions.control import SessionRefusedError, plan_session
from evaluations.sessions.stored_files import listing
from tests.support.pack_samples import step, write_folder
from tests.support.tasks import task

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("stored_files")]


@pytest.fixture(autouse=True)
def own_policy(monkeypatch, tmp_path):
    policy = replace(download_policy.current, reach="any", cache=tmp_path / "cache")
    monkeypatch.setattr(download_policy, "current", policy)
    monkeypatch.setattr(packs, "open_home", lambda: None)
    monkeypatch.setattr(pack_fetch, "interrupt_on_stop_signals", lambda: None)


@pytest.fixture
def pack(file_site, tmp_path):
    def getting(path):
        return [step("download", files=[{"url": file_site.url + path, "path": "/tmp/a"}])]

    gold = {"type": "cloud_file", "path": f"{file_site.url}/gold", "dest": "gold"}
    check = {"func": "mine", "result": gold, "postconfig": getting("/after")}
    files = {
        "calc/a.json": task(config=getting("/input"), evaluator=check),
        "os/b.json": task(config=getting("/gone") + getting("/input") + getting("/own")),
        "os/blocked.json": task(config=[*getting("/unused"), step("googledrive")]),
        "downloads/127.0.0.1/own": b"own",
        "checks.py": b"def mine(result): return 1\ndef get_cloud_file(env, config): pass",
    }
    return library.import_pack(write_folder(tmp_path / "web", files))


def fetch(*options):
    return CliRunner().invoke(packs.pack, ["fetch", "web", *options])


def statuses(result):
    files = json.loads(result.stdout)["files"]
    return {each["url"].rpartition("/")[2]: each["status"] for each in files}


def plan(pack, key):
    return plan_session(pack.tasks.get(key=key), AgentConfig(kind="noop"), with_rater=False)


def test_a_second_fetch_skips_what_is_stored_and_retries_what_failed(pack, file_site):
    first = fetch()
    assert first.exit_code == 1
    assert "/gone: the server answered with status 404" in first.stdout
    assert "Stored: 3 of 4 files, 3 just now." in first.stdout
    assert sorted(file_site.asked) == ["/after", "/gold", "/gone", "/input"]
    file_site.gone.clear()
    second = fetch("--json")
    assert (second.exit_code, file_site.asked[4:]) == (0, ["/gone"])
    assert statuses(second) == {"input": "kept", "after": "kept", "gold": "kept", "gone": "fetched"}


def test_offline_only_the_tasks_whose_files_are_stored_can_start(pack, file_site, tmp_path):
    assert fetch("--domain", "calc").exit_code == 0
    download_policy.allow("off")
    assert stored_downloads.obstacle(pack.tasks.get(key="a")) == ""
    spec = library.load_task(pack.tasks.get(key="a"))
    assert task_cache(spec, PackFiles("none"), {}) == {"gold": b"/gold from 127.0.0.1"}
    assert not (tmp_path / "cache").exists(), "another host has no share in this one's cache"
    with pytest.raises(SessionRefusedError, match=r"/gone, not yet stored.*switched off"):
        plan(pack, "b")
    refused = fetch()
    assert refused.exit_code == 2
    assert "1 file must be fetched, and downloads are switched off" in refused.stderr
    assert fetch("--task", "a").exit_code == 0
    download_policy.allow("public")
    with pytest.raises(SessionRefusedError, match="is a private address"):
        plan(pack, "b")
    assert len(file_site.asked) == 3


def test_an_interrupted_fetch_names_what_is_left(pack, monkeypatch):
    def interrupt(text):
        if text.startswith("1 of"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(pack_fetch, "say", interrupt)
        stopped = fetch("--task", "a", "--json")
    assert stopped.exit_code == 130
    assert sorted(statuses(stopped).values()) == ["fetched", "interrupted", "interrupted"]
    assert sorted(statuses(fetch("--task", "a", "--json")).values()) == ["fetched"] * 2 + ["kept"]


def test_a_lost_or_changed_file_is_fetched_again_and_a_failure_replaces_none(pack, file_site):
    fetch("--task", "a")
    shutil.rmtree(default_storage.path("downloads"))
    assert set(statuses(fetch("--task", "a", "--json")).values()) == {"fetched"}
    spoilt = Path(default_storage.path(next(listing("downloads"))))
    spoilt.write_bytes(spoilt.read_bytes().upper())
    assert sorted(statuses(fetch("--task", "a", "--json")).values()) == ["fetched", "kept", "kept"]
    file_site.gone.add("/gold")
    assert statuses(fetch("--task", "a", "--again", "--json"))["gold"] == "failed"
    assert stored_downloads.read(f"{file_site.url}/gold") == b"/gold from 127.0.0.1"


def test_removing_spares_the_files_of_other_packs(pack, tmp_path):
    fetch()
    library.import_pack(tmp_path / "web/os/b.json")
    assert fetch("--remove").stdout == "Removed 2 stored files. Kept 1 that other tasks use.\n"
    assert len(list(listing("downloads"))) == 1


def test_removing_spares_the_tasks_not_chosen_and_reaches_earlier_versions(pack, tmp_path):
    fetch()
    assert fetch("--remove", "--task", "b", "--json").stdout == '{"removed": 0, "shared": 1}\n'
    (tmp_path / "web/calc/a.json").unlink()
    library.import_pack(tmp_path / "web")
    assert fetch("--remove").stdout == "Removed 3 stored files.\n"
    assert list(listing("downloads")) == []


def test_a_trusted_package_is_installed_even_if_no_task_needs_it(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(environment, "_LIBRARIES", tmp_path)
    settings.DESKCRAFT_CHECKERS = tmp_path / "checkers"
    files = {
        "a.json": task(),
        "desktop_env/evaluators/getters/__init__.py": b"",
        "desktop_env/evaluators/metrics/__init__.py": b"def exact_match(result, rules): return 1",
    }
    assert not library.import_pack(write_folder(tmp_path / "web", files)).tasks.get().uses_pack_code
    assert fetch("--trust-checkers").exit_code == 0
    assert len(list(settings.DESKCRAFT_CHECKERS.glob("code-*/"))) == 1


def test_the_packs_page_has_a_worker_fetch_them(pack, admin_client, monkeypatch):
    monkeypatch.setattr("evaluations.jobs.dispatch.run_job", lambda task, pk: None)
    address = f"/admin/evaluations/pack/{pack.pk}"
    assert "Waiting for a worker" in admin_client.post(f"{address}/fetch/", follow=True).text
    stored_downloads.JOB.process(Fetch.objects.get().pk)
    page = admin_client.get(f"{address}/change/").text
    assert "Downloads: 3 of 4 stored" in page
    assert "The server answered with status 404" in page
