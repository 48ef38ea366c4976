import random

import pytest
from playwright.sync_api import expect

from evaluations.admin.upload_forms import LARGEST_DIRECT_BYTES
from tests.support.pack_samples import SCORED_BY_CODE, uploading, write_zip


@pytest.mark.slow
def test_a_large_upload_is_completed_trusted_and_audited(site, open_tab, tmp_path):
    files = SCORED_BY_CODE | {
        "lacking.json": uploading("assets/x.txt"),
        "assets/large.bin": random.randbytes(LARGEST_DIRECT_BYTES),
    }
    page = open_tab().page
    # Signing in as the first account would use up the link that `up` printed.
    site.shell("from django.contrib.auth.models import User; User.objects.create_superuser('root')")
    page.goto(site.sign_in_link("root"))

    def send(name, content):
        page.locator("input[type=file]").set_input_files(write_zip(tmp_path / name, content))
        page.get_by_role("button", name="Upload and check").click()

    page.goto("/admin/evaluations/pack/add/")
    send("workshop.zip", files)
    expect(page.get_by_text("workshop (version 1). 2 tasks: 1 ready, 1 blocked")).to_be_visible()
    page.get_by_role("link", name="Add missing files").click()
    send("more.zip", {"more/assets/x.txt": b"x"})
    expect(page.get_by_text("workshop (version 2). 2 tasks: 2 ready")).to_be_visible()
    page.get_by_role("button", name="Trust this version").click()
    expect(page.get_by_role("heading", name="This pack is trusted")).to_be_visible()

    page.get_by_role("link", name="own", exact=True).click()
    page.get_by_role("button", name="Audit this task").click()
    for _ in range(120):
        if not page.get_by_text("queued or under way").count():
            break
        page.wait_for_timeout(500)
        page.reload()
    expect(page.get_by_text("passes although nothing was done")).to_be_visible()
    expect(page.get_by_alt_text("The desktop after")).to_have_js_property("naturalWidth", 1920)
