import pytest

from tests.support.pack_samples import reports, step, write_folder
from tests.support.tasks import task

ON_WINDOWS = task(config=[step("open", path="c:\\Users\\User\\a.xlsx")])


@pytest.mark.parametrize(
    ("paths", "domains"),
    [
        (
            ["editor/task-a/task-a", "editor/task-b/task-b", "files/task-c/task-c"],
            ["editor", "editor", "files"],
        ),
        (["editor/a/task", "files/b/task"], ["editor", "files"]),
        (["a/a", "b/b"], ["examples", "examples"]),
        (["editor/editor", "files/a", "os/b"], ["editor", "files", "os"]),
    ],
)
def test_a_folder_for_one_task_is_not_its_domain(tmp_path, paths, domains):
    found = reports(write_folder(tmp_path, {f"examples/{path}.json": task() for path in paths}))
    assert [t.domain for t in sorted(found.values(), key=lambda t: t.path)] == domains


def test_namesakes_in_two_folders_are_both_usable_but_not_in_one(tmp_path):
    files = {"a/x.json": task(), "b/c/x.json": task(), "b/c/x.jsonl": task(), "x.json": task()}
    assert {key: t.status for key, t in reports(write_folder(tmp_path, files)).items()} == {
        "x": "ready",
        "b/c/x": "ready",
        "./b/c/x.jsonl": "invalid",
        "./x": "ready",
    }


def test_tasks_for_windows_are_blocked_and_leave_their_names_to_those_for_linux(tmp_path):
    files = {
        "examples/calc/a.json": task(),
        "examples/windows/tile.json": task(config=[step("execute", command="echo c:\\\\x")]),
        "examples_windows/excel/a.json": ON_WINDOWS,
        "examples_windows/excel/b.json": ON_WINDOWS,
        "examples_windows/multi/silent.json": task(),
        "settings/proxy.json": [{"host": "x"}],
        "test_all.json": {"calc": ["a"]},
    }
    found = reports(write_folder(tmp_path, files))
    assert {key: (t.status, t.needs) for key, t in found.items()} == {
        "a": ("ready", []),
        "tile": ("ready", []),
        **dict.fromkeys(("examples_windows/excel/a", "b", "silent"), ("blocked", ["windows"])),
    }
