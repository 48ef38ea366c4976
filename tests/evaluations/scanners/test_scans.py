"""Scans against the providers' fakes: budgets, stops, failures and deletions."""

import json
from dataclasses import replace

import pytest
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.utils import timezone

from evaluations.agents.shared import retrying
from evaluations.jobs import running
from evaluations.models import Event, Finding, Scan, ScanAnswer, Scanner, Session
from evaluations.runner import shutdown
from evaluations.scanners import answers, editing, job, scans, turn
from evaluations.scanners.amounts import Budget
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.store.hashed_files import IMAGES
from evaluations.studies import enrolment, purging, withdrawal
from tests.support import fake_anthropic as claude
from tests.support.fake_openai import Hang, Status
from tests.support.import_samples import ACTIONS, run
from tests.support.scanning import NO, YES, finds_loops, said, store_model, text_of


@pytest.fixture
def lab(scan_lab):
    scan_lab.plant(4)
    return scan_lab


def found():
    return Finding.objects.filter(source="scanner")


def test_each_yes_becomes_findings_at_its_steps_and_changes_no_outcome(scan_lab, settings):
    settings.DESKCRAFT_SCAN_REQUESTS = 4
    planted = scan_lab.plant(6)
    loops = {session: step for session, (way, step) in planted.failures.items() if way == "loop"}
    before = list(Session.objects.values())
    scan = scan_lab.scan(*[finds_loops] * 6)
    assert (scan.ending, scan.done, scan.in_flight, scan.is_estimated) == ("finished", 6, 0, False)
    assert (scan.tokens, scan.cost) == (6 * 110, pytest.approx(6 * 0.0003))
    assert len(loops) == 3
    cited = {(session, step + later) for session, step in loops.items() for later in (0, 1)}
    assert set(found().values_list("session", "step")) == cited
    for each in found():
        body = json.loads(each.session.events.get(seq=each.seq).body)
        assert (body["number"], each.name, each.author) == (each.step, "loops", None)
    assert list(Session.objects.values()) == before
    assert scan_lab.quote().sessions == []


@pytest.mark.parametrize("spec", ["anthropic:claude-sonnet-5-6", "openai:gpt-5.4", "qwen:Qwen3-VL"])
@pytest.mark.slow
def test_each_provider_gets_the_screens_and_no_tools(scan_lab, cast, stored_files, spec):
    scan_lab.plant(1)
    player = cast(spec)
    where = {"kind": player.kind, "model": player.model, "key_variable": player.variable}
    store_model(player.fake, "other", prompt="Click boldly.", **where)
    editing.change(scan_lab.scanner, model="other", screens="spread")
    player.fake.queue(player.say(YES))
    files = stored_files()
    assert scan_lab.scan().ending == "finished"
    (request,) = player.fake.requests
    assert player.heard.count("base64") == 4
    assert "Image 4 is the last screen." in player.heard
    assert ("tools" in request, "boldly" in player.heard) == (False, False)
    assert (scan_lab.states, player.fake.rejections, stored_files()) == (["yes"], [], files)


def test_a_failed_call_is_no_no_and_only_it_is_asked_again(lab):
    scan = lab.scan(
        NO, Status(500, "Overheated."), said(steps=[99]), "Surely.", said(steps=[]), YES
    )
    assert (scan.ending, lab.states) == ("finished", ["failed", "failed", "no", "yes"])
    down, unusable = ScanAnswer.objects.filter(state="failed").order_by("pk")
    assert "500: Overheated." in down.error
    assert "must be one JSON object" in unusable.error
    assert "A yes must cite a step" in text_of(lab.fake.requests[3])
    assert scan.tokens == 5 * 110
    assert (lab.quote().answered, lab.quote().retried) == (2, 2)
    lab.scan(NO, NO)
    assert (lab.states, len(lab.fake.requests)) == (["no", "no", "no", "yes"], 8)


