"""Follows the tutorial: its commands are read from the page, and its clicks are those in bold.

With SCREENSHOTS set to a folder, this also takes the tutorial's pictures.
"""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS, Tab, chromium
from tests.support.installation import Installation

PAGE = (Path(__file__).parents[2] / "docs/start/tutorial.md").read_text()
START, REPORT, EXPORT = re.findall(r"(?s)```sh\n(.*?)```", PAGE)


class Reader:
    """Gives out the page's bold labels, which must be asked for in the page's order."""

    def __init__(self):
        self.unread = re.findall(r"\*\*(.+?)\*\*", PAGE)

    def __call__(self, label):
        assert self.unread.pop(0) == label
        return label

    def press(self, tab, *labels):
        for label in labels:
            tab.button(self(label)).click()

    def follow(self, tab, *labels):
        for label in labels:
            name = re.compile(rf"^\s*{label}\s*$", re.I)
            tab.page.get_by_role("link", name=name).first.click()
            self(label)

    def accept_and_rate(self, tab):
        self.press(tab, "Accept")
        for answer in ("Yes", "Good"):
            tab.page.get_by_label(self(answer), exact=True).check()
        self.press(tab, "Submit rating")


@pytest.fixture
def site(tmp_path):
    # The script installs packages, and then runs `deskcraft up` as Installation does.
    assert START == "scripts/run\n"
    with Installation(tmp_path / "home", {"DESKCRAFT_SCRIPT_PACE": "0"}) as installation:
        yield installation


@pytest.fixture
def windows(pytestconfig):
    with chromium(pytestconfig) as browser:
        pages = [browser.new_page(viewport={"width": 1280, "height": 720}) for _ in range(2)]
        for page in pages:
            page.set_default_timeout(PATIENCE_MS)
        yield [Tab(page) for page in pages]


def test_the_tutorial_works_as_written(site, windows, tmp_path):
    read, (researcher, rater) = Reader(), windows
    researcher.page.goto(site.printed_link)
    work_with_an_agent(read, researcher)
    design_a_study(read, researcher)
    invite_and_launch(read, researcher, rater)
    do_the_raters_work(read, researcher, rater)
    read_the_results(read, researcher, site, tmp_path)
    export(site, tmp_path)
    assert read.unread == []


def work_with_an_agent(read, tab):
    read.follow(tab, "New session")
    for choice in ("Finish the invitation to a team lunch", "Scripted (solution)"):
        tab.page.get_by_role("radio", name=read(choice)).check()
    tab.photograph("tutorial-start")
    read.press(tab, "Start session")
    tab.sees("the agent has a question")
    expect(tab.page.locator("#source")).to_have_text("Live")
    tab.photograph("tutorial-question", animations="disabled")
    read.press(tab, "Send this line")
    tab.sees("the agent says it is done")
    read.press(tab, "Send this line")
    read.accept_and_rate(tab)
    tab.sees("Passed")
    expect(tab.page.get_by_role("cell", name="258.50", exact=True)).to_have_count(2)
    tab.photograph("tutorial-verdict", animations="disabled")
    read.follow(tab, "Replay")
    expect(tab.button("Play")).to_be_visible()


def design_a_study(read, tab):
    page = tab.page
    page.get_by_role("link", name="Deskcraft").click()
    read.follow(tab, "Studies", "Add study")
    for step, label, value in re.findall(r"(?m)^\| (Tasks|Agents) \| (.+) \| (.+) \|$", PAGE):
        tab.open_step(step)
        words = value.split("`")[1]
        if not label.startswith("**"):
            page.locator("#task-rows").get_by_role("checkbox", name=words).check()
        elif value.startswith("Tick"):
            group = page.get_by_role("group", name=read(label.strip("*")))
            group.get_by_label(words, exact=True).check()
        else:
            page.get_by_label(read(label.strip("*")), exact=True).fill(words)
    expect(page.locator("#count")).to_contain_text("Trials 1")
    read.press(tab, "Save and preview")
    expect(page.locator(".halves")).to_contain_text("1 too few")
    tab.photograph("tutorial-preview")


def invite_and_launch(read, researcher, rater):
    read.follow(researcher, "Raters")
    read.press(researcher, "Make a link")
    rater.page.goto(researcher.page.get_by_label("Invitation link").input_value())
    rater.page.get_by_label(read("English")).check()
    rater.page.get_by_label(read("Username")).fill("first-rater")
    for label in (read("Password"), "Password again"):
        rater.page.get_by_label(label, exact=True).fill("a long phrase")
    rater.page.get_by_label(read("agree to take part")).check()
    read.press(rater, "Join")
    expect(rater.page.get_by_role("heading", name="Inbox")).to_be_visible()
    read.follow(researcher, "Preview")
    read.press(researcher, "Launch")
    expect(researcher.button("Pause")).to_be_visible()


def do_the_raters_work(read, researcher, rater):
    read.press(rater, "Next")
    rater.sees("the agent has a question")
    expect(rater.page.locator("#source")).to_have_text("Live")
    rater.photograph("tutorial-rater", animations="disabled")
    read.press(rater, "Send this line")
    read.accept_and_rate(rater)
    rater.sees("stays hidden until the study closes")
    assert not re.search("Scripted|Passed", rater.page.inner_text("body"))
    read.follow(researcher, "Progress")
    expect(researcher.page.locator("#totals")).to_contain_text("1 of 1")
    read.follow(researcher, "Close…")
    read.press(researcher, "Close the study")
    expect(researcher.page.locator("#study-state")).to_have_text("Closed")


def in_second_terminal(commands, site, clone):
    done = subprocess.run(
        ["bash", "-e", "-c", commands], cwd=clone, env=site.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def read_the_results(read, tab, site, clone):
    (clone / ".venv").symlink_to(sys.prefix)
    printed = in_second_terminal(REPORT, site, clone)
    assert re.search(r"Scripted \(solution\)[^%]* 100.0%", printed)
    assert re.search(r"Scripted \(noop\)[^%]* 0.0%", printed)
    read.follow(tab, "Results")
    expect(tab.page.get_by_role("row", name="Scripted (noop)").first).to_contain_text("0 of 1")
    tab.photograph("tutorial-results")


def export(site, clone):
    in_second_terminal(f"source .venv/bin/activate\n{EXPORT}", site, clone)
    dataset = clone / "dataset"
    promised = re.findall(r"(?m)^\| `(\S+)` \|", PAGE)
    assert [name for name in promised if not (dataset / name).exists()] == []
    session = json.loads((dataset / "sessions.jsonl").read_text())
    assert (session["outcome"], session["ratings"][0]["success"]) == ("passed", "yes")
    assert "first-rater" not in json.dumps(session)
    trials = csv.DictReader((dataset / "trials.csv").read_text().splitlines())
    assert [trial["result"] for trial in trials] == ["passed"]
