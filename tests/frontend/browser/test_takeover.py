"""Pointing, driving and rewinding in the console, on a real desktop."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.fake_anthropic import Reply, ask, text, user_words
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task, write_pack

WRITTEN = "Dear <Ana>, 你好\npasted"


@pytest.fixture(scope="module", autouse=True)
def pack(site, tmp_path_factory):
    letter = task(
        title="Write the letter", config=OPEN_NOTE, evaluator=output_is(f"cat {NOTE}", WRITTEN)
    )
    site.cli("pack", "import", write_pack(tmp_path_factory.mktemp("p") / "letters", letter=letter))


@pytest.mark.slow
def test_a_rater_points_drives_hands_back_and_rewinds(open_tab, fake):
    fake.queue(Reply(ask("Where?")), Reply(ask("What shall it say?")), Reply(text("Thank you.")))
    tab = open_tab("rater")
    page = tab.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.start("Write the letter", "Claude")
    tab.sees("the agent has a question")

    page.keyboard.press("Alt+O")
    tab.drag((0.4, 0.4), (0.6, 0.5))
    expect(page.locator("#mark")).to_contain_text("Box from 76")
    expect(page.locator("#monitor")).not_to_contain_class("zoomed")
    page.keyboard.type("In here.")
    tab.check_accessibility()
    tab.photograph("pointing")
    page.keyboard.press("Enter")
    expect(tab.conversation).to_contain_text("What shall it say?")
    assert "marks a box from pixel (76" in user_words(fake.requests[-1])

    tab.button("Take over").click()
    tab.sees("you drive the desktop")
    page.mouse.click(*tab.at(0.5, 0.5))
    page.keyboard.type("gone / ?")
    page.keyboard.press("Escape")
    tab.drag((0.6, 0.6), (0.45, 0.45))
    page.mouse.dblclick(*tab.at(0.5, 0.5))
    page.keyboard.press("Control+a")
    # A key that is down when the focus leaves must not stay down on the desktop.
    page.keyboard.down("Control")
    tab.composer.click()
    page.keyboard.up("Control")
    page.keyboard.type("Like that.")
    page.locator("#keyboard").focus()
    page.keyboard.type("Dear <Ana>, ")
    page.keyboard.insert_text("你好")
    page.keyboard.press("Enter")
    page.evaluate("navigator.clipboard.writeText('pasted')")
    page.keyboard.press("Control+v")
    page.keyboard.press("Control+s")
    gestures = page.locator(".gesture")
    expected = ["Click at", "gone / ?", "Escape", "Drag from", "Double-click", "Ctrl+A"]
    expect(gestures).to_contain_text([*expected, "Dear <Ana>, 你好↵", "pasted", "Ctrl+S"])
    expect(gestures).to_have_count(9)
    tab.check_accessibility()
    tab.photograph("driving")
    page.keyboard.press("Shift+Escape")
    page.keyboard.press("Enter")
    tab.sees("the agent says it is done")
    heard = user_words(fake.requests[-1])
    assert "took over the desktop" in heard
    assert "Like that." in heard
    tab.button("Accept").click()
    tab.rate()
    tab.sees("Passed the check")

    fake.queue(Reply(text("I leave it.")))
    page.goto(page.url + "replay/?step=2")
    tab.button("Rewind").click()
    expect(page.get_by_label("Go back to before step")).to_have_value("2")
    tab.check_accessibility()
    tab.photograph("rewind")
    tab.button("Start the branch").click()
    expect(tab.conversation).to_contain_text("The screen is as recorded")
    tab.say("Leave it empty.")
    tab.sees("the agent says it is done")
    assert "What shall it say?" not in json.dumps(fake.requests[-1])
    assert fake.rejections == []
    tab.stop()
    tab.sees("Cancelled")
    page.get_by_role("link", name="Replay").click()
    expect(page.locator("#tree a:first-of-type")).to_have_text(["The original", "From step 2"])
    page.keyboard.press("End")
    tab.check_accessibility()
    tab.photograph("tree")
    page.goto("/sessions/")
    expect(page.locator("tbody tr").first).to_contain_text("Branch from step 2")
    tab.photograph("list-with-a-branch")
