"""The results page."""

import pytest
from playwright.sync_api import expect

AGENTS = ("falcon-large", "heron", "wren-7b")
MAKE = """
import random, sys
sys.path.insert(0, {root!r})
from tests.support.sessions.result_rows import ran
from evaluations.models import Study
chance, study = random.Random(1), Study.objects.create(name="shown", state="closed")
for key in range(24):
    task = dict(domain=("os", "gimp", "calc")[key % 3], difficulty=f"L{{key % 3 + 1}}",
                interactive=key % 4 == 0)
    for agent, skill in (("falcon-large", 0.75), ("heron", 0.5), ("wren-7b", 0.25)):
        for user in ("rater", "model", "model"):
            outcome = "error" if chance.random() < 0.05 else chance.random() < skill
            steps = chance.randrange(3, 70)
            ran(f"task-{{key}}", outcome, agent, user, task, study=study, steps=steps,
                actions=steps, working_seconds=4.2 * steps, tokens=9000 * steps, cost=steps / 40,
                blame=("task", "unknown")[key % 2] * (outcome == "error"))
"""


@pytest.fixture
def study(site, pytestconfig):
    site.shell(MAKE.format(root=str(pytestconfig.rootpath)))
    yield
    site.shell(
        "from evaluations.models import Pack, Session\n"
        "Session.objects.filter(study__name='shown').delete()\n"
        "Pack.objects.filter(name='made').delete()"
    )


@pytest.mark.slow
def test_a_researcher_reads_copies_and_opens_results(open_tab, study):
    tab = open_tab("researcher")
    page = tab.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("navigation", name="Site").get_by_role("link", name="Results").click()
    page.get_by_label("Study").first.select_option("shown")
    with page.expect_navigation():
        tab.button("Show").click()
    expect(page.locator("#success tbody th")).to_have_text(
        [
            *(f"{agent} · with a {user}" for agent in AGENTS for user in ("model", "rater")),
            "All together",
        ]
    )
    tab.photograph("results-apart", full_page=True)
    page.get_by_label("Kinds of user").check()
    with page.expect_navigation():
        tab.button("Show").click()
    expect(page.locator("#success tbody th")).to_have_text(
        [*(f"{agent} (users pooled)" for agent in AGENTS), "All together"]
    )
    tab.check_accessibility()
    tab.photograph("results", full_page=True)

    page.locator("#interactive").get_by_role("link", name="LaTeX").click()
    expect(page.locator("#interactive").get_by_role("status")).to_have_text("Copied as LaTeX")
    assert r"Standard, L3 & Standard & Interactive \\" in page.evaluate(
        "navigator.clipboard.readText()"
    )

    page.locator("#success tbody a").first.click()
    expect(page.locator("main")).to_contain_text("from 72 trials")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr")).to_have_count(22)
    tab.photograph("behind")
    page.locator("main").get_by_role("link", name="Results").click()
    page.get_by_role("link", name="Effort").click()
    expect(page.locator("#budget polyline")).to_have_count(3)
    tab.check_accessibility()
    tab.photograph("effort", full_page=True)
    page.set_viewport_size({"width": 420, "height": 720})
    assert page.locator("#budget header .hint").first.bounding_box()["width"] > 280
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="dark")
    page.get_by_role("link", name="People and simulation").click()
    expect(page.locator("#order")).to_contain_text("falcon-large >")
    tab.photograph("people", full_page=True)
