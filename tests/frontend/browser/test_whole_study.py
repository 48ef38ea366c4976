"""A small blind study, with three raters at once, from live work to a ruling."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.installation import Installation
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task, write_pack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

RATERS = ("ann", "bo", "cy")
LAUNCH = """
import sys; sys.path.insert(0, {root!r})
from tests.support.studies import *
raters = [User.objects.create_user(name, password="a password") for name in {raters!r}]
study, _ = launched_study(
    "whole", raters=raters, task_packs=["notes"], task_keys=[], user_kinds=["rater", "human"],
    reviews_per_session=1, comparisons_per_pair=1,
)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, pytestconfig):
    solution = [{"action": "type", "text": "hello"}, {"action": "key", "text": "ctrl+s"}]
    note = task(
        instruction="Write hello in the note, and save it.",
        config=OPEN_NOTE,
        evaluator=output_is(f"cat {NOTE}", "hello"),
        solution=solution,
    )
    with Installation(tmp_path_factory.mktemp("lab"), {"DESKCRAFT_SCRIPT_PACE": "0"}) as lab:
        lab.cli("pack", "import", write_pack(tmp_path_factory.mktemp("p") / "notes", note=note))
        lab.shell(LAUNCH.format(root=str(pytestconfig.rootpath), raters=RATERS))
        yield lab


def press_next(tab):
    tab.page.goto("/inbox/")
    with tab.page.expect_navigation():
        tab.page.keyboard.press("n")


def write_hello(tab):
    expect(tab.page.locator("#keyboard")).to_be_focused()
    tab.page.keyboard.type("hello")
    tab.page.keyboard.press("Control+s")
    expect(tab.page.locator(".gesture")).to_contain_text(["hello", "Ctrl+S"])


def rate(tab, success):
    tab.page.get_by_label(success, exact=True).check()
    tab.page.get_by_label("Good", exact=True).check()
    tab.button("Submit rating").click()
    expect(tab.page.locator("#rated")).to_be_visible()
    assert not re.search("noop|Scripted|check passed|check failed", tab.page.inner_text("body"))


def branch_and_mend(tab):
    parent = tab.page.url
    tab.button("Rewind").click()
    tab.button("Start the branch").click()
    expect(tab.conversation).to_contain_text("The screen is as recorded")
    tab.button("Take over").click()
    write_hello(tab)
    tab.button("Hand back").click()
    tab.button("Accept").click()
    rate(tab, "Yes")
    tab.page.goto(parent)


def judge_what_comes(tab):
    """Every review says no, and so disagrees with the check wherever that passed."""
    done = []
    while True:
        press_next(tab)
        if "/replay/" in tab.page.url:
            expect(tab.page.locator("#rating-heading")).to_be_visible()
            tab.page.keyboard.press("Alt+g")
            rate(tab, "No")
            done.append("review")
        elif "/comparisons/" in tab.page.url:
            expect(tab.page.locator("#b-place")).to_have_text("The end")
            tab.page.get_by_label("A is better").check()
            with tab.page.expect_navigation():
                tab.page.keyboard.press("Control+Enter")
            done.append("comparison")
        else:
            return done


def test_three_raters_run_review_and_compare_and_a_researcher_rules(site, open_tab, tmp_path):
    tabs = {name: open_tab(name) for name in RATERS}
    for tab in tabs.values():
        press_next(tab)
    arms = site.shell(
        "import json; from evaluations.models import Assignment\n"
        "print(json.dumps(dict(Assignment.objects.values_list('agent', 'rater__username'))))"
    )
    with_solution, with_noop, alone = (tabs[json.loads(arms)[a]] for a in ("solution", "noop", ""))
    for tab in tabs.values():
        tab.sees("Your move")

    alone.sees("do the task yourself")
    write_hello(alone)
    alone.check_accessibility()
    alone.photograph("baseline")
    alone.button("Done").click()
    expect(alone.page.get_by_text("A person did this task with no agent")).to_be_visible()
    branch_and_mend(with_noop)
    for tab in (with_solution, with_noop):
        tab.button("Accept").click()
    for tab, success in ((alone, "Yes"), (with_solution, "Yes"), (with_noop, "No")):
        rate(tab, success)
        tab.sees("stays hidden until the study closes")
    with_noop.photograph("blind-end")

    judged = [work for tab in tabs.values() for work in judge_what_comes(tab)]
    assert sorted(judged) == ["comparison", *["review"] * 4]

    lab = open_tab()
    page = lab.page
    page.goto(site.sign_in_link())
    page.goto("/admin/evaluations/study/")
    page.get_by_role("link", name="whole").click()
    lab.open_study_tab("Quality")
    page.get_by_role("link", name="Adjudication").click()
    disputes = page.locator("#content tbody a")
    expect(disputes).to_have_count(3)
    disputes.first.click()
    page.get_by_label("Yes", exact=True).check()
    page.get_by_label("Good", exact=True).check()
    page.get_by_label("Reason").fill("The note was saved.")
    lab.button("Store the ruling").click()
    expect(page.locator(".messagelist")).to_be_visible()

    site.cli("export", "--out", tmp_path)
    rows = [json.loads(line) for line in (tmp_path / "sessions.jsonl").read_text().splitlines()]
    assert sorted((row["agent"], row["assisted"], row["outcome"]) for row in rows) == [
        ("Human baseline", True, "passed"),
        ("Scripted (noop)", False, "failed"),
        ("Scripted (noop)", True, "passed"),
        ("Scripted (solution)", False, "passed"),
    ]
    (ruled,) = (row for row in rows if row["rulings"])
    assert sorted(rating["success"] for rating in ruled["ratings"]) == ["no", "yes"]
