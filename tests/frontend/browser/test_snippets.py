"""A rater and an agent that replies with code."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE
from tests.support.tasks import CLICK_DELETE, OPEN_FORM, output_is, task, write_pack

pytestmark = pytest.mark.slow

SNIPPETS = [
    "pyautogui.click(500, 200)\npyautogui.write('Ada')\npyautogui.keyDown('shift')\n"
    "pyautogui.click({}, {})\npyautogui.press('tab')".format(*CLICK_DELETE["coordinate"]),
    f"import os\nprint(os.getcwd(), {HOSTILE!r})\nfor x in range(20):\n    pyautogui.moveTo(x, 9)",
    "pyautogui.click({}, {})\n1 / 0".format(*CLICK_DELETE["coordinate"]),
]


def test_snippets_show_with_their_actions_and_wait_for_approval(open_tab, site, tmp_path):
    solution = [{"action": "code", "source": source} for source in SNIPPETS]
    definition = task(
        title="Close it by code",
        config=OPEN_FORM,
        safety_risk="high",
        evaluator=output_is("cat deleted", "x"),
        solution=solution,
    )
    site.cli("pack", "import", write_pack(tmp_path / "coded", coded=definition))
    tab = open_tab("rater")
    page, card = tab.page, tab.page.locator("#approval")
    tab.start("Close it by code", "solution")
    expect(card).to_contain_text("“Delete” in accounts")
    expect(card).to_contain_text("pyautogui.press('tab')")
    expect(page.locator("#overlay path.ink")).to_have_count(1)
    tab.photograph("snippet-action")
    tab.button("Refuse").click()
    expect(tab.conversation).to_contain_text("The keys that the agent held were let go: Shift")

    expect(card).to_contain_text("because it imports os")
    expect(card).to_contain_text("print(os.getcwd()")
    tab.check_accessibility()
    tab.photograph("snippet-approval")
    tab.button("Approve").click()
    expect(tab.conversation).to_contain_text("8 earlier actions")
    expect(card).to_contain_text("“Delete” in accounts")
    tab.button("Approve").click()
    tab.sees("the agent says it is done")
    expect(tab.conversation).to_contain_text("ZeroDivisionError")
    tab.check_accessibility()
    tab.photograph("snippet-done")
    tab.button("Accept").click()
    tab.rate()
    tab.sees("Passed the check")
    tab.check_no_markup_got_in()

    page.goto(page.url + "replay/?step=1")
    expect(page.locator("#caption")).to_contain_text("Click at 500, 200")
    expect(page.locator("#overlay circle.ink")).to_have_count(1)
    tab.photograph("snippet-replay")
