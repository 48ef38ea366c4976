"""What people said, and success with people, on the results page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import look

pytestmark = pytest.mark.slow
SCROLLING = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"


@pytest.fixture
def studies(run, tmp_path):
    run(
        "from pathlib import Path\n"
        "from tests.support.drawn_study import *\n"
        "from tests.support.opinionated import *\n"
        "reviewed()\nfive_and_one()\n"
        f"estimated_and_refused(Path({str(tmp_path)!r}))"
    )
    yield
    run(
        "from evaluations.models import Pack, Session\n"
        "names = ['reviewed', 'tiny', 'shared']\n"
        "Session.objects.filter(study__name__in=names).delete()\n"
        "Study.objects.filter(name__in=names).delete()\n"
        "Pack.objects.filter(name__in=['reviewed', 'made', 'many']).delete()"
    )


def test_a_researcher_goes_from_the_ratings_to_a_step(open_tab, studies):
    tab = open_tab("researcher")
    page = tab.page
    page.goto("/results/?study=shared&section=people")
    estimates = page.locator("#with-people td:first-of-type")
    expect(estimates).to_contain_text(["60 tasks", "No estimate"])
    for width in (390, 1440):
        page.set_viewport_size({"width": width, "height": 900})
        page.locator("#with-people").evaluate("table => table.scrollIntoView()")
        look(tab, f"with-people-{width}")
        assert page.locator(".scrolls").evaluate_all(SCROLLING) == 0

    page.goto("/results/?study=tiny")
    expect(page.locator("#ratings td:last-child a")).to_have_text(["5.00", "1.00"])
    page.get_by_role("link", name="See every answer").click()
    bars = page.locator("#question-collaboration .stack")
    expect(bars.locator("text")).to_have_text(["5 · Very good: 100%", "1 · Very poor: 100%"])
    fills = bars.locator("rect").evaluate_all("all => all.map(e => getComputedStyle(e).fill)")
    assert len(set(fills)) == 2

    page.goto("/results/?study=reviewed&section=said")
    for summary in page.get_by_text("Each answer’s share").all():
        summary.click()
    look(tab, "said")
    page.set_viewport_size({"width": 390, "height": 800})
    look(tab, "said-narrow")
    assert page.locator(".scrolls").evaluate_all(SCROLLING) == 0

    page.get_by_role("link", name="Success", exact=True).click()
    look(tab, "results-narrow")
    assert page.locator(".scrolls").evaluate_all(SCROLLING) == 0
    page.go_back()

    page.locator("#question-success .stack").last.locator("[data-shade=level-0] rect").click()
    expect(page.locator("h1")).to_contain_text("beta · with a rater / No")
    look(tab, "said-behind")
    page.go_back()

    mistake = page.locator("#labels h4:has-text('First mistakes') + ul a").first
    step = re.search(r"Step (\d+)", mistake.inner_text())[1]
    mistake.click()
    expect(page.locator("#position")).to_contain_text(f"Step {step} of")
