"""A lab's class gives training data in its own format, on real workers."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from threading import Event

import pytest
from PIL import Image

from deskcraft.serving.client import Client
from deskcraft.serving.lab_class import LabClass
from deskcraft.serving.session import play
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.sessions.remote import tokens
from tests.support.agents import lab_classes
from tests.support.sessions.played import actions_in, rows_of
from tests.support.sessions.rewinding import drive, typing
from tests.support.tasks import task


@pytest.mark.slow
def test_a_rater_who_corrects_and_stops_at_once_gives_a_pair(site, start, branch, tmp_path):
    order = "!self.tell('pyautogui.write(\"no\")')"
    stop = Event()
    with (
        closing(LabClass(f"{lab_classes.__file__}:Trainable", None, {})) as lab,
        ThreadPoolExecutor(2) as pool,
    ):

        def join(live):
            client = Client(tokens.address(site.url, live.id), tokens.token_for(live.id))
            return pool.submit(play, client, lab.player(), stop)

        try:
            parent = start("remote", task(instruction=f"Type.\n{order}"))
            playing = join(parent)
            parent.until("step", 2)
            parent.send("stop")
            playing.result(60)
            child = branch(parent, 1)
            playing = join(child)
            child.until("rewound")
            child.send("take_control")
            drive(child, typing("yes"))
            child.send("stop")
            playing.result(60)
        finally:
            stop.set()
    assert not child.events("step")
    written = write_export("dpo", Selection(style="native"), tmp_path / "out")
    assert written.rows == 1, written.notes
    [pair] = rows_of(tmp_path / "out")
    told = {
        key: json.loads(pair[key][0])["content"][-1]["text"]
        for key in ("prompt", "chosen", "rejected", "rejected_without_reasoning")
    }
    assert order in told["prompt"]
    assert (told["chosen"], told["rejected"][:8]) == ("1024: yes", "Thought:")
    write_export("dpo", Selection(), tmp_path / "neutral")
    [neutral] = rows_of(tmp_path / "neutral")
    assert actions_in(neutral["rejected"]) == [typing("no")]
    assert told["rejected_without_reasoning"] == "1024: no"
    assert [Image.open(BytesIO(each["bytes"])).size for each in pair["images"]] == [(1024, 768)]
