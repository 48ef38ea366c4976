"""Pages over stored sessions that no worker touches."""

import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from evaluations.store.screen_packets import Packet, Tile
from tests.support.browser import HOSTILE
from tests.support.sessions.recorded import COLOURS
from vmcontrol.interfaces import Patch


@pytest.fixture(scope="module")
def consoles(recorded):
    traces = {
        "asking": "asking()",
        "typing": "asking()",
        "failed": f"working(4, {HOSTILE!r}) + [milestones('secret-goal')]"
        f" + failed_check({HOSTILE!r}, 'nothing like it')",
        "cut": "cut_short()",
        "broken": f"[ev.failure('setup_failed', 'task', {HOSTILE!r})]",
    }
    return dict(zip(traces, recorded(*traces.values()), strict=True))


def test_the_plain_pages_are_accessible(open_tab, consoles):
    tab = open_tab()
    tab.page.goto("/sign-in/spent/")
    tab.check_accessibility()
    tab.sign_in("researcher")
    for address in ("/", "/start/", "/nowhere/"):
        tab.page.goto(address)
        tab.check_accessibility()


@pytest.mark.parametrize("name", ["rater", "researcher"])
def test_the_sites_bar_and_each_status_fit_a_phone(name, open_tab, consoles):
    tab = open_tab(name)
    tab.page.set_viewport_size({"width": 375, "height": 900})
    tab.photograph(f"phone-{name}")
    if name == "researcher":
        tab.page.get_by_text("More", exact=True).click()
    for control in tab.page.locator(".tabs a, .topbar button").all():
        expect(control).to_be_in_viewport(ratio=1)
    right_edges = "(all) => all.map((each) => each.getBoundingClientRect().right)"
    card, *statuses = tab.page.locator(".card, .badge").evaluate_all(right_edges)
    assert max(statuses) < card
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_browser_runs_no_script_that_was_put_into_a_page(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site.url}/sign-in/")
        with page.expect_console_message(lambda line: "Content Security Policy" in line.text):
            page.evaluate(f"document.body.insertAdjacentHTML('beforeend', {HOSTILE!r})")
        assert page.title() != "1"


def test_a_rating_draft_survives_an_expired_sign_in_and_then_the_verdict_shows(open_tab, consoles):
    tab = open_tab("rater")
    page = tab.page
    page.goto(consoles["failed"])
    tab.wait_for_colour(COLOURS[4 % 3])
    page.get_by_label("Anything else").fill(HOSTILE)
    tab.check_accessibility()
    assert "secret-goal" not in page.content()
    page.context.clear_cookies()
    tab.rate()
    page.locator("#rating").get_by_role("link", name="Sign in again").click()
    tab.sign_in("rater")
    expect(page.get_by_label("Anything else")).to_have_value(HOSTILE)
    tab.button("Submit rating").click()
    tab.sees("Failed the check")
    tab.sees("accepted after 4 steps, but the task’s automatic check failed")
    cells = page.locator("#verdict").get_by_role("cell")
    expect(cells).to_contain_text(["Failed", "exact_match", HOSTILE, "nothing like it"])
    expect(page.locator("#rated")).to_contain_text(HOSTILE)
    expect(page.locator("#verdict")).to_contain_text("50% complete")
    with page.expect_download() as download:
        page.get_by_role("link", name="secret.txt").click()
    assert download.value.path().read_bytes() == b"abc"
    expect(page.locator("#research")).to_be_hidden()
    tab.check_no_markup_got_in()
    tab.check_accessibility()
    page.get_by_role("tab", name="Screen").click()
    tab.wait_for_colour(COLOURS[4 % 3])
    assert page.locator("#screen").bounding_box()["width"] > 800
    page.get_by_role("link", name="Replay").click()
    page.locator("#markers [data-marker=milestone]").click()
    expect(page.locator("#entries [aria-current]")).to_have_text("Milestone: secret-goal")


@pytest.mark.slow
def test_a_message_draft_survives_an_expired_sign_in(open_tab, consoles):
    tab = open_tab("rater")
    tab.page.goto(consoles["asking"])
    tab.composer.fill("Half a thought")
    other = tab.page.context.new_page()
    other.goto("/")
    other.get_by_role("button", name="Sign out").click()
    tab.page.get_by_role("link", name="Sign in again").click()
    tab.sign_in("rater")
    expect(tab.composer).to_have_value("Half a thought")


def test_an_error_shows_its_cause_and_a_refused_message_returns(open_tab, consoles):
    tab = open_tab("rater")
    tab.page.goto(consoles["broken"])
    tab.sees("The task could not be set up")
    expect(tab.page.locator("#verdict")).to_contain_text(HOSTILE)
    expect(tab.page.locator("#rating")).to_be_hidden()
    scope = tab.page.locator("main").get_attribute("data-scope")
    late = json.dumps([{"id": "late", "kind": "message", "text": "Too late", "seen_seq": 1}])
    tab.page.evaluate("([k, v]) => localStorage.setItem(k, v)", [f"deskcraft:outbox:{scope}", late])
    tab.page.reload()
    expect(tab.page.get_by_role("alert")).to_have_text("Not sent. The session has ended.")
    expect(tab.composer).to_have_value("Too late")
    tab.page.goto(consoles["broken"] + "replay/")
    expect(tab.page.locator("#placeholder")).to_have_text("No screen was recorded.")


