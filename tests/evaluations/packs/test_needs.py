import gzip

import pytest
import zstandard

from evaluations.packs.needs import find_needs
from tests.support.pack_samples import reports, step, uploading, write_folder
from tests.support.tasks import task


@pytest.mark.parametrize(
    ("entry", "needs"),
    [
        (step("launch", command=["code", "gimp"]), ["program:code"]),
        (step("launch", command=["/snap/bin/blender"]), ["program:blender"]),
        (step("launch", command="DISPLAY=:1 vlc -q", shell=True), ["program:vlc"]),
        (step("execute", command=["bash", "-c", "a=$(crontab -l)"]), ["program:crontab"]),
        (step("execute", command=["python", "-c", "import time, pptx"]), ["python:pptx"]),
        (step("open", path="/home/user/Q3.XLSX"), ["program:libreoffice"]),
        (step("execute", command="pkill gimp; code=1; code-x; echo vlc", shell=True), []),
        (step("execute", command="cat >a <<E\n; git log\nE", shell=True), []),
        (step("execute", command="pip install git; git log", shell=True), ["network"]),
        (step("launch", command=[]), []),
    ],
)
def test_programs_and_modules_follow_from_the_commands(entry, needs):
    assert find_needs(task(config=[entry])) == needs


@pytest.mark.parametrize(
    ("content", "needs"),
    [
        (b"BLENDER-v304REND", ["blender:3.4"]),
        (gzip.compress(b"BLENDER_v293REND", mtime=0), ["blender:2.93"]),
        (zstandard.compress(b"BLENDER17-01v0500REND"), ["blender:5.0"]),
        (zstandard.FRAME_HEADER + b"\xff" * 40, []),
        (b"\x1f\x8b damaged", []),
        (b"", []),
    ],
    ids=["plain", "gzip", "zstandard", "bad zstandard", "bad gzip", "empty"],
)
def test_a_blender_file_needs_the_version_that_saved_it(tmp_path, content, needs):
    pack = write_folder(tmp_path, {"t.json": uploading("a.blend"), "a.blend": content})
    assert reports(pack)["t"].needs == needs
