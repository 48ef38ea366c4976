"""What holds for every format, and what the plainer ones write."""

import json
import subprocess
import zipfile

import pytest
import yaml
from django.core.files.storage import default_storage
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from evaluations.accounts.people import actor_name
from evaluations.exports import FORMATS
from evaluations.exports.pyautogui_source import source_of
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.imports.pyautogui_parser import parse_source
from evaluations.models import Session, Study
from evaluations.protocol.policy import Policy
from tests.support.sessions.played import (
    GUARDED,
    Stage,
    click,
    person,
    rows_of,
    screen,
    shade_of,
    table,
)
from tests.support.sessions.protocol import ASK
from vmcontrol.actions import Type, parse_action


def everything_in(folder):
    """As text, with archives and tables opened."""
    found = [str(rows_of(folder))]
    for path in (each for each in folder.rglob("*") if each.is_file()):
        found += [str(path.relative_to(folder)), path.read_bytes().decode(errors="replace")]
        if path.suffix == ".eval":
            with zipfile.ZipFile(path) as log:
                found += [log.read(name).decode() for name in log.namelist()]
    return "\n".join(found)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("jsonl", "3 | 6 | 6"),
        ("parquet", "3 | 6 | 26"),
        ("sft", "3 | 4 | 9"),
        ("dpo", "2 | 2 | 2"),
        ("atif", "3 | 5 | 22"),
        ("osworld", "3 | 5 | 5"),
        ("inspect", "3 | 6 | 6"),
        ("csv", "2 | 2 | 2"),
    ],
)
def test_an_export_has_a_true_card_and_checksums_and_names_nobody(lab, export, name, sizes):
    out = export(name)
    checked = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=out, capture_output=True)
    assert checked.returncode == 0
    files = [path for path in out.rglob("*") if path.is_file()]
    assert checked.stdout.count(b": OK") == len(files) - 1
    _, front, card = (out / "README.md").read_text().split("---\n", 2)
    assert f"| all | {sizes} |" in card
    assert "`pilot`" in card
    for config in yaml.safe_load(front).get("configs", ()):
        assert all(list(out.glob(each["path"])) for each in config["data_files"])
    written = everything_in(out)
    assert not [word for word in ("Realname", "Researcher", "Comparer") if word in written]


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_export_says_so(db, tmp_path, name):
    written = write_export(name, Selection(), tmp_path)
    assert written.notes == ["The export is empty: no session that has ended matches."]
    assert "| all | 0 | 0 | 0 |" in (tmp_path / "README.md").read_text()


def test_sessions_that_give_no_pair_say_what_one_needs(db, tmp_path):
    Stage().end()
    Stage().step(click(1)).store()
    written = write_export("dpo", Selection(), tmp_path)
    assert written.summary == "0 pairs from 0 of 1 session"
    assert written.notes[0] == "Left out 1 still running."
    assert written.notes[1] == "The export is empty."
    assert written.notes[2].startswith("Left out 1. A pair needs")


def test_atif_says_why_it_left_a_session_out(lab, tmp_path):
    written = write_export("atif", Selection(), tmp_path)
    assert written.summary == "22 steps from 5 of 6 sessions"
    [note] = written.notes
    assert note.startswith("Left out 1. A trajectory needs a step.")
    assert note in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"csv"}))
def test_no_screen_of_a_session_with_secrets_leaves_unless_asked_for(export, name):
    stage = Stage(policy=Policy(secrets=("pin",))).step(click(1), misses=True).step(click(2)).end()
    stage.rate({1: "wrong", 2: "right"})
    for asked in (False, True):
        out = export(name, secret_files=asked)
        has_pictures = any(out.rglob("*.webp")) or any(out.rglob("*.png"))
        written = everything_in(out)
        assert (has_pictures or "RIFF" in written or "data:image" in written) == asked


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"csv", "dpo"}))
def test_a_file_that_is_gone_from_storage_is_reported_and_the_rest_is_written(db, tmp_path, name):
    Stage().step(click(1)).end()
    lost = screen(1)
    default_storage.delete(f"images/{lost[:2]}/{lost}")
    written = write_export(name, Selection(), tmp_path)
    assert written.rows
    assert written.notes == [f"Gone from storage: 1 file, such as images/{lost}."]
    assert "gone from storage: 1." in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("name", ["jsonl", "parquet", "atif", "inspect", "csv"])
