"""The authors' figures beside ours, and the statement that goes with them."""

import json

import pytest

from evaluations.analysis.report import TABLES, report
from evaluations.analysis.table_text import FORMATS, as_text
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.catalog import library
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.imports.batch import Options
from evaluations.imports.importing import at_path, run_import
from evaluations.models import Event, Pack, Session, Study
from evaluations.protocol import events as ev
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Limits
from evaluations.release import release
from evaluations.store import traces
from evaluations.studies import launch
from tests.support.runs import design_of, started
from tests.support.sessions.recorded import check_again, record
from tests.support.tasks import task, write_pack

pytestmark = pytest.mark.django_db

IMAGE = {"image": "benchmarks", "build": "one", "blender": "5.2.2", "vscode": "code-server 4.114.0"}
TWO_PHASES = {"interactive": True, "phases": [{"instruction": "A."}, {"instruction": "B."}]}
NO_FILE = {"type": "upload_file", "parameters": {"files": [{"local_path": "x", "path": "/tmp/x"}]}}


def scored(score, reason="done"):
    outcome = "passed" if score == 1 else "failed"
    return [
        ev.CheckFinished(score=score),
        ev.SessionEnded(outcome=outcome, score=score, end_reason=reason),
    ]


def broken_check(blame, *lenient, conjunction="and"):
    items = [
        ev.CheckItem(metric="m", subject="s", score=None, error="!", lenient_score=each)
        for each in lenient
    ]
    score = 0 if blame == "agent" else None
    verdict = ev.CheckFinished(score=score, blame=blame, items=items, conjunction=conjunction)
    return [verdict, ev.failure("check_error", blame, "!")]


def pack_of(folder, layout="evaluation_examples/ubuntu_examples", **domains):
    for domain, tasks in domains.items():
        write_pack(folder / layout / domain, **tasks)
    (folder / "README.md").write_text("With it, this folder is the pack's root.")
    return library.import_pack(folder, name="public")


def run_of(pack, keys=None, **design):
    tasks = [each for each in pack.tasks.all() if not keys or each.key in keys]
    return started(design_of(tasks=tasks, **{"rules": "benchmark"} | design))


def play(run, key, ending, desktop=IMAGE, repeat=1):
    session = launch.start_attempt(run.assignments.get(task__key=key, repeat=repeat), None)
    events = traces.stamp([ev.DesktopReady(desktop=desktop), *ending], after=1)
    traces.insert(session.id, events)
    summary = traces.summary(fold(traces.read_events(session.id)))
    Session.objects.filter(id=session.id).update(**summary)
    session.refresh_from_db()
    return session


def entries(**scope):
    return json.loads(json.dumps(report(Results(Scope(**scope)), "agent", ["paper"])))["paper"]


def reasons(entry):
    return {e["text"]: e["tasks"] for e in entry["coverage"]["without_result"]}


@pytest.fixture
def one_task(tmp_path):
    return pack_of(tmp_path, os={"a": task()})


@pytest.mark.parametrize(
    ("ending", "theirs", "ours"),
    [
        (scored(0.25), 0.25, 0),
        (scored(0.5, "step_limit"), 0.5, 0),
        ([ev.failure("agent_error", "agent", "It raised.")], None, 0),
        ([ev.failure("desktop_lost", "unknown", "Gone.")], None, 0),
        ([ev.failure("agent_error", "provider", "529")], None, None),
        (broken_check("agent", None), 0, 0),
        (broken_check("unknown", None), None, 0),
        (broken_check("unknown", 0, None), 0, 0),
        (broken_check("unknown", None, 0), None, 0),
        (broken_check("unknown", 0, 0.5, conjunction="or"), 0.5, 0),
        (broken_check("unknown", 1), 1, 0),
        (broken_check("task", 0), 0, None),
        ([ev.failure("setup_failed", "task", "No file.")], None, None),
        ([ev.failure("worker_lost", "infrastructure", "Gone.")], None, None),
        ([ev.SessionEnded(outcome="cancelled", end_reason="stopped")], None, None),
        ([ev.SessionEnded(outcome="cancelled", end_reason="agent_failing")], 0, 0),
    ],
)
def test_what_their_harness_would_score_or_leave_out(one_task, tmp_path, ending, theirs, ours):
    def figures():
        (entry,) = entries()
        return tuple(entry["all"][name] for name in ("mean_score", "success_rate", "left_out"))

    play(run := run_of(one_task), "a", ending)
    assert figures() == (theirs, ours, theirs is None)

    write_export("osworld", Selection(), out := tmp_path / "export")
    written = [float(each.read_text()) for each in out.rglob("result.txt")]
    assert written == ([] if theirs is None else [theirs])

    Session.objects.all().delete()
    run.delete()
    assert run_import(at_path(out), Options()).problems == []
    assert figures() == (theirs, ours, theirs is None)


