"""What a model, a plug-in or a remote agent does to its trial, with this process as the host."""

import pytest

from deskcraft.cli.common import Refused
from deskcraft.launcher.remote_site import serving
from deskcraft.serving.client import Client
from evaluations.agents import registry
from evaluations.catalog import library
from evaluations.models import Session
from evaluations.sessions import control, trials
from evaluations.sessions.remote import tokens
from evaluations.sessions.stored_files import free
from evaluations.sessions.trace_writer import TraceWriter
from tests.support import fake_anthropic as claude
from tests.support.agents.fake_models import CLAUDE, QWEN
from tests.support.fake_openai import Status
from tests.support.sessions.live import Live, next_turn
from tests.support.sessions.local_host import work

CLICK = {"action": "left_click", "coordinate": [70, 42]}
DONE = {"action": "done", "text": "Done."}
CRASHING = """
class Agent:
    def decide(self, prompt, cancel):
        return "what the model said".split("(")[1]

def create(config):
    return Agent()
"""


@pytest.fixture
def model(request):
    return request.getfixturevalue("cast")(QWEN, (1024, 768))


def trial_of(live):
    (trial,) = trials.trials_of(Session.objects.filter(id=live.id)).values()
    return trial.result, trial.is_tried_again


def test_a_plug_in_that_crashes_has_a_miss(start, tmp_path, monkeypatch):
    info = tmp_path / "crashing-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: crashing\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[deskcraft.agents]\ncrashing = crashing\n")
    (tmp_path / "crashing.py").write_text(CRASHING)
    monkeypatch.syspath_prepend(tmp_path)
    live = start(registry.parse_spec("crashing"), rater=False)
    work().join()
    assert (live.end().blame, trial_of(live)) == ("unknown", ("failed", False))
    assert "IndexError" in live.end().cause


@pytest.mark.parametrize(("status", "trial"), [(400, ("failed", False)), (401, (None, True))])
def test_only_the_providers_own_failure_is_tried_again(start, model, status, trial):
    model.play(CLICK)
    model.fake.queue(Status(status))
    live = start(model.config(), rater=False)
    work().join()
    assert (live.end().end_reason, trial_of(live)) == ("agent_error", trial)


@pytest.mark.parametrize(
    ("limits", "reason", "result"),
    [({}, "accepted", "passed"), ({"tokens": 10**6}, "usage_unreported", None)],
)
def test_unreported_usage_is_unknown_and_no_miss(start, model, limits, reason, result):
    model.fake.recount = lambda usage: None
    model.play(CLICK, DONE)
    live = start(model.config(), rater=False, **limits)
    work().join()
    assert (live.end().end_reason, trial_of(live)[0]) == (reason, result)
    assert (live.row.unmeasured, live.row.cost) == (["tokens"], None)


@pytest.mark.slow
def test_a_simulated_user_whose_turn_never_ends_is_no_miss_of_the_agents(start, request):
    user = request.getfixturevalue("cast")(CLAUDE)
    user.fake.queue(*[claude.Reply(claude.text("Hm."), stop_reason="pause_turn")] * 6)
    task = library.ensure_starter().tasks.get(key__contains="team-lunch")
    agent = registry.parse_spec("noop")
    plan = control.plan_session(task, agent, with_rater=False, user_model=user.config())
    live = Live(control.start_session(task, plan, None))
    work().join()
    assert (live.end().end_reason, trial_of(live)) == ("user_error", (None, True))


def test_a_remote_agent_cannot_end_its_session_by_withholding_usage(start):
    live = start("remote", rater=False, tokens=10**6)
    worker = work()
    with serving() as site:
        client = Client(tokens.address(site, live.id), tokens.token_for(live.id))
        first = {"observation": next_turn(client)["observation"], "actions": [CLICK]}
        client.send(first | {"usage": {"input_tokens": 70}})
        last = {"observation": next_turn(client)["observation"], "actions": [DONE]}
        for usage in (None, {}, {"unreported": 1}, {"cut_off": 1}):
            with pytest.raises(Refused, match="usage"):
                client.send(last | {"usage": usage})
        client.send(last | {"usage": {"input_tokens": 0}})
    worker.join()
    assert (live.end().outcome, live.row.tokens, live.row.usage_is_partial) == ("passed", 70, False)


def test_images_made_for_a_step_that_failed_go_with_the_session(stored_files, start, model):
    model.play({"action": "ask", "text": "Where?"})
    model.fake.queue(Status(401))
    live = start(model.config())
    worker = work()
    live.until("question")
    live.send("message", "Here.", mark={"box": [5, 5, 5, 5], "screen": [1024, 768]})
    worker.join()
    assert live.end().end_reason == "agent_error"
    assert live.events("images_stored")
    assert free(Session.objects.all())
    assert [path for path in stored_files() if "images" in path.parts] == []


@pytest.mark.parametrize(("kind", "folder"), [("step", "exchanges"), ("screen_observed", "images")])
def test_a_file_whose_event_was_never_stored_goes_with_the_session(
    stored_files, start, model, monkeypatch, kind, folder
):
    def append(trace, *events):
        if any(event.kind == kind for event in events):
            raise MemoryError
        really_append(trace, *events)

    really_append = TraceWriter.append
    monkeypatch.setattr(TraceWriter, "append", append)
    model.play(DONE)
    live = start(model.config())
    work().join()
    assert live.end().end_reason == "internal_error"
    assert any(folder in path.parts for path in stored_files())
    assert free(Session.objects.all())
    assert [path for path in stored_files() if "packs" not in path.parts] == []
