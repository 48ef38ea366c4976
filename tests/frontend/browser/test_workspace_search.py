"""Finding sessions, and going through them in the replay."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, go, look

pytestmark = pytest.mark.slow


@pytest.fixture
def study(run):
    run(
        "from benchmarks.planted import plant\n"
        "from tests.support.sessions.listed import script, stored\n"
        "made = plant(60, name='searched')\n"
        "played = script().click(1, 1).click(200, 1)\n"
        f"played.say('feedback', {'请把季度报告保存到桌面 ' + HOSTILE!r}).click(400, 1)\n"
        "from evaluations.store.hashed_files import IMAGES\n"
        "name = working(0)[-1].image\n"
        "events = [e.model_copy(update={'image': name}) if e.kind == 'screen_observed' else e\n"
        "          for e in played.end('done', 0)]\n"
        "one = stored(events, 'chinese', study=made.study)\n"
        "one.findings.create(source='tag', name='Wrong folder', step=3)\n"
        "one.findings.create(source='scanner', name='Ignored the feedback', step=3)"
    )
    yield
    run(
        "from evaluations.models import Pack\n"
        "Session.objects.filter(study__name='searched').delete()\n"
        "Study.objects.filter(name='searched').delete()\n"
        "Pack.objects.filter(name__in=['searched', 'made']).delete()"
    )


def test_a_researcher_finds_sessions_and_goes_through_them(open_tab, study):
    tab = open_tab("researcher")
    page, rows = tab.page, tab.page.locator("#rows tr")
    page.goto("/sessions/?study=searched")
    page.wait_for_function("() => document.querySelector('#rows img').naturalWidth > 0")
    look(tab, "sessions")

    page.keyboard.press("/")
    page.keyboard.insert_text("季度报告")
    go(tab, "Enter")
    expect(page).to_have_url(re.compile(r"/sessions/\?q=[%\w]+&study=searched$"))
    expect(rows.locator("mark")).to_have_text(["季度报告"])
    tab.check_no_markup_got_in()
    page.get_by_role("link", name="Feedback, step 2").click()
    expect(page.locator("#position")).to_have_text("After step 2 of 3")
    expect(page.locator("#list-place")).to_have_text("1 of 1")
    expect(page.locator("#list-next")).to_be_disabled()

    page.locator("#list-place").click()
    page.get_by_role("searchbox").fill('"in view"')
    page.locator("[name=sort]").select_option("outcome")
    with page.expect_navigation():
        tab.button("Show").click()
    look(tab, "search")
    page.set_viewport_size({"width": 390, "height": 1100})
    look(tab, "search-narrow")
    page.set_viewport_size({"width": 1280, "height": 720})

    rows.last.get_by_role("link").first.click()
    expect(page.locator("#list-place")).to_have_text("25 of 60")
    page.keyboard.press("End")
    expect(page).not_to_have_url(re.compile("seq="))
    page.reload()
    expect(page.locator("#list-place")).to_have_text("25 of 60")
    go(tab, "n")
    expect(page.locator("#list-place")).to_have_text("26 of 60")
    expect(page.locator("#position")).to_contain_text("Step 2 of")
    look(tab, "replay-in-list")
    expect(page.locator("#list-place")).to_have_attribute("href", re.compile("sort=outcome&page=2"))
    go(tab, "p")
    expect(page.locator("#list-place")).to_have_text("25 of 60")

    page.goto("/sessions/?outcome=pased")
    expect(page.get_by_role("alert")).to_contain_text("There is no outcome “pased”")
    look(tab, "search-refused")
