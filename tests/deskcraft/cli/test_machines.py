import pytest
from click.testing import CliRunner

from deskcraft.cli import main
from tests.support.desktops.foreign_machines import PASSWORD, SandboxMachine


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.setenv("DESKCRAFT_HOME", str(tmp_path / "home"))

    def call(*arguments, status=0, piped=None):
        result = CliRunner().invoke(main, ["machine", *arguments], piped, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert PASSWORD not in result.output
        return result.output

    return call


@pytest.fixture
def machine(tmp_path):
    with SandboxMachine(tmp_path / "machine") as machine:
        yield machine


def addresses(machine):
    return "--vnc", machine.vnc, "--guest", machine.guest


def test_a_machine_is_added_tested_listed_and_removed(cli, machine, tmp_path):
    machine.switch_on()
    options = ("--ask-password", "--can", "sudo", "--reset", f"echo reset >> {tmp_path}/resets")
    cli("add", "lab", *addresses(machine), *options, piped=f"{PASSWORD}\n")
    report = cli("test", "lab")
    assert report.count("\nok ") == 4
    assert "1280x800" in report
    assert (tmp_path / "resets").read_text() == "reset\n"
    assert cli("list") == (
        f"lab  VNC {machine.vnc}, guest server {machine.guest}, reset before each session"
        "  (can: sudo)\n"
    )
    cli("remove", "lab")
    assert "no machines" in cli("list")


def test_a_failed_test_gives_the_cause_and_the_list_keeps_it(cli, machine):
    cli("add", "lab", *addresses(machine), "--reset", "echo no snapshot; exit 1")
    assert "status 1: no snapshot" in cli("test", "lab", status=1)
    assert "last start failed" in cli("list")


def test_one_machine_cannot_be_added_twice(cli, machine):
    assert "no reset command" in cli("add", "lab", *addresses(machine))
    assert "exists already" in cli("add", "lab", *addresses(machine), status=2)
    assert "'lab' has that address" in cli("add", "twin", *addresses(machine), status=2)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("../x", [], "cannot name a machine"),
        ("lab", ["--vnc", "127.0.0.1:99999"], "vnc: write it like"),
        ("lab", ["--vnc", f"vnc://me:{PASSWORD}@127.0.0.1"], "vnc: write it like"),
        ("lab", ["--vnc", ":1"], "vnc: write it like"),
        ("lab", ["--guest", "https://127.0.0.1"], "guest: write it like"),
        ("lab", ["--guest", "http://127.0.0.1/execute"], "guest: write it like"),
        ("lab", ["--can", "checkpoints"], "not one of"),
        ("lab", ["--ask-password"], "no password came"),
    ],
)
def test_bad_settings_are_refused(cli, machine, name, options, cause):
    assert cause in cli("add", name, *addresses(machine), *options, status=2)
    assert "no machines" in cli("list")


@pytest.mark.parametrize("command", ["test", "remove"])
@pytest.mark.parametrize("name", ["ghost", "..", ""])
def test_an_unknown_machine_is_refused(cli, command, name):
    assert "there is no machine" in cli(command, name, status=2)
