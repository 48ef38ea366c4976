"""Runs on a gateway that leaves its counts out, as a researcher sees them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.fake_anthropic import Reply, act, text
from tests.support.tasks import task, write_pack

pytestmark = pytest.mark.slow


@pytest.fixture
def visit(site, fake, run, open_tab, tmp_path):
    def visit(name, counted, *options, status=0):
        """Only the first `counted` replies have counts. Gives the output and the two pages."""
        before = len(fake.requests)
        fake.recount = lambda usage: usage if len(fake.requests) <= before + counted else None
        fake.queue(Reply(act("key", text="shift")), Reply(text("Done.")))
        pack = write_pack(tmp_path / "metered", only=task())
        done = site.cli("run", pack, "--agent", "priced", "--name", name, *options, status=status)
        session, study = run(
            f"print(*Session.objects.values_list('id', 'study').get(study__name={name!r}))"
        ).split()
        console, progress = open_tab().page, open_tab().page
        for page, path in (
            (console, f"/sessions/{session}/"),
            (progress, f"/admin/evaluations/study/{study}/overview/"),
        ):
            page.goto(site.sign_in_link())
            page.goto(path)
        expect(console.get_by_role("tab", name="Verdict")).to_have_attribute(
            "aria-selected", "true"
        )
        console.get_by_role("tab", name="Screen").click()
        return done.stdout + done.stderr, console, progress

    run(
        "from evaluations.models import StoredAgent\n"
        "StoredAgent.objects.create(name='priced', kind='anthropic', model='claude-sonnet-5-6', "
        "input_price=3, output_price=15)"
    )
    yield visit
    del fake.recount
    run(
        "from evaluations.models import StoredAgent\n"
        "StoredAgent.objects.get(name='priced').delete()"
    )


def test_a_limit_on_unknown_usage_stops_the_run_and_nothing_looks_free(visit):
    output, console, progress = visit("silent", 0, "--max-cost", "5", status=2)
    assert "$0.00" not in output
    expect(console.locator("#tokens")).to_have_text("Tokens: unknown")
    expect(console.locator("#cost")).to_be_empty()
    expect(console.locator("main")).to_contain_text("Use an endpoint that reports usage")
    expect(progress.locator("#totals")).to_contain_text("Unknown")


def test_usage_that_lacks_a_request_is_a_lower_bound(visit):
    _, console, progress = visit("partial", 1)
    expect(console.locator("#tokens")).to_contain_text("Tokens: at least")
    expect(console.locator("#cost")).to_contain_text("Cost: at least $0.0")
    expect(progress.locator("#totals")).to_contain_text(re.compile(r"≥\s[\d,]+ ≥\s\$0\.0\d{3}"))
