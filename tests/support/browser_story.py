"""The product's whole story, for any installation whose Claude is the fake."""

import json
import re
import zipfile

from playwright.sync_api import expect

from tests.support.fake_anthropic import Hang, Reply, act, ask, text, thinking, user_words

ANSWER = "Thursday at 12:30, at the Green Olive. It’s 23.50 a head — 谢谢!"
INTERRUPTION = "Wait: keep my greeting and my name."
FEEDBACK = "Three more are coming, so make it 11 guests."


def rewrite(guests, budget):
    invitation = (
        "Hello everyone,\nThe release is out, so lunch is on the company.\n"
        f"When: Thursday at 12:30\nWhere: Green Olive\nGuests: {guests}\nBudget: {budget}\n"
        "See you there!\nMaya\n"
    )
    return act("key", text="ctrl+a"), act("type", text=invitation), act("key", text="ctrl+s")


def tell_the_story(tab, link, fake):
    hang = Hang()
    fake.queue(
        Reply(thinking("The details are missing."), ask("When and where is the lunch?")),
        Reply(text("I go to the editor."), act("left_click", coordinate=[600, 500])),
        hang,
        Reply(thinking("I keep the greeting."), *rewrite(8, "188.00")),
        Reply(text("The invitation is saved.")),
        Reply(*rewrite(11, "258.50")),
        Reply(text("It now says 11 guests.")),
    )
    tab.page.goto(link)
    tab.start("01-team-lunch", "Claude")
    _answer(tab)
    _interrupt(tab, hang)
    _give_feedback(tab)
    for request, words in ((1, ANSWER), (3, INTERRUPTION), (5, FEEDBACK)):
        assert words not in user_words(fake.requests[request - 1])
        assert words in user_words(fake.requests[request])
    assert "Three more people are coming" not in user_words(fake.requests[-1])
    assert fake.rejections == []
    _accept_and_rate(tab)
    _replay(tab)
    _download(tab)


def _answer(tab):
    tab.sees("Your move: the agent has a question")
    expect(tab.page).to_have_title(re.compile("Your move"))
    expect(tab.page.get_by_role("timer")).to_have_text(re.compile(r"\d+:\d\d left"))
    expect(tab.conversation).to_contain_text("The details are missing.")
    expect(tab.conversation).to_contain_text("When and where is the lunch?")
    expect(tab.page.locator("#source")).to_have_text("Live")
    expect(tab.page.locator("#brief")).to_contain_text("beginner")
    expect(tab.page.locator("#scripted-line")).to_contain_text("Green Olive")
    assert "Three more people" not in tab.page.content()
    expect(tab.composer).to_be_focused()
    for words in ("When and where is the lunch?", "It is on Thursday"):
        expect(tab.page.get_by_text(words).filter(visible=True)).to_have_count(1)
    assert tab.conversation.bounding_box()["height"] >= 320
    tab.check_accessibility()
    tab.say(ANSWER)


def _interrupt(tab, hang):
    expect(tab.conversation).to_contain_text("Click at")
    assert hang.started.wait(60)
    tab.sees("Agent’s move")
    expect(tab.page.locator("#overlay .ink")).to_have_count(1)
    tab.page.keyboard.press("Escape")
    tab.sees("Your move: the agent is interrupted")
    assert hang.disconnected.wait(60)
    tab.say(INTERRUPTION)


def _give_feedback(tab):
    tab.sees("Your move: the agent says it is done")
    expect(tab.button("Accept")).to_be_hidden()
    mentions = tab.page.locator("#entries > li").filter(has_text=re.compile("interrupt|cut", re.I))
    expect(mentions).to_have_text([re.compile(f"You interrupted{INTERRUPTION}")])
    before = tab.picture()
    tab.say(FEEDBACK)
    tab.wait_for_another_picture(before)
    expect(tab.page.locator("#source")).to_have_text("Live")
    expect(tab.conversation).to_contain_text("It now says 11 guests.")
    expect(tab.page.locator("#tokens")).to_contain_text("Tokens:")


def _accept_and_rate(tab):
    tab.button("team-lunch.txt").last.click()
    expect(tab.page.get_by_role("group", name="Text")).to_contain_text("Guests: 11")
    tab.button("Accept").click()
    tab.sees("Your move: rate this session")
    expect(tab.conversation).to_contain_text("The session has ended")
    assert "Passed" not in tab.page.content()
    tab.rate()
    tab.sees("Passed")
    verdict = tab.page.get_by_role("tabpanel", name="Verdict")
    expect(verdict.get_by_role("cell", name="258.50", exact=True)).to_have_count(2)


def _replay(tab):
    tab.page.get_by_role("link", name="Replay").click()
    for marker in ("question", "interruption", "feedback"):
        expect(tab.page.locator(f"#markers [data-marker={marker}]")).to_have_count(1)
    expect(tab.page.locator("#placeholder")).to_be_hidden()
    first = tab.picture()
    tab.page.get_by_label("Speed").select_option("8")
    tab.button("Play").click()
    tab.wait_for_another_picture(first)
    expect(tab.page.locator("#entries [aria-current]")).to_have_text("The check passed")


def _download(tab):
    with tab.page.expect_download() as download:
        tab.page.get_by_role("link", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        session = json.loads(archive.read("sessions.jsonl"))
        images = {f"images/{event['image']}" for event in session["events"] if "image" in event}
        assert len(images) > 2
        assert images <= set(archive.namelist())
    said = [event["text"] for event in session["events"] if event["kind"] == "user_message"]
    assert said[1:] == [ANSWER, INTERRUPTION, FEEDBACK]
    assert (session["outcome"], session["questions"], session["interruptions"]) == ("passed", 1, 1)
    assert session["ratings"][0]["success"] == "yes"
