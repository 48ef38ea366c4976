"""Designing a study in Chromium, on an installation that has only its web server."""

import json
import re

import pytest
from playwright.sync_api import expect

from benchmarks.designing import write_pack
from tests.support.browser import HOSTILE
from tests.support.installation import web_only

pytestmark = pytest.mark.slow

ADD = "/admin/evaluations/study/add/"
FURNISH = """
import sys; sys.path.insert(0, {root!r})
from pathlib import Path
from tests.support.sessions.result_rows import ran
from tests.support.studies import *
User.objects.create_superuser("owner", password="a password")
library.ensure_starter()
library.import_pack(Path({pack!r}))
for key in "abc":
    ran(key, True, "Scripted (noop)", "rater", working_seconds=300, waiting_seconds=60)
draft_study("first", 6, user_kinds=["rater", "script"], rater_share=0.5)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, pytestconfig):
    write_pack(pack := tmp_path_factory.mktemp("packs") / "large", 300)
    path = pack / "domain-1/task-1.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"instruction": HOSTILE}))
    with web_only(tmp_path_factory.mktemp("design")) as site:
        site.shell(FURNISH.format(root=str(pytestconfig.rootpath), pack=str(pack)))
        yield site


def look(tab, name):
    for width in (390, 1280):
        tab.page.set_viewport_size({"width": width, "height": 800})
        tab.check_accessibility()
        for scheme in ("dark", "light"):
            tab.page.emulate_media(color_scheme=scheme)
            tab.photograph(f"design-{name}-{width}-{scheme}", full_page=True)


def test_tasks_are_found_ticked_and_counted_from_the_keyboard(open_tab):
    tab = open_tab("owner")
    page, keys = tab.page, tab.page.keyboard
    said, count = page.locator("#tasks-said"), page.locator("#count")
    page.goto(ADD)
    expect(count).to_have_text("Choose at least one pack.")
    page.get_by_label("Name", exact=True).fill("typed")
    keys.press("Tab")
    keys.press("Space")
    expect(said).to_contain_text("The study has all 300 tasks")
    expect(page.locator("#task-rows li")).to_have_count(50)
    expect(page.locator("#task-rows")).to_contain_text(HOSTILE)
    tab.check_no_markup_got_in()
    expect(page.get_by_label("editor", exact=True)).to_be_hidden()
    page.locator("#task-rows input").first.press("End")
    keys.press("ArrowDown")
    expect(page.locator("#task-rows input").nth(50)).to_be_focused()

    page.get_by_label("Search keys").fill("REPORT 27 bold")
    keys.press("Enter")
    expect(said).to_contain_text("Found 11 tasks")
    for key in ("Tab", "Tab", "Tab", "Tab", "Space", "ArrowDown", "Space"):
        keys.press(key)
    expect(said).to_contain_text("the 2 ticked")
    expect(page.locator("#id_task_keys")).to_have_value("task-127\ntask-227")
    tab.button("Tick all found").click()
    expect(said).to_contain_text("the 11 ticked")
    page.get_by_role("checkbox", name="task-279").uncheck()
    page.get_by_label("Chinese", exact=True).check()
    expect(page.locator("#unmatched")).to_contain_text("leave out 10 ticked tasks")
    tab.button("Clear the filters").click()
    expect(page.locator("#unmatched")).to_be_hidden()
    page.get_by_label("Search keys").fill("")
    expect(page.locator("#task-rows li")).to_have_count(50)

    tab.button("Next").press("Enter")
    expect(page.get_by_role("heading", name="Agents")).to_be_focused()
    for choice in ("noop", "Rater", "Script"):
        page.get_by_label(choice, exact=True).check()
    page.get_by_label("Times each is run").fill("3")
    expect(count).to_contain_text(re.compile(r"Trials 60\s.*Raters needed 3", re.S))
    expect(count).to_contain_text("Raters’ time At least 3.0 h")
    count.get_by_text("What the estimate rests on").click()
    page.get_by_label("Raters’ share").fill("50")
    expect(count).to_contain_text("Trials 45")
    expect(count.get_by_text("noop with a rater: 3 earlier sessions")).to_be_visible()
    look(tab, "agents")
    for step in ("Tasks", "Raters", "Limits"):
        tab.open_step(step)
        look(tab, step.lower())
    tab.button("Save and preview").dblclick()
    expect(page.locator(".totals")).to_contain_text(re.compile(r"Trials\s*45"))
    look(tab, "preview")


def test_nothing_is_lost_on_going_back_or_on_an_error_which_opens_its_step(open_tab):
    tab = open_tab("owner")
    page = tab.page
    name = page.get_by_label("Name", exact=True)
    page.goto(ADD)
    name.fill("kept")
    page.get_by_label("starter", exact=True).check()
    page.get_by_role("checkbox", name="02-sort-photos").check()
    tab.open_step("Raters")
    page.get_by_label("Consent text").fill("Two\nlines")
    page.get_by_text("Rubric", exact=True).click()
    tab.button("Remove").first.click()
    page.get_by_text("Practice and claims").click()
    page.get_by_label("Practice task").fill("lunch")
    expect(page.locator("#practice-tasks option")).to_have_count(1)
    expect(page.locator("#practice-tasks option")).to_have_attribute(
        "value", "starter/01-team-lunch"
    )
    tab.open_step("Limits")

    def check_kept():
        expect(page.locator("#task-rows :checked")).to_have_count(1)
        expect(page.get_by_label("Consent text")).to_have_value("Two\nlines")
        expect(page.locator(".rubric .question")).to_have_count(2)

    page.go_back()
    expect(page.get_by_label("Consent text")).to_be_visible()
    page.goto("/results/")
    page.go_back()
    check_kept()
    expect(page.get_by_label("Consent text")).to_be_visible()
    page.reload()
    tab.open_step("Tasks")
    name.press("Enter")
    expect(page.get_by_label("Practice task")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("There is no task lunch")
    expect(name).to_have_value("kept")
    check_kept()
    look(tab, "error")
    page.get_by_label("Practice task").fill("")
    tab.button("Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("kept")
    check_kept()
    page.goto(ADD)
    expect(name).to_have_value("")


def test_a_draft_is_piloted_and_its_file_makes_another(open_tab, tmp_path):
    tab = open_tab("owner")
    page, title = tab.page, tab.page.get_by_role("heading", level=1)
    page.goto("/admin/evaluations/study/1/change/")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download its file").click()
    saved.value.save_as(path := tmp_path / saved.value.suggested_filename)
    pilot = page.get_by_role("link", name="Pilot…")
    page.get_by_label("English", exact=True).check()
    expect(pilot).to_be_hidden()
    page.get_by_label("English", exact=True).uncheck()
    pilot.click()
    look(tab, "pilot")
    tab.button("Make the pilot").dblclick()
    expect(title).to_have_text("first-pilot")
    expect(page.locator(".totals")).to_contain_text(re.compile(r"Tasks\s*3"))

    page.goto("/admin/evaluations/study/")
    page.get_by_role("link", name="Add from a file").click()
    page.get_by_label("File").set_input_files(path)
    page.get_by_label("Name").fill("second")
    tab.button("Upload and preview").click()
    expect(title).to_have_text("second")
    expect(page.get_by_text("Raters play 3 of the 6 tasks")).to_be_visible()
