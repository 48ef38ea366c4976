import gzip

import pytest
import zstandard

from evaluations.packs.needs import find_needs, unmet
from tests.support.pack_samples import reports, step, uploading, write_folder
from tests.support.tasks import task
from vmcontrol.interfaces import Software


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
        (step("execute", command="pip install git; git log", shell=True), ["package:git"]),
        (step("execute", command="pip install -r list; git log", shell=True), ["network"]),
        (
            step("execute", command="pip install 'jq' bc 2>&1", shell=True),
            ["package:bc", "package:jq"],
        ),
        (step("execute", command='pip install "pandas>=2"', shell=True), ["network"]),
        (step("execute", command="xargs <list pip install", shell=True), ["network"]),
        (step("execute", command="sh -c 'pip install jq' 'a b'", shell=True), ["package:jq"]),
        (step("execute", command="pip install /home/user/a-1.whl"), []),
        (step("execute", command="pip install https://example.test/a-1.whl"), ["network"]),
        (step("execute", command="cd\npactl info", shell=True), ["program:pactl"]),
        (step("execute", command="sudo sh -c 'ufw reset'"), ["sudo", "program:ufw"]),
        (step("execute", command="getent passwd charles"), ["sudo"]),
        (step("execute", command="getent passwd user"), []),
        (step("execute", command="echo http://a.test >.config/google-chrome/a", shell=True), []),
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


PUBLIC = {"related_apps": ["os"], "snapshot": "os", "trajectory": "trajectories/"}


def tab_is(url):
    expected = {"type": "rule", "rules": {"url": url}}
    return {"func": "f", "result": {"type": "active_tab_info"}, "expected": expected}


@pytest.mark.parametrize(
    ("fields", "is_online"),
    [
        ({"instruction": "Clone the repo https://example.test/a."}, True),
        ({"instruction": "Save the post at https://example.test/a."}, True),
        ({"instruction": "Install Spotify."}, True),
        ({"phases": [{"instruction": "Download the first paper."}]}, True),
        ({"evaluator": tab_is("https://example.test")}, True),
        ({"related_apps": ["calc", "chrome"]}, True),
        ({"needs_network": True}, True),
        ({"instruction": "Write https://example.test into the note."}, False),
        ({"instruction": "Install the script in ~/bin."}, False),
        ({"instruction": "Install Python 4.", "evaluator": {"func": "infeasible"}}, False),
        ({"instruction": "Install Spotify.", "related_apps": None}, False),
        ({"evaluator": tab_is("file:///a.html"), "related_apps": ["chrome"]}, False),
        ({"instruction": "Read file:///a.html.", "related_apps": ["calc", "chrome"]}, False),
        ({"proxy": True, "needs_network": False}, False),
    ],
)
def test_work_on_the_web_needs_a_network_although_the_setup_does_not(fields, is_online):
    assert find_needs(task(**PUBLIC | fields)) == ["network"] * is_online


def test_nothing_is_guessed_from_the_words_of_a_task_that_is_not_public():
    own = task(instruction="Download the report, and install it.", related_apps=["chrome"])
    assert (find_needs(own), find_needs(own | PUBLIC)) == ([], ["network"])


def test_a_package_needs_no_network_where_it_is_installed():
    needs = ["package:sysstat", "package:PyMuPDF", "package:jq"]
    software = Software(programs=("sar",), modules=("fitz",))
    assert unmet(needs, (), software, "default") == ["package:jq"]
    assert unmet(needs, (), software, "open") == unmet(needs, ["network"], None, "default") == []
    assert unmet(needs, (), None, "default") == needs
