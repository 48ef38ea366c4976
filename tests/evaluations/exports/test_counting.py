"""Exports count trials as the results do."""

import json
import zipfile
from collections import Counter, defaultdict
from statistics import fmean
from types import SimpleNamespace

import pytest
from django.utils import timezone

from evaluations.analysis.report import report
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.exports import FORMATS
from evaluations.exports.jsonl import export_zip, result_row
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.imports.batch import Options
from evaluations.imports.importing import at_path, run_import
from evaluations.models import Session, Study
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import AgentConfig, DesktopConfig
from evaluations.sessions.trials import trials_of
from evaluations.store import traces
from evaluations.store.stale_summaries import refresh_derived
from evaluations.studies.design import Frozen
from evaluations.visibility.access import Viewer
from tests.support.findings import looping
from tests.support.sessions.played import USAGE, Stage, click, lines_of, rows_of, table
from tests.support.sessions.protocol import DONE, PRICES

pytestmark = pytest.mark.django_db


def ended(stage, end):
    stage.append(end)
    return stage.store()


def retry_of(earlier, later):
    Session.objects.filter(id=later.row.id).update(trial=earlier.row.trial)
    return later


@pytest.fixture
def tried():
    """Alpha passes 2 of 5 trials that have a result, and one has none. Two unlike setups pass."""
    outage = ev.failure("agent_error", "provider", "It is down.")
    stop = ev.SessionEnded(outcome="cancelled", end_reason="agent_failing")
    cut = ended(Stage(task="retried").step(click(1)), outage)
    unexplained = ended(Stage(task="unexplained"), ev.failure("desktop_error", "unknown", "Gone."))
    mended = Stage(task="mended").end(0).recheck(1)
    prompted = AgentConfig(kind="anthropic", model="alpha", prompt="Be brief.")
    stages = {
        "cut": cut,
        "retried": retry_of(cut, Stage(task="retried").end()),
        "unexplained": unexplained,
        "needless": retry_of(unexplained, Stage(task="unexplained").end()),
        "mended": mended,
        "branch": mended.rewind(1, shade=0).command("resume").end(),
        "rescued": Stage(task="rescued").step(click(1)).drive(click(2)).end(),
        "stopped": ended(Stage(task="stopped").step(click(1)), stop),
        "open": ended(Stage(task="open"), outage),
        "prompted": Stage(task="retried", agent=prompted).end(),
        "limited": Stage(task="retried", steps=7).end(),
    }
    return SimpleNamespace(**{name: str(stage.row.id) for name, stage in stages.items()})


def named(tried, rows):
    names = {session: name for name, session in vars(tried).items()}
    return {names[row["session"]]: row for row in rows}


def test_each_line_says_how_it_counts(tried, export):
    lines = named(tried, lines_of(export("jsonl")))
    told = ("standing", "decides_trial", "result", "outcome", "latest_outcome")
    assert {name: tuple(map(line.get, told)) for name, line in lines.items()} == {
        "cut": ("provider_fault", False, None, "error", "error"),
        "retried": ("passed", True, "passed", "passed", "passed"),
        "unexplained": ("unexplained", True, "failed", "error", "error"),
        "needless": ("passed", False, None, "passed", "passed"),
        "mended": ("passed", True, "passed", "failed", "passed"),
        "branch": (None, False, None, "passed", "passed"),
        "rescued": ("taken_over", True, "failed", "passed", "passed"),
        "stopped": ("agent_failing", True, "failed", "cancelled", "cancelled"),
        "open": ("provider_fault", True, None, "error", "error"),
        "prompted": ("passed", True, "passed", "passed", "passed"),
        "limited": ("passed", True, "passed", "passed", "passed"),
    }
    assert {line["trial"]: line["result"] for line in lines.values() if line["decides_trial"]} == {
        str(key): trial.result for key, trial in trials_of(Session.objects.all()).items()
    }
    assert (lines["mended"]["score"], lines["mended"]["latest_score"]) == (0, 1)
    assert (lines["cut"]["trial"], lines["branch"]["trial"]) == (lines["retried"]["trial"], None)
    setups = Counter(
        (line["agent_version"], line["conditions"]["steps"]) for line in lines.values()
    )
    assert sorted(setups.values()) == [1, 1, 9]


def test_an_attempt_that_is_exported_alone_still_knows_of_the_others(tried, export):
    [line] = lines_of(export("jsonl", sessions=[tried.needless]))
    assert (line["decides_trial"], line["result"]) == (False, None)


