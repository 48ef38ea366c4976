"""What a person does in a tab, and what they see there."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
HOSTILE = '<img src=x onerror="document.title=1"><script>throw 1</script></textarea>&amp; 你好'

_PIXEL = """([x, y]) => {
  const canvas = document.getElementById("screen");
  const found = canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1);
  return [...found.data].slice(0, 3);
}"""


@contextmanager
def chromium(pytestconfig):
    names = ["chromium", "chromium-browser"]
    if pytestconfig.option.markexpr == "not slow":
        # The same engine without a browser's window, for about half the work.
        names.insert(0, "chromium-headless-shell")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "Install Chromium, as scripts/test does."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # With no graphics card, an emulated one costs more than painting in software.
        options = ["--disable-background-networking", "--no-proxy-server", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program, args=options)


class Tab:
    def __init__(self, page):
        self.page = page
        self.banner = page.locator("#banner")
        self.conversation = page.get_by_role("group", name="Conversation")
        self.composer = page.get_by_label("Your message")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def sign_in(self, name):
        self.page.get_by_label("Username").fill(name)
        self.page.get_by_label("Password").fill("a password")
        with self.page.expect_navigation():
            self.button("Sign in").click()

    def open_from_more(self, name):
        menu = self.page.get_by_role("navigation", name="Site")
        menu.get_by_text("More", exact=True).click()
        menu.get_by_role("link", name=name, exact=True).click()

    def open_study_tab(self, name):
        tabs = self.page.get_by_role("navigation", name="The study’s pages")
        tabs.get_by_role("link", name=name, exact=True).click()

    def start(self, task, agent, **options):
        self.page.goto("/start/")
        self.page.get_by_label("Filter tasks").fill(task)
        self.page.get_by_role("radio", name=agent).check()
        self.page.get_by_text("Options").click()
        for name, value in options.items():
            self.page.locator(f"select[name={name}]").select_option(value)
        with self.page.expect_navigation():
            self.button("Start session").click()

    def open_step(self, title):
        """Of a study's design."""
        self.page.locator("#steps").get_by_role("link", name=title).click()

    def sees(self, words):
        expect(self.banner).to_contain_text(words)

    def say(self, words):
        self.composer.fill(words)
        expect(self.button("Send")).to_be_enabled()
        self.composer.press("Enter")

    def stop(self, why="I have to leave"):
        """The question is asked only once an agent has begun."""
        self.button("Stop").click()
        if (answer := self.page.locator("#confirm-stop").get_by_label(why)).is_visible():
            answer.check()
        self.button("Stop session").click()

    def rate(self):
        self.page.get_by_label("Yes", exact=True).check()
        self.page.get_by_label("Good", exact=True).check()
        self.button("Submit rating").click()

    def at(self, across, down):
        """The place in the window of a place on the desktop, given as shares of its size."""
        frame = self.page.locator("#frame").bounding_box()
        return frame["x"] + across * frame["width"], frame["y"] + down * frame["height"]

    def drag(self, start, end):
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=5)
        self.page.mouse.up()

    def picture(self):
        return self.page.locator("#screen").evaluate("canvas => canvas.toDataURL()")

    def wait_for_another_picture(self, picture):
        changed = "old => document.getElementById('screen').toDataURL() !== old"
        self.page.wait_for_function(changed, arg=picture, polling=100)

    def wait_for_colour(self, colour, at=(0.1, 0.1)):
        close = f"([at, want]) => ({_PIXEL})(at).every((v, i) => Math.abs(v - want[i]) < 4)"
        self.page.wait_for_function(close, arg=[list(at), list(colour)])

    def photograph(self, name, **options):
        """For looking at pages, and for the manual: set SCREENSHOTS to a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png", **options)

    def check_accessibility(self, within="html", schemes=("dark", "light")):
        """WCAG 2.2 AA by axe-core, in light and dark, with nothing cut off at the side."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
        for scheme in schemes:
            self.page.emulate_media(color_scheme=scheme)
            found = self.page.evaluate(
                "async ([within, tags]) =>"
                " (await axe.run(within, {runOnly: tags, resultTypes: ['violations']}))"
                ".violations.map(v => [v.id, v.nodes.map(n => n.html + n.failureSummary)])",
                [within, tags],
            )
            assert not found, (scheme, found)
        too_wide = self.page.evaluate("document.documentElement.scrollWidth - innerWidth")
        assert too_wide <= 0, f"the page is {too_wide} px wider than its window"

    def check_no_markup_got_in(self):
        assert self.page.locator("body script, img[src=x]").count() == 0


def go(tab, key):
    with tab.page.expect_navigation():
        tab.page.keyboard.press(key)


def look(tab, name):
    tab.check_accessibility()
    # Django's forms keep their scripts in the body.
    if "/admin/" not in tab.page.url:
        tab.check_no_markup_got_in()
    for scheme in ("dark", "light"):
        tab.page.emulate_media(color_scheme=scheme)
        tab.photograph(f"{name}-{scheme}", animations="disabled")


def look_at_study(tab, name, *, accessible=False):
    if accessible:
        tab.check_accessibility()
    for scheme in ("dark", "light"):
        tab.page.emulate_media(color_scheme=scheme)
        tab.photograph(f"study-{name}-{scheme}", full_page=True)
