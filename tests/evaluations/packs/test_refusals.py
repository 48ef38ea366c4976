"""Zips and folders that are refused as a whole."""

import io
import os
import re
import stat
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.packs import PackError, limits
from evaluations.packs.reader import list_upload, read_files
from tests.support.pack_samples import as_bytes, reports, uploading, write_folder, write_zip
from tests.support.tasks import task

GOOD = {"a.json": task()}


def assert_refused(path, message):
    with pytest.raises(PackError, match=re.escape(path.name) + ".*" + message):
        reports(path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../evil.txt", "escapes"),
        ("a/../../evil.txt", "escapes"),
        ("..\\evil.txt", "escapes"),
        ("/tmp/evil.txt", "absolute"),
        ("C:\\evil.txt", "absolute"),
        ("evil.txt" + "x" * 300, "longer than 250"),
    ],
)
def test_a_path_outside_the_pack(tmp_path, name, cause):
    assert_refused(write_zip(tmp_path / "p.zip", GOOD | {name: b"x"}), f"evil.txt.*{cause}")


def test_two_files_of_one_name(tmp_path):
    archive = write_zip(tmp_path / "p.zip", GOOD | {"./a.json": task()})
    assert_refused(archive, "a.json.*two files have this name")


def test_a_link_in_a_zip(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert_refused(write_zip(tmp_path / "p.zip", GOOD | {link: b"../x"}), "link.*symbolic link")


def test_a_link_on_disk(tmp_path):
    write_folder(tmp_path, {"outside/x": b"x", "pack/a.json": uploading("link/x")})
    (tmp_path / "pack/link").symlink_to(tmp_path / "outside")
    assert_refused(tmp_path / "pack", "link.*symbolic link")
    assert_refused(tmp_path / "pack/a.json", "link/x.*symbolic link")


def test_a_named_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(write_folder(tmp_path, GOOD) / "pipe.json")
    assert_refused(tmp_path, "pipe.json.*not a regular file")
    assert_refused(tmp_path / "pipe.json", "not a zip, a folder or a task file")


def test_a_zip_that_is_cut_short(tmp_path):
    archive = write_zip(tmp_path / "p.zip", GOOD)
    archive.write_bytes(archive.read_bytes()[:-30])
    assert_refused(archive, "cut short")


def test_a_damaged_file_that_no_task_names(tmp_path):
    archive = write_zip(tmp_path / "p.zip", GOOD | {"x.bin": b"intact"}, zipfile.ZIP_STORED)
    archive.write_bytes(archive.read_bytes().replace(b"intact", b"broken"))
    assert_refused(archive, "x.bin.*damaged")


def test_an_encrypted_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        archive.writestr("a.json", b"ciphertext")
        archive.getinfo("a.json").flag_bits |= 1
    assert_refused(tmp_path / "p.zip", "a.json.*encrypted")


def test_compression_that_cannot_be_bounded(tmp_path):
    assert_refused(write_zip(tmp_path / "p.zip", GOOD, zipfile.ZIP_BZIP2), "with Deflate")


def test_a_zip_bomb_spread_over_many_files(tmp_path):
    zeros = bytes(limits.MIB)
    archive = write_zip(tmp_path / "p.zip", GOOD | {f"{n}.bin": zeros for n in range(70)})
    assert_refused(archive, r"\.bin.*zip bomb")


def test_a_zip_that_understates_a_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.json", bytes(limits.MIB))
        archive.getinfo("a.json").file_size = 10
    assert_refused(tmp_path / "p.zip", "a.json.*damaged")


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [([1025], "the limit is 1,024 MiB"), ([1000] * 5, "past its limit of 4,096 MiB")],
)
def test_too_many_bytes(tmp_path, sizes, cause):
    for number, size in enumerate(sizes):
        with (tmp_path / f"{number}.bin").open("wb") as sparse:
            sparse.truncate(size * limits.MIB)
    assert_refused(write_folder(tmp_path, GOOD), cause)


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 2)
    assert_refused(write_zip(tmp_path / "p.zip", GOOD | {"b": b"", "c": b""}), "at most 2 files")


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.data())
def test_any_damage_to_a_zip_is_refused_or_leaves_its_task_whole(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("é/a.json"), as_bytes(task()), zipfile.ZIP_DEFLATED)
    content = bytearray(file.getvalue())
    for _ in range(data.draw(st.integers(1, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        outcome = read_files(list_upload(io.BytesIO(content), "p.zip")).tasks[0].definition
    except PackError as error:
        outcome = str(error).partition(":")[0]
    assert outcome in (task(), "p.zip")
