"""The Fleet page and the queue, on real desktops."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE


@pytest.mark.slow
def test_a_researcher_frees_a_slot_for_a_queued_session(open_tab):
    (lab := open_tab("researcher")).open_from_more("Fleet")
    admin = lab.page
    expect(admin.get_by_text("Alive", exact=True)).to_be_visible()
    tabs = [open_tab("rater") for _ in range(3)]
    for tab in tabs:
        tab.start("03-change-settings", "noop")
    first, second, queued = tabs
    queued.sees("Waiting for a free desktop")
    expect(admin.locator("#queue")).to_contain_text("A free slot")
    expect(admin.locator("#desktops img").first).to_have_js_property("naturalWidth", 640)

    expect(admin.locator("#stale")).to_be_hidden()
    admin.context.set_offline(True)
    expect(admin.locator("#stale")).to_be_visible()
    admin.context.set_offline(False)

    address = first.page.url.split("/")[-2]
    admin.locator(f'a[href$="{address}/destroy/"]').click()
    admin.get_by_role("button", name="Destroy the desktop").click()
    expect(first.conversation).to_contain_text("A researcher destroyed the desktop")
    queued.sees("done")
    expect(admin.locator("#queue")).to_contain_text("No session is waiting")
    for tab in (second, queued):
        tab.button("Accept").click()
    expect(admin.locator("#desktops")).to_contain_text("No desktop is running")


def test_the_console_says_that_a_desktop_is_emulated_and_takes_its_size(open_tab, recorded):
    facts = {"image": HOSTILE, "acceleration": "emulation"}
    (address,) = recorded(f"[ev.DesktopReady(desktop={facts!r}, size=(800, 600))]")
    tab = open_tab("rater")
    for page in (address, address + "replay/"):
        tab.page.goto(page)
        expect(tab.conversation).to_contain_text(f"{HOSTILE}. It is emulated")
        expect(tab.page.locator("#overlay")).to_have_attribute("viewBox", "0 0 800 600")
