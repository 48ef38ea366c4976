import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, look

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def failures(site, pytestconfig):
    """By session: how it fails, and at which step."""
    printed = site.shell(
        f"import json, sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
        "from benchmarks.planted import plant\n"
        "made = plant(500, name='causes').failures\n"
        "print(json.dumps({str(session): how for session, how in made.items()}))"
    )
    yield json.loads(printed)
    site.shell(
        "from evaluations.models import Session, Study, Tag\n"
        "Session.objects.filter(study__name='causes').delete()\n"
        "Study.objects.filter(name='causes').delete()\n"
        "Tag.objects.all().delete()"
    )


def look_wide_and_narrow(tab, name):
    look(tab, name)
    tab.page.set_viewport_size({"width": 390, "height": 844})
    look(tab, f"{name}-narrow")
    tab.page.set_viewport_size({"width": 1280, "height": 720})


def test_three_clicks_lead_from_home_to_a_step_of_the_commonest_cause(open_tab, failures):
    tab = open_tab("researcher")
    page = tab.page
    page.goto("/")
    page.get_by_role("navigation", name="Site").get_by_role("link", name="Findings").click()
    commonest = page.locator(".cause").first
    expect(commonest.get_by_role("heading")).to_have_text("Loop")
    names = page.locator(".cause").evaluate_all("all => all.map(each => each.dataset.name)")
    assert {way for way, _ in failures.values()} <= set(names)
    look_wide_and_narrow(tab, "findings")

    commonest.get_by_role("link", name=re.compile("beta")).first.click()
    picture = page.locator(".moment img").first
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    look_wide_and_narrow(tab, "moments")

    page.locator(".moment").first.click()
    page.wait_for_url("**/replay/**")
    way, step = failures[page.url.split("/")[4]]
    assert way == "loop"
    expect(page.locator("#position")).to_contain_text(f"Step {step} of")
    expect(page.locator("#finding-list .here")).to_contain_text("Repeated the same left click")


def test_a_tag_goes_from_a_replay_to_the_chart_and_is_renamed_and_deleted(open_tab, failures):
    session, step = next((pk, step) for pk, (way, step) in failures.items() if way == "loop")
    tab = open_tab("researcher")
    page = tab.page
    page.goto(replay := f"/sessions/{session}/replay/")
    items = page.locator("#finding-list li")
    items.first.get_by_role("button").click()
    expect(page.locator("#position")).to_contain_text(f"Step {step} of")

    page.get_by_label("Tag, known or new").fill("ignores the dialog")
    page.get_by_label("Note (optional)").press_sequentially("It - never + reads.")
    page.keyboard.press("Enter")
    expect(items.filter(has_text="Tag by researcher")).to_contain_text("It - never + reads.")
    expect(items.filter(has_text="Tag by researcher")).to_contain_text(f"Step {step}")
    page.get_by_label("Tag, known or new").fill(HOSTILE)
    tab.button("Tag the session").click()
    expect(items.last).to_contain_text(HOSTILE)
    tab.button("Reviewed").click()
    expect(tab.button("Reviewed")).to_have_attribute("aria-pressed", "true")
    look_wide_and_narrow(tab, "replay-findings")
    items.last.get_by_role("button", name="Take off").click()
    expect(items.last).not_to_contain_text(HOSTILE)

    page.goto("/findings/?study=causes")
    expect(page.locator(".cause[data-source=tag]")).to_contain_text("1 of 500 trials")
    look(tab, "findings-of-a-study")
    page.get_by_role("link", name="Tags", exact=True).click()
    page.locator(".tag summary", has_text="ignores the dialog").click()
    editing = page.get_by_role("form", name="Edit ignores the dialog")
    look_wide_and_narrow(tab, "tags")
    editing.get_by_label("Name").fill("misses a dialog")
    editing.get_by_role("button", name="Save").click()
    page.locator(".tag summary", has_text="misses a dialog").click()
    deleting = page.get_by_role("form", name="Delete misses a dialog")
    deleting.get_by_label("Also delete its 1 use").check()
    deleting.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted “misses a dialog”.")).to_be_visible()

    page.goto(replay)
    expect(tab.button("Reviewed")).to_have_attribute("aria-pressed", "true")
    expect(items.filter(has_text="Tag by")).to_have_count(0)
