"""An export appears whole or not at all, and harms nothing else in its folder."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

from evaluations.exports import FORMATS, folders
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from tests.support.installation import Installation, wait_for
from tests.support.sessions.played import Stage, click


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def listed(folder):
    return {"SHA256SUMS", *map(str, folders.listed(folder / "SHA256SUMS"))}


def test_each_export_replaces_the_last_and_keeps_the_users_files(lab, tmp_path):
    (tmp_path / "images").mkdir()
    own = {"README.md": b"Mine.", "images/cat.png": b"cat"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    for name in FORMATS:
        write_export(name, Selection(), tmp_path)
        found = contents(tmp_path)
        assert {name: found[name] for name in found.keys() - listed(tmp_path)} == own
        assert "DATASET_CARD.md" in listed(tmp_path) <= found.keys()
        if name == "osworld":
            own["results/run-1/all_result.json"] = b"{}"
            (tmp_path / "results/run-1/all_result.json").write_bytes(b"{}")


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("sft", "data/notes.txt"),
        ("csv", "labels.csv"),
        ("jsonl", "SHA256SUMS"),
        ("jsonl", "sessions.jsonl"),
        ("atif", "trials.csv"),
    ],
)
def test_what_is_in_the_way_is_not_overwritten(db, tmp_path, name, own):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("Mine.")
    with pytest.raises(folders.FolderRefusedError, match="is in the way"):
        write_export(name, Selection(), tmp_path)
    assert contents(tmp_path) == {own: b"Mine."}


def test_a_tampered_list_deletes_nothing_outside(db, tmp_path):
    out, outside = tmp_path / "out", tmp_path / "outside"
    write_export("csv", Selection(), out)
    outside.mkdir()
    (outside / "kept").write_text("Mine.")
    (out / "link").symlink_to(outside)
    with (out / "SHA256SUMS").open("a") as sums:
        sums.writelines(
            f"0  {each}\n" for each in ("../outside/kept", outside / "kept", "link/kept")
        )
    write_export("csv", Selection(), out)
    assert (out / "link/kept").read_text() == "Mine."


def test_two_exports_do_not_write_to_one_folder(lab, tmp_path):
    refusals = []

    def meanwhile(*_):
        with pytest.raises(folders.FolderRefusedError, match="Another export") as refusal:
            refusals.append(write_export("csv", Selection(), tmp_path))
        refusals.append(refusal)

    write_export("dpo", Selection(sessions=[lab.guarded]), tmp_path, meanwhile)
    assert refusals
    assert contents(tmp_path).keys() == listed(tmp_path)


def test_a_failure_leaves_the_earlier_export(lab, tmp_path):
    write_export("parquet", Selection(), tmp_path)
    before = contents(tmp_path)

    def fail(stage, done, total):
        if done == 3:
            raise OSError("No space left on device")

    for name in FORMATS:
        with pytest.raises(OSError, match="No space"):
            write_export(name, Selection(), tmp_path, fail)
        assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "entry"), [("jsonl", "sessions.jsonl"), ("parquet", "data")])
def test_a_kill_at_any_moment_leaves_all_of_an_export_or_no_way_in(
    db, tmp_path, monkeypatch, name, entry
):
    """A kill runs no clean-up, so it leaves what a copy of the folder holds at that moment."""
    out = tmp_path / "out"
    Stage().end()
    write_export(name, Selection(), out)
    wholes = [contents(out)]
    Stage(task="chart").step(click(1)).end()
    moments, numbers = [], itertools.count()

    def watched(change):
        def copy_first(*arguments, **options):
            moments.append(Path(shutil.copytree(out, tmp_path / str(next(numbers)))))
            return change(*arguments, **options)

        return copy_first

    with monkeypatch.context() as patch:
        for call in ("rename", "replace", "unlink"):
            patch.setattr(os, call, watched(getattr(os, call)))
        write_export(name, Selection(), out)
    wholes.append(contents(out))
    assert {(each / entry).exists() for each in moments} == {True, False}
    for left in moments:
        seen = {path: held for path, held in contents(left).items() if not path.startswith(".")}
        if "SHA256SUMS" in seen:
            assert seen in wholes
        if (left / entry).exists():
            assert any(_data(seen) == _data(whole) for whole in wholes)
        write_export("csv", Selection(), left)
        assert contents(left).keys() == listed(left)


def _data(files):
    aside = ("README.md", "SHA256SUMS", "sessions.schema.json")
    return {path: content for path, content in files.items() if path not in aside}


@pytest.mark.slow
def test_a_killed_command_leaves_nothing_in_sight_and_the_next_clears_up(tmp_path, pytestconfig):
    site, out = Installation(tmp_path / "home"), tmp_path / "out"
    site.shell(
        f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
        "from benchmarks.population import populate; populate(200, 50)"
    )
    with site.spawn("export", "--out", out) as process:
        wait_for(lambda: any(out.glob(".partial/images/*")), "the first image")
        process.kill()
    assert [path.name for path in out.iterdir()] == [".partial"]
    assert not list(out.rglob("*.jsonl"))
    site.cli("export", "--format", "csv", "--out", out)
    assert contents(out).keys() == listed(out)