def test_tables_and_a_runs_rows_say_the_same_as_the_lines(tried, export):
    refresh_derived()
    Session.objects.filter(id=tried.mended).update(flags=["touched_check"], usage_is_partial=True)
    mended = Session.objects.get(id=tried.mended)
    mended.ratings.create(rater=mended.rater, answers={"success": "yes"})
    line = named(tried, lines_of(export("jsonl")))["mended"]
    assert (line["flags"], line["usage_is_partial"]) == (["touched_check"], True)
    assert result_row(mended, traces.load_state(mended.id)).items() <= line.items()
    [rating] = table(export("csv"), "ratings")
    for row in (rating, named(tried, rows_of(export("parquet")))["mended"]):
        assert all(row[name] == line[name] for name in ("trial", "result", "agent_version"))
        assert (json.loads(row["conditions"]), row["flags"]) == (
            line["conditions"],
            "touched_check",
        )


def test_the_table_of_trials_has_the_flags_that_were_still_due(db, export):
    looping()
    assert [row["flags"] for row in table(export("csv"), "trials")] == ["false_done loop"]


def groups():
    return report(Results(Scope()), "agent")["groups"]


def logs_in(folder):
    """Each one's header, and its samples."""
    for path in sorted(folder.glob("logs/*.eval")):
        with zipfile.ZipFile(path) as log:
            samples = [json.loads(log.read(each)) for each in log.namelist() if "samples/" in each]
            yield json.loads(log.read("header.json")), samples


@pytest.mark.parametrize("name", FORMATS)
def test_any_export_gives_the_reports_figures(tried, export, name):
    frozen = Frozen(
        agents={}, user_model=None, desktop=DesktopConfig(), rules="benchmark", packs={}
    )
    study = Study.objects.create(
        name="later", launched_at=timezone.now(), frozen=frozen.model_dump(mode="json")
    )
    study.assignments.create(kind="automatic", task=Stage().task, agent="noop", user_kind="script")
    found = defaultdict(list)
    for row in table(export(name), "trials"):
        found[row["label"]].append(row)

    def figures(rows):
        results = Counter(row["result"] for row in rows)
        means = (
            fmean(float(row[each]) for row in rows if row["result"]) if rows[0]["result"] else None
            for each in ("score", "tokens")
        )
        return results["passed"], results["failed"], results[""], *means

    told = ("passed", "failed", "no_result", "mean_score", "mean_tokens")
    wanted = {group["name"]: tuple(map(group.get, told)) for group in groups()}
    assert {label: figures(rows) for label, rows in found.items()} == wanted
    assert sorted(each[:4] for each in wanted.values()) == [
        *((0, 0, 1, None), (1, 0, 0, 1), (1, 0, 0, 1), (2, 3, 1, 0.4))
    ]


def test_a_filter_on_outcomes_goes_by_the_latest_check_and_the_card_warns_of_it(tried, export):
    out = export("jsonl", outcomes=["passed"])
    assert "mended" in named(tried, lines_of(out))
    assert named(tried, table(out, "trials")).keys() == {
        *("retried", "unexplained", "mended", "rescued", "prompted", "limited")
    }
    assert "their rates are not the agents'" in (out / "README.md").read_text()
    assert not lines_of(export("jsonl", outcomes=["failed"]))


def test_osworld_has_a_folder_for_each_trial_with_its_result(tried, tmp_path):
    written = write_export("osworld", Selection(), tmp_path)
    assert written.notes == [
        "Left out 2. A trial has one folder, and another of its attempts decides it.",
        "Left out 1. A branch, a practice, an audit or a human baseline is no trial of an agent.",
    ]
    assert [path.name for path in tmp_path.glob("results/*")] == ["run-1"]
    scores = defaultdict(dict)
    for place in tmp_path.glob("results/run-1/pyautogui/screenshot/*/writer/*"):
        result = place / "result.txt"
        scores[place.parents[1].name][place.name] = result.exists() and result.read_text().strip()
    assert scores.keys() == {group["name"] for group in groups()}
    assert max(scores.values(), key=len) == {
        **dict.fromkeys(("retried", "mended"), "1.0"),
        **dict.fromkeys(("rescued", "stopped"), "0.0"),
        **dict.fromkeys(("unexplained", "open"), False),
    }
    [rescued] = tmp_path.rglob("rescued/traj.jsonl")
    assert json.loads(rescued.read_text())["action"] == "pyautogui.click(1, 5)"


