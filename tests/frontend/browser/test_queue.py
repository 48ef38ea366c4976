"""A rater's pages in a study, from the keyboard, over real desktops."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, go, look

pytestmark = pytest.mark.slow

# Chromium shows no notification and plays no sound here, so the page's calls are counted.
LISTEN = """
window.heard = { notes: 0, notifications: [] };
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) { heard.notes += 1; start.call(this, at); };
window.Notification = class extends EventTarget {
  static permission = "granted";
  constructor(title) { super(); heard.notifications.push(title); }
};"""


def test_a_rater_runs_two_sessions_at_once_from_the_inbox(launch, open_tab):
    instructions = "Play the person in the brief. Answer as they would, and keep it short."
    launch("pilot", "ann", tasks=2, agents=["solution"], instructions=instructions)
    tab = open_tab("ann")
    page = tab.page
    expect(page.get_by_role("heading", name="Work is waiting")).to_be_visible()
    look(tab, "inbox-empty")

    inbox = type(tab)(page.context.new_page())
    inbox.page.add_init_script(LISTEN)
    inbox.page.goto("/inbox/")
    page.bring_to_front()
    go(tab, "n")
    first = page.url
    expect(page.get_by_role("dialog")).to_contain_text(instructions)
    tab.check_accessibility()
    page.keyboard.press("Enter")
    go(tab, "Alt+c")
    assert page.url != first
    expect(page.locator("#elsewhere")).to_contain_text("Another session needs you")
    tab.sees("Your move")
    with page.expect_response("**/off-brief/"):
        page.keyboard.press("Alt+u")
    page.reload()
    expect(page.get_by_label("I went outside the brief")).to_be_checked()
    expect(page.locator("#elsewhere")).to_be_visible()
    look(tab, "console")

    expect(inbox.page).to_have_title(re.compile("^● 2 need you"))
    expect(inbox.page.locator("#cards img:visible")).to_have_count(2)
    expect(inbox.page.locator("#cards [role=timer]").first).to_contain_text("left")
    expect(inbox.page.locator("#outlook")).to_contain_text("under way")
    look(inbox, "inbox")

    page.bring_to_front()
    second = page.url
    go(tab, "Alt+w")
    assert page.url == first
    tab.sees("Your move")
    page.keyboard.press("Alt+s")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#skip-dialog").get_by_label("I have to leave")).to_be_checked()
    look(tab, "skip")
    go(tab, "Enter")
    expect(page.get_by_text("It will not be offered to you again")).to_be_visible()
    expect(page.locator("#cards > li")).to_have_count(1)
    go(tab, "1")
    assert page.url == second
    tab.sees("Your move")
    page.keyboard.press("Alt+b")
    page.keyboard.type(HOSTILE)
    page.get_by_label("Only the task is at fault").check()
    look(tab, "report")
    with page.expect_navigation():
        tab.button("Send the report").press("Enter")
    expect(page.get_by_role("heading", name="Nothing to claim just now")).to_be_visible()
    expect(inbox.page).to_have_title("Inbox · Deskcraft")


def test_the_inbox_calls_its_rater_once_when_a_session_needs_them(launch, open_tab):
    launch("calling", "bo", tasks=1, agents=["solution"])
    tab = open_tab("bo")
    tab.page.add_init_script(LISTEN)
    tab.page.reload()
    claim = "form => fetch(form.action, {method: 'POST', body: new FormData(form)}).then(() => {})"
    tab.page.locator("#next-form").evaluate(claim)
    expect(tab.page).to_have_title(re.compile("^● 1 needs you"))
    with tab.page.expect_response("**/inbox/state/"):
        pass
    heard = tab.page.evaluate("heard")
    assert heard["notes"] == 2
    assert heard["notifications"] == [tab.page.locator("#cards .badge").inner_text()]


def test_a_rater_reviews_and_then_compares_what_the_script_played(launch, open_tab):
    design = {"user_kinds": ["script"], "reviews_per_session": 1, "comparisons_per_pair": 1}
    launch("side-by-side", "cy", tasks=1, **design)
    tab = open_tab("cy")
    page = tab.page
    for turn in range(2):
        page.goto("/inbox/")
        expect(page.locator("#outlook")).to_contain_text("ready for your review")
        go(tab, "n")
        expect(page.get_by_role("heading", name="Rate this session")).to_be_visible()
        if turn:
            look(tab, "review")
        page.keyboard.press("Alt+s")
        tab.button("Skip it").click()
        # The replay writes its step into the address, which also counts as a navigation.
        page.wait_for_url("/inbox/")
    expect(page.locator("#outlook")).to_contain_text("to compare")
    go(tab, "n")

    places = [page.locator(f"#{side}-place") for side in "ab"]
    for place, side in zip(places, "ab", strict=True):
        expect(place).to_have_text("The end")
        expect(page.locator(f"#{side}-screen")).to_be_visible()
    assert not re.search("noop|solution|passed|failed", page.content())
    page.keyboard.press("b")
    page.keyboard.press("Home")
    expect(places[1]).to_have_text("The start")
    expect(places[0]).to_have_text("The end")
    page.keyboard.press("Shift+ArrowRight")
    expect(places[1]).to_contain_text("Step")
    page.keyboard.press("z")
    expect(page.get_by_role("dialog")).to_contain_text("B: Step")
    tab.check_accessibility()
    page.keyboard.press("Escape")

    page.keyboard.press("2")
    page.keyboard.press("/")
    page.keyboard.type(HOSTILE)
    page.reload()
    expect(page.get_by_label("B is better")).to_be_checked()
    expect(page.get_by_label("Why?")).to_have_value(HOSTILE)
    page.get_by_label("Why?").fill("")
    expect(page.locator(".still img:visible")).to_have_count(2)
    look(tab, "comparison")
    page.get_by_label("Why?").fill(HOSTILE)
    go(tab, "Control+Enter")
    expect(page.locator("#decided")).to_contain_text(f"Saved: B is better. {HOSTILE}")
    look(tab, "compared")
    go(tab, "Enter")
    expect(page.get_by_text("There is nothing to claim just now.")).to_be_visible()
    look(tab, "inbox-nothing")
