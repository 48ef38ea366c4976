import json

import pytest
from django.core.files.storage import default_storage
from hypothesis import given
from hypothesis import strategies as st

from evaluations.catalog import library
from evaluations.catalog.solutions import (
    UNSURE,
    SolutionRefusedError,
    remove_solutions,
    save_as_solution,
    script_text,
    trace_script,
)
from evaluations.models import Pack, Session
from evaluations.packs.limits import MAX_JSON_BYTES
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import EndTurn, Invalid
from evaluations.protocol.scripts import parse_script
from evaluations.store import traces
from tests.support.sessions.protocol import ASK, CLICK, DONE, FAIL, Table, make_plan
from tests.support.tasks import task, write_pack
from vmcontrol.actions import HoldKey, Screenshot, Type, Wait

CLICKED = {"action": "left_click", "coordinate": [1, 1]}


def ending_with(action, status, seconds=0, **fields):
    table = Table(make_plan()).step(CLICK).decide(action, CLICK)
    table.append(table.move.intent)
    table.wait(seconds)
    table.append(ev.ActionFinished(step=2, index=0, status=status, **fields))
    return trace_script(table.settle().events)[1:]


@pytest.mark.parametrize(
    ("action", "status", "fields", "kept"),
    [
        (Type(text="héllo"), "cut_short", {"typed": 2}, [{"action": "type", "text": "hé"}]),
        (Type(text="héllo"), "cut_short", {"typed": 0}, []),
        (Wait(duration=60), "cut_short", {"seconds": 2}, [{"action": "wait", "duration": 2}]),
        (
            HoldKey(text="a", duration=1),
            "cut_short",
            {"seconds": 5},
            [{"action": "hold_key", "text": "a", "duration": 1}],
        ),
        (CLICK, "cut_short", {}, []),
        (CLICK, "failed", {}, []),
        (CLICK, "unknown", {}, [{**CLICKED, "note": UNSURE}]),
    ],
)
def test_an_action_is_kept_as_far_as_it_went(action, status, fields, kept):
    assert ending_with(action, status, **fields) == kept


def test_a_models_step_becomes_its_actions_with_its_message_on_the_first():
    table = Table(make_plan()).step(Screenshot(), CLICK, CLICK, message="Twice.")
    table.step(Invalid(error="no such tool"), CLICK, message="Lost.").step(ASK)
    assert trace_script(table.events) == [
        {**CLICKED, "note": "Twice."},
        CLICKED,
        {"action": "ask", "text": ASK.text},
    ]


@given(
    triggers=st.lists(st.sampled_from(["agent_done", "agent_asks", 1, 3]), min_size=1, max_size=4),
    steps=st.lists(
        st.sampled_from([(CLICK,), (CLICK, CLICK, CLICK), (ASK,), (DONE,), (FAIL,)]), max_size=10
    ),
    last=st.sampled_from([DONE, FAIL]),
)
def test_a_replay_makes_every_click_and_ends_on_the_same_claim(triggers, steps, last):
    """The rater never accepts and never moves on, which the task's script would do."""
    table = Table(make_plan(*triggers))
    for actions in [*steps, (last,)]:
        if table.settle().move == moves.AwaitUser():
            table.command("message", "Go on.")
        table.step(*actions)

    entries = iter(parse_script(trace_script(table.events)))
    replay = Table(make_plan(*triggers)).settle()
    while not replay.state.end:
        if replay.move == moves.AwaitUser():
            replay.script_replies()
        else:
            replay.step(next(entries, (DONE, ""))[0])
    assert (replay.state.actions, replay.state.claim) == (table.state.actions, last.action)


def test_any_text_survives_as_a_file():
    script = trace_script(Table(make_plan()).step(CLICK, message='"é\n\0').events)
    assert json.loads(script_text(script).encode()) == script
    assert json.loads(script_text([{"note": "\ud83d"}]).encode()) == [{"note": "\ud83d"}]


