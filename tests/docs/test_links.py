"""`mkdocs build --strict` checks the links inside docs/. These are the links that it cannot see."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def exists(link, within):
    name, _, anchor = link.partition("#")
    target = ROOT / (name or within)
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", sorted(page.name for page in ROOT.glob("*.md")))
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(ROOT / page))
    assert [link for link in links if not exists(link, page)] == []


def test_every_page_that_the_source_cites_exists():
    search = ["git", "grep", "-oE", r"docs/[a-z/-]+\.md(#[a-z-]+)?", "--", ":!*.md"]
    found = subprocess.check_output(search, cwd=ROOT, text=True).splitlines()
    assert [line for line in found if not exists(line.partition(":")[2], "")] == []


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/how-it-works/session-life.md"])
def test_every_path_that_a_contributor_is_sent_to_exists(page):
    paths = re.findall(r"`(?:pytest )?([a-z]+/[\w./-]*)`", prose(ROOT / page))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
