"""What a rater can do to a trial, and how the pages then tell it."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, go, look
from tests.support.installation import wait_for

pytestmark = pytest.mark.slow
ONE_TRIAL = {"tasks": 1, "agents": ["solution"], "blind": False}


@pytest.fixture
def owner(open_tab, run):
    run(
        "User.objects.filter(username='counter').exists() or "
        "User.objects.create_superuser('counter', password='a password')"
    )
    return open_tab("counter")


def claim(tab):
    go(tab, "n")
    tab.sees("Your move")


def test_stop_asks_why_and_a_failing_agent_is_not_tried_again(launch, open_tab, run, owner):
    launch("stopping", "di", **ONE_TRIAL)
    run(
        "ed = User.objects.create_user('ed', password='a password')\n"
        "enrol(Study.objects.get(name='stopping'), ed)"
    )
    di = open_tab("di")
    claim(di)
    di.button("Rewind").click()
    expect(di.page.get_by_text("If you leave it unfinished, it counts as a miss")).to_be_visible()
    look(di, "rewind")
    di.page.keyboard.press("Escape")
    di.page.keyboard.press("Alt+x")
    di.button("Stop session").click()
    expect(di.page.get_by_role("dialog")).to_contain_text("Why are you stopping it?")
    di.page.get_by_role("dialog").get_by_label("I have to leave").check()
    di.page.get_by_label("Anything to add?").fill("The fire alarm rang.")
    look(di, "stop")
    di.page.get_by_label("Anything to add?").fill(HOSTILE)
    di.page.keyboard.press("Enter")
    di.sees(f"The rater had to leave. They wrote: “{HOSTILE}”")

    ed = open_tab("ed")
    expect(ed.page.get_by_role("heading", name="Work is waiting")).to_be_visible()
    claim(ed)
    ed.stop("The agent was failing")
    ed.sees("because the agent was failing")
    ed.page.goto("/inbox/")
    status = "print(Study.objects.get(name='stopping').assignments.get().status)"
    wait_for(lambda: run(status) == "done", "the trial to be done")

    owner.page.goto(di.page.url)
    owner.sees("Does not count")
    owner.page.get_by_role("tab", name="Verdict").click()
    look(owner, "tried-again")
    owner.page.get_by_role("link", name="Open it").click()
    owner.sees("Counts as a miss")


def test_what_a_study_turns_off_is_gone_from_the_pages(launch, open_tab, owner):
    off = dict.fromkeys(("allows_take_over", "allows_stop", "allows_rewind"), False)
    launch("hands-off", "flo", **ONE_TRIAL, **off)
    tab = open_tab("flo")
    page = tab.page
    claim(tab)
    console = page.url
    look(tab, "hands-off")
    for address, loaded in ((console, "Your move"), (f"{console}replay/", "still running")):
        page.goto(address)
        expect(page.locator("main")).to_contain_text(loaded)
        for name in ("Take over", "Stop", "Rewind", "Skip"):
            expect(tab.button(name)).to_be_hidden()
        for key in ("Alt+t", "Alt+x", "Alt+s"):
            page.keyboard.press(key)
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.locator("#show-keys").click()
        keys = page.locator("#keys").inner_text()
        assert [each for each in ("Take", "Stop", "Skip", "Report") if each in keys] == ["Report"]
    look(tab, "hands-off-keys")

    owner.page.goto(console)
    owner.sees("Rater’s move")
    expect(owner.button("Rewind")).to_be_visible()
    owner.button("Stop").click()
    expect(owner.page.get_by_text("Why are you stopping it?")).to_be_hidden()
    owner.button("Stop session").click()
    owner.sees("No result")

    owner.page.goto("/admin/evaluations/study/")
    owner.page.get_by_role("link", name="hands-off").first.click()
    owner.page.goto(owner.page.url.rsplit("/", 2)[0] + "/change/")
    owner.page.get_by_text("May not take over; may not stop").scroll_into_view_if_needed()
    look(owner, "frozen")
    owner.page.goto("/admin/evaluations/study/add/")
    owner.open_step("Raters")
    owner.page.get_by_text("What raters may do").click()
    owner.page.get_by_label("Raters may rewind").uncheck()
    look(owner, "design")


def test_help_a_later_check_and_flags_show_wherever_a_verdict_does(run, owner, open_tab):
    study, helped, mended, broken = run(
        "study = Study.objects.create(name='told', state='running')\n"
        "rater = User.objects.get(username='rater')\n"
        "broke = ev.SessionEnded(outcome='failed', score=0, end_reason='desktop_lost', "
        "blame='agent', cause='Its command ended the display.', flags=('touched_check',))\n"
        "endings = [taken_over() + passed_check(), failed_check(), [broke]]\n"
        "made = [record(rater, working(2) + each) for each in endings]\n"
        "for each in made:\n"
        "    each.ratings.create(rater=rater, answers={'success': 'no', 'collaboration': 3})\n"
        "    study.sessions.add(each)\n"
        "check_again(made[1], 1)\n"
        "print(study.pk, *(each.id for each in made))"
    ).split()
    page = owner.page
    page.goto(f"/sessions/{helped}/")
    owner.sees("Passed the check, with help")
    expect(page.locator("#meaning")).to_have_text("Counts as a miss. The rater took over.")
    look(owner, "helped")
    page.goto(f"/sessions/{broken}/")
    expect(page.locator("#verdict")).to_contain_text("Its command ended the display.")
    expect(page.locator("#meaning")).to_contain_text("Flagged. Changed something")
    look(owner, "broken")
    page.goto(f"/sessions/{mended}/")
    owner.sees("a later check passed")
    look(owner, "mended")
    page.goto(f"/sessions/{mended}/replay/")
    page.get_by_role("tab", name="Verdict Passed").click()
    expect(page.locator("#verdict h2")).to_contain_text(["Checked again", "The first check"])
    look(owner, "mended-replay")

    page.goto("/sessions/")
    expect(page.locator(f"tr:has([href*='{helped}'])")).to_contain_text("Passed with help")
    look(owner, "list")
    page.set_viewport_size({"width": 390, "height": 720})
    look(owner, "list-phone")
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"/admin/evaluations/study/{study}/adjudication/")
    expect(page.locator("tbody tr")).to_contain_text(["Passed (at first: failed)"])
    expect(page.get_by_role("heading", name="Waiting for a ruling (1)")).to_be_visible()
    look(owner, "adjudication")
    page.goto(f"/admin/evaluations/study/{study}/adjudication/{helped}/")
    look(owner, "ruling")
    page.goto(f"/admin/evaluations/study/{study}/quality/")
    look(owner, "quality")

    blind = open_tab("rater")
    blind.page.goto(f"/sessions/{mended}/")
    blind.sees("stays hidden until the study closes")
    expect(blind.page.get_by_role("tab", name="Verdict")).to_be_hidden()
    run(f"Study.objects.filter(pk={study}).update(state='closed')")
    blind.page.reload()
    blind.sees("a later check passed")
