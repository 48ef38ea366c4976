"""The question before a rewind on a desktop with a network."""

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_a_rater_is_shown_the_approved_actions_and_has_to_agree(open_tab, run):
    session = run(
        "from evaluations.protocol.policy import Policy\n"
        "rater, events = User.objects.get(username='rater'), approved_click() + failed_check()\n"
        "print(record(rater, events, policy=Policy(network='allowlist')).id)"
    )
    tab = open_tab("rater")
    page, agree = tab.page, tab.page.get_by_label("Repeat the earlier actions")
    page.goto(f"/sessions/{session}/replay/")
    tab.button("Rewind").click()
    page.get_by_label("Go back to before step").fill("2")
    tab.button("Start the branch").click()
    expect(page.locator("#rewind-approved")).to_contain_text("on “Pay”")
    tab.photograph("rewind-online")
    agree.check()
    page.get_by_label("Go back to before step").fill("1")
    expect(agree).to_be_hidden()
    page.get_by_label("Go back to before step").fill("2")
    tab.button("Start the branch").click()
    expect(agree).to_be_visible()
    expect(agree).not_to_be_checked()
    agree.check()
    tab.button("Start the branch").click()
    page.wait_for_url(lambda url: session not in url)
    run(f"control.stop_session(Session.objects.get(parent={session!r}).id)")
