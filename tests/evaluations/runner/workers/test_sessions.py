"""Sessions on real Redis, Celery and desktops."""

import io

import pytest
from PIL import Image, ImageChops

from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.turns import turns_of
from evaluations.store import pubsub, traces
from evaluations.store.hashed_files import IMAGES
from tests.support.desktops.probing import launching
from tests.support.fake_anthropic import FakeAnthropic, Reply, act, text
from tests.support.installation import wait_for
from tests.support.screen_packets import read_packets
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task

pytestmark = pytest.mark.usefixtures("site")

ASK = {"action": "ask", "text": "Which?"}
LONG_WAIT = {"action": "wait", "duration": 300}
MOVE = {"action": "mouse_move", "coordinate": [500, 400]}
SAVE = {"action": "key", "text": "ctrl+s"}


def test_question_feedback_and_acceptance(start):
    live = start([ASK, MOVE])
    live.until("question")
    live.send("message", "The first")
    live.until("turn_ended")
    live.send("message", "Once more")
    live.until("turn_ended", 2)
    live.send("accept")
    assert (live.end().outcome, live.end().end_reason) == ("passed", "accepted")
    said = live.events("user_message")
    assert [each.purpose for each in said] == ["instruction", "answer", "feedback"]
    assert said[1].actor == f"rater:{live.session.rater.pseudonym.name}"
    row, summary = live.row, traces.summary(live.state)
    assert {name: getattr(row, name) for name in summary} == summary


def test_an_interruption_cuts_a_wait_and_holds_the_agent(start):
    live = start([LONG_WAIT, MOVE])
    live.until("action_started")
    live.send("interrupt")
    live.until("interrupted")
    assert live.until("action_finished").status == "cut_short"
    live.send("message", "Go on")
    spoke = live.until("user_message", 2)
    assert live.until("action_started", 2).seq > spoke.seq


@pytest.mark.slow
def test_typing_that_was_cut_short_goes_on_where_it_stopped(start):
    text = "".join(f"line {number} é好\n" for number in range(400))
    check = output_is(f"cat {NOTE}", text)
    live = start([{"action": "type", "text": text}, SAVE], task(config=OPEN_NOTE, evaluator=check))
    live.until("action_started")
    live.send("message", "Careful")
    cut = live.until("action_finished")
    assert cut.status == "cut_short"
    assert cut.typed < len(text)
    live.until("turn_ended")
    live.send("accept")
    assert live.end().outcome == "passed"


def test_a_pause_lets_the_action_finish_and_starts_no_other(start):
    live = start([{"action": "wait", "duration": 3}, MOVE])
    live.until("action_started")
    live.send("pause")
    live.until("paused")
    assert live.until("action_finished").status == "ok"
    live.send("resume")
    assert live.until("action_started", 2).seq > live.until("resumed").seq


@pytest.mark.parametrize("during", ["setup", "action"])
def test_stop_cancels_at_once(start, during):
    sleep = [{"type": "sleep", "parameters": {"seconds": 200}}] if during == "setup" else []
    live = start([LONG_WAIT], task(config=sleep))
    wait_for(lambda: live.row.desktop_name if sleep else live.events("action_started"), during)
    live.send("stop")
    assert (live.end().outcome, live.end().score) == ("cancelled", None)


def test_a_silent_rater_ends_the_session_as_an_error(start):
    end = start([ASK], reply_seconds=1).end()
    assert (end.outcome, end.blame, end.end_reason) == ("error", "rater", "rater_timeout")


def test_the_time_limit_cuts_a_wait_and_the_work_is_checked(start):
    end = start([LONG_WAIT], rater=False, working_seconds=4).end()
    assert (end.outcome, end.end_reason) == ("passed", "time_limit")


def test_an_impossible_action_goes_back_as_an_error(start):
    script = [{"action": "key", "text": "ctrl+nokey"}, {**MOVE, "coordinate": [5000, 1]}]
    live = start(script, rater=False)
    assert live.end().outcome == "passed"
    first, second = live.events("action_finished")
    assert (first.status, second.status) == ("failed", "failed")
    assert "nokey" in first.text


def test_a_failed_setup_is_an_error_with_its_cause(start):
    launch = [{"type": "launch", "parameters": {"command": ["no-such-program"]}}]
    end = start([], task(config=launch)).end()
    assert (end.outcome, end.score, end.blame) == ("error", None, "task")
    assert "no-such-program" in end.cause


def test_a_check_that_cannot_run_is_an_error_and_not_a_zero(start):
    check = output_is("", "")
    check["result"] = {"type": "vm_command_line", "command": ["no-such-program"]}
    end = start([], task(evaluator=check), rater=False).end()
    assert (end.outcome, end.score, end.end_reason) == ("error", None, "check_error")
    assert "no-such-program" in end.cause


def test_a_worker_without_the_key_says_so(start):
    with FakeAnthropic() as fake:
        keyed = {"url": fake.url, "key_variable": "ANTHROPIC_API_KEY"}
        end = start(AgentConfig(kind="anthropic", model="claude-sonnet-5-6", **keyed)).end()
    assert (end.outcome, end.blame) == ("error", "infrastructure")
    assert "ANTHROPIC_API_KEY" in end.cause


