"""The control "This step was wrong, let me show you", on a real desktop."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import look
from tests.support.fake_anthropic import Reply, ask, text, user_words
from tests.support.sessions.played import actions_in, rows_of
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task, write_pack

pytestmark = pytest.mark.slow
CONTROL = "This step was wrong, let me show you"


def test_a_rater_corrects_a_step_from_the_keyboard(site, open_tab, fake, tmp_path):
    note = task(title="Greet", config=OPEN_NOTE, evaluator=output_is(f"cat {NOTE}", "hello"))
    site.cli("pack", "import", write_pack(tmp_path / "greetings", greet=note))
    fake.queue(
        Reply(ask("Shall I?")), Reply(text("There is nothing to do.")), Reply(text("Saved."))
    )
    tab = open_tab("rater")
    page = tab.page
    tab.start("Greet", "Claude")
    tab.sees("the agent has a question")
    tab.say("Yes.")
    tab.sees("the agent says it is done")
    parent = page.url
    expect(tab.button(CONTROL)).to_have_count(1)
    look(tab, "correct-offered")
    tab.conversation.focus()
    page.keyboard.press("k")
    look(tab, "correct-chosen")
    page.keyboard.press("w")
    expect(page.locator("#correction-ends")).to_contain_text("counts as a miss")
    look(tab, "correct-dialog")
    expect(tab.button("Cancel")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    tab.sees("Going back to before step 2")
    tab.photograph("correct-going-back")
    tab.sees("show what step 2 should have been")
    look(tab, "correct-driving")

    page.keyboard.press("Alt+t")
    tab.sees("step 2 is not shown yet")
    look(tab, "correct-not-shown")
    tab.button("Take over").click()
    tab.sees("show what step 2 should have been")
    page.reload()
    expect(page.locator("#keyboard")).to_be_focused()
    page.keyboard.type("hello")
    page.keyboard.press("Control+s")
    tab.sees("That is recorded")
    look(tab, "correct-shown")
    page.keyboard.press("Alt+t")
    tab.sees("the agent says it is done")
    assert "took over the desktop" in user_words(fake.requests[-1])
    tab.button("Accept").click()
    tab.rate()
    tab.sees("Passed the check, with help")
    look(tab, "correct-ended")
    branch = page.url.split("/")[-2]
    page.get_by_role("link", name="Rate the original").click()
    expect(page).to_have_url(parent)
    tab.rate()
    tab.sees("left it for a correction")
    look(tab, "correct-original")

    site.cli("export", "--format", "dpo", "--session", branch, "--out", tmp_path / "dpo")
    [pair] = rows_of(tmp_path / "dpo")
    assert actions_in(pair["chosen"]) == [{"action": "type", "text": "hello"}]
    assert [each["action"] for each in actions_in(pair["rejected"])] == ["done"]


def test_the_replay_offers_it_and_asks_before_it_repeats_actions_online(open_tab, run):
    session = run(
        "from evaluations.protocol.policy import Policy\n"
        "rater, events = User.objects.get(username='rater'), approved_click() + failed_check()\n"
        "print(record(rater, events, policy=Policy(network='allowlist')).id)"
    )
    tab = open_tab("rater")
    page = tab.page
    page.goto(f"/sessions/{session}/replay/?step=2")
    expect(tab.button(CONTROL)).to_be_visible()
    look(tab, "correct-replay")
    tab.button(CONTROL).click()
    expect(page.locator("#correction-ends")).to_be_hidden()
    tab.button("Go back and take over").click()
    expect(page.locator("#rewind-approved")).to_contain_text("on “Pay”")
    look(tab, "correct-online")
    page.get_by_label("Repeat the earlier actions").check()
    tab.button("Go back and take over").dblclick()
    page.wait_for_url(lambda url: session not in url)
    run(f"control.stop_session(Session.objects.get(parent={session!r}).id)")
