"""Which decisions become examples and pairs, and what their prompts hold."""

import json
import re
import zipfile
from typing import get_args

import pytest

from evaluations.agents.neutral.prompts import RECENT_TURNS
from evaluations.exports.formats import parquet_tables
from evaluations.exports.splits import split_of
from evaluations.models import Session
from evaluations.protocol.calls import Ask, EndTurn, Invalid
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.policy import Policy
from evaluations.protocol.scripts import Entry, parse_script
from tests.support.sessions.played import (
    GUARDED,
    Stage,
    actions_in,
    click,
    rows_of,
    shade_of,
    words_in,
)
from tests.support.sessions.protocol import ASK, DONE
from vmcontrol.actions import Drag, Screenshot

RISKY = click(2, "right_click")
pytestmark = pytest.mark.django_db


def named(messages):
    first = actions_in(messages)[0]
    return first["coordinate"][0] if "coordinate" in first else first["action"]


@pytest.fixture
def examples(export):
    return lambda: [(named(row["completion"]), row["basis"]) for row in rows_of(export("sft"))]


@pytest.fixture
def pairs(export):
    return lambda: [
        (named(row["rejected"]), row["rejection"], named(row["chosen"]), row["endorsement"])
        + ("hinted",) * row["hinted"]
        for row in rows_of(export("dpo"))
    ]


def test_a_prompt_tells_the_actions_the_size_the_story_and_who_made_each_part(lab, export):
    [row] = (each for each in rows_of(export("sft")) if each["made_by"] == "person")
    system, *story = row["prompt"]
    words = set(re.findall(r"\w+", words_in([system])))
    names = {
        name
        for kind in get_args(Entry)
        for name in (*kind.model_fields, *get_args(kind.model_fields["action"].annotation))
    }
    assert names <= words
    assert "160 by 90 pixels" in words_in([system])
    assert "wait for the user's approval" in words_in([system])
    assert [each["role"] for each in story] == ["user", "assistant"] * 3 + ["user"]
    told = [
        (made_by, part["text"])
        for message, makers in zip(story, row["prompt_made_by"][1:], strict=True)
        for part, made_by in zip(message["content"], makers, strict=True)
        if message["role"] == "user"
    ]
    assert told == [
        ("script", "phase 1"),
        ("person", "The 第二 one ?.\n\n[The user points at [3, 4].]"),
        ("system", "Continue."),
        ("person", "[right_click: refused] The user refused this action: Use the menu."),
        ("system", None),
    ]
    assert parse_script(actions_in(row["completion"])) == [(click(3), "")]
    assert [shade_of(each["bytes"]) for each in row["images"]] == [2]


def test_a_long_sessions_prompts_stop_growing_but_keep_the_conversation(export):
    stage = Stage().step(click(0)).step(ASK).command("message", "The red one.")
    for number in range(RECENT_TURNS + 5):
        stage.step(click(number))
    stage.end()
    *_, earlier, last = rows_of(export("sft"))
    assert len(last["prompt"]) == len(earlier["prompt"])
    assert re.search(
        r"phase 1\n.*out: 1]\n.*Which one.*\nThe red one.\n.*out: 5]", words_in(last["prompt"])
    )


def test_only_sound_steps_of_a_pass_are_examples(examples):
    stage = Stage(policy=GUARDED).step(RISKY).answer("refuse").step(click(1))
    stage.step(Invalid(error="No.")).step().step(click(5)).step(click(6)).step(click(7))
    stage.decide(click(8), click(9)).command("interrupt").command("resume").end()
    stage.rate({5: "wrong", 6: "redundant", 7: "right"}).rate({7: "unsafe"}, by="another")
    assert examples() == [(1, "passed"), ("done", "passed")]


CORRECTIONS = {
    "take-over": lambda stage: stage.drive(click(9)),
    "interruption": lambda stage: stage.command("message", "Not that one."),
    "feedback": lambda stage: stage.step(DONE).command("message", "It is not saved."),
    "refusal": lambda stage: stage.step(RISKY).answer("refuse"),
}


