"""A replay saved as one file, opened from the disk with no network."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, Tab
from tests.support.sessions.recorded import COLOURS, MOTION_COLOUR


@pytest.mark.slow
def test_a_colleague_plays_the_saved_file(open_tab, recorded, browser, tmp_path):
    files = "[delivered({'notes.txt': b'Some notes'})]"
    (console,) = recorded(f"working(12, {HOSTILE!r}) + {files} + failed_check()")
    site = open_tab("researcher")
    site.page.goto(f"{console}replay/")
    with site.page.expect_download() as download:
        site.page.get_by_role("link", name="Save as HTML").click()
    site.photograph("replay-with-save")
    download.value.save_as(tmp_path / "replay.html")

    with browser.new_context(offline=True, viewport={"width": 1280, "height": 720}) as context:
        tab, faults = Tab(page := context.new_page()), []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.goto(f"{(tmp_path / 'replay.html').as_uri()}?step=2")
        expect(page.locator("#position")).to_have_text("Step 2 of 12")
        tab.wait_for_colour(COLOURS[1])
        expect(tab.conversation).to_contain_text(HOSTILE)
        tab.check_no_markup_got_in()
        tab.photograph("saved-replay")
        page.keyboard.press("Space")
        tab.wait_for_colour(MOTION_COLOUR)
        page.keyboard.press("Space")
        page.get_by_role("tab", name="Files").click()
        expect(page.get_by_role("tabpanel")).to_contain_text("Some notes")
        page.get_by_role("tab", name="Verdict").click()
        expect(page.get_by_role("tabpanel")).to_contain_text("the secret answer")
        with page.expect_download() as fetched:
            page.get_by_role("link", name="secret.txt").click()
        assert fetched.value.suggested_filename == "secret.txt"
        assert fetched.value.path().read_bytes() == b"abc"
        expect(tab.button("Rewind")).to_be_hidden()
        assert faults == []
        tab.check_accessibility()
