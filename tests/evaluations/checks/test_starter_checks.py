"""The starter pack's checks accept work done another way, and reject sloppy work."""

from dataclasses import replace
from threading import Event

import pytest

from evaluations.checks import run_check, set_up
from evaluations.packs import open_pack, parse_task
from evaluations.packs.reader import STARTER_FOLDER

LUNCH = (
    "sed -i '/^When/s/TBD/12:30 on thursday/; /^Where/s/TBD/Green Olive/; s/: 8/: 11/; "
    "s/TBD/€258.5/' team-lunch.txt"
)
SETTINGS = "sed -i 's/light/dark/; s/12/16/; s/false/true/' notebook/settings.json"
NOTICE = (
    "sed -i 's/二楼小会议室/五楼报告厅/' 会议通知.txt; printf '\\n联系人: 王晓梅' >> 会议通知.txt"
)
PREFER = "gsettings set org.xfce.mousepad.preferences.view"

# For each task, in ~/Documents: a right way, and then wrong ones.
WORK = {
    "01-team-lunch": [
        LUNCH,
        LUNCH.replace("258.5", "188.00"),
        LUNCH.replace("258.5", "1258.50"),
        LUNCH.replace(": 11", ": 811"),
        f"{LUNCH}; sed -i /Hello/d team-lunch.txt",
    ],
    "02-sort-photos": [
        "mv ../Downloads/*.png ../Pictures",
        "cp ../Downloads/*.png ../Pictures",
        "mv ../Downloads/* ../Pictures",
    ],
    "03-change-settings": [
        SETTINGS,
        SETTINGS.replace("/16/", '/"16"/'),
        SETTINGS.replace("12", "1."),
    ],
    "04-collect-errors": [
        'printf %s "$(grep ERROR shop.log)" > errors.txt',
        "grep -i error shop.log > errors.txt",
        "grep ERROR shop.log > errors.txt; rm shop.log",
    ],
    "05-file-receipts": [
        "mkdir Lisbon; mv receipt* Lisbon",
        "mkdir Receipts; mv receipt* Receipts",
        "mkdir Receipts Lisbon; mv receipt* Lisbon",
    ],
    "06-meeting-notice": [NOTICE, NOTICE.replace("晓", "小"), NOTICE.replace(">>", ">")],
    "07-rename-cafe": [
        "sed -i 's/Aurora/São João/' menu.txt",
        "sed -i 's/Aurora/Sao Joao/' menu.txt",
        "sed -i 's/Café Aurora/Café São João/' menu.txt",
    ],
    "08-editor-preferences": [
        f"{PREFER} show-line-numbers false; {PREFER} highlight-current-line true",
        f"{PREFER} show-line-numbers false",
    ],
    "09-delete-proposal": ["rm Proposals/*green*", "rm Proposals/*", "rm Proposals/*red*"],
}


@pytest.fixture(scope="module")
def starter():
    with open_pack(STARTER_FOLDER) as contents:
        yield contents


@pytest.mark.parametrize("key", WORK)
def test_only_right_work_passes(desktop, starter, key):
    spec = parse_task(next(task.definition for task in starter.tasks if task.key == key))
    # The work is done on the files, so no program is opened, and none is asked to save.
    config = [s for s in spec.config if s.type == "upload_file" or "gsettings" in str(s.parameters)]
    spec = replace(spec, config=config, evaluator=replace(spec.evaluator, postconfig=()))
    scores = []
    for work in WORK[key]:
        desktop.guest.run("rm -rf ~/Documents/* ~/Downloads/* ~/Pictures/*", shell=True)
        set_up(spec, starter.files, desktop, Event())
        assert desktop.guest.run(f"set -e; cd ~/Documents; {work}", shell=True).returncode == 0
        scores.append(run_check(spec, starter.files, desktop, agent_failed=False).score)
    assert scores == [1] + [0] * (len(scores) - 1)
