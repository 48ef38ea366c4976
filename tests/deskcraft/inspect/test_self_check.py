"""Inspect's conformance suite, on each backend, and what it leaves out."""

import anyio
import pytest
from inspect_ai.util import OutputLimitExceededError, SandboxUserUnsupportedError
from inspect_ai.util._sandbox import self_check

from deskcraft.inspect import DesktopEnvironment
from tests.support.vms import built

# They add an account as root, and a sandbox desktop has only `user`. They hold on libvirt.
NEED_ANOTHER_USER = ("test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user")


@pytest.fixture(scope="module", params=["sandbox", pytest.param("libvirt", marks=pytest.mark.slow)])
def environment(request, home):
    config = request.param
    if config == "libvirt":
        built()
    anyio.run(DesktopEnvironment.task_init, "check", config)
    started = anyio.run(DesktopEnvironment.sample_init, "check", config, {})
    yield started["default"]
    anyio.run(DesktopEnvironment.sample_cleanup, "check", config, started, False)
    anyio.run(DesktopEnvironment.task_cleanup, "check", config, True)


@pytest.mark.parametrize("name", self_check.__all__)
def test_self_check(environment, name):
    check = getattr(self_check, name)
    if environment.options.backend == "sandbox" and name in NEED_ANOTHER_USER:
        with pytest.raises(SandboxUserUnsupportedError, match="it has only `user`"):
            anyio.run(check, environment)
    else:
        anyio.run(check, environment)


def test_endless_output_is_cut_off(environment):
    with pytest.raises(OutputLimitExceededError) as raised:
        anyio.run(environment.exec, ["yes"])
    assert raised.value.truncated_output.startswith("y\ny\n")


def test_a_background_child_outlives_its_command_and_may_print(environment):
    child = "until [ -e go ]; do sleep 0.1; done; echo late && touch printed"
    assert anyio.run(environment.exec, ["sh", "-c", f"({child}) & echo early"]).stdout == "early\n"
    wait = "touch go; until [ -e printed ]; do sleep 0.1; done"
    assert anyio.run(environment.exec, ["timeout", "30", "sh", "-c", wait]).success


def test_names_are_taken_literally_and_nothing_is_left_behind(environment):
    anyio.run(environment.write_file, "$HOME", "a\r\n" * 2**20)
    assert anyio.run(environment.read_file, "/home/user/$HOME") == "a\r\n" * 2**20
    assert anyio.run(environment.exec, ["echo", "~/x"]).stdout == "~/x\n"
    staged = anyio.run(environment.exec, ["sh", "-c", "ls -d /tmp/.inspect-*"]).stdout
    assert len(staged.split()) == 1, "only that of this very command"


def test_a_missing_program_or_folder_is_a_failed_command(environment):
    missing = anyio.run(environment.exec, ["no-such-program"])
    assert (missing.returncode, "no-such-program" in missing.stderr) == (127, True)
    assert "nowhere" in anyio.run(environment.exec, ["ls"], None, "nowhere").stderr
