"""The researcher's site as a whole, on an installation that has only its web server."""

import json
import re
import socket
import subprocess
from collections import Counter
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from tests.support.installation import Installation, free_port, wait_for

pytestmark = pytest.mark.slow

WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 390, "height": 800}
SHARES = 12
"""Of the hundred or so pages, so that no one test takes minutes."""


@pytest.fixture(scope="module")
def site(tmp_path_factory, pytestconfig):
    home, port = tmp_path_factory.mktemp("workspace"), free_port()
    # Nothing listens there: none of these pages needs Redis.
    site = Installation(home, {"DESKCRAFT_REDIS_URL": f"unix://{home}/none.sock"})
    site.url = f"http://127.0.0.1:{port}"
    site.pages, site.missed = json.loads(
        site.shell(
            f"import json, sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
            "from tests.support.researcher_pages import find_pages\n"
            "print(json.dumps(find_pages()))"
        )
    )

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with site.spawn("serve", "web", "--port", port, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(is_listening, "the web server")
            yield site
        finally:
            server.terminate()


def test_links_lead_to_every_page(site):
    assert site.missed == [], "link to it, or name it in tests/support/researcher_pages.py"


@pytest.mark.parametrize("share", range(SHARES))
def test_every_page_is_accessible_and_fits_in_light_and_dark_and_on_a_phone(site, open_tab, share):
    tab, faults = open_tab("researcher"), {}
    for address in site.pages[share::SHARES]:
        if address == "/admin/login/":
            tab.page.context.clear_cookies()
        tab.page.set_viewport_size(WIDE)
        assert tab.page.goto(address).status == 200, address
        name = re.sub(r"\W+", "-", re.sub(r"[0-9a-f-]{36}|/admin/\w+/", "", address)).strip("-")
        for size, schemes in ((WIDE, ("dark", "light")), (NARROW, ("dark",))):
            tab.page.set_viewport_size(size)
            try:
                tab.check_accessibility(schemes=schemes)
            except AssertionError as fault:
                faults[address, size["width"]] = str(fault)
            tab.photograph(f"{name[:60] or 'home'}-{size['width']}-{schemes[-1]}", full_page=True)
    assert not faults, "\n".join(f"{where}: {what}" for where, what in faults.items())


def test_the_theme_and_the_menu_are_the_same_in_the_admin(open_tab):
    tab = open_tab("researcher")
    page = tab.page
    tab.button("Switch between light and dark").click()
    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_text("More", exact=True).press("Enter")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="People")).to_be_hidden()
    page.keyboard.press("Enter")
    page.get_by_role("link", name="People").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("People")
    expect(page.locator("body")).to_have_css("background-color", dark)
    tab.button("Switch between light and dark").click()
    expect(page.locator("body")).not_to_have_css("background-color", dark)


def test_the_home_page_leads_to_a_cause_and_to_the_regressed_tasks(site, open_tab, pytestconfig):
    failures = json.loads(
        site.shell(
            f"import json, sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
            "from benchmarks.planted import plant\n"
            "made = plant(500, name='large').failures\n"
            "print(json.dumps({str(session): how for session, how in made.items()}))"
        )
    )
    page = open_tab("researcher").page
    card = page.get_by_role("article").filter(has=page.get_by_role("heading", name="large"))
    [(commonest, count)] = Counter(way for way, _ in failures.values()).most_common(1)
    expect(card).to_contain_text(f"in {count} of {len(failures)}")
    card.get_by_role("link", name=commonest).click()
    page.locator(".moment a").first.click()
    page.wait_for_url("**/replay/*")
    session, step = re.search(r"sessions/(.+)/replay/\?step=(\d+)", page.url).groups()
    assert failures[session] == [commonest, int(step)]

    page.goto("/")
    card.get_by_role("link", name="Compare").click()
    expect(page.locator("#difference")).to_contain_text(re.compile("A alpha.*B beta", re.S))
    expect(page.locator("#a-passed .task-pairs li").first).to_be_visible()
