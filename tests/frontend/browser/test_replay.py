"""The replay, on a generated trace of more than 10,000 events."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.sessions.recorded import COLOURS, MOTION_COLOUR

STEPS = 2500


@pytest.fixture(scope="module")
def console(recorded):
    return recorded(f"working({STEPS}) + failed_check()")[0]


@pytest.fixture
def tab(open_tab):
    return open_tab("researcher")


def stands_at(tab, step):
    expect(tab.page.locator("#position")).to_have_text(f"Step {step:,} of {STEPS:,}")
    current = tab.page.locator("#entries [aria-current]")
    expect(current).to_contain_text(f"Move {step}.")
    expect(current).to_be_in_viewport()
    tab.wait_for_colour(COLOURS[(step - 1) % 3])


def test_a_link_opens_a_step_on_the_screen_that_the_agent_saw(tab, console):
    page = tab.page
    with page.expect_response("**/trace/") as trace:
        page.goto(f"{console}replay/?step=2001")
    assert len(trace.value.json()["events"]) > 10_000
    stands_at(tab, 2001)
    fetched = page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")
    assert fetched.count(trace.value.url) == 1
    screen, ring = (page.locator(each).bounding_box() for each in ("#screen", "#overlay .ink"))
    assert ring["x"] + ring["width"] / 2 == pytest.approx(screen["x"] + screen["width"] / 2, abs=1)
    assert ring["y"] + ring["height"] / 2 == pytest.approx(
        screen["y"] + screen["height"] / 4, abs=1
    )
    for step in (2002, 2003):  # A drag and a scroll
        page.keyboard.press("ArrowRight")
        stands_at(tab, step)
        expect(page.locator("#overlay path.ink")).to_have_count(1)
    expect(page).to_have_url(re.compile(r"\?step=2003$"))

    current = page.locator("#entries [aria-current]")
    for words in ("gave feedback", "interrupted", "asks"):
        page.keyboard.press("Shift+ArrowRight")
        expect(current).to_contain_text(words)
    page.get_by_text("Move 2025.").first.click()
    stands_at(tab, 2025)
    page.keyboard.press("End")
    expect(current).to_have_text("The check failed")
    page.keyboard.press("Home")
    expect(page.locator("#position")).to_have_text("Start")
    tab.check_accessibility()
    page.get_by_role("tab", name="Verdict").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("the secret answer")


@pytest.mark.slow
def test_scrubbing_the_whole_trace_loads_and_draws_only_what_is_looked_at(tab, console):
    page = tab.page
    page.goto(f"{console}replay/?step=nonsense")
    expect(page.locator("#replay-notice")).to_contain_text("has no step")
    screens = []
    page.on("request", lambda request: "/screens/" in request.url and screens.append(request))
    bar = page.get_by_label("Timeline").bounding_box()
    page.mouse.move(bar["x"] + 1, bar["y"] + 12)
    page.mouse.down()
    page.mouse.move(bar["x"] + bar["width"], bar["y"] + 12, steps=40)
    page.mouse.up()
    expect(page.locator("#entries [aria-current]")).to_have_text("The check failed")
    tab.wait_for_colour(COLOURS[STEPS % 3])
    assert len(screens) <= len(COLOURS)
    assert page.locator("#entries > li").count() <= 150


@pytest.mark.slow
def test_playing_shows_the_motion_between_observations(tab, console):
    tab.page.goto(f"{console}replay/?step=1")
    stands_at(tab, 1)
    tab.page.keyboard.press("Space")
    tab.wait_for_colour(MOTION_COLOUR)
    for _ in range(3):
        tab.page.keyboard.press("+")
    expect(tab.page.get_by_label("Speed")).to_have_value("8")
    tab.page.wait_for_function("() => document.getElementById('scrubber').valueAsNumber > 8")
    tab.page.keyboard.press("Space")
    expect(tab.button("Play")).to_be_visible()


def test_the_console_shows_the_end_of_a_long_trace_and_offers_the_rest(tab, console):
    tab.page.goto(console)
    tab.sees("Failed")
    entries = tab.page.locator("#entries > li")
    expect(entries.last).to_be_in_viewport()
    expect(entries).to_have_count(150)
    tab.page.get_by_role("button", name="Show earlier").click()
    expect(entries).to_have_count(300)
    tab.button("Jump to the latest").click()
    expect(entries.last).to_be_in_viewport()


def test_an_event_that_the_page_has_no_words_for_is_passed_over(tab, recorded):
    (console,) = recorded("working(2) + failed_check()")
    page = tab.page
    page.goto(f"{console}replay/?step=2")
    expect(page.locator("#position")).to_have_text("Step 2 of 2")
    before = page.locator("#entries").text_content(), page.locator("#markers > *").count()

    def with_a_new_kind(route):
        trace = route.fetch().json()
        for event in trace["events"]:
            event["seq"] *= 2
        new = {"kind": "novelty", "index": 0}
        added = [event | new | {"seq": event["seq"] + 1} for event in trace["events"]]
        trace["events"] = sorted(trace["events"] + added, key=lambda event: event["seq"])
        route.fulfill(json=trace)

    page.route("**/trace/", with_a_new_kind)
    page.goto(f"{console}replay/?step=2")
    expect(page.locator("#position")).to_have_text("Step 2 of 2")
    assert (page.locator("#entries").text_content(), page.locator("#markers > *").count()) == before