@pytest.mark.slow
def test_a_model_that_keeps_failing_ends_the_scan_and_its_traces_then_go_last(scan_lab):
    scan_lab.plant(7)
    scan = scan_lab.scan(*[Status(403)] * 5)
    assert (scan.state, scan_lab.states) == ("failed", ["failed"] * 5)
    assert scan.error.startswith("5 calls in a row failed. The last: The key in FAKE_OPENAI")
    scan_lab.scan(NO, NO, *[Status(403)] * 5)
    assert scan_lab.states == ["failed"] * 5 + ["no"] * 2


@pytest.mark.slow
def test_a_missing_key_fails_the_scan_before_anything_is_sent(lab, monkeypatch):
    monkeypatch.delenv(lab.model.key_variable)
    scan = lab.scan()
    assert (scan.state, scan.tokens, lab.states) == ("failed", 0, [])
    assert scan.error.startswith("Set FAKE_OPENAI_API_KEY")


@pytest.mark.slow
def test_too_long_a_request_is_cut_and_lost_screens_and_damage_are_stated(scan_lab):
    first, _ = scan_lab.plant(2).sessions
    editing.change(scan_lab.scanner, screens="spread")
    scan_lab.scan(Status(400, "maximum context length"), NO, agents=["alpha"])
    assert [len(scan_lab.fake.images(each)) for each in scan_lab.fake.requests] == [4, 1]
    assert ScanAnswer.objects.get().unseen == "It was cut further, to fit the model."
    Event.objects.filter(session=first, seq=3).update(body="{")
    for body in Event.objects.filter(kind="screen_observed").values_list("body", flat=True):
        default_storage.delete(IMAGES.path(json.loads(body)["image"]))
    editing.change(scan_lab.scanner, question="Was it lost?")
    scan_lab.scan(NO)
    assert set(answers.visible(None).values_list("state", "error", "unseen")) == {
        ("failed", "Its trace is damaged, so it was not sent.", ""),
        ("no", "", "Storage has lost some of its screens."),
    }


@pytest.mark.parametrize("unit", ["tokens", pytest.param("cost", marks=pytest.mark.slow)])
def test_the_budget_holds_when_cheap_calls_are_followed_by_the_dearest(scan_lab, settings, unit):
    settings.DESKCRAFT_SCAN_REQUESTS = 4
    scan_lab.plant(6)
    cheap = [{"prompt_tokens": 100, "completion_tokens": 10}]
    dear = {"prompt_tokens": 2000, "completion_tokens": 4096}
    scan_lab.fake.recount = lambda usage: cheap.pop() if cheap else dear
    budget = Budget(**{unit: getattr(scan_lab.quote().ceiling * 2.2, unit)})
    scan = scan_lab.scan(*[NO] * 6, budget=budget)
    assert (scan.ending, scan.done, scan.tokens) == ("budget", 3, 110 + 2 * 6096)
    assert budget.covers(turn.spent_by(scan))
    assert scan_lab.quote().expected.tokens > 3 * 2700
    assert (scan_lab.scan().ending, len(scan_lab.fake.requests)) == ("finished", 6)


@pytest.mark.slow
def test_a_server_that_counts_more_than_the_ceiling_raises_it(lab, settings):
    settings.DESKCRAFT_SCAN_REQUESTS = 4
    lab.fake.recount = lambda usage: {"prompt_tokens": 40_000, "completion_tokens": 10}
    scan = lab.scan(*[NO] * 4, budget=Budget(tokens=70_000))
    assert (scan.ending, scan.tokens) == ("budget", 40_010)