def test_nothing_of_a_withdrawn_rater_is_exported(lab, export, name):
    stage = Stage(study=lab.study).step(click(1)).end()
    stage.rate({1: "unsafe"}, by="Cleo Comparer", comment="Hers.")
    cleo = person("Cleo Comparer")
    assert actor_name(cleo) in everything_in(export(name))
    lab.study.enrolments.create(rater=cleo, withdrawn_at=timezone.now())
    Session.objects.filter(id=lab.guarded).update(withdrawn=True)
    written = everything_in(export(name))
    assert not [each for each in (actor_name(cleo), lab.guarded) if each in written]


def test_parquet_has_each_turn_with_the_screen_before_it(lab, export):
    rows = rows_of(export("parquet", sessions=[lab.guarded]))
    assert [(row["kind"], row["made_by"], shade_of(row["image"]["bytes"])) for row in rows] == [
        ("message", "script", 0),
        ("step", "model", 0),
        ("message", "person", 0),
        ("step", "model", 0),
        ("step", "model", 2),
        ("gesture", "person", 2),
        ("step", "model", 3),
        ("end", "system", 3),
    ]
    assert [(each["label"], each["made_by"]) for each in rows[3]["labels"]] == [("right", "person")]
    assert (rows[4]["statuses"], rows[4]["objection"]) == (["refused"], "refused")


def test_csv_has_each_judgement_once_and_a_column_for_each_question(lab, export):
    rubric = [{"key": "agent", "prompt": "Was it polite?", "kind": "yes_no"}]
    Stage(study=Study.objects.create(name="other", rubric=rubric)).end().rate(agent="no")
    out = export("csv")
    names = ("agent", "success", "collaboration", "answer.agent", "made_by")
    assert [tuple(row[name] for name in names) for row in table(out, "ratings")] == [
        ("alpha", "yes", "5", "", "person"),
        ("alpha", "no", "2", "", "person"),
        ("alpha", "", "", "no", "person"),
    ]
    assert [row["label"] for row in table(out, "labels")] == ["right", "wrong"]
    assert [row["reason"] for row in table(out, "rulings")] == ["'-2 is wrong"]
    for compared in (out, export("csv", agents=["beta"])):
        [row] = table(compared, "comparisons")
        assert (row["left_agent"], row["right_agent"]) == ("alpha", "beta")
        assert (row["choice"], row["comment"]) == ("right", "'@SUM(A1)")


def test_csv_sums_up_the_ratings_that_it_holds(lab, export):
    def mean(out):
        [row] = (row for row in table(out, "summary/answers") if row["Answer"] == "Mean")
        return row["Mean or share"], row["Ratings"]

    assert mean(export("csv")) == ("3.5", "2")
    assert mean(export("csv", ratings=["yes"])) == ("5.0", "1")
    assert not (export("csv", agents=["beta"]) / "summary/answers.csv").exists()


def test_a_cell_that_would_run_stays_text(export):
    formulas = ["=1+1", "+1", "-1", "@x", " =1", "\t1", "\r1", "＝1"]
    plain = ['a;=1,"b"\n=2', "1-1", "第二"]
    stage = Stage(task="=task", agent="+agent").end()
    for number, comment in enumerate(formulas + plain):
        stage.rate(by=str(number), comment=comment)
    out = export("csv")
    rows = table(out, "ratings")
    assert [row["comment"] for row in rows] == [f"'{each}" for each in formulas] + plain
    assert (rows[0]["task"], rows[0]["agent"]) == ("'=task", "'+agent")