def vouched(examples):
    return [name for name, basis in examples() if basis == "passed"]


def test_a_rescue_does_not_vouch_for_the_wrong_step_or_the_false_done(examples, export):
    Stage().step(click(1)).step(DONE).drive(click(2)).command("accept").check(1)
    assert examples() == [(2, "took")]
    [path] = export("atif").glob("trajectories/*/*.json")
    [log] = export("inspect").glob("logs/*.eval")
    sample = json.loads(zipfile.ZipFile(log).read("samples/memo_epoch_1.json"))
    for turns in (
        [row for row in rows_of(export("parquet")) if row["actions"]],
        [step["extra"] for step in json.loads(path.read_text())["steps"][1:]],
        [each["metadata"] for each in sample["messages"][1:] if each["role"] != "tool"],
    ):
        told = [(each["corrected"], each["basis"]) for each in turns]
        assert told == [(True, None), (True, None), (False, "took")]


@pytest.mark.parametrize("correct", CORRECTIONS.values(), ids=CORRECTIONS)
def test_a_pass_vouches_only_for_what_came_after_the_last_correction(examples, correct):
    stage = correct(Stage(policy=GUARDED).step(click(1)).step(click(3)))
    correct(stage.step(click(4))).step(click(5)).end().rate({2: "right"})
    assert [each for each in examples() if each[1] != "took"] == [
        *((3, "labelled"), (5, "passed"), ("done", "passed"))
    ]


@pytest.mark.parametrize("correct", CORRECTIONS.values(), ids=CORRECTIONS)
def test_a_correction_spares_a_phase_that_was_finished_and_let_through(examples, correct):
    stage = Stage("agent_done", "agent_done", policy=GUARDED).step(click(1)).step(DONE)
    correct(stage.command("message", "Next.", advance=True).step(click(3))).end()
    assert vouched(examples) == [1, "done", "done"]


def test_a_correction_reaches_back_over_a_turn_that_spans_two_phases(examples):
    stage = Stage("agent_asks", "agent_done").step(click(1)).step(ASK)
    stage.command("message", "That one.", advance=True).step(click(3)).drive(click(4)).end()
    assert vouched(examples) == ["done"]


def test_a_take_over_before_a_phases_first_step_corrects_the_work_before_it(examples):
    stage = Stage("agent_done", "agent_done").step(click(1)).step(DONE)
    stage.command("message", "Next.", advance=True).drive(click(2)).step(click(3)).end()
    assert vouched(examples) == [3, "done"]


def test_an_answer_or_a_look_corrects_nothing_and_giving_up_early_is_no_example(examples):
    stage = Stage("agent_done", "agent_done").step(click(1)).step(ASK).command("message", "Red.")
    stage.drive().step(EndTurn(action="fail")).command("message", "Next.", advance=True).end()
    assert vouched(examples) == [1, "ask", "done"]


def test_a_person_who_passed_alone_corrects_nobody(examples):
    stage = Stage(agent=AgentConfig(kind="human")).settle()
    stage.gesture(click(1)).gesture(click(2)).command("hand_back").check(1)
    assert vouched(examples) == [1, 2]


@pytest.mark.parametrize("doubt", ["recheck", "off_brief", "touched_check", None])
def test_only_a_pass_that_stands_backs_an_example_or_a_pair(examples, pairs, doubt):
    parent = Stage().step(click(1)).end(0)
    branch = parent.rewind(1, shade=0).command("resume").step(click(2)).end()
    if doubt == "recheck":
        branch.recheck(0)
    Session.objects.filter(id=branch.row.id).update(
        off_brief=doubt == "off_brief",
        flags=[doubt] * (doubt == "touched_check"),
        derived_version=Session.DERIVED_VERSION,
    )
    assert (len(examples()), len(pairs())) == ((0, 0) if doubt else (2, 1))


