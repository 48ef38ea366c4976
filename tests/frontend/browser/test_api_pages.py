"""Making a token, and reading the API's reference, which loads nothing from another site."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_token_works_until_it_is_revoked(open_tab):
    tab = open_tab("researcher")
    page = tab.page
    tab.open_from_more("API tokens")
    page.get_by_label("The new token’s name").fill("Nightly run")
    tab.button("New token").click()
    header = {"Authorization": f"Bearer {page.locator('#token').inner_text()}"}
    tab.photograph("tokens")
    tab.check_accessibility()
    assert page.request.get("/api/v1/report", headers=header).status == 200
    tab.button("Revoke").click()
    expect(page.get_by_text("You have no tokens")).to_be_visible()
    assert page.request.get("/api/v1/report", headers=header).status == 401

    page.get_by_role("link", name="the API").click()
    expect(page.get_by_text("/api/v1/studies/{name}/preview")).to_be_visible()
    tab.photograph("api-reference")
