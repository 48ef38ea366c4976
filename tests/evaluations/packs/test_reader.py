import pytest

from evaluations.packs import PackError, open_pack
from tests.support.pack_samples import reports, uploading, write_folder, write_zip
from tests.support.tasks import task

PACK = {
    "tasks/os/L2_copy.json": uploading("assets/café.txt"),
    "tasks/web/edit.json": task(id=7, difficulty="hard"),
    "assets/café.txt": b"hello",
}


def content_hash(path):
    with open_pack(path) as contents:
        return contents.content_hash


def test_a_task_is_keyed_by_its_stem_and_filed_under_its_folder(tmp_path):
    found = reports(write_folder(tmp_path, PACK)).values()
    assert [(t.key, t.id, t.domain, t.difficulty, t.status) for t in found] == [
        ("L2_copy", "t", "os", "L2", "ready"),
        ("edit", "7", "web", "hard", "ready"),
    ]


@pytest.mark.parametrize(
    ("rename", "extras"),
    [
        (str, {}),
        ("top/{}".format, {"top/": b""}),
        ("a/b/{}".format, {"README.txt": b"Read me."}),
        ("top/{}".format, {"__MACOSX/top/._edit.json": b"\0\5", "top/.DS_Store": b"\0"}),
        ("./{}".format, {}),
        (lambda name: f"top/{name}".replace("/", "\\"), {}),
        (lambda name: name.replace("é", "e\u0301"), {}),
    ],
)
def test_a_zip_reads_like_the_folder_however_it_was_made(tmp_path, rename, extras):
    folder = write_folder(tmp_path / "pack", PACK)
    archive = write_zip(tmp_path / "p.zip", {rename(name): PACK[name] for name in PACK} | extras)
    assert reports(archive) == reports(folder)
    assert content_hash(archive) == content_hash(folder)


def test_utf8_names_are_read_even_if_the_zip_does_not_declare_them(tmp_path):
    archive = write_zip(tmp_path / "p.zip", {"XXXXXX.json": task()})
    archive.write_bytes(archive.read_bytes().replace(b"XXXXXX", "会议".encode()))
    assert list(reports(archive)) == ["会议"]


def test_indexes_and_json_assets_are_not_tasks(tmp_path):
    files = {
        "os/a.json": uploading("data/sample.json"),
        "os/index.json": {"os": ["a"]},
        "data/sample.json": task(),
        "assets/broken.json": b'{"instruction": ',
        "tools/broken.json": b"{",
        "os/.ipynb_checkpoints/a.json": task(),
    }
    assert list(reports(write_folder(tmp_path, files))) == ["a"]


def test_a_bad_task_is_reported_and_the_others_stay_ready(tmp_path):
    files = {
        "os/good.json": task(),
        "os/empty.json": b"",
        "os/lost.json": uploading("assets/gone.png"),
        "web/cut.json": b'{\n"instruction": "a"\n"id": 1}',
        "web/good.json": task(),
    }
    found = reports(write_folder(tmp_path, files))
    assert {key: (t.status, [p.code for p in t.problems]) for key, t in found.items()} == {
        "good": ("ready", []),
        "empty": ("invalid", ["malformed_json"]),
        "lost": ("blocked", ["missing_asset"]),
        "cut": ("invalid", ["malformed_json"]),
        "web/good": ("ready", []),
    }
    assert found["cut"].problems[0].message.startswith("web/cut.json: line 3, column 1")
    assert "assets/gone.png" in found["lost"].problems[0].message


def test_an_unknown_step_is_reported_with_its_line(tmp_path):
    text = b"""{"instruction": "Do it.", "evaluator": {"func": "infeasible"}, "config": [
        // {"type": "lanch"},
        {"type": "lanch"}
    ]}"""
    (problem,) = reports(write_folder(tmp_path, {"a.json": text}))["a"].problems
    assert problem.message.startswith("a.json: line 3, config step 1: unknown step 'lanch'")


def test_one_task_file_brings_only_its_own_assets(tmp_path):
    write_folder(tmp_path, {"a.json": uploading("x/y.txt"), "x/y.txt": b"y", "private.txt": b"p"})
    with open_pack(tmp_path / "a.json") as contents:
        assert list(contents.files) == ["a.json", "x/y.txt"]
        assert contents.tasks[0].status == "ready"


def test_one_task_file_cannot_take_hidden_files_from_beside_it(tmp_path):
    write_folder(tmp_path, {"a.json": uploading(".private/notes"), ".private/notes": b"mine"})
    assert reports(tmp_path / "a.json")["a"].status == "blocked"


def test_a_tasks_hash_follows_its_own_assets_only(tmp_path):
    before = reports(write_folder(tmp_path, PACK))
    after = reports(write_folder(tmp_path, {"assets/café.txt": b"changed"}))
    assert before["L2_copy"].content_hash != after["L2_copy"].content_hash
    assert before["edit"].content_hash == after["edit"].content_hash


@pytest.mark.parametrize(
    ("code", "counts"), [("desktop_env/evaluators/metrics.py", True), ("checks.py", False)]
)
def test_a_plain_tasks_hash_follows_the_code_that_would_score_it(tmp_path, code, counts):
    before = reports(write_folder(tmp_path, PACK | {code: b"def mine(result): return 0"}))
    after = reports(write_folder(tmp_path, {code: b"def mine(result): return 1"}))
    assert not after["edit"].uses_pack_code
    assert (before["edit"].content_hash != after["edit"].content_hash) == counts


def test_the_title_is_short_and_never_from_a_later_phase(tmp_path):
    files = {
        "given.json": task(title="Tidy\nup"),
        "long.json": task(instruction="Tidy the desk. " * 20),
        "phased.json": task(phases=[{"instruction": "First."}, {"instruction": "Secret."}]),
    }
    assert [t.title for t in reports(write_folder(tmp_path, files)).values()] == [
        "Tidy up",
        "Tidy the desk. " * 6 + "Tidy the…",
        "First.",
    ]


@pytest.mark.parametrize(
    ("name", "cause"), [("", "no task found"), ("index.json", "not a task"), ("x", "No such file")]
)
def test_a_path_without_tasks_is_refused(tmp_path, name, cause):
    write_folder(tmp_path, {"index.json": {"os": []}})
    with pytest.raises(PackError, match=cause):
        reports(tmp_path / name)