def test_osworld_has_a_line_and_the_screen_after_each_action_that_ran(export):
    stage = Stage("agent_asks", "agent_done", policy=GUARDED).step(ASK)
    stage.command("message", "That one.", advance=True).step(click(1), Type(text="it's\n"))
    stage.step(click(2, "right_click")).answer("refuse").end(0.5)
    place = export("osworld") / "results/run-1/pyautogui/screenshot/alpha/writer/memo"
    rows = [json.loads(line) for line in (place / "traj.jsonl").read_text().splitlines()]
    shades = [shade_of(Image.open(place / row["screenshot_file"], formats=["PNG"])) for row in rows]
    assert [(row["step_num"], row["action"], row["done"]) for row in rows] == [
        (1, "CALL_USER", False),
        (2, "pyautogui.click(1, 5)", False),
        (2, 'pyautogui.write("it\'s\\n")', False),
        (4, "DONE", True),
    ]
    assert shades == [0, 1, 2, 2]
    assert (place / "result.txt").read_text() == "0.5\n"
    said = json.loads((place / "interaction_log.json").read_text())
    assert [(each["step"], each["user_message"], each["made_by"]) for each in said] == [
        (0, "phase 1", "script"),
        (1, "That one.", "person"),
    ]


def test_osworld_nests_as_upstream_and_keeps_repeats_and_odd_names_apart_and_inside(export):
    folders = {
        "Qwen/Qwen3": "Qwen/Qwen3",
        "Qwen%2FQwen3": "Qwen%252FQwen3",
        "qwen/qwen3": "qwen/qwen3%-2",
        "../../up": "%2E./%2E./up",
        "/srv/model": "%2Fsrv%2Fmodel",
        "org": "org",
        "org/writer": "org%2Fwriter",
        "a/b/c/d": "a%2Fb%2Fc%2Fd",
        "é" * 200: "é" * 100 + "%df20b2aa6262",
    }
    for agent in ("Qwen/Qwen3", *folders):
        Stage(agent=agent, task="../x\n").end()
    out = export("osworld")
    found = {str(path.parent.relative_to(out)) for path in out.rglob("result.txt")}
    assert found == {
        f"results/run-{run}/pyautogui/screenshot/{folder}/writer/%2E.%2Fx%0A"
        for run, folder in [(2, "Qwen/Qwen3"), *((1, each) for each in folders.values())]
    }


POINTS = st.tuples(st.integers(0, 4000), st.integers(0, 4000))
HELD = st.sampled_from([None, "ctrl", "ctrl+shift"])


def actions(names, **fields):
    return st.fixed_dictionaries({"action": st.sampled_from(names.split()), **fields})


@settings(max_examples=80, derandomize=True, database=None, deadline=None)
@given(
    actions(
        "left_click right_click middle_click double_click triple_click",
        coordinate=POINTS | st.none(),
        text=HELD,
    )
    | actions("left_click_drag", start_coordinate=POINTS, coordinate=POINTS, text=HELD)
    | actions(
        "scroll",
        scroll_direction=st.sampled_from(["up", "down", "left", "right"]),
        scroll_amount=st.integers(1, 50),
        coordinate=POINTS | st.none(),
    )
    | actions("mouse_move", coordinate=POINTS)
    | actions("left_mouse_down left_mouse_up screenshot")
    | actions("type", text=st.text(min_size=1))
    | actions("key", text=st.sampled_from(["enter", "f5"]), repeat=st.integers(1, 9))
    | actions("hold_key", text=st.just("shift"), duration=st.integers(1, 9))
    | actions("wait", duration=st.integers(0, 300))
)
def test_pyautogui_source_reads_back_as_the_same_action(entry):
    action = parse_action(entry)
    assert parse_source(source_of(action)) == [action]


@pytest.mark.parametrize(
    ("chord", "source"),
    [
        ("Control_L+Shift+T", "hotkey('ctrl', 'shift', 't')"),
        ("super+Page_Down", "hotkey('win', 'pagedown')"),
        ("ctrl+minus", "hotkey('ctrl', '-')"),
        ("Return", "press('enter')"),
        ("é", "press('é')"),
        ("€", "press('€')"),
    ],
)
def test_keys_get_pyautoguis_names(chord, source):
    assert source_of(parse_action({"action": "key", "text": chord})) == f"pyautogui.{source}"
