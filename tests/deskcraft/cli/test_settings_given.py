"""Settings that are left empty or mistyped, as in a line of `.env`."""

import runpy

import pytest

from deskcraft import settings
from deskcraft.variables import VariableError


def read(monkeypatch, **given):
    for name, value in given.items():
        monkeypatch.setenv(f"DESKCRAFT_{name}", value)
    return runpy.run_path(settings.__file__)


def test_an_empty_setting_has_its_default(monkeypatch):
    found = read(monkeypatch, SESSIONS="", DESKTOP="", FIXED_PAUSE="", RATER_STEPS="0")
    names = ("SESSIONS", "DESKTOP", "FIXED_PAUSE", "RATER_STEPS")
    assert [found[f"DESKCRAFT_{name}"] for name in names] == [4, "auto", None, 0]


@pytest.mark.parametrize(
    ("name", "value"),
    [("SANDBOX_MEMORY_MIB", "8G"), ("SANDBOX_PROCESSES", "0"), ("PARK_SECONDS", "nan")],
)
def test_a_bad_number_is_refused_by_its_name(name, value, monkeypatch):
    with pytest.raises(VariableError, match=f"DESKCRAFT_{name} is a .*: not {value}"):
        read(monkeypatch, **{name: value})


def test_switches_and_lists_are_read_as_they_are_written(monkeypatch):
    found = read(monkeypatch, ALLOWED_HOSTS="$HOME,lab", DEBUG="$HOME", VM_NETWORK="on")
    assert found["ALLOWED_HOSTS"][-2:] == ["$HOME", "lab"]
    assert (found["DEBUG"], found["DESKCRAFT_VM_NETWORK"]) == (False, True)