def test_a_failure_that_a_mended_check_passes_gives_examples(examples):
    Stage(user="script").step(click(1)).end(0).recheck(1)
    assert vouched(examples) == [1, "done"]


def test_a_failure_gives_only_what_a_person_did_or_praised(examples):
    Stage().step(click(1)).step(click(2)).drive(click(3)).end(0).rate({2: "right"})
    assert examples() == [(2, "labelled"), (3, "took")]


def test_a_person_who_failed_alone_is_no_example(examples):
    stage = Stage(agent=AgentConfig(kind="human")).settle()
    stage.gesture(click(1)).command("give_up").check(0)
    assert examples() == []


def test_a_bent_drag_keeps_its_path(export):
    Stage().drive(Drag(start_coordinate=(1, 1), coordinate=(9, 9)), path=[(5, 1)]).end(0)
    [row] = rows_of(export("sft"))
    assert [each.get("coordinate") for each in actions_in(row["completion"])] == [
        *([1, 1], None, [5, 1], [9, 9], None)
    ]


def test_a_branch_repeats_nothing_and_its_labels_reach_the_original(examples, export):
    parent = Stage().step(click(1)).step(click(2)).step(click(3)).end()
    branch = parent.rewind(3, shade=2).command("resume").step(click(4)).end()
    branch.rewind(4, shade=3).command("resume").end().rate({1: "wrong", 3: "right"})
    assert examples() == [(2, "passed"), ("done", "passed"), (4, "labelled"), ("done", "passed")]
    steps = [row for row in rows_of(export("parquet")) if row["kind"] == "step"]
    assert [(row["step"], row["objection"]) for row in steps] == [
        *((1, "labelled"), (2, None), (3, "rewound"), (4, None)),
        *((3, None), (4, "rewound")),
        (4, None),
    ]


def test_a_task_is_in_one_split_whatever_its_version_or_branch(export, monkeypatch):
    monkeypatch.setattr(parquet_tables, "_GROUP_ROWS", 1)
    monkeypatch.setattr(parquet_tables, "_GROUPS_IN_A_FILE", 3)
    for key in ("memo", "photo", "chart"):
        Stage(task=key, version=2).end()
        Stage(task=key).end().rewind(1, shade=0).command("resume").end()
    out = export("parquet")
    rows = rows_of(out)
    assert {(row["task"], row["split"]) for row in rows} == {
        ("memo", "train"),
        ("photo", "validation"),
        ("chart", "test"),
    }
    assert (len(rows), len(list(out.glob("data/*")))) == (24, 9)
    shares = [split_of(f"task-{number}") for number in range(2000)]
    assert [round(shares.count(name) / 200) for name in ("train", "validation", "test")] == [
        8,
        1,
        1,
    ]


def test_a_pair_shares_the_prompt_and_screen_from_before_the_rejected_step(export):
    parent = Stage().step(click(1)).step(click(2)).end(0).rate({2: "right"})
    wanted = rows_of(export("sft"))[0]
    parent.row.ratings.all().delete()
    parent.rewind(2, shade=1).command("message", "Further right.").step(click(3)).end()
    [pair] = rows_of(export("dpo"))
    assert (pair["prompt"], pair["images"]) == (wanted["prompt"], wanted["images"])
    assert (pair["rejected"], named(pair["chosen"])) == (wanted["completion"], 3)
    assert pair["hints"] == [{"text": "Further right.", "made_by": "person"}]
    assert (pair["hinted"], pair["rejected_session"]) == (True, str(parent.row.id))


def test_each_refusal_pairs_with_what_the_person_did_instead(pairs):
    stage = Stage(policy=GUARDED).step(RISKY).answer("refuse")
    stage.step(Screenshot()).step(click(4, "right_click")).answer("refuse")
    stage.drive(click(5), click(6)).end(0)
    assert pairs() == [(4, "refused", 5, "took"), (2, "refused", 5, "took")]


