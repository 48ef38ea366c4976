"""What 0.3 imported, in a backup at its last migration, beside the files that it imported.

It was given `spring.csv` twice, the first time with A04 failed, and its own `export.zip`.
"""

import json

import pytest

from tests.support.installation import Installation
from tests.support.postgres import Postgres
from tests.support.releases import FOLDER, lines_in, unpacked

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_earlier_imports_get_names_and_are_not_doubled(database, tmp_path, request):
    url = ""
    if database == "postgres":
        url = (server := Postgres().__enter__()).create()
        request.addfinalizer(server.__exit__)
    site = Installation(tmp_path / "home", {"DESKCRAFT_DATABASE_URL": url})
    inputs = unpacked("0.3/imports.zip", tmp_path) / "inputs"
    site.cli("restore", tmp_path / "backup")

    def sizes():
        imports = json.loads(site.cli("results", "list", "--json").stdout)["imports"]
        return {each["name"]: each["sessions"] for each in imports}

    def again(path):
        report = json.loads(site.cli("results", "import", path, "--json").stdout)
        return [report[name] for name in ("imported", "changed", "already_stored", "removed")]

    tables = {"monday": 4, "tuesday": 1, "spring": 6, "inner": 2}
    assert sizes() == tables | {"otter-2": 3, "heron/os": 2, "lark": 1, "sample": 2}
    assert again(inputs / "tuesday.csv") == [3, 0, 1, 0]
    assert again(inputs / "monday.csv") == [0, 0, 4, 0]
    assert again(inputs / "spring.csv") == [0, 0, 5, 1]
    assert again(inputs / "sent.zip") == [0, 0, 2, 0]
    assert again(inputs / "plain") == [0, 0, 3, 0]
    assert again(inputs / "trials") == [0, 2, 0, 0]
    assert again(inputs / "reset") == [0, 1, 0, 0]
    assert again(FOLDER / "0.3/export.zip") == [0, 0, 2, 0]
    tables = {"monday": 4, "tuesday": 4, "spring": 5, "sent": 2}
    assert sizes() == tables | {"plain": 3, "trials": 2, "reset": 1, "export": 2}

    site.cli("verify")
    site.cli("export", "--out", tmp_path / "now")
    lines = lines_in(tmp_path / "now").values()
    assert len(lines) == 23
    assert sorted(each["task"] for each in lines if each["agent"] == "heron") == ["a", "b"]
    (rated,) = (each for each in lines if each["agent"] == "lark")
    labelled = rated["events"][rated["ratings"][0]["first_mistake"] - 1]
    assert (rated["actions"], labelled["calls"][0]["action"]["text"]) == (2, "hello")
