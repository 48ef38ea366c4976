import random

import pytest
from playwright.sync_api import expect

from evaluations.imports.jobs import LARGEST_DIRECT_BYTES
from tests.support.browser import HOSTILE
from tests.support.import_samples import ACTIONS, COLOURS, TABLE, interactive_run, run
from tests.support.pack_samples import write_zip

pytestmark = pytest.mark.slow


@pytest.fixture
def tab(site, open_tab):
    site.shell(
        "from django.contrib.auth.models import User\n"
        "User.objects.get_or_create(username='importer', is_staff=True, is_superuser=True)"
    )
    tab = open_tab()
    tab.page.goto(site.sign_in_link("importer"))
    return tab


def preview(tab, path, study=""):
    tab.page.goto("/admin/evaluations/resultimport/add/")
    tab.page.get_by_label("File:").set_input_files(path)
    tab.page.get_by_label("Study:").fill(study)
    tab.photograph("import-upload")
    tab.button("Upload and preview").click()
    expect(tab.page.get_by_text("Not imported yet")).to_be_visible()


def upload(tab, path, study=""):
    preview(tab, path, study)
    tab.page.get_by_role("button", name="Import", exact=True).click()
    expect(tab.page.get_by_text("Stored as")).to_be_visible()


def open_replay(site, tab, key):
    session = site.shell(
        f"from evaluations.models import Session; print(Session.objects.get(task__key={key!r}).id)"
    )
    tab.page.goto(f"/sessions/{session}/replay/")


def test_a_worker_imports_folders_which_are_replayed_and_rated(site, tab, tmp_path):
    files = run(actions=[ACTIONS[0], HOSTILE, "DONE"]) | interactive_run()
    files |= run("bad", score="oops") | {"video.mp4": random.randbytes(LARGEST_DIRECT_BYTES)}
    upload(tab, write_zip(tmp_path / "spring.zip", files), study="spring")
    expect(tab.page.get_by_text("“oops” is not a score")).to_be_visible()
    tab.photograph("import-report")
    tab.page.get_by_role("link", name="spring", exact=True).click()
    expect(tab.page.locator(".totals dd")).to_have_text(["2", "2", "0"])
    tab.photograph("import-study")
    study_page = tab.page.url

    open_replay(site, tab, "L2_poster")
    expect(tab.conversation).to_contain_text("Wait, add a title.")
    tab.photograph("import-interactive")
    open_replay(site, tab, "rename")
    expect(tab.conversation).to_contain_text(HOSTILE)
    tab.check_no_markup_got_in()
    tab.page.goto(f"{tab.page.url}?step=1")
    expect(tab.page.locator("#source")).to_have_text("After the action")
    tab.button("Forward").click()
    expect(tab.page.locator("#source")).to_have_text("Before the action")
    tab.wait_for_colour(COLOURS[0], at=(0.9, 0.9))
    expect(tab.page.locator("#rewind")).to_be_hidden()
    tab.photograph("import-replay")
    tab.check_accessibility()
    tab.page.keyboard.press("End")
    tab.rate()
    expect(tab.button("Submit rating")).to_be_hidden()

    # Last, since after the launch only the study's raters rate.
    tab.page.goto(study_page)
    tab.button("Launch anyway").click()
    expect(tab.page.get_by_text("The study is launched.")).to_be_visible()


def test_a_row_shows_its_cells_in_place_of_screens(site, tab, tmp_path):
    (table := tmp_path / "rows.csv").write_text(TABLE)
    upload(tab, table)
    open_replay(site, tab, "A04")
    verdict = tab.page.locator("#verdict")
    expect(verdict).to_contain_text("rows.csv, row 5")
    expect(verdict.locator("dd")).to_have_text(["31", "1,250.25", "20"])
    expect(tab.page.locator("#player")).to_be_hidden()
    tab.photograph("import-row")
    tab.check_accessibility()
    tab.page.get_by_role("link", name="Console").click()
    expect(verdict).to_contain_text("rows.csv, row 5")
    tab.photograph("import-row-console")
    tab.page.goto("/sessions/")
    expect(tab.page.get_by_role("row", name="A04")).to_contain_text("Imported")
    tab.photograph("import-list")


def test_an_import_is_corrected_renamed_and_removed(site, tab, tmp_path):
    text = TABLE.replace("A0", "B0")
    (table := tmp_path / "autumn.csv").write_text(text)
    upload(tab, table)
    site.shell(
        "from django.contrib.auth.models import User; from evaluations.models import Session\n"
        "rater = User.objects.get(username='importer')\n"
        "Session.objects.get(task__key='B01').ratings.create(rater=rater, answers={})"
    )
    table.write_text(
        text.replace("false,1250", "true,1250").replace("B05", "B06") + "B07,,,,otter-2,?\n"
    )
    preview(tab, table)
    expect(tab.page.locator(".totals dd")).to_have_text(["1", "1", "3", "1", "1"])
    tab.photograph("import-preview", full_page=True)
    tab.check_accessibility(within="#content")
    tab.button("Replace").click()
    tab.page.get_by_role("link", name="All imports").click()
    tab.photograph("import-imports")
    tab.check_accessibility(within="#content")

    tab.page.get_by_role("link", name="Rename autumn").click()
    tab.photograph("import-rename")
    tab.check_accessibility(within="#content")
    tab.page.get_by_label("Name:").fill(HOSTILE[:100])
    tab.page.keyboard.press("Enter")
    tab.page.get_by_role("link", name=f"Remove {HOSTILE[:100]}").click()
    tab.check_no_markup_got_in()
    tab.photograph("import-remove")
    tab.check_accessibility(within="#content")
    tab.page.get_by_role("button", name="Remove", exact=True).click()
    expect(tab.page.get_by_text("Sessions deleted: 4. Set aside")).to_be_visible()
    tab.photograph("import-removed")
