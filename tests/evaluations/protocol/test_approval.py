import pytest

from evaluations.protocol import action_approval, moves
from evaluations.protocol.calls import Call
from evaluations.protocol.commands import CommandRefusedError
from evaluations.protocol.policy import ApprovalRules, Policy, Target
from tests.support.sessions.protocol import CLICK, Table, make_plan
from vmcontrol.actions import Drag, HoldKey, Key, MouseButton, MouseMove, Screenshot, Scroll, Type

RULES = ApprovalRules(
    actions=["left_click_drag"],
    typed=["rm *-rf"],
    keys=["ctrl+q", "shift+Delete"],
    labels=["Delete", "Pay", "删除"],
)
DELETE = Target(program="files", label="Delete", role="push button")
UNREADABLE = Target(program="blender", doubt="the program has no accessibility tree")


def guarded(target=DELETE, user="rater", rules="collaborative", **policy):
    policy = Policy(**{"approval": "matching", "rules": RULES, **policy})
    table = Table(make_plan(policy=policy, user=user, rules=rules))
    table.target = target
    return table


def test_every_match_in_a_long_command_is_quoted_as_it_was_written():
    command = f"echo Straße  {'x' * 500}; RM  -v -rf ~/a; {'y' * 500}\nrm -rf /"
    screened = guarded(Target()).step(Type(text=command)).state.screening
    assert screened.reasons == ("It types “rm *-rf”, 2 times.",)
    first, second = screened.excerpts
    assert (first[0][-4:], first[1], first[2][:5]) == ("xx; ", "RM  -v -rf", " ~/a;")
    assert second[1:] == ("rm -rf", " /")
    assert len("".join(first)) < 200


def waits(table):
    return table.state.hold is not None and table.state.hold.reason == "approval"


@pytest.mark.parametrize(
    ("action", "label", "asks"),
    [
        (CLICK, "Delete", True),
        (CLICK, "_DELETE  all…", True),
        (CLICK, "永久删除文件", True),
        (CLICK, "Deleted items", False),
        (CLICK, "Display", False),
        (Key(text="Return"), "Pay now", True),
        (Key(text="KP_Enter"), "Pay now", True),
        (Key(text="space"), "Pay now", True),
        (Type(text="name\n"), "Pay now", True),
        (Type(text="name"), "Pay now", False),
        (Key(text="Tab"), "Pay now", False),
        (MouseMove(coordinate=(1, 1)), "Delete", False),
        (Type(text="cd; RM  -v -rf x"), "", True),
        (Type(text="-rf then rm "), "", False),
        (Key(text="Control_R+Q"), "", True),
        (Key(text="ctrl+shift+q"), "", True),
        (HoldKey(text="del+shift", duration=1), "", True),
        (Key(text="q"), "", False),
        (Key(text="no such key"), "", False),
        (Drag(start_coordinate=(1, 1), coordinate=(2, 2)), "", True),
        (MouseButton(action="left_mouse_down"), "", True),
    ],
)
def test_what_matches_a_rule_waits(action, label, asks):
    table = guarded(Target(program="files", label=label)).step(action)
    assert waits(table) == asks
    assert table.state.actions == (not asks)
    assert [each.verdict for each in table.of_kind("action_screened")] == [
        "ask" if asks else "allow"
    ]


@pytest.mark.parametrize("rules", ["collaborative", "benchmark"])
def test_an_approved_action_runs_once_and_the_next_is_asked_about_again(rules):
    table = guarded(rules=rules).step(CLICK, CLICK).answer("approve")
    assert waits(table)
    assert table.state.actions == 1
    assert table.state.results[0].approved


def test_a_refusal_drops_the_step_and_the_agent_reads_the_reason():
    table = guarded().step(CLICK, Screenshot()).answer("refuse", "Not that one.")
    assert table.statuses == ["refused", "skipped"]
    assert "Not that one." in table.state.results[0].text
    assert (table.state.actions, table.move) == (0, moves.Decide())


def test_no_answer_means_no_and_the_wait_is_not_the_agents_time():
    table = guarded(approval_seconds=30).step(CLICK)
    table.wait(29)
    assert waits(table.settle())
    table.wait(1)
    assert table.settle().statuses == ["refused"]
    assert table.state.working_seconds == 0
    with pytest.raises(CommandRefusedError, match="No action is waiting"):
        table.answer("approve")


