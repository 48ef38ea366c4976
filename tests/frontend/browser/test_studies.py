"""A researcher's pages of a study, and a rater's from the invitation to the withdrawal."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, look_at_study
from tests.support.installation import wait_for


@pytest.fixture
def _ends_the_study(site):
    yield
    site.shell(
        "from evaluations.models import Study\n"
        "from evaluations.studies import lifecycle\n"
        "for study in Study.objects.filter(name='photos').exclude(state='draft'):\n"
        "    lifecycle.close(study)"
    )


def follow(tab, name):
    tab.page.get_by_role("link", name=name, exact=True).click()


@pytest.mark.slow
@pytest.mark.usefixtures("_ends_the_study")
def test_a_study_from_its_design_to_a_withdrawal(open_tab, site):
    lab, rater = open_tab(), open_tab()
    page = lab.page
    page.goto(site.sign_in_link())
    page.goto("/admin/evaluations/study/add/")
    page.get_by_label("Name", exact=True).fill("photos")
    page.get_by_label("starter", exact=True).check()
    page.get_by_role("checkbox", name="02-sort-photos").check()
    lab.open_step("Agents")
    for choice in ("solution", "noop", "Rater", "Script"):
        page.get_by_label(choice, exact=True).check()
    lab.open_step("Raters")
    page.get_by_label("Consent text").fill(f"We keep the recordings for five years. {HOSTILE}")
    page.get_by_label("Reviews of each session").fill("1")
    look_at_study(lab, "design")
    lab.button("Save and preview").click()
    expect(page.locator(".halves")).to_contain_text("2 too few")
    look_at_study(lab, "preview")

    follow(lab, "Raters")
    lab.button("Make a link").click()
    link = page.get_by_label("Invitation link").input_value()
    rater.page.goto(link[:-5])
    look_at_study(rater, "no-invitation", accessible=True)
    rater.page.goto(link)
    expect(rater.page.locator(".terms")).to_contain_text(HOSTILE)
    look_at_study(rater, "join", accessible=True)
    rater.page.get_by_label("Username").fill("joiner")
    for field in ("Password", "Password again"):
        rater.page.get_by_label(field, exact=True).fill("a long phrase")
    rater.page.get_by_label("agree to take part").check()
    rater.button("Join").click()
    expect(rater.page.get_by_role("heading", name="Inbox")).to_be_visible()

    follow(lab, "Preview")
    lab.button("Launch anyway").dblclick()
    automatic = page.get_by_role("row").filter(has_text="Automatic").filter(has_text="1 of 1")
    expect(automatic).to_have_count(2)
    rater.page.reload()
    rater.page.locator("#next-work").click()
    expect(page.locator(".desktop img")).to_be_visible()
    expect(page.locator("#totals")).to_contain_text("2 of 6")
    look_at_study(lab, "progress")
    lab.button("Pause").click()
    expect(lab.button("Resume")).to_be_visible()
    follow(lab, "Design")
    look_at_study(lab, "frozen")
    follow(lab, "Raters")
    look_at_study(lab, "raters")
    lab.check_no_markup_got_in()

    console = rater.page.url
    rater.page.goto("/")
    follow(rater, "Sessions")
    look_at_study(rater, "sessions", accessible=True)
    follow(rater, "Your studies")
    look_at_study(rater, "list", accessible=True)
    follow(rater, "Consent and languages")
    look_at_study(rater, "consent", accessible=True)
    follow(rater, "Withdraw…")
    look_at_study(rater, "withdraw", accessible=True)
    rater.button("Withdraw").click()
    expect(rater.page.get_by_role("heading", level=1)).to_contain_text("You have withdrawn")
    look_at_study(rater, "withdrawn", accessible=True)
    assert rater.page.goto(console + "download/").status == 410
    look_at_study(rater, "no-download", accessible=True)
    rater.page.goto(link)
    expect(rater.page.get_by_text("you cannot join this study again")).to_be_visible()
    rater.button("Delete my work").click()
    follow(lab, "Progress")
    expect(page.locator("#desktops")).to_contain_text("No desktop is running")
    follow(lab, "Close…")
    look_at_study(lab, "close")
    lab.button("Close the study").click()
    expect(page.locator("#study-state")).to_have_text("Closed")
    follow(lab, "Raters")
    wait_for(lambda: "Purged" in page.reload().text(), "the sweep to finish the purge")