def test_a_picture_that_comes_just_as_the_setup_fails_leaves_no_promise_of_a_desktop(
    open_tab, consoles
):
    tab = open_tab("rater")
    tile = Tile.encode(Patch(x=0, y=0, image=Image.new("RGB", (1920, 1080))))

    def relay(socket):
        server = socket.connect_to_server()

        def pass_on(data):
            early = json.loads(data)
            early["status"] |= {"stage": "preparing", "end": None}
            socket.send(json.dumps({**early, "events": []}))
            socket.send(Packet(0, (tile,), keyframe=True).to_bytes())
            socket.send(data)
            server.on_message(socket.send)

        server.on_message(pass_on)

    # The picture is still being decoded when the end comes.
    tab.page.add_init_script("createImageBitmap = () => new Promise(() => {})")
    tab.page.route_web_socket("**/socket/*", relay)
    tab.page.goto(consoles["broken"])
    tab.page.get_by_role("tab", name="Screen").click()
    expect(tab.page.locator("#placeholder")).to_contain_text("ended before the agent saw a screen")
    expect(tab.page.locator("#source")).to_be_empty()


def test_after_a_long_outage_the_console_says_that_it_does_not_know(open_tab, consoles):
    tab = open_tab("rater")
    tab.page.clock.install()
    tab.page.goto(consoles["asking"])
    tab.sees("Your move")
    tab.composer.fill("Half a thought")
    tab.page.context.set_offline(True)
    expect(tab.page.get_by_role("alert")).to_contain_text("Reconnecting")
    tab.page.clock.fast_forward(20_000)
    tab.sees("The server cannot be reached")
    tab.sees("state is unknown")
    expect(tab.page.get_by_role("timer")).to_be_hidden()
    expect(tab.button("Stop")).to_be_hidden()
    expect(tab.button("Send")).to_be_disabled()
    tab.page.context.set_offline(False)
    tab.sees("Your move")
    expect(tab.button("Send")).to_be_enabled()


def test_an_interruption_is_one_entry_and_says_once_what_it_cut(open_tab, consoles):
    tab = open_tab("rater")
    tab.page.goto(consoles["cut"])
    expect(tab.page.locator(".call")).to_have_text(
        ["Wait 60 s Cut short", "Type helloCut shortAfter 2 of 5 characters."]
    )
    expect(tab.page.locator("#entries .from-user")).to_have_count(2)
    expect(tab.page.locator("#entries .note")).to_have_text(["Interrupted"])


def test_enter_sends_only_a_finished_message_of_a_fitting_length(open_tab, consoles):
    tab = open_tab("rater")
    tab.page.goto(consoles["typing"])
    tab.wait_for_colour(COLOURS[0])
    expect(tab.page.locator("#source")).to_have_text("Not live")
    tab.composer.fill("x" * 10_001)
    tab.composer.press("Enter")
    expect(tab.page.locator("#composer-hint")).to_contain_text("Too long by 1")
    tab.composer.fill("你好")
    tab.composer.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    tab.composer.press("Shift+Enter")
    tab.composer.press_sequentially("/?")
    expect(tab.composer).to_have_value("你好\n/?")
    tab.composer.press("Enter")
    expect(tab.page.locator("#unsent .speaker")).to_have_text("You · sent")
    expect(tab.page.locator("#unsent .bubble")).to_have_text("你好\n/?")


@pytest.mark.slow
def test_the_task_that_starts_is_one_that_the_filter_shows(open_tab, site, tmp_path):
    for number in range(500):
        task = {
            "id": str(number),
            "instruction": f"Chore {number}.",
            "evaluator": {"func": "infeasible"},
        }
        domain = tmp_path / f"room{number % 10}"
        domain.mkdir(exist_ok=True)
        if number == 7:
            task["evaluator"] = {"func": "no_such_metric"}
        (domain / f"chore-{number}.json").write_text(json.dumps(task))
    site.cli("pack", "import", tmp_path)
    tab = open_tab("rater")
    tab.page.goto("/start/")
    expect(tab.page.locator("[name=task]").first).to_be_checked()
    expect(tab.button("Start session")).to_be_in_viewport()
    # No task hides inside a box that looks complete, and Start stays at hand down the page.
    assert tab.page.locator(".task-list").evaluate("box => box.scrollHeight <= box.clientHeight")
    tab.page.get_by_role("radio", name="Chore 99.").check()
    expect(tab.button("Start session")).to_be_in_viewport()
    tab.page.get_by_label("Domain").select_option(label="room7 (50)")
    expect(tab.page.locator(".task-list .choice:visible")).to_have_count(49)
    tab.page.get_by_role("link", name="1 cannot run").click()
    expect(tab.page.get_by_text("no_such_metric")).to_be_in_viewport()
    tab.page.get_by_label("Filter tasks").fill("chore-437")
    expect(tab.page.locator(".task-list .choice:visible")).to_have_count(1)
    expect(tab.page.get_by_role("radio", name="Chore 437.")).to_be_checked()
    expect(tab.page.get_by_role("radio", name="Scripted (solution)")).to_be_disabled()
    tab.page.get_by_label("Filter tasks").fill("no such task")
    expect(tab.button("Start session")).to_be_disabled()