def test_figures_by_split_domain_and_level_with_repeats_retries_and_later_checks(tmp_path):
    calc = {"L1_a": task(), "L2_b": task(), "talk": task(**TWO_PHASES)}
    run = run_of(pack_of(tmp_path, calc=calc, os={"L1_c": task()}), repeats=2)
    play(run, "L1_a", [ev.failure("agent_error", "provider", "529")])
    play(run, "L1_a", scored(1))
    play(run, "L1_a", scored(0.5), repeat=2)
    check_again(play(run, "L2_b", scored(0)), 1)
    play(run, "L2_b", [ev.failure("agent_error", "agent", "It raised.")], repeat=2)
    play(run, "L1_c", scored(0.25))
    play(run, "talk", scored(0.4))
    (entry,) = entries()
    standard = entry["standard"]
    assert standard["mean_score"] == pytest.approx((0.75 + 1 + 0.25) / 3)
    assert standard["mean_score_with_crashes"] == pytest.approx(2.75 / 5)
    counts = [standard[name] for name in ("scored_tasks", "left_out", "passed", "no_result")]
    assert counts == [3, 2, 2, 1]
    assert standard["success_bounds"] == [2 / 6, 3 / 6]
    means = {
        name: figures["mean_score"]
        for kind in ("domains", "levels")
        for name, figures in standard[kind].items()
    }
    assert means == {"calc": 0.875, "os": 0.25, "L1": 0.5, "L2": 1}
    assert (entry["interactive"]["mean_score"], entry["interactive"]["levels"]) == (0.4, {})
    for words in (
        "the mean of its 1 to 2 trials",
        "the mean score leaves out, 1 trial that crashed",
        "a further attempt at 1 trial",
        "which changed the outcome of 1",
    ):
        assert words in entry["statement"]
    table = TABLES["paper"](Results(Scope()), "agent")
    assert str(table.rows["Scripted (noop): calc"][0]) == "87.5% (2 tasks; 1 trial left out)"
    assert "\n  calc " in as_text(table)
    assert "Statement for" not in FORMATS["csv"](table)
    assert r"\paragraph{Statement for Scripted (noop)}" in FORMATS["latex"](table)


def test_every_task_of_the_pack_is_accounted_for(tmp_path):
    tasks = dict.fromkeys(("done", "unchosen", "setup", "check", "open", "outage"), task())
    tasks |= {"blocked": task(config=[NO_FILE]), "needy": task(proxy=True)}
    run = run_of(pack_of(tmp_path, os=tasks), keys=tasks.keys() - {"unchosen"})
    play(run, "done", scored(1))
    play(run, "setup", [ev.failure("setup_failed", "task", "No.")])
    play(run, "check", broken_check("task"))
    play(run, "outage", [ev.failure("agent_error", "provider", "529")])
    (entry,) = entries()
    assert (entry["coverage"]["tasks"], entry["coverage"]["with_result"]) == (8, 1)
    assert reasons(entry) == {
        "never chosen": ["unchosen"],
        "blocked by a missing input file": ["blocked"],
        "left out for want of a network": ["needy"],
        "started but could not be set up": ["setup"],
        "run but could not be checked": ["check"],
        "planned but not started": ["open"],
        "cut short by the provider, the infrastructure or an absent rater": ["outage"],
    }
    del run.frozen["omissions"]
    Study.objects.update(frozen=run.frozen)
    found = reasons(entries()[0])
    assert found["not run, for a reason that was not recorded"] == ["blocked", "needy"]
    assert found["never chosen"] == ["unchosen"]


def test_a_task_that_a_filter_hides_is_not_called_never_chosen(tmp_path):
    run = run_of(pack_of(tmp_path, os={name: task() for name in "abc"}), keys=["a", "b"])
    _, shown = (play(run, key, scored(1)) for key in "ab")
    Session.objects.filter(id=shown.id).update(user_kind="mixed")
    (entry,) = entries(users=["mixed"])
    assert {each["reason"]: each["tasks"] for each in entry["coverage"]["without_result"]} == {
        "filtered": ["a"],
        "set_aside": ["b"],
        "never_chosen": ["c"],
    }


def test_rare_needs_are_counted_together_in_the_statement_and_named_in_the_data(tmp_path):
    tasks = {name: task() for name in ("done", *"xyz")}
    run = run_of(pack_of(tmp_path, os=tasks), keys=["done"])
    play(run, "done", scored(1))
    omissions = [{"pack": "public", "task": name, "cause": f"needs {name}"} for name in "xyz"]
    Study.objects.update(frozen=run.frozen | {"omissions": omissions})
    (entry,) = entries()
    assert "Of the rest, 3 were left out for various unmet needs." in entry["statement"]
    assert reasons(entry)["left out for want of y"] == ["y"]


