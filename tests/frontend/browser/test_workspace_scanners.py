"""From proposed tags to a scanner's answers and its disagreements with people."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import fake_anthropic as claude
from tests.support.browser import HOSTILE, look
from tests.support.scanning import NO, said, tags_said

pytestmark = pytest.mark.slow

PLANT = """
from tests.support.scanning import *
CHANCES.update(alpha={'gave_up': 1}, beta={'loop': 1})
plant_with_consent(12, name='scanned')
StoredAgent.objects.create(
    name='a-reader', kind='anthropic', model='claude-haiku-5-5', input_price=1, output_price=5
)
"""
REVIEW = """
from evaluations.models import Finding
person = User.objects.get(username='researcher')
sessions = Study.objects.get(name='scanned').sessions
for session in sessions.all():
    session.tag_reviews.create(author=person)
for session in [*sessions.filter(agent='beta')[:5], *sessions.filter(agent='alpha')[:2]]:
    Finding.objects.create(session=session, source='tag', name='stuck', author=person)
"""
CLEAR = """
from evaluations.models import Pack, Scan, Scanner, StoredAgent, Tag
for rows in (Scanner.objects, Scan.objects, Tag.objects.filter(name='stuck')):
    rows.all().delete()
StoredAgent.objects.filter(name='a-reader').delete()
Session.objects.filter(study__name='scanned').delete()
for model in (Study, Pack):
    model.objects.filter(name='scanned').delete()
"""


@pytest.fixture
def planted(run):
    run(PLANT)
    yield
    run(CLEAR)


def reply(text):
    return claude.Reply(claude.text(text))


def answer(request):
    yes = said("yes", [5, 6], f"It clicks OK again and again. {HOSTILE}")
    return reply(yes if "click OK again" in str(request) else NO)


def look_at(tab, name):
    look(tab, f"scanners-{name}")
    tab.page.set_viewport_size({"width": 390, "height": 900})
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    tab.photograph(f"scanners-{name}-narrow")
    tab.page.set_viewport_size({"width": 1280, "height": 800})


def test_a_proposed_tag_becomes_a_scanner_that_is_checked(planted, open_tab, fake, run):
    page = (tab := open_tab("researcher")).page

    def follow(name):
        page.get_by_role("link", name=name).first.click()

    page.goto("/scanners/")
    look_at(tab, "empty")
    follow("Propose tags…")
    page.get_by_label("Study").select_option("scanned")
    expect(tab.button("Send to a-reader")).to_have_count(0)
    tab.button("Show the cost").click()
    expect(page.get_by_role("form", name="Cost")).to_contain_text("$0.0")
    look_at(tab, "propose")
    fake.queue(reply(tags_said("Clicks in circles", "Gives up early", "Other")))
    tab.button("Send to a-reader").click()
    page.get_by_label("The name for clicks_in_circles").fill("stuck")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="stuck Accepted")).to_be_visible()
    tab.button("Drop").last.click()
    expect(page.get_by_role("heading", name="other Dropped")).to_be_visible()
    look_at(tab, "proposals")

    run(REVIEW)
    tab.button("Make a scanner").click()
    page.get_by_label("Only reviewed sessions").check()
    page.get_by_label("Study").select_option("scanned")
    tab.button("Show the cost").click()
    expect(page.get_by_role("form", name="Cost")).to_contain_text("For scanned, reviewed.")
    look_at(tab, "cost")
    fake.queue(hang := claude.Hang(then=claude.HttpError(400)), *[answer] * 12)
    tab.button("Send to a-reader").click()
    expect(page.locator("#scan")).to_contain_text("Running")
    assert hang.started.wait(150)
    tab.button("Stop").click()
    expect(page.locator("#scan")).to_contain_text("Stopping")
    hang.release()
    expect(page.locator("#scan")).to_contain_text("Stopped")
    follow("Failed calls")
    expect(page.locator("#answers")).to_contain_text("The API refused the request.")
    look_at(tab, "stopped")
    follow("Resume…")
    tab.button("Send to a-reader").click()
    expect(page.locator("#scan")).to_contain_text("Finished")
    expect(page.locator("#accuracy")).to_contain_text(re.compile("83%5 of 6.*71%5 of 7"))
    expect(page.locator("#answers")).to_contain_text(HOSTILE)
    look_at(tab, "answers")
    follow("Change")
    look_at(tab, "form")
    follow("Scanners")
    look_at(tab, "list")
    page.goto("/findings/?study=scanned")
    expect(page.locator("[data-source=scanner]")).to_contain_text("Precision 83% (5 of 6")
    look_at(tab, "findings")
    follow("Open stuck’s answers")
    follow("1 that people did not tag")
    expect(page.locator(".answer")).to_have_count(1)
    follow("Step 5")
    expect(page).to_have_url(re.compile(r"/replay/\?step=5$"))
