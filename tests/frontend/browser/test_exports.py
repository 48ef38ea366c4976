import json
import zipfile

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_a_researcher_picks_a_format_waits_and_downloads(site, open_tab, recorded):
    [address] = recorded("working(3) + failed_check()")
    site.shell(
        "from django.contrib.auth.models import User; User.objects.create_superuser('exporter')"
    )
    tab = open_tab()
    page = tab.page
    page.goto(site.sign_in_link("exporter"))
    page.goto("/admin/evaluations/export/add/")
    native = page.get_by_label("The agent's own prompts")
    expect(native).to_be_hidden()
    page.get_by_label("A rejected and a preferred decision").check()
    native.check()
    page.get_by_label("A person took it").check()
    page.get_by_label("Only assisted ones").check()
    tab.photograph("export-form-native")
    page.get_by_role("button", name="Export", exact=True).click()
    expect(page.get_by_text("Basis: took; Assisted")).to_be_visible()
    expect(page.get_by_text("The agent's own prompts")).to_be_visible()
    expect(page.get_by_role("link", name="Download")).to_be_visible()
    tab.photograph("export-native")
    page.get_by_role("link", name="Make another").click()
    page.get_by_label("A rejected and a preferred decision").check()
    native.check()
    page.get_by_label("Agent Trajectory Interchange Format").check()
    page.get_by_label("failed", exact=True).check()
    tab.photograph("export-form")
    page.get_by_role("button", name="Export", exact=True).click()
    link = page.get_by_role("link", name="Download")
    expect(link).to_be_visible()
    tab.photograph("export-done")
    with page.expect_download() as download:
        link.click()
    with zipfile.ZipFile(download.value.path()) as archive:
        [name] = (each for each in archive.namelist() if address.split("/")[2] in each)
        assert len(json.loads(archive.read(name))["steps"]) == 4
    page.goto("/admin/evaluations/export/")
    expect(page.get_by_role("row", name="atif export")).to_contain_text("Download")
    tab.photograph("export-list")

    exports = "from evaluations.models import Export; from django.utils.timezone import now\n"
    running = "format='sft', state='running', heard_at=now(), stage='Writing sessions', total=2000"
    number = site.shell(f"{exports}print(Export.objects.create({running}).pk)")
    page.goto(f"/admin/evaluations/export/{number}/change/")
    site.shell(f"{exports}Export.objects.filter(pk={number}).update(done=1200)")
    expect(page.get_by_role("progressbar", name="1,200 of 2,000")).to_be_visible()
    tab.photograph("export-running")
    page.get_by_role("link", name="Stop and delete").click()
    page.get_by_role("button", name="Yes, I’m sure").click()
    expect(page.get_by_text("was deleted")).to_be_visible()
