import io
import stat
import tarfile
import zipfile
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vmcontrol.images import ImageError, archives

FILE, FOLDER, LINK, HARD = tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


def tar_of(*members, mode="w"):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as tar:
        for name, kind, *target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode, member.uid = kind, "".join(target), 0o4700, 7
            member.size = 2 * (kind == FILE)
            tar.addfile(member, io.BytesIO(b"hi"))
    return content.getvalue()


def repacked(folder, content):
    (folder / "in").write_bytes(content)
    strip = archives.repack(folder / "in", folder / "out", "tool")
    with tarfile.open(folder / "out") as tar:
        return strip, {member.name: member for member in tar}


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_a_tar_becomes_roots_with_no_setuid_bit(tmp_path, mode):
    members = [(".", FOLDER), ("./top/a", FILE), ("top/b", HARD, "./top/a"), ("top/c", LINK, "a")]
    strip, found = repacked(tmp_path, tar_of(*members, mode=mode))
    assert (strip, found["top/b"].linkname, found["top/c"].linkname) == (1, "top/a", "a")
    assert (found["top/a"].mode, found["top/a"].uid, found["top/a"].size) == (0o755, 0, 2)


@pytest.mark.parametrize("names", [["a"], ["a/b", "c/d"]])
def test_only_a_single_top_folder_is_stripped(tmp_path, names):
    assert repacked(tmp_path, tar_of(*((name, FILE) for name in names)))[0] == 0


def test_a_zip_keeps_its_programs_and_links(tmp_path):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as zipped:
        for name, mode in (("é/", 0), ("é/run", 0o700), ("é/text", 0), ("é/to", stat.S_IFLNK)):
            (entry := zipfile.ZipInfo(name)).external_attr = mode << 16
            zipped.writestr(entry, "" if name == "é/" else "run")
    strip, found = repacked(tmp_path, content.getvalue())
    assert (strip, found["é/run"].mode, found["é/text"].mode) == (1, 0o755, 0o644)
    assert found["é/to"].linkname == "run"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tar_of(("../a", FILE)), "leads out"),
        (tar_of(("/etc/a", FILE)), "leads out"),
        (tar_of(("a", LINK, "/etc"), ("a/passwd", FILE)), "leads out"),
        (tar_of(("a", HARD, "../passwd")), "leads out"),
        (tar_of(("a", tarfile.CHRTYPE)), "a device"),
        (tar_of(), "empty"),
        (tar_of(("a", FILE))[:513], "unexpected end"),
        (tar_of(("a", FILE), mode="w:xz")[:-40], ""),
        (b"<html>", "neither a zip nor a tar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused(tmp_path, content, cause):
    with pytest.raises(ImageError, match=f"cannot unpack tool: .*{cause}"):
        repacked(tmp_path, content)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_MEMBERS"])
def test_an_archive_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 2)
    with pytest.raises(ImageError, match="holds more than"):
        repacked(tmp_path, tar_of(("a", FILE), ("b", FILE), ("c", FILE)))


PATHS = st.lists(st.sampled_from(["a", "b", ".", "..", ""]), min_size=1, max_size=3).map("/".join)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(st.tuples(PATHS, st.sampled_from([FILE, FOLDER, LINK, HARD]), PATHS), max_size=4))
def test_nothing_is_written_outside_or_through_a_link(tmp_path_factory, members):
    try:
        _, found = repacked(tmp_path_factory.getbasetemp(), tar_of(*members))
    except ImageError:
        return
    links = set()
    for name, member in found.items():
        path = PurePosixPath(name)
        assert not path.is_absolute()
        assert ".." not in path.parts
        assert links.isdisjoint(path.parents)
        links |= {path} if member.issym() else set()