def test_an_inspect_log_scores_the_trials_of_one_setup(tried, export):
    logs = list(logs_in(export("inspect")))
    accuracies = {
        header["eval"]["model"]: score["metrics"]["accuracy"]["value"]
        for header, _ in logs
        for score in header["results"]["scores"]
    }
    assert accuracies == {group["name"]: group["success_rate"] for group in groups()}
    [rest] = (samples for header, samples in logs if header["eval"]["task"] != "office")
    assert {(each["uuid"], each["scores"]) for each in rest} == {
        (each, None) for each in (tried.cut, tried.needless, tried.branch)
    }


def test_a_task_that_changed_is_no_repeat(export):
    for version in (1, 2, 1):
        Stage(version=version).end()
    runs = sorted(path.name for path in export("osworld").glob("results/*"))
    assert runs == ["run-1", "run-1.v2", "run-2"]
    [(_, samples)] = logs_in(export("inspect"))
    assert [(each["id"], each["epoch"]) for each in samples] == [
        *(("memo", 1), ("memo.v2", 1), ("memo", 2))
    ]


def test_usage_is_whole_a_lower_bound_or_null_in_every_format(export):
    priced = AgentConfig(kind="anthropic", model="alpha", prices=PRICES)
    whole, partial, unknown = (Stage(task=name, agent=priced) for name in ("a", "b", "c"))
    whole.end()
    partial.settle().append(ev.StepAbandoned(usage=USAGE))
    partial.end()
    unknown.step(DONE, usage=Usage()).command("accept").check(1)
    cost = USAGE.cost(PRICES)
    wanted = [(160, cost, False), (320, 2 * cost, True), (None, None, False)]

    def told(rows):
        rows = {row["task"]: row for row in rows}
        names = ("tokens", "total_cost", "usage_is_partial")
        return [tuple(map(rows[task].get, names)) for task in "abc"]

    lines = lines_of(export("jsonl"))
    trajectories = [json.loads(path.read_text()) for path in export("atif").rglob("*/*.json")]
    folders = [json.loads(path.read_text()) for path in export("osworld").rglob("deskcraft.json")]
    [(header, samples)] = logs_in(out := export("inspect"))
    assert told(lines) == told(rows_of(export("parquet"))) == told(folders) == wanted
    assert told(each["extra"] for each in trajectories) == wanted
    assert [row["tokens"] for row in table(out, "trials")] == ["160", "320", ""]
    assert (lines[2]["usage"], lines[2]["cost"]) == (None, None)
    totals = {each["extra"]["task"]: each["final_metrics"] for each in trajectories}
    assert [totals[task].get("total_completion_tokens") for task in "abc"] == [10, 20, None]
    assert [each["model_usage"].get("alpha", {}).get("total_cost") for each in samples] == [
        *(cost, 2 * cost, None)
    ]
    assert header["stats"]["model_usage"]["alpha"]["total_cost"] == pytest.approx(3 * cost)
    assert header["eval"]["metadata"]["usage_is_partial"]


def test_inspect_keeps_the_simulated_users_cost_apart(export):
    stage = Stage(agent=AgentConfig(kind="anthropic", model="alpha", prices=PRICES), user="model")
    stage.settle().append(ev.UserModelCalled(purpose="reply", usage=USAGE + USAGE, record={}))
    stage.end()
    [(header, _)] = logs_in(export("inspect"))
    costs = {name: each["total_cost"] for name, each in header["stats"]["model_usage"].items()}
    assert costs == {"alpha": USAGE.cost(PRICES), "m (user)": 2 * USAGE.cost(PRICES)}


def test_osworld_folders_are_read_back_as_the_same_agents_and_rates(export):
    for version, score in ((1, 1), (1, 0), (2, 1)):
        Stage(agent="Qwen/Qwen3", version=version).step(click(1)).end(score)
    Stage(agent="Qwen/Qwen3", task="rescued").step(click(1)).drive(click(2)).end()
    out = export("osworld")
    Session.objects.all().delete()
    assert run_import(at_path(out), Options()).problems == []
    told = ("agent", "passed", "failed", "no_result")
    assert [tuple(map(group.get, told)) for group in groups()] == [("Qwen/Qwen3", 2, 2, 0)]


def test_a_rater_who_has_yet_to_rate_is_told_no_verdict():
    broke = ev.SessionEnded(
        outcome="failed", score=0, end_reason="desktop_error", blame="agent", cause="It killed X."
    )
    session = ended(Stage(), broke).row
    with export_zip(session, Viewer(False, drives=True, has_rated=False)) as file:
        line = json.loads(zipfile.ZipFile(file).read("sessions.jsonl"))
    told = ("standing", "result", "latest_outcome", "latest_score", "flags", "blame", "conditions")
    assert [line[name] for name in told] == [None] * len(told)
    assert (line["cause"], line["trial"]) == ("", str(session.trial))
