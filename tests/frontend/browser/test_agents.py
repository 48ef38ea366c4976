"""Storing an agent, and joining a session as a remote one."""

import re

import pytest
from playwright.sync_api import expect

from deskcraft.serving.client import Client
from tests.support.installation import wait_for

pytestmark = pytest.mark.slow


def test_a_stored_agent_is_tested_and_then_offered(open_tab, site):
    tab = open_tab()
    page = tab.page
    page.goto(site.sign_in_link())
    page.goto("/start/")
    page.get_by_role("link", name="Add an agent").click()
    page.get_by_label("Name:").fill("careful")
    page.get_by_label("Model:").fill("claude-sonnet-5-6")
    tab.button("Test connection").click()
    expect(page.locator(".messagelist")).to_contain_text("the connection works")
    page.goto("/start/")
    page.get_by_role("radio", name="careful").check()
    page.get_by_text("Options").click()
    page.get_by_label("Who plays the user").select_option("stored:careful")
    tab.check_accessibility()
    site.shell("from evaluations.models import StoredAgent; StoredAgent.objects.all().delete()")


def test_a_researcher_copies_the_line_with_which_a_remote_agent_joins(open_tab):
    tab = open_tab("researcher")
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.start("06-meeting-notice", "Remote")
    tab.check_accessibility()
    tab.button("Copy").click()
    expect(tab.page.locator("#remote-line")).to_be_hidden()
    client = Client(*re.findall(r"=(\S+)", tab.page.evaluate("navigator.clipboard.readText()")))
    seen = wait_for(lambda: (now := client.observation(5))["status"] == "ready" and now, "a turn")
    asking = [{"action": "ask", "text": "Which floor?"}]
    client.send({"observation": seen["observation"], "actions": asking})
    expect(tab.conversation).to_contain_text("Which floor?")
    tab.say("The fifth.")
    seen = client.observation(60)
    assert seen["results"][0]["text"] == "The fifth."
    client.send({"observation": seen["observation"], "error": "It raised."})
    tab.sees("rate this session")
    tab.photograph("remote-ended")
    expect(tab.page.locator("#remote")).to_be_hidden()
