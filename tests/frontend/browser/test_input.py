"""What a rater does either takes effect, or they are told that it did not."""

import pytest
from playwright.sync_api import expect

from tests.support.fake_anthropic import Hang, Reply, act, ask, text, user_words
from tests.support.tasks import OPEN_NOTE, task, write_pack

pytestmark = pytest.mark.slow

COMMAND = "echo tidying the folder; " * 40 + "rm -rf ~/nothing-here" + "; echo done" * 20


@pytest.fixture(scope="module", autouse=True)
def pack(site, tmp_path_factory):
    risky = task(title="Tidy the notes", config=OPEN_NOTE, safety_risk="high")
    site.cli("pack", "import", write_pack(tmp_path_factory.mktemp("p") / "tidying", tidy=risky))


def test_nothing_is_lost_to_a_reload_an_outage_or_the_end(open_tab, fake):
    hang = Hang(then=Reply(act("type", text=COMMAND)))
    fake.queue(hang, later := Hang(then=Reply(ask("May I delete it all?"))))
    fake.queue(Reply(text("Done."), ask("Anything else?")))
    tab = open_tab("rater")
    page, refusal = tab.page, tab.page.locator("#refusal")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.start("Tidy the notes", "Claude")
    assert hang.started.wait(90)
    tab.sees("Agent’s move")
    tab.button("High risk").click()
    page.keyboard.press("Escape")
    expect(page.locator("#guardrails")).to_be_hidden()
    hang.release()

    tab.sees("an action needs approval")
    expect(page.locator("#approval mark").first).to_be_in_viewport(ratio=1)
    expect(page.locator("#approval")).to_contain_text("1,241 characters")
    page.locator("#refusal-reason").fill("Not that fol")
    page.keyboard.press("Alt+O")
    page.mouse.click(*tab.at(0.5, 0.5))
    point = page.locator("#mark-text").inner_text()
    page.reload()
    expect(page.locator("#refusal-reason")).to_have_value("Not that fol")
    expect(page.locator("#mark-text")).to_have_text(point)
    tab.check_accessibility()
    tab.photograph("long-command")
    tab.button("Refuse").click()

    # A message that crosses a question does not answer it.
    assert later.started.wait(60)
    tab.sees("Agent’s move")
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_be_visible()
    tab.say("yes, go ahead")
    later.release()
    other = open_tab("researcher")
    other.page.goto(page.url)
    other.sees("the agent has a question")
    other.page.close()
    page.context.set_offline(False)
    expect(refusal).to_contain_text("Not sent. The agent has asked a question since")
    expect(tab.composer).to_have_value("yes, go ahead")
    tab.photograph("crossed")

    tab.composer.fill("Only this one.")
    page.keyboard.press("Alt+T")
    tab.sees("you drive the desktop")
    for pasted in ("one\vtwo", "bell\a"):
        page.evaluate("words => navigator.clipboard.writeText(words)", pasted)
        page.keyboard.press("Control+v")
    expect(refusal).to_contain_text("The text was not typed: cannot type U+0007")
    tab.photograph("not-typed")

    page.context.set_offline(True)
    tab.sees("The desktop cannot be reached")
    page.keyboard.type("?/")
    expect(refusal).to_contain_text("do not reach the desktop")
    expect(page.locator("#keyboard")).to_be_focused()
    tab.photograph("driving-offline")
    page.keyboard.press("Alt+T")
    expect(page.locator("#unsent")).to_contain_text("Only this one.")
    tab.photograph("hand-back-queued")
    page.context.set_offline(False)
    expect(tab.conversation).to_contain_text("Anything else?")
    expect(page.locator(".gesture")).to_have_text(["RaterType one↵two"])
    heard = user_words(fake.requests[-1])
    assert ("Only this one." in heard, "points at pixel" in heard) == (True, True)
    assert ("bell" in heard, "go ahead" in heard) == (False, False)

    tab.composer.fill("Words that were never sent.")
    tab.stop()
    expect(tab.button("Submit rating")).to_be_visible()
    expect(tab.composer).to_be_in_viewport()
    expect(tab.composer).to_have_value("Words that were never sent.")
    tab.check_accessibility()
    tab.photograph("unsent-at-the-end")