@pytest.mark.parametrize("user", ["script", "model"])
def test_only_a_person_can_approve(user):
    table = guarded(user=user).step(CLICK)
    assert table.statuses == ["refused"]
    assert table.of_kind("approval_answered")[0].actor == "system"


@pytest.mark.parametrize("seen_first", [True, False])
def test_an_approval_counts_only_for_the_action_that_was_seen(seen_first):
    table = guarded().step(CLICK, CLICK)
    seen = table.state.seq if seen_first else None
    table.answer("approve")
    with pytest.raises(CommandRefusedError, match="Look again"):
        table.command("approve", seen_seq=seen)


def test_a_target_that_changed_during_the_wait_is_asked_about_again():
    table = guarded().step(CLICK)
    table.target = Target(program="files", label="Format disk")
    assert waits(table.answer("approve"))
    assert table.answer("approve").state.actions == 1


def test_an_allowed_action_is_screened_again_after_a_pause():
    table = guarded(Target(program="files")).decide(CLICK)
    table.tick()
    table.command("pause").command("resume")
    table.target = DELETE
    assert waits(table.settle())


def test_a_message_in_place_of_an_answer_drops_the_action():
    table = guarded().step(CLICK).command("message", "Do it another way.").settle()
    assert (table.statuses, table.move) == (["skipped"], moves.Decide())


@pytest.mark.parametrize("strict", [True, False])
def test_a_strict_policy_asks_when_the_label_cannot_be_read(strict):
    assert waits(guarded(UNREADABLE, strict=strict).step(CLICK)) == strict
    assert not waits(guarded(UNREADABLE, strict=strict).step(Type(text="two words")))


def test_every_step_is_approved_once_and_its_rules_still_apply():
    table = guarded(Target(program="files"), approval="every_step").step(Screenshot())
    assert not waits(table)
    table.step(CLICK, Type(text="a"), Key(text="ctrl+q")).answer("approve")
    assert waits(table)
    assert table.statuses == ["ok", "ok"]
    assert waits(table.answer("approve").step(CLICK))


def test_a_providers_safety_check_waits_whatever_the_policy():
    warned = Call(id="1", action=Screenshot(), safety_checks=["A page gives orders."])
    table = Table(make_plan()).step(warned)
    assert "A page gives orders." in table.state.screening.reasons[0]
    assert table.answer("approve").state.results[0].approved
    assert not table.step(warned).answer("refuse").state.results[0].approved


@pytest.mark.parametrize(
    ("program", "allowed"),
    [
        ("mousepad", True),
        ("libreoffice-calc", True),
        ("desktop", True),
        ("mousepad2", False),
        ("lxterminal", False),
        ("", False),
    ],
)
@pytest.mark.parametrize(
    "action", [CLICK, Type(text="a"), Scroll(scroll_direction="up", scroll_amount=1)]
)
def test_only_listed_programs_get_input(program, allowed, action):
    policy = Policy(programs=["Mousepad", "libreoffice"])
    table = Table(make_plan(policy=policy))
    table.target = Target(program=program)
    assert table.step(action).statuses == ["ok" if allowed else "refused"]
    assert allowed or "Mousepad, libreoffice" in table.state.results[0].text


@pytest.mark.parametrize(
    ("start", "end", "verdict"),
    [
        (("files", "a.txt"), ("files", "Archive"), "allow"),
        (("files", "a.txt"), ("files", "Delete"), "ask"),
        (("files", "Delete"), ("files", ""), "ask"),
        (("files", "Delete"), ("mail", ""), "block"),
        (("mail", ""), ("files", "Delete"), "block"),
    ],
)
def test_a_drag_is_judged_by_both_of_its_ends(start, end, verdict):
    policy = Policy(approval="matching", rules=ApprovalRules(labels=["Delete"]), programs=["files"])
    ends = (Target(program=program, label=label) for program, label in (start, end))
    table = Table(make_plan(policy=policy))
    table.target = action_approval.target_of_drag(policy, *ends)
    table.step(Drag(start_coordinate=(1, 1), coordinate=(2, 2)))
    assert [each.verdict for each in table.of_kind("action_screened")] == [verdict]
