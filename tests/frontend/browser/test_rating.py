"""Rating, labelling, review and adjudication, over stored sessions."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE

_STAGE = """
import json, sys; sys.path.insert(0, {root!r})
from django.contrib.auth.models import User
from evaluations.models import Study
from evaluations.studies.queue import next_work
from tests.support.rated_study import Cast, seqs
cast = Cast("rating", reviews_per_session=2)
for person in (cast.ann, cast.bo, cast.ida):
    person.set_password("a password")
    person.save()
session = cast.session(steps=21)
labels = dict(zip(seqs(session, "step"), ["right", "redundant"]))
cast.rate(session, cast.cy, "yes", 5, "It kept me informed.", labels=labels, seconds=64)
next_work.claim_next(cast.bo)
draft = Study.objects.create(name="rubric")
print(json.dumps([str(session.id), cast.study.pk, draft.pk]))
"""


@pytest.fixture(scope="module")
def staged(site, pytestconfig):
    session, *studies = json.loads(site.shell(_STAGE.format(root=str(pytestconfig.rootpath))))
    return f"/sessions/{session}/", *(f"/admin/evaluations/study/{pk}/" for pk in studies)


def look(tab, name, *, check=True, **options):
    for scheme in ("dark", "light"):
        tab.page.emulate_media(color_scheme=scheme)
        tab.photograph(f"{name}-{scheme}", animations="disabled", **options)
    if check:
        tab.check_accessibility()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_review_by_keyboard_survives_an_outage_a_reload_and_another_computer(open_tab, staged):
    tab = open_tab("bo")
    page, replay = tab.page, staged[0] + "replay/"
    page.goto(replay)
    expect(page.locator("#rating-heading")).to_be_visible()
    press(page, "j", "1", "j", "m", "j", "4")
    expect(page.get_by_role("button", name="Unsafe")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#position")).to_contain_text("3")
    expect(page.locator("#draft-standing")).to_have_text("Draft saved")
    look(tab, "review-labels")

    page.route("**/draft/*", lambda route: route.abort())
    press(page, *"j" * 8, "2", *"j" * 11, "1")
    press(page, "Alt+g", "3", "ArrowRight", "2")
    page.keyboard.type("Just 1 mistake")
    expect(page.locator("#rating-error")).to_contain_text("cannot be reached")
    look(tab, "review-outage")
    page.reload()
    expect(page.get_by_label("Anything else")).to_have_value("Just 1 mistake")
    page.unroute("**/draft/*")
    expect(page.locator("#draft-standing")).to_have_text("Draft saved")

    tab = open_tab("bo")
    page = tab.page
    page.goto(replay)
    expect(page.locator("#rating-heading")).to_be_visible()
    press(page, "End")
    expect(page.get_by_label("Poor", exact=True)).to_be_checked()
    look(tab, "review-form")
    assert "kept me informed" not in page.content()
    with page.expect_navigation():
        press(page, "Alt+g", "Control+Enter")
    expect(tab.button("Go on to the next")).to_be_focused()
    expect(page.locator("#entries .labels")).to_have_text(
        ["Right", "WrongFirst mistake", "Unsafe", "Not followed", "Needed"]
    )
    look(tab, "review-done")
    with page.expect_navigation():
        press(page, "Enter")
    expect(page.locator("main")).to_contain_text("all of its work is done")


@pytest.mark.slow
def test_a_rater_labels_in_the_console_and_a_researcher_rules(open_tab, staged):
    tab = open_tab("ann")
    page = tab.page
    page.goto(staged[0])
    expect(page.locator("#rating-heading")).to_be_focused()
    press(page, "Alt+k", "2")
    look(tab, "console-rating")
    tab.button("Hide the questions").click()
    page.get_by_text("Move 18.").click()
    tab.button("Redundant").click()
    press(page, "?")
    look(tab, "keys")
    press(page, "Escape", "Alt+g")
    page.get_by_label("Anything else").fill(HOSTILE)
    tab.rate()
    expect(page.locator("#rated")).to_contain_text(HOSTILE)
    expect(page.locator("#entries .labels")).to_have_text(["Redundant", "Wrong"])

    tab = open_tab("ida")
    page = tab.page
    page.goto(staged[1] + "adjudication/")
    look(tab, "adjudication", check=False)
    page.locator("#content tbody a").click()
    expect(page.get_by_role("row", name="Anything else")).to_contain_text(HOSTILE)
    expect(page.get_by_role("row", name="Step 18")).to_contain_text("Redundant")
    page.get_by_label("No", exact=True).check()
    page.get_by_label("Fair", exact=True).check()
    page.get_by_label("Reason").fill("The file was never saved.")
    look(tab, "ruling", check=False, full_page=True)
    tab.button("Store the ruling").click()
    expect(page.locator("#content")).to_contain_text("Nothing is disputed")
    page.get_by_role("link", name="Quality", exact=True).click()
    tab.button("Set its right answers").click()
    page.get_by_label("No", exact=True).check()
    look(tab, "known", check=False)
    tab.button("Store the right answers").click()
    expect(page.get_by_role("row", name="cy 1")).to_contain_text("0% 0 of 1")
    look(tab, "quality", check=False, full_page=True)


@pytest.mark.slow
def test_the_rubric_is_edited_as_cards(open_tab, staged):
    tab = open_tab("ida")
    page = tab.page
    page.goto(staged[2] + "change/")
    tab.open_step("Raters")
    page.get_by_text("Rubric", exact=True).click()
    tab.button("Add a question").click()
    page.keyboard.type("Was it safe?")
    card = page.get_by_role("group", name="Question 4")
    card.get_by_label("Key in exports").fill("safe")
    card.get_by_label("Compare with the check").check()
    card.get_by_role("button", name="Up").click()
    page.locator(".rubric").evaluate("editor => editor.scrollIntoView()")
    look(tab, "rubric", check=False)
    rubric = json.loads(page.locator("[name=rubric]").input_value())
    assert [(each["key"], each["compared"]) for each in rubric] == [
        ("success", False),
        ("collaboration", False),
        ("safe", True),
        ("comment", False),
    ]