def finished(stored, *actions):
    table = Table(make_plan())
    if actions:
        table.step(*actions)
    table.append(ev.SessionEnded(outcome="cancelled", end_reason="stopped"))
    session = Session.objects.create(task=stored, **traces.summary(table.state))
    traces.insert(session.id, table.events)
    return session


def solutions_in(pack):
    return {each.key: each.definition.get("solution") for each in pack.tasks.all()}


@pytest.fixture
def pack(db, tmp_path):
    return library.import_pack(write_pack(tmp_path / "office", a=task(), b=task()))


def test_saving_adds_a_version_and_keeps_what_was_saved_before(pack):
    first, second = (finished(each, CLICK) for each in pack.tasks.all())
    assert solutions_in(save_as_solution(first)) == {"a": [CLICKED], "b": None}
    latest = save_as_solution(second)
    assert (latest.name, latest.version, latest.trusted) == ("office", 3, False)
    assert solutions_in(latest) == {"a": [CLICKED], "b": [CLICKED]}
    assert solutions_in(pack) == {"a": None, "b": None}
    assert save_as_solution(first) == latest


@pytest.mark.parametrize("name", ["all.json", "all.jsonl"])
def test_the_other_tasks_in_its_file_are_kept(db, tmp_path, name):
    tasks = [task(id="a"), task(id="b")]
    lines = "\n".join(map(json.dumps, tasks))
    (tmp_path / name).write_text(lines if name.endswith("l") else json.dumps(tasks))
    session = finished(library.import_pack(tmp_path / name).tasks.get(key="b"), CLICK)
    assert solutions_in(save_as_solution(session)) == {"a": None, "b": [CLICKED]}


def test_a_bundled_packs_solution_goes_to_a_copy_that_stays_trusted(db):
    studio = library.resolve_pack("studio")
    stored = studio.tasks.first()
    copy = save_as_solution(finished(stored, CLICK))
    assert (copy.name, copy.trusted) == ("studio-solved", True)
    assert solutions_in(copy) == {**solutions_in(studio), stored.key: [CLICKED]}
    assert library.resolve_pack("studio") == studio


def test_a_task_that_has_changed_or_gone_is_refused(pack, tmp_path):
    changed, gone = (finished(each, CLICK) for each in pack.tasks.all())
    library.import_pack(write_pack(tmp_path / "new", a=task(instruction="Other.")), name="office")
    with pytest.raises(SolutionRefusedError, match=r"changed in office \(version 2\)"):
        save_as_solution(changed)
    with pytest.raises(SolutionRefusedError, match="has left office"):
        save_as_solution(gone)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [((), "did nothing"), ((EndTurn(action="done", text="x" * MAX_JSON_BYTES),), "past its limit")],
)
def test_nothing_is_stored_for_an_empty_or_huge_script(pack, actions, cause):
    with pytest.raises(SolutionRefusedError, match=cause):
        save_as_solution(finished(pack.tasks.first(), *actions))
    assert Pack.objects.count() == 1


def test_a_removed_solution_leaves_every_version_and_the_one_before_returns(pack):
    a, b = pack.tasks.all()
    save_as_solution(finished(a, CLICK))
    hers, new = finished(a, Type(text="her words")), finished(b, Type(text="her words"))
    for session in (hers, new):
        saved = save_as_solution(session)
    # It only played what was there.
    played = finished(Pack.objects.get(version=2).tasks.get(key="a"), CLICK)
    for _ in range(2):
        remove_solutions(Session.objects.filter(pk__in=[hers.pk, new.pk, played.pk]))
    for version in Pack.objects.filter(version__gt=1):
        assert solutions_in(version) == {"a": [CLICKED], "b": None}
        assert [each.has_solution for each in version.tasks.all()] == [True, False]
        with library.open_assets(version) as files:
            assert not any(b"her words" in files.read(path) for path in files)
    assert not default_storage.exists(saved.archive)
    hers.withdrawn = True
    with pytest.raises(SolutionRefusedError, match="withdrawn"):
        save_as_solution(hers)
