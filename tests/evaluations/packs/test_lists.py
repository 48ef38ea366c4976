"""Several tasks in one file, and files as people save them."""

import json

import pytest

from evaluations.packs import PackError, limits
from tests.support.pack_samples import reports, step, uploading, write_folder, write_zip
from tests.support.tasks import task

TASKS = [task(id="café", instruction="写一封信"), uploading("assets/é.txt", id=2)]
LINES = [json.dumps(each, ensure_ascii=False) for each in TASKS]
ASSET = {"assets/é.txt": b"x"}


def outline(path):
    return {
        key: (each.status, each.domain, each.definition, each.content_hash)
        for key, each in reports(path).items()
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("all.json", json.dumps(TASKS)),
        ("all.json", f"[ // Ours\r\n{LINES[0]},\r\n{LINES[1]},\r\n]"),
        ("all.json", json.dumps({"name": "Ours", "tasks": TASKS})),
        ("all.json", "\n".join(LINES)),
        ("all.json", "".join(json.dumps(each, indent=2) for each in TASKS)),
        ("all.jsonl", "\r\n\r\n".join(LINES) + "\r\n"),
        ("all.JSONL", "// Ours\n" + ",\n".join(LINES)),
        ("all.ndjson", json.dumps(TASKS)),
    ],
    ids=range(8),
)
def test_one_file_of_tasks_reads_like_a_file_each(tmp_path, name, text, encoding):
    clean = {"os/café.json": TASKS[0], "os/2.json": TASKS[1]}
    expected = outline(write_folder(tmp_path / "clean", clean | ASSET))
    assert {status for status, *_ in expected.values()} == {"ready"}
    saved = write_zip(tmp_path / "p.zip", {f"os/{name}": text.encode(encoding)} | ASSET)
    assert outline(saved) == expected


def test_a_file_of_tasks_can_be_given_alone_with_the_checkers_beside_it(tmp_path):
    own = task(id="own", evaluator={"func": "mine", "result": {"type": "rule", "rules": 1}})
    code = {"checks.py": b"def mine(result): return 1"}
    write_folder(tmp_path, {"all.json": [*TASKS, own]} | ASSET | code)
    assert outline(tmp_path / "all.json") == outline(tmp_path)
    assert reports(tmp_path / "all.json")["own"].uses_pack_code


def test_ids_that_cannot_be_keys_give_way_to_numbers(tmp_path):
    ids = ["same", "same", None, "a/b", "x" * 300, "fine"]
    found = reports(write_folder(tmp_path, {"all.json": [task(id=each) for each in ids]}))
    assert list(found) == ["all-3", "all-4", "all-5", "fine", "same-1", "same-2"]
    assert {each.status for each in found.values()} == {"ready"}


def test_a_bad_line_spoils_only_itself(tmp_path):
    lines = [LINES[0][:-9], LINES[0], json.dumps(task(id="b", config=[step("lanch")])), "7"]
    found = reports(write_folder(tmp_path, {"all.jsonl": "\n".join(lines).encode()}))
    assert [key for key, each in found.items() if each.status == "ready"] == ["café"]
    assert found["all-1"].problems[0].message.startswith("all.jsonl, task 1: line 1: not valid")
    assert found["b"].problems[0].message.startswith("all.jsonl, task 3: config step 1: unknown")
    assert found["all-4"].status == "invalid"


def test_a_key_in_two_files_keeps_the_first(tmp_path):
    found = reports(write_folder(tmp_path, {"a.json": TASKS, "b.json": TASKS} | ASSET))
    assert sorted((each.path, each.status) for each in found.values()) == [
        *[("a.json", "ready")] * 2,
        *[("b.json", "invalid")] * 2,
    ]


def test_logs_beside_the_tasks_are_not_tasks(tmp_path):
    row = b'{"instruction": "Do it.", "step_num": 1}\n'
    files = {"a.json": task(), "one.jsonl": row, "traj.jsonl": row * 3}
    assert list(reports(write_folder(tmp_path, files))) == ["a"]


def test_another_benchmarks_step_blocks_its_task(tmp_path):
    found = reports(write_folder(tmp_path, {"a.json": task(config=[step("create_folder")])}))["a"]
    assert found.status == "blocked"
    assert found.problems[0].message == "config step 1 (create_folder) is not supported"


def test_too_many_tasks_refuse_the_pack(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TASKS", 3)
    with pytest.raises(PackError, match="at most 3 tasks"):
        reports(write_folder(tmp_path, {"a.json": TASKS, "b.json": TASKS}))


def test_a_file_of_bad_lines_is_given_up(tmp_path):
    content = b'{"evaluator": ?}\n' * 5000
    (found,) = reports(write_folder(tmp_path, {"a.jsonl": content})).values()
    assert "over 100 lines are bad" in found.problems[0].message
