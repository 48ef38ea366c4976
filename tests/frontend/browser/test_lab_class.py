"""A lab's class with a rater who interrupts it, on a real desktop."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest
from playwright.sync_api import expect

from deskcraft.serving.client import Client
from deskcraft.serving.lab_class import LabClass
from deskcraft.serving.session import play
from tests.support.installation import wait_for

pytestmark = pytest.mark.slow

AGENT = """
import pathlib, time

class Agent:
    observation_type = "screenshot_a11y_tree"

    def __init__(self, flag):
        self.flag = pathlib.Path(flag)

    def reset(self):
        self.steps = 0

    def predict(self, instruction, obs):
        self.steps += 1
        if "Go on" in instruction:
            raise KeyError("no such checkpoint")
        if "Not so fast" in instruction:
            return f"[CALL_USER] I remember {self.steps - 1} steps. Go?", ["CALL_USER"]
        if self.steps == 2:
            self.flag.touch()
            time.sleep(600)
        return f"The tree shows the notice: {'会议通知' in obs['accessibility_tree']}", []
"""


def test_an_interrupted_class_begins_afresh_and_its_exception_is_shown(open_tab, tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    lab = LabClass(f"{tmp_path}/agent.py:Agent", None, {"flag": f"{tmp_path}/predicting"})
    tab, stop = open_tab("researcher"), Event()
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.start("06-meeting-notice", "Remote")
    tab.button("Copy").click()
    client = Client(*re.findall(r"=(\S+)", tab.page.evaluate("navigator.clipboard.readText()")))
    with ThreadPoolExecutor(1) as pool, closing(lab):
        playing = pool.submit(play, client, lab.player(), stop)
        try:
            wait_for((tmp_path / "predicting").exists, "the second predict")
            expect(tab.conversation).to_contain_text("The tree shows the notice: True")
            tab.say("Not so fast.")
            expect(tab.conversation).to_contain_text("I remember 0 steps")
            expect(tab.conversation).to_contain_text("The agent began afresh here")
            tab.say("Go on.")
            playing.result(60)
        finally:
            stop.set()
    tab.rate()
    expect(tab.page.get_by_text("predict raised KeyError").first).to_be_visible()