@pytest.mark.slow
def test_only_tries_that_are_not_billed_are_repeated_outside_the_budget(lab, monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_BACKOFF_SECONDS", 0)
    lab.model.options = {"retries": 8}
    lab.model.save()
    garbled, ceiling = Status(200, body=b"{"), lab.quote(sample=1).ceiling.tokens
    scan = lab.scan(Status(429), Status(500), garbled, budget=Budget(ceiling + 200), sample=1)
    assert (len(lab.fake.requests), scan.tokens, lab.states) == (3, ceiling, ["failed"])
    assert scans.Progress(scan, None).spending.startswith("Spent at most $")
    scan = lab.scan(garbled, NO, sample=1)
    assert (scan.tokens, lab.states) == (ceiling + 110, ["no"])


@pytest.mark.slow
def test_claude_is_not_asked_again_with_more_room_than_the_budget_knows_of(scan_lab, cast):
    scan_lab.plant(1)
    player = cast("anthropic:claude-sonnet-5-6")
    where = {"kind": player.kind, "model": player.model, "key_variable": player.variable}
    store_model(player.fake, "other", **where)
    editing.change(scan_lab.scanner, model="other")
    cut = claude.Reply(claude.text("{"), stop_reason="max_tokens")
    player.fake.queue(cut, player.say(NO))
    scan_lab.scan()
    assert [each["max_tokens"] for each in player.fake.requests] == [16_000] * 2


@pytest.mark.slow
def test_a_reply_that_ran_out_of_room_says_so_and_is_not_paid_for_again(lab):
    lab.fake.recount = lambda usage: {"prompt_tokens": 100, "completion_tokens": 4096}
    lab.scan("<think>Hmm", sample=1)
    assert ScanAnswer.objects.get().error.startswith("The reply ran out of room at 4,096 tokens.")
    assert (len(lab.fake.requests), lab.fake.rejections) == (1, [])


@pytest.mark.slow
def test_replies_without_counts_are_charged_at_their_ceiling(lab):
    lab.fake.recount = lambda usage: None
    scan = lab.scan(NO, NO, budget=Budget(tokens=int(lab.quote().ceiling.tokens * 2.1)))
    assert (scan.ending, scan.done, scan.is_estimated) == ("budget", 2, True)


@pytest.mark.slow
def test_the_cost_comes_first_and_an_unknown_price_needs_a_budget_in_tokens(lab):
    quote = lab.quote()
    assert quote.expected.cost == pytest.approx((quote.expected.tokens * 2 + 4 * 300 * 8) / 1e6)
    lab.model.input_price = None
    lab.model.save()
    assert (lab.quote().expected.cost, lab.quote().suggested.cost) == (None, None)
    for budget, cause in (
        (Budget(cost=1), "price of reader is unknown"),
        (Budget(), "Give a budget"),
        (Budget(tokens=4096), "too small"),
        (Budget(cost=float("nan")), "above 0"),
    ):
        with pytest.raises(ScannerRefusedError, match=cause):
            lab.start(budget)
    assert lab.fake.requests == []
    scan = lab.scan(*[NO] * 4)
    written = sum(len(text_of(r) + r["messages"][0]["content"]) for r in lab.fake.requests)
    assert (scan.cost, quote.expected.tokens) == (None, pytest.approx(written / 3 + 1200, abs=8))


def test_a_stop_keeps_the_answer_under_way_and_resuming_asks_only_the_rest(lab):
    scan = lab.start()
    with pytest.raises(ScannerRefusedError, match="scanning already"):
        lab.start()
    with pytest.raises(ScannerRefusedError, match="Stop it before"):
        editing.change(lab.scanner, question="Other?")
    lab.fake.queue(*[YES] * 4)
    lab.once(lambda: lab.states == ["asking"], lambda: scans.stop(scan))
    assert (lab.work(scan).ending, lab.states) == ("stopped", ["yes"])
    assert (lab.scan().done, len(lab.fake.requests), found().count()) == (3, 4, 4)


@pytest.mark.slow
def test_a_stop_ends_a_waiting_scan_at_once_and_a_hanging_request_in_time(lab, monkeypatch):
    scans.stop(waiting := lab.start())
    assert lab.work(waiting).ending == "stopped"
    monkeypatch.setattr(turn, "GRACE_SECONDS", 0)
    lab.fake.queue(hang := Hang())
    scan = lab.start()
    lab.once(hang.started.is_set, lambda: scans.stop(scan))
    scan = lab.work(scan)
    assert (scan.ending, scan.is_estimated, lab.states) == ("stopped", True, ["failed"])


def test_after_a_lost_worker_the_request_under_way_is_charged_and_not_repeated(lab):
    def die():
        raise SystemExit

    lab.fake.queue(YES, hang := Hang(), NO, NO)
    lab.once(hang.started.is_set, die)
    with pytest.raises(SystemExit):
        lab.work(scan := lab.start())
    Scan.objects.update(heard_at=timezone.now() - running.LONGEST_SILENCE)
    scan = lab.work(scan)
    assert (scan.ending, scan.done, scan.is_estimated) == ("finished", 4, True)
    assert (lab.states, len(lab.fake.requests)) == (["failed", "no", "no", "yes"], 4)
    assert ScanAnswer.objects.get(state="failed").error == answers.LOST
    assert scan.tokens > 3 * 110 + 300


@pytest.mark.slow
def test_scans_take_turns_on_one_worker_and_leave_it_when_it_shuts_down(lab, monkeypatch):
    monkeypatch.setattr(job, "TURN_SECONDS", 0)
    first = lab.start()
    lab.scanner = editing.create("other", "Other?", "reader", "none")
    second = lab.start(sample=2)
    lab.fake.queue(*[NO] * 6)
    assert (lab.work(second).done, lab.sent) == (0, [first.pk])
    order = []
    while lab.sent:
        order.append(lab.work(Scan(pk=lab.sent.pop())).scanner.name)
        if len(order) == 5:
            monkeypatch.setattr(shutdown, "is_asked", lambda: True)
    assert order == ["loops", "other", "loops", "other", "loops", "loops"]
    first.refresh_from_db()
    assert (first.state, first.done, first.attempts) == ("queued", 3, 0)


@pytest.mark.slow
def test_a_scan_whose_command_has_died_is_not_taken_up_by_a_worker(lab):
    scan = scans.start(lab.quote(), Budget(cost=1), None, by_workers=False)
    assert lab.work(scan).state == "queued"
    Scan.objects.update(created_at=timezone.now() - job.ABANDONED_AFTER)
    assert (lab.work(scan).ending, lab.fake.requests) == ("stopped", [])


@pytest.mark.slow
def test_a_commands_own_workers_take_no_scan(lab, settings):
    settings.DESKCRAFT_FEEDS_STUDIES = False
    assert (lab.scan().state, lab.sent, lab.fake.requests) == ("queued", [], [])


@pytest.mark.slow
def test_answers_to_another_question_or_by_another_model_are_set_aside(lab):
    lab.scan(YES, sample=1)
    question = lab.scanner.question
    editing.change(lab.scanner, question="Other?")
    assert (lab.states, found().count(), len(lab.quote().sessions)) == ([], 0, 4)
    editing.change(lab.scanner, question=question)
    lab.model.name, lab.model.input_price, lab.model.options = "renamed", 3, {"retries": 1}
    lab.model.save()
    assert (lab.states, found().count(), lab.quote().answered) == (["yes"], 1, 1)
    lab.model.model = "reader-70b"
    lab.model.save()
    stale = lab.quote(sample=1)
    assert (stale.outdated, stale.answered, lab.scanner.answered_by) == (True, 0, "chat:reader-8b")
    lab.scan(NO, sample=1)
    assert (lab.states, found().count(), lab.scanner.answered_by) == (["no"], 0, "chat:reader-70b")
    with pytest.raises(ScannerRefusedError, match="just been changed"):
        scans.start(replace(stale, version="older"), Budget(cost=1), None)


@pytest.mark.slow
def test_deleting_the_model_in_mid_scan_ends_it_and_keeps_the_answers(lab):
    lab.once(lambda: lab.states == ["asking"], lab.model.delete)
    scan = lab.scan(YES)
    assert (scan.error, lab.states) == ("Its model, reader, was deleted.", ["yes"])
    with pytest.raises(ScannerRefusedError, match="was deleted"):
        lab.quote()


@pytest.mark.slow
def test_deleting_the_scanner_in_mid_scan_drops_its_request_and_its_findings(lab):
    hang = Hang()
    lab.once(hang.started.is_set, lambda: editing.delete(lab.scanner))
    assert lab.scan(YES, hang) is None
    assert hang.disconnected.wait(30)
    assert (found().count(), ScanAnswer.objects.count(), Scanner.objects.count()) == (0, 0, 0)


@pytest.mark.slow
def test_sessions_that_are_deleted_in_mid_scan_leave_nothing(lab):
    kept = lab.quote().sessions[-1]
    lab.once(lambda: lab.states == ["asking"], Session.objects.exclude(id=kept).delete)
    assert lab.scan(YES, YES).ending == "finished"
    assert list(found().values_list("session", flat=True)) == [kept]


@pytest.mark.slow
def test_a_withdrawn_raters_work_is_not_sent_again_and_its_answers_leave(lab):
    place = lab.planted.study.enrolments.first()
    Session.objects.update(rater=place.rater)
    hang = Hang()
    lab.once(hang.started.is_set, lambda: withdrawal.withdraw(place))
    assert lab.scan(YES, hang).ending == "finished"
    assert (len(lab.fake.requests), answers.visible(None).count()) == (2, 0)
    assert purging.purge(place)
    assert (ScanAnswer.objects.count(), found().count()) == (0, 0)


def test_a_raters_session_is_sent_only_if_their_consent_spoke_of_scanners(lab):
    study, ann = lab.planted.study, User.objects.create_user("ann")
    place = study.enrolments.create(rater=ann, consent_version=1)
    own, branch, outside, researchers = (Session.objects.filter(id=s) for s in lab.planted.sessions)
    own.update(rater=ann)
    branch.update(rater=None, parent=own.get())
    outside.update(rater=ann, study=None)
    researchers.update(rater=User.objects.create_user("rita", is_staff=True))
    assert (lab.quote().sessions, lab.quote().without_consent) == ([researchers.get().id], 3)
    study.state = "running"
    study.save()
    place = enrolment.enrol(study, ann, [], "")
    assert enrolment.SCANNERS_SAID not in enrolment.said_to(place)
    assert lab.quote().without_consent == 3
    enrolment.revise_consent(study, "New words.")
    place.refresh_from_db()
    assert enrolment.SCANNERS_SAID in enrolment.said_to(place)
    enrolment.enrol(study, ann, [], "New words.")
    assert lab.quote().without_consent == 1


def test_a_rater_of_an_ended_study_can_still_allow_scanners(lab, client):
    study, place = lab.planted.study, lab.planted.study.enrolments.first()
    study.enrolments.update(agreed_to_scanners=False)
    assert study.state == "closed"
    Session.objects.update(rater=place.rater)
    client.force_login(place.rater)
    page = f"/studies/{study.name}/consent/"
    assert f"{page}#scanners" in client.get("/studies/").text
    assert (enrolment.SCANNERS_SAID in client.get(page).text, lab.quote().sessions) == (True, [])
    assert "Allow this" not in client.post(page, {"scanners": "allow"}, follow=True).text
    assert (
        lab.quote().without_consent,
        study.enrolments.filter(agreed_to_scanners=True).get(),
    ) == (0, place)


@pytest.mark.slow
def test_an_import_that_corrects_a_trace_drops_its_answer(scan_lab, bring, tmp_path):
    def write(actions):
        for name, content in run(actions=actions).items():
            (path := tmp_path / "runs" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        bring(tmp_path / "runs")

    write(ACTIONS)
    bring("task_id,model,completed\nA01,otter-2,true\n")
    assert scan_lab.quote().without_steps == 1
    scan_lab.scan(YES)
    write(ACTIONS)
    assert (scan_lab.states, found().count()) == (["yes"], 1)
    write(["pyautogui.click(5, 5)", *ACTIONS[1:]])
    assert (scan_lab.states, found().count()) == ([], 0)
