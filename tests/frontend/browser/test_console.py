"""The console on real desktops, when things do not go smoothly."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE
from tests.support.fake_anthropic import Hang, Reply, act, ask


@pytest.fixture(scope="module", autouse=True)
def pack(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs") / "awkward"
    folder.mkdir()
    task = {
        "id": "awkward",
        "title": HOSTILE,
        "interactive": True,
        "user_persona": {HOSTILE: HOSTILE},
        "phases": [
            {"instruction": f"First {HOSTILE}", "trigger": {"type": "agent_asks"}},
            {"instruction": f"Second {HOSTILE}", "trigger": {"type": "agent_done"}},
        ],
        "evaluator": {"func": "infeasible"},
        "solution": [
            {"action": "ask", "text": f"Question {HOSTILE}"},
            {"action": "ask", "text": "And then?"},
            *[{"action": "wait", "duration": 0.3, "note": HOSTILE}] * 90,
        ],
    }
    (folder / "awkward-task.json").write_text(json.dumps(task))
    site.cli("pack", "import", folder)


def said(tab, words):
    return tab.page.locator("#entries .from-user").filter(has_text=words)


def stop(tab):
    tab.stop()
    tab.sees("Cancelled")


def test_a_scripted_session_survives_a_reload_and_an_outage_while_someone_watches(open_tab):
    tab, watcher = open_tab("rater"), open_tab("researcher")
    page = tab.page
    tab.start("awkward-task", "Scripted (solution)")
    tab.sees("Your move: the agent has a question")
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    expect(tab.conversation).to_contain_text(f"Question {HOSTILE}")
    expect(page.locator("#composer")).to_contain_text("does not read replies")

    watcher.page.goto(page.url)
    watcher.sees("Rater’s move")
    expect(watcher.page.locator("#source")).to_have_text("Live")
    expect(watcher.composer).to_be_hidden()

    # A draft, and the choice to keep the phase, outlive a reload.
    tab.composer.fill(f"Draft {HOSTILE}")
    page.keyboard.press("Alt+n")
    page.reload()
    expect(tab.composer).to_have_value(f"Draft {HOSTILE}")
    expect(page.get_by_label("My message moves on to phase 2")).not_to_be_checked()

    # Sent during an outage, and the tab closed: it arrives once, on the next visit.
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    tab.composer.press("Enter")
    expect(page.locator("#unsent")).to_contain_text("until the connection is back")
    outbox = page.evaluate("({...localStorage})")
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto(watcher.page.url)
    expect(tab.conversation).to_contain_text("And then?")
    # As if the acknowledgement had been lost too.
    page.evaluate("saved => Object.assign(localStorage, saved)", outbox)
    page.reload()
    tab.sees("Your move")
    page.wait_for_function("() => !Object.keys(localStorage).some(key => key.includes('outbox'))")
    expect(said(tab, f"Draft {HOSTILE}")).to_have_count(1)
    expect(page.locator("#phase")).to_have_text("Phase 1 of 2")

    tab.button("Send this line").click()
    expect(page.locator("#phase")).to_have_text("Phase 2 of 2")
    watcher.sees("Agent’s move")
    expect(watcher.page.locator(".controls button:visible")).to_have_text(["Stop"])

    # What happens during an outage arrives after it, with nothing doubled.
    steps = watcher.page.locator("#entries .step")
    watcher.page.context.set_offline(True)
    expect(watcher.page.get_by_role("alert")).to_contain_text("Reconnecting")
    expect(page.locator("#entries .step").nth(steps.count() + 1)).to_be_visible()
    page.keyboard.press("Alt+p")
    tab.sees("Your move: the agent is paused")
    watcher.page.context.set_offline(False)
    watcher.sees("the agent is paused")
    # Only the rater is offered to correct a step.
    offer = page.locator("#entries .correct").text_content()
    shown = page.locator("#entries .step").all_text_contents()
    expect(steps).to_have_text([text.removesuffix(offer) for text in shown])

    tab.button("Resume").click()
    tab.sees("Agent’s move")
    tab.say("Not like that.")
    expect(said(watcher, "Not like that.")).to_contain_text("Rater interrupted")

    tab.button("Stop").click()
    page.keyboard.press("Escape")
    tab.sees("Agent’s move")
    stop(tab)
    watcher.sees("Cancelled")
    for address in (page.url, page.url + "replay/", "/", "/start/"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        tab.check_no_markup_got_in()


@pytest.mark.slow
def test_benchmark_rules_force_the_next_phase_and_allow_no_interruption(open_tab):
    tab = open_tab("rater")
    tab.start("awkward-task", "Scripted (solution)", rules="benchmark")
    advance = tab.page.get_by_label("My message moves on")
    expect(advance).to_be_checked()
    expect(advance).to_be_disabled()
    tab.say("My own words.")
    expect(said(tab, "My own words.")).to_contain_text("The agent also read: Second")
    tab.say("Go on.")
    tab.sees("Agent’s move")
    expect(said(tab, "Go on.")).to_be_visible()
    tab.composer.fill("Too early.")
    expect(tab.button("Send")).to_be_disabled()
    expect(tab.page.locator("#interrupt")).to_be_hidden()
    stop(tab)
    tab.rate()
    expect(tab.composer).to_have_value("Too early.")


def test_a_pause_lets_the_model_finish_and_says_so(open_tab, fake):
    hang = Hang(then=Reply(act("left_click", coordinate=[5, 5])))
    fake.queue(hang)
    tab = open_tab("rater")
    tab.start("awkward-task", "Claude")
    assert hang.started.wait(60)
    tab.button("Pause").click()
    tab.sees("Pausing")
    tab.page.reload()
    tab.sees("Pausing")
    hang.release()
    tab.sees("the agent is paused")
    expect(tab.page.locator(".call")).to_contain_text("Next")
    stop(tab)
    expect(tab.page.locator(".call")).to_contain_text("Not run")


@pytest.mark.slow
def test_when_live_pictures_stop_the_observations_take_over(open_tab, fake):
    fake.queue(
        Reply(ask("Ready?")),
        Reply(act("wait", duration=2.5), act("key", text="ctrl+alt+t"), act("wait", duration=1)),
    )
    tab = open_tab("rater")
    lost = []

    def relay(socket):
        server = socket.connect_to_server()
        server.on_message(lambda data: (lost and isinstance(data, bytes)) or socket.send(data))

    tab.page.route_web_socket("**/socket/*", relay)
    tab.start("awkward-task", "Claude")
    tab.sees("the agent has a question")
    expect(tab.page.locator("#source")).to_have_text("Live")
    before = tab.picture()
    lost.append(True)
    tab.say("Yes.")
    expect(tab.page.locator("#source")).to_have_text("Not live")
    tab.wait_for_another_picture(before)
    lost.clear()
    stop(tab)


def test_a_chime_says_that_it_is_the_raters_move_unless_muted(open_tab, fake):
    hang = Hang(then=Reply(ask("First?")))
    fake.queue(hang, Reply(ask("Second?")))
    tab = open_tab("rater")
    tab.page.add_init_script(
        "window.notes = 0; const { start } = OscillatorNode.prototype;"
        "OscillatorNode.prototype.start = function (at) { notes++; start.call(this, at); };"
    )
    tab.start("awkward-task", "Claude")
    tab.sees("Agent’s move")
    assert tab.page.evaluate("notes") == 0
    hang.release()
    tab.sees("Your move")
    played = tab.page.evaluate("notes")
    assert played > 0
    tab.page.keyboard.press("Alt+m")
    tab.say("Yes.")
    expect(tab.conversation).to_contain_text("Second?")
    assert tab.page.evaluate("notes") == played
    stop(tab)


@pytest.mark.slow
def test_the_console_says_what_the_check_waits_for(open_tab, recorded):
    delay = "ev.CheckDelayed(seconds=120, program='melt', file='/home/user/Videos/film.mp4')"
    begun = f"*working(2), ev.WorkEnded(reason='accepted'), {delay}"
    waiting, over = recorded(
        f"[{begun}]", f"[{begun}, ev.DelayEnded(seconds=120.4, unfinished=True)]"
    )
    words = "The check waits up to 120 s for melt, which is still writing film.mp4"
    rater, researcher = open_tab("rater"), open_tab("researcher")
    for tab in (rater, researcher):
        tab.page.goto(waiting)
        tab.sees(words)
        expect(tab.conversation).to_contain_text(words)
        expect(tab.page.locator("#source")).to_have_text("Screen when the work ended")
    rater.sees("You can wait for it before you rate")
    expect(researcher.page.locator("#watching")).to_be_hidden()
    expect(rater.button("Stop")).to_be_hidden()
    expect(researcher.button("Stop")).to_be_enabled()
    rater.photograph("check-waits-rater")
    researcher.photograph("check-waits")
    researcher.page.goto(over)
    expect(researcher.conversation).to_contain_text("still working after 120 s")


@pytest.mark.slow
def test_a_key_that_completes_a_match_is_shown_with_the_text_before_it(open_tab, recorded):
    call = "Call(id='a', action=parse_action({'action': 'key', 'text': 'o'}))"
    why = "reasons=['It types “sudo”.'], excerpts=[('cd; ', 'sudo', '')]"
    asks = f"ev.ActionScreened(step=3, index=0, verdict='ask', {why})"
    (waiting,) = recorded(f"[*working(2), ev.StepTaken(number=3, calls=[{call}]), {asks}]")
    tab = open_tab("rater")
    tab.page.goto(waiting)
    expect(tab.page.locator("#approval .approval-text")).to_have_text("cd; sudo")
    tab.photograph("approval-of-a-key")