def test_the_statement_says_what_was_recorded_and_flags_a_mixture(tmp_path):
    pack = pack_of(tmp_path, os={"a": task(), "b": task(**TWO_PHASES)})
    Pack.objects.update(source={"url": "https://example.org/r", "commit": "abcdef" * 6})
    run = run_of(pack, agent=AgentConfig(kind="openai", model="gpt-5.4"))
    play(run, "a", scored(1))
    (entry,) = entries()
    for words in (
        "commit abcdefabcdef of https://example.org/r",
        f"Deskcraft {release()}",
        "the image benchmarks, in build one.",
        "Blender 5.2.2 and VS Code (code-server 4.114.0)",
        f"with effort=xhigh (version {entry['agent_version']})",
        "with no limit on its time",
        "the harness waited 20 s",
        "not Microsoft's build",
    ):
        assert words in entry["statement"]
    for words in ("authors always wait", "authors set", "authors' user", "not alike"):
        assert words not in entry["statement"]
    play(run, "b", scored(1), IMAGE | {"build": "two"})
    (entry,) = entries()
    assert entry["mixed"] == ["the image"]
    assert "in build two (in 1 of 2 sessions)." in entry["statement"]
    assert "only with its own lines. " in entry["statement"]


def test_each_departure_from_the_authors_is_named(one_task):
    agent = AgentConfig(kind="openai", model="gpt-5.4", options={"effort": "low"})
    limits = Limits(steps=15, working_seconds=60, check_wait_seconds=0)
    run = run_of(one_task, agent=agent, limits=limits, desktop=DesktopConfig(pause=3))
    play(run, "a", scored(0, "time_limit"))
    (entry,) = entries()
    for words in (
        "after a pause of 3 s",
        "ended by the limit on working time in 1 session",
        "allow 100 steps, and not 15",
        "no limit such as 60 s of working time",
        "effort to xhigh, and here it was low",
        "always wait 20 s",
    ):
        assert words in entry["statement"]


def test_discarded_replies_and_a_remote_agents_hour_are_stated(one_task):
    abandoned = [ev.StepAbandoned(answered=each) for each in (True, False, True)]
    run = run_of(one_task, agent=AgentConfig(kind="remote", name="mine"))
    play(run, "a", [*abandoned, ev.StepDeclined(), *scored(1)])
    (entry,) = entries()
    assert "At 3 steps the screen changed" in entry["statement"]
    assert "100 questions and 3,600 s without input." in entry["statement"]


def test_osworlds_authors_are_not_credited_with_deskcrafts_rule_against_scripts(tmp_path):
    pack = pack_of(
        tmp_path, "evaluation_examples/examples", gimp={"a": task(related_apps=["gimp"])}
    )
    play(run_of(pack, agent=AgentConfig(kind="openai", model="gpt-5.4")), "a", scored(1))
    assert "which is a rule of the DeskCraft benchmark" in entries()[0]["statement"]


def test_a_pack_of_ones_own_is_compared_with_no_authors(tmp_path):
    run = run_of(pack_of(tmp_path, "", mine={"a": task()}), rules="collaborative")
    play(run, "a", scored(1), desktop={})
    (entry,) = entries()
    assert entry["benchmark"] is None
    assert "author" not in entry["statement"]
    assert "ran the host's own programs" in entry["statement"]


def test_osworld_has_its_categories_and_no_step_limit_of_deskcrafts(tmp_path):
    domains = {name: {f"in-{name}": task()} for name in ("chrome", "vlc", "os")}
    pack = pack_of(tmp_path, "evaluation_examples/examples", **domains)
    run = run_of(pack, limits=Limits(steps=15))
    for key, score in (("chrome", 1), ("vlc", 0.5), ("os", 0)):
        play(run, f"in-{key}", scored(score))
    (entry,) = entries()
    assert {n: e["mean_score"] for n, e in entry["all"]["categories"].items()} == {"Daily": 0.75}
    assert "OSWorld's authors" in entry["statement"]
    assert "100 steps" not in entry["statement"]


def test_several_versions_of_a_pack_are_measured_against_the_latest(tmp_path):
    play(run_of(pack_of(tmp_path / "1", os={"a": task(), "gone": task()})), "a", scored(0))
    later = pack_of(tmp_path / "2", os={"a": task(instruction="Anew."), "new": task()})
    play(run_of(later, keys=["a"]), "a", scored(1))
    (entry,) = entries()
    assert (entry["all"]["mean_score"], entry["mixed"]) == (0.5, ["the pack's version"])
    assert reasons(entry) == {"never chosen": ["new"], "planned but not started": ["gone"]}
    assert "several versions of 1 task" in entry["statement"]


def test_older_and_imported_sessions_claim_nothing_that_they_did_not_record(tmp_path):
    first, _ = pack_of(tmp_path, os={"a": task(**TWO_PHASES), "b": task()}).tasks.all()
    old = {"rules": "benchmark", "rules_edition": 1, "limits": Limits()}
    record(None, [ev.DesktopReady(), *scored(1)], first, **old)
    (entry,) = entries()
    for words in ("did not record its version", "rules of Deskcraft 0.3", "each of its points"):
        assert words in entry["statement"]
    assert "restored" not in entry["statement"]
    assert reasons(entry) == {"not run, for a reason that was not recorded": ["b"]}
    Event.objects.all().delete()
    Session.objects.all().delete()
    record(None, [ev.Imported(source="folder"), *scored(0.5)], first)
    (entry,) = entries()
    assert reasons(entry) == {"absent from the imported results": ["b"]}
    assert "imported from another harness" in entry["statement"]
    assert "sandbox" not in entry["statement"]
