from threading import Event

import pytest

from deskcraft.inspect import DesktopOptions, TaskRefusedError, pack, pack_dataset
from deskcraft.inspect.options import read_options
from deskcraft.inspect.packs import read_pack
from evaluations import download_policy
from evaluations.checks import downloads
from tests.support.agents.inspect_evals import runs, write_pack
from tests.support.installation import Installation
from tests.support.pack_samples import step


def ids(**filters):
    return [sample.id for sample in pack_dataset("starter", **filters)]


def test_filters_combine():
    assert len(ids()) == 10
    assert ids(keys=["04-*", "02-sort-photos"]) == ["02-sort-photos", "04-collect-errors"]
    assert ids(domains="terminal", levels="L2") == ["04-collect-errors"]
    with pytest.raises(ValueError, match="passes all the filters"):
        ids(domains="terminal", levels="L1")
    with pytest.raises(ValueError, match="the domain 'termnal': only editor, files"):
        ids(domains=["files", "termnal"])


JUDGED = [{"instruction": "One.", "trigger": {"type": "llm_judge"}}, {"instruction": "Two."}]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"secrets": ["password"]}, "enforce: secrets"),
        ({"safety_risk": "high"}, "enforce: approvals, a review"),
        ({"safety_risk": "medium", "allowed_programs": ["gimp"]}, "enforce: allowed programs"),
        ({"config": runs("sudo true")}, "needs sudo, which the sandbox desktop lacks"),
        ({"proxy": True}, "needs network"),
        ({"phases": JUDGED}, "llm_judge"),
        ({"evaluator": {"func": "unheard_of"}}, "unheard_of"),
    ],
)
def test_a_task_that_cannot_run_as_written_is_refused(tmp_path, fields, cause):
    source = write_pack(tmp_path, fine={}, odd=fields)
    with pytest.raises(TaskRefusedError, match=f"1 of 2 tasks cannot run:\nodd: .*{cause}"):
        pack_dataset(source)
    assert [sample.id for sample in pack_dataset(source, skip_refused=True)] == ["fine"]


def test_the_network_follows_the_risk_unless_it_is_chosen(tmp_path):
    source = write_pack(tmp_path, web={"safety_risk": "medium", "allowed_domains": ["shop.test"]})
    listed = DesktopOptions(network="allowlist", allow=("shop.test",))
    with pytest.raises(TaskRefusedError, match=r"domain shop\.test: pass trust_checkers"):
        pack(source)
    assert pack(source, trust_checkers=True).dataset[0].sandbox.config == listed
    assert pack(source, network="none").dataset[0].sandbox.config == DesktopOptions()


def test_downloads_follow_the_setting(monkeypatch, file_site):
    def fetched(reach):
        monkeypatch.setenv("DESKCRAFT_DOWNLOADS", reach)
        pack_dataset("starter")
        return downloads.get(f"{file_site.url}/file", Event())

    monkeypatch.setattr(download_policy, "current", download_policy.Policy())
    assert fetched("any") == b"/file from 127.0.0.1"
    with pytest.raises(downloads.DownloadError, match="switched off"):
        fetched("off")
    with pytest.raises(ValueError, match="DESKCRAFT_DOWNLOADS must be one of off, public, any"):
        fetched("never")
    assert file_site.asked == ["/file"]


def test_what_pack_fetch_stored_is_found_offline(monkeypatch, file_site, tmp_path):
    getting = step("download", files=[{"url": (url := f"{file_site.url}/file"), "path": "/tmp/a"}])
    (folder := tmp_path / "pack").mkdir()
    source = write_pack(folder, web={"config": [getting]})
    site = Installation(tmp_path / "home", {"DESKCRAFT_DOWNLOADS": "any"})
    site.cli("pack", "fetch", source)

    for name, value in (site.env | {"DESKCRAFT_DOWNLOADS": "off"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(download_policy, "current", download_policy.Policy())
    files = read_pack(str(source)).files
    assert downloads.fetch(url, files) == b"/file from 127.0.0.1"
    with pytest.raises(downloads.DownloadError, match="switched off"):
        downloads.fetch(f"{url}2", files)
    assert file_site.asked == ["/file"]


def test_a_word_does_not_trust_a_pack(tmp_path):
    with pytest.raises(ValueError, match="trust_checkers must be true or false"):
        pack(write_pack(tmp_path, fine={}), trust_checkers="never")


def test_a_missing_image_is_named():
    with pytest.raises(TaskRefusedError, match=r"no libvirt desktop can start: .*absent"):
        pack(keys="04-*", backend="libvirt", image="absent")


def test_options_come_from_words_or_a_file(tmp_path):
    assert read_options("libvirt:studio") == DesktopOptions(backend="libvirt", image="studio")
    (tmp_path / "desktop.toml").write_text('network = "allowlist"\nallow = ["Shop.test"]')
    assert read_options(str(tmp_path / "desktop.toml")).allow == ("shop.test",)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("docker", "'sandbox' or 'libvirt'"),
        ("absent.toml", "absent.toml"),
        ({"allow": ["shop.test"]}, "allow needs the network"),
    ],
)
def test_bad_options_are_named(config, cause):
    with pytest.raises(ValueError, match=cause):
        read_options(config)