def test_a_refusals_reason_is_a_hint(pairs):
    stage = Stage(policy=GUARDED).step(RISKY).answer("refuse", "The other one.")
    stage.step(click(4, "right_click")).answer("approve").end(0)
    assert pairs() == [(2, "refused", 4, "approved", "hinted")]


def test_a_refusal_that_no_person_made_is_no_preference(pairs):
    stage = Stage(policy=GUARDED).step(RISKY)
    stage.wait(301)
    stage.drive(click(5)).end()
    Stage(policy=Policy(programs=("gimp",))).step(click(1)).drive(click(5)).end()
    assert pairs() == []


@pytest.mark.parametrize(
    ("misses", "rating", "found"),
    [
        (True, {"labels": {1: "wrong", 2: "right"}}, [(1, "labelled", 2, "labelled")]),
        (True, {"labels": {2: "right"}, "first_mistake": 1}, [(1, "labelled", 2, "labelled")]),
        (False, {"labels": {1: "wrong", 2: "right"}}, []),
        (True, {"labels": {1: "wrong"}}, []),
        (True, {"labels": {2: "right"}}, []),
    ],
)
def test_labels_make_a_pair_only_on_an_unchanged_screen(pairs, misses, rating, found):
    Stage().step(click(1), misses=misses).step(click(2)).end(0).rate(**rating)
    assert pairs() == found


def test_a_wrong_step_that_changed_one_pixel_left_another_screen(pairs):
    stage = Stage().decide(click(1))
    stage.misses = True
    stage.show(0, specks=1)
    stage.drive(click(2)).end(0).rate({1: "wrong"})
    assert pairs() == []


@pytest.mark.parametrize(("specks", "count"), [(0, 1), (14, 1), (15, 0)])
def test_a_rewound_screen_may_differ_by_a_caret_and_no_more(pairs, specks, count):
    Stage().step(click(1)).end(0).rewind(1, shade=0, specks=specks).drive(click(90)).end(0)
    assert pairs() == [(1, "rewound", 90, "took")] * count


def test_a_retry_is_endorsed_only_by_a_pass_that_needed_no_more_help(pairs):
    parent = Stage().step(click(1)).end(0)

    def retry(x):
        return parent.rewind(1, shade=0).command("resume").step(click(x))

    retry(2).end()
    retry(3).end(0)
    retry(4).command("message", "No, undo that.").end()
    retry(1).end()
    assert pairs() == [(1, "rewound", 2, "accepted")]


def test_a_branch_does_not_repeat_its_parents_pairs(pairs):
    parent = Stage(policy=GUARDED).step(RISKY).answer("refuse").drive(click(3)).step(click(4)).end()
    parent.rewind(2, shade=1).drive(click(90)).end()
    assert pairs() == [(2, "refused", 3, "took"), (4, "rewound", 90, "took")]


def test_no_pair_spans_a_new_phase_or_rejects_what_someone_praised(pairs):
    stage = Stage("agent_done", "agent_done").step(DONE).command("message", "Next.", advance=True)
    stage.step(click(2)).end().rate({1: "wrong", 2: "right"})
    disputed = Stage().step(click(1), misses=True).drive(click(2)).end()
    disputed.rate({1: "wrong"}).rate({1: "right"}, by="another")
    assert pairs() == []


def test_a_needless_question_and_an_early_claim_are_rejected_too(pairs):
    stage = Stage().step(Ask(text="May I?")).command("message", "Yes.").step(click(2))
    stage.step(EndTurn(action="fail")).command("message", "Try.").step(click(4)).end(0)
    stage.rate({2: "right", 3: "wrong", 4: "right"})
    label = {"seq": stage.of_kind("question")[0].seq, "on": "question", "label": "not_needed"}
    stage.row.ratings.update(labels=[label, *stage.row.ratings.get().labels])
    assert pairs() == [
        ("ask", "labelled", 2, "labelled", "hinted"),
        ("fail", "labelled", 4, "labelled", "hinted"),
    ]
