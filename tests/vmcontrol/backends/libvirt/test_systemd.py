"""A machine whose recipe asks for systemd."""

import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.desktops.probing import SMALL, eventually, shell, step
from tests.support.desktops.vm_checks import ON_REAL_GUESTS
from tests.support.vms import built, cleared, libvirt_backend

pytestmark = ON_REAL_GUESTS

UNIT = "[Service]\nType=oneshot\nExecStart=/bin/echo all is well\n"


@pytest.fixture(scope="module")
def spec():
    return replace(SMALL, image=built(str(Path(__file__).with_name("services.toml"))).name)


@pytest.fixture(scope="module")
def machines(tmp_path_factory, spec):
    with cleared(libvirt_backend(tmp_path_factory.mktemp("vms"))) as backend:
        backend.start("first", spec).close()
        backend.destroy("first")
        yield backend


@pytest.fixture
def desktop(machines, spec):
    started = machines.start("one", spec)
    yield started
    started.close()
    for name in machines.names():
        machines.destroy(name)


def test_saved_memory_gives_a_running_and_quiet_system_that_knows_the_time(machines, desktop):
    assert machines.describe("one")["started_from"] == "saved memory"
    assert shell(desktop, "systemctl is-system-running; systemctl is-active cron").split() == [
        "running",
        "active",
    ]
    assert shell(desktop, "systemctl list-timers --no-legend") == ""
    before, guest_time = time.time(), float(shell(desktop, "date +%s"))
    assert before - 3 < guest_time < time.time() + 3
    assert step(desktop, "left_click", coordinate=[600, 400]).settled


def test_the_user_sets_the_zone_the_volume_and_a_cron_job(desktop):
    shell(desktop, "echo '* * * * * touch ~/ran' | crontab -; timedatectl set-timezone Asia/Tokyo")
    shown = shell(desktop, "timedatectl show -p Timezone -p NTP -p NTPSynchronized --value")
    assert shown.split() == ["Asia/Tokyo", "yes", "yes"]
    assert " 50% " in shell(desktop, "pactl get-sink-volume @DEFAULT_SINK@")
    eventually(lambda: "ran" in shell(desktop, "ls").split(), seconds=150)


def test_a_service_runs_and_its_status_shows_what_it_said(desktop):
    desktop.guest.put_file("/tmp/health.service", UNIT.encode())
    shell(desktop, "sudo cp /tmp/health.service /etc/systemd/system && sudo systemctl start health")
    eventually(lambda: "all is well" in shell(desktop, "systemctl status health; true"), seconds=60)


def test_neither_a_firewall_nor_a_reboot_cuts_the_desktop_off(machines, desktop):
    shell(desktop, "sudo ufw default deny outgoing && sudo ufw --force enable")
    assert desktop.guest.run(["sudo", "reboot"]).returncode
    shell(desktop, "sudo pkill -9 python")
    branch = machines.branch(machines.checkpoint("one"), "two")
    for each in (desktop, branch):
        assert "Status: active" in shell(each, "sudo ufw status")
        assert step(each, "left_click", coordinate=[600, 400]).settled
    branch.close()
