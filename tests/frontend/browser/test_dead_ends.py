"""The pages that say why a study's work cannot go on."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import look_at_study

_STAGE = """
from evaluations.catalog import library
from evaluations.models import Release
from evaluations.studies.queue import next_work
from tests.support.rated_study import Cast
practice = library.ensure_starter().tasks.first()
stuck, (eve,) = launched_study("stuck", raters=["eve"], practice_task=practice)
report = stuck.assignments.create(kind="practice", status="broken", task=practice, rater=eve)
Release.objects.create(assignment=report, rater=eve, reason="broken", note="The editor is empty.")
cast = Cast("reviews", reviews_per_session=1)
cast.set(launched_at=timezone.now(), invitation="come")
session = cast.session(steps=2)
kim = enrol(cast.study, User.objects.create_user("kim", password="a password"))
next_work.claim_next(kim)
print(stuck.pk, cast.study.pk, session.id, eve.enrolments.get().pk)
"""


@pytest.mark.slow
def test_a_researcher_and_a_rater_are_told_what_stands_in_the_way(open_tab, site, run):
    stuck, reviews, session, place = run(_STAGE).split()
    lab, newcomer, kim = open_tab(), open_tab(), open_tab("kim")
    lab.page.goto(site.sign_in_link())
    lab.page.goto(f"/admin/evaluations/study/{stuck}/overview/")
    expect(lab.page.locator("#shortages")).to_contain_text("needs at least 1 more rater")
    look_at_study(lab, "stuck")
    lab.button("Go on without practice").click()
    expect(lab.page.locator("#reports")).to_contain_text("No report is open")
    lab.page.goto(f"/admin/evaluations/study/{stuck}/raters/{place}/")
    look_at_study(lab, "purge")

    newcomer.page.goto("/join/come/")
    expect(newcomer.button("Join")).to_be_visible()
    expect(newcomer.page.get_by_text("Languages")).to_have_count(0)
    look_at_study(newcomer, "join-any-language")

    kim.page.goto(f"/sessions/{session}/replay/")
    expect(kim.page.locator("#rating-heading")).to_be_visible()
    for study in (stuck, reviews):
        lab.page.goto(f"/admin/evaluations/study/{study}/do/close/")
        lab.button("Close the study").click()
        expect(lab.page.locator("#study-state")).to_have_text("Closed")
    for key in ("Alt+g", "1"):
        kim.page.keyboard.press(key)
    why = "The study reviews was closed, so this review is no longer needed."
    expect(kim.page.locator("#rating-error")).to_contain_text(why)
    look_at_study(kim, "closed-review")
    kim.page.reload()
    expect(kim.page.get_by_text(why)).to_be_visible()
    look_at_study(kim, "closed-inbox")
