import pytest
from click.testing import CliRunner

from deskcraft.cli import main
from evaluations.fleet.backends import KINDS


@pytest.mark.parametrize("command", ["run", "pack audit"])
def test_a_new_backend_is_a_choice_without_more_ado(command, monkeypatch):
    monkeypatch.setitem(KINDS, "cloud", KINDS["attach"])
    done = CliRunner().invoke(main, [*command.split(), "starter", "--desktop", "nope"])
    assert done.exit_code == 2
    assert "'sandbox', 'libvirt', 'attach', 'cloud'" in done.stderr
