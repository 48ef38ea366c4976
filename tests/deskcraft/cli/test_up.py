import socket
import subprocess
from urllib.request import urlopen

import pytest

from tests.support.commands import desktop_names, exported, leftovers, rows, script
from tests.support.installation import wait_for
from tests.support.tasks import task, write_pack
from tests.support.vms import vm_environment


def start_long_session(site, tmp_path, seconds):
    pack = write_pack(tmp_path / "pack", one=task())
    agent = script(tmp_path, {"action": "wait", "duration": seconds})
    run = site.spawn("run", pack, "--agent", agent, stderr=subprocess.DEVNULL)
    site.shell(
        "import time\n"
        "from evaluations.models import Event\n"
        "until = time.monotonic() + 90\n"
        "while not Event.objects.filter(kind='action_started').exists():\n"
        "    assert time.monotonic() < until, 'the session took no action'\n"
        "    time.sleep(0.1)"
    )
    return run


def test_up_serves_until_ctrl_c_and_then_leaves_nothing(site, tmp_path):
    site.migrates_itself = True
    site.env |= vm_environment()
    with site:
        with urlopen(f"{site.url}/healthz") as health:
            assert health.status == 200
        assert "already running" in site.cli("up", status=2).stderr
        assert "Services: running" in site.cli("doctor").stdout
        run = start_long_session(site, tmp_path, 300)
        assert desktop_names(site)
    assert (site.process.returncode, run.wait(timeout=30)) == (0, 1)
    assert not leftovers(site)
    (line,) = exported(site, tmp_path / "out")
    assert (line["outcome"], line["end_reason"]) == ("error", "shutdown")


@pytest.mark.slow
def test_when_up_is_killed_its_services_stop_and_the_next_resumes_the_session(site, tmp_path):
    site.env["DESKCRAFT_LEASE_SECONDS"] = "4"
    with site:
        run = start_long_session(site, tmp_path, 300)
        run.kill()
        run.wait()
        site.process.kill()
        wait_for(lambda: leftovers(site) == desktop_names(site), "the services to stop")
    with site:
        wait_for(lambda: not desktop_names(site), "the session to finish")
        assert rows(site.cli("run", tmp_path / "pack", "--agent", "noop", "--json"))
    assert [line["outcome"] for line in exported(site, tmp_path / "out")] == ["passed"] * 2


def test_a_port_in_use_is_refused(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = site.cli("up", "--port", taken.getsockname()[1], status=2)
    assert "already in use" in done.stderr


def test_a_home_that_cannot_be_used_is_named(site):
    (site.home / "file").touch()
    site.env["DESKCRAFT_HOME"] = str(site.home / "file")
    assert "DESKCRAFT_HOME" in site.cli("doctor", status=2).stderr


def test_doctor_says_how_to_get_what_is_missing(site):
    site.env |= vm_environment(PATH=str(site.home))
    assert "Fix: sudo apt-get install redis-server" in site.cli("doctor", status=1).stdout