@pytest.mark.slow
def test_a_fixed_pause_replaces_settling_and_is_not_the_agents_time(start):
    live = start([MOVE], rater=False, pause=1.5, working_seconds=2.9)
    assert live.end().end_reason == "accepted"
    assert min(seen.waited for seen in live.events("screen_observed")) >= 1.5


@pytest.mark.slow
def test_the_next_action_of_a_batch_waits_for_a_late_repaint(start):
    clicks = [act("left_click", coordinate=[300 + 30 * n, 300]) for n in range(7)]
    batch = Reply(act("left_click", coordinate=[250, 700]), act("mouse_move", coordinate=[9, 9]))
    with FakeAnthropic() as fake:
        fake.api_key = "none"
        fake.queue(*map(Reply, clicks), batch, Reply(text("Done.")))
        agent = AgentConfig(kind="anthropic", model="claude-sonnet-5-6", url=fake.url)
        live = start(agent, task(config=launching("timer")), rater=False)
        assert live.end().outcome == "passed"
    between = Image.open(io.BytesIO(IMAGES.get(live.events("screen_observed")[-2].image)))
    assert between.getpixel((150, 150))[2] == 250


@pytest.mark.slow
def test_a_script_waits_for_a_late_repaint_however_often_none_came(start):
    points = [*([300 + 30 * n, 300] for n in range(8)), [250, 700]]
    script = [{"action": "left_click", "coordinate": point} for point in points]
    live = start(script, task(config=launching("timer")), rater=False)
    live.end()
    seen = live.events("screen_observed")
    assert not any(each.retaken for each in seen)
    assert Image.open(io.BytesIO(IMAGES.get(seen[9].image))).getpixel((150, 150))[2] == 250


@pytest.mark.slow
def test_a_reply_to_a_screen_that_missed_a_late_repaint_is_taken_back(start):
    points = [*([300 + 30 * n, 300] for n in range(8)), [250, 700], [50, 700], [50, 700]]
    with FakeAnthropic() as fake:
        fake.api_key = "none"
        clicks = [Reply(act("left_click", coordinate=point)) for point in points]
        fake.queue(*clicks, Reply(text("Done.")))
        agent = AgentConfig(kind="anthropic", model="claude-sonnet-5-6", url=fake.url)
        live = start(agent, task(config=launching("timer")), rater=False)
        live.end()
    events = list(traces.read_events(live.id))
    [retaken] = [each for each in live.events("screen_observed") if each.retaken]
    assert events[retaken.seq].kind == "step_abandoned"
    assert (live.state.actions, live.state.steps) == (10, 11)
    *_, first, second, last = turns_of(events, live.state.plan, with_screens=True)
    assert first.results[0].screen == second.before == retaken.image
    screens = (Image.open(io.BytesIO(IMAGES.get(each.before))) for each in (second, last))
    assert [screen.getpixel((150, 150))[2] for screen in screens] == [250, 50]


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_session_of_300_steps(start):
    script = [{**MOVE, "coordinate": [100 + step, 300]} for step in range(400)]
    live = start(script, rater=False, steps=300, pause=0)
    end = live.end(seconds=280)
    assert (end.outcome, end.end_reason) == ("passed", "step_limit")
    assert (live.row.steps, live.row.actions) == (300, 300)


def test_the_stream_and_the_clip_show_what_the_desktop_did(start):
    count = {"action": "type", "text": "for n in $(seq 8); do echo $n; sleep 0.2; done\n"}
    terminal = {"action": "key", "text": "ctrl+alt+t"}
    live = start([ASK, terminal, count], pause=3)
    live.until("question")
    stream = pubsub.client().pubsub(ignore_subscribe_messages=True)
    stream.subscribe(pubsub.screen_channel(live.id))
    stream.get_message(timeout=5)
    pubsub.publish(pubsub.runner_channel(live.id), pubsub.KEYFRAME_WANTED)
    live.send("message", "Go")
    live.until("turn_ended")

    packets = []
    while message := stream.get_message(timeout=0.2):
        packets += read_packets(message["data"])
    stream.close()
    first = packets[0].number
    assert [packet.number for packet in packets] == list(range(first, first + len(packets)))
    assert any(packet.keyframe for packet in packets)
    canvas = Image.new("RGB", (1024, 768))
    for tile in (tile for packet in packets for tile in packet.tiles):
        canvas.paste(Image.open(io.BytesIO(tile.data)), (tile.x, tile.y))
    last = live.events("screen_observed")[-1]
    stored = Image.open(io.BytesIO(IMAGES.get(last.image))).convert("RGB")
    far_off = ImageChops.difference(canvas, stored).convert("L").histogram()[64:]
    assert sum(far_off) < 400, "more than a caret differs"
    assert len(list(read_packets(IMAGES.get(last.motion)))) >= 3
