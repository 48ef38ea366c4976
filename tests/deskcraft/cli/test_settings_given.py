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
    assert [found[f"DESKCRAFT_{name}"] for name in names] == [4, "sandbox", None, 0]


@pytest.mark.parametrize(
    ("name", "value"),
    [("SANDBOX_MEMORY_MIB", "8G"), ("SANDBOX_PROCESSES", "0"), ("PARK_SECONDS", "nan")],
)
def test_a_bad_number_is_refused_by_its_name(name, value, monkeypatch):
    with pytest.raises(VariableError, match=f"DESKCRAFT_{name} is a .*: not {value}"):
        read(monkeypatch, **{name: value})
