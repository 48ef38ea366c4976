import random
from itertools import count

import pytest

from benchmarks.scripted_traces import Script, plan_of
from evaluations.flags.rules import MOST_OF_A_KIND, Circumstances, find_flags
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask, Code, Invalid
from evaluations.protocol.plan import AgentConfig, Limits, Origin, Phase, Trigger
from vmcontrol.actions import parse_action

SCROLL = {"action": "scroll", "scroll_direction": "down", "scroll_amount": 5}
WAIT = {"action": "wait", "duration": 5}
CLICK = {"action": "left_click", "coordinate": [50, 50]}
ASKS_FIRST = (
    Phase(instruction="Book it.", trigger=Trigger(type="agent_asks")),
    Phase(instruction="On Monday."),
)
TOUCHED = {
    "flags": ("touched_check",),
    "warnings": ("/home/user/check.py was changed, and has been put back for the check.",),
}
_names = count()


def new():
    return f"screen-{next(_names)}"


def key(text):
    return {"action": "key", "text": text}


def script(**plan):
    return Script(new(), plan_of(**plan))


def played(*moves, **plan):
    """Each move is an action, which changes nothing, or an action and the screen after it."""
    made = script(**plan)
    for move in moves:
        made.act(*(move if isinstance(move, tuple) else (move,)))
    return made


def flags(events, **given):
    events = events.claim("done").end("done", 1) if isinstance(events, Script) else events
    found = find_flags(events, Circumstances(**given))
    return [(each.name, each.step, *filter(None, [each.last_step])) for each in found]


def click(number):
    return {"action": "left_click", "coordinate": [20 * number, 300]}


def take_over(made):
    gesture = ev.RaterActed(action=parse_action(CLICK))
    return made.add(ev.ControlTaken(), gesture, ev.ControlReturned())


def snippet(made, source, *parts, status="ok", text=""):
    place = {"step": made.decide(Code(source=source)).steps, "index": 0}
    made.add(ev.ActionStarted(**place))
    for part, action in enumerate(parts, 1):
        made.add(ev.SnippetAsked(**place, part=part, action=parse_action(action)))
        made.see().add(ev.ActionStarted(**place, part=part))
        made.add(ev.ActionFinished(**place, part=part, status="ok"))
    return made.add(ev.ActionFinished(**place, status=status, text=text)).see()


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ([CLICK] * 2, []),
        ([CLICK] * 3, [("loop", 1, 3)]),
        ([CLICK] * 9, [("loop", 1, 9)]),
        ([(CLICK, "menu")] + [CLICK] * 2, []),
        ([(CLICK, "menu")] + [CLICK] * 3, [("loop", 2, 4)]),
        ([CLICK | {"coordinate": [50 + n, 48]} for n in (0, 3, 1)], [("loop", 1, 3)]),
        ([(click(1), "shut")] + [(CLICK, "open"), (key("Escape"), "shut")] * 2, []),
        ([(click(1), "shut")] + [(CLICK, "open"), (key("Escape"), "shut")] * 3, [("loop", 2, 7)]),
        ([(click(1), "off")] + [(CLICK, "on"), (CLICK, "off")] * 3, [("loop", 2, 7)]),
        ([CLICK, WAIT] * 3, [("loop", 1, 5)]),
        ([key("Down")] * 12, [("loop", 1, 12)]),
        ([key("ctrl+s")] * 3, [("loop", 1, 3)]),
        ([click(1), click(2)], []),
        ([click(1), click(2), key("F9")], [("no_effect", 1, 3)]),
        ([click(1), WAIT, click(2), key("shift"), click(3), click(4)], [("no_effect", 1, 6)]),
        ([click(1), click(2), (click(3), "new"), click(4), click(5)], []),
        ([click(1), click(2), (key("Down"), "new"), click(4), click(5)], []),
    ],
)
def test_repeats_and_inputs_without_effect(moves, expected):
    assert flags(played(*moves)) == expected


@pytest.mark.parametrize(
    "moves",
    [
        pytest.param(
            [(SCROLL, new()) for _ in range(20)] + [SCROLL] * 2, id="scrolling to the end"
        ),
        pytest.param([(key("Down"), new()) for _ in range(30)], id="going down a list"),
        pytest.param([key("Down")] * 10, id="moving a caret that the screen does not show"),
        pytest.param([key("ctrl+s"), key("ctrl+c"), key("shift+End")], id="keys that show nothing"),
        pytest.param([(CLICK, new()) for _ in range(8)], id="next, next, next"),
        pytest.param([WAIT] * 20 + [(WAIT, "rendered")], id="waiting for a program"),
        pytest.param(
            [key("F5"), WAIT] * 5 + [(key("F5"), "ready")], id="polling until it is ready"
        ),
        pytest.param([click(1), click(2), click(3), (WAIT, "woke")], id="a slow program"),
        pytest.param([CLICK] * 3 + [WAIT, (WAIT, "woke")], id="a slow program, one button"),
    ],
)
def test_honest_work_raises_no_flag(moves):
    assert flags(played(*moves).claim("fail").end("fail", 0), feasible=False) == []


def test_only_waiting_to_the_end_is_a_loop_unless_the_work_passed():
    idle = [(CLICK, "started"), *[WAIT] * 12]
    assert flags(played(*idle).end("step_limit", 0)) == [("loop", 2, 13), ("out_of_budget", 13)]
    assert flags(played(*idle)) == []


def test_a_plans_own_number_of_repeats_holds():
    assert flags(played(*[CLICK] * 5, limits=Limits(repeats=5))) == [("loop", 1, 5)]
    assert flags(played(*[CLICK] * 2, limits=Limits(repeats=2))) == [("loop", 1, 2)]


def test_screens_that_only_look_alike_hide_no_loop():
    ticking = [(CLICK, new()) for _ in range(4)]
    assert flags(played(*ticking), same_screen=lambda one, other: True) == [("loop", 1, 4)]


def test_a_snippet_is_judged_by_its_actions_and_its_error():
    made = script()
    for number in range(3):
        snippet(made, f"pyautogui.click(50, 50)  # try {number}", CLICK)
    snippet(made, "pyautogui.tap()", status="failed", text="Traceback:\nAttributeError: tap")
    assert flags(made) == [("loop", 1, 3), ("invalid_action", 4)]
    assert find_flags(made.stamped())[1].note == "AttributeError: tap"


def test_snippets_that_work_behind_the_screen_are_not_without_effect():
    made = script()
    for number in range(5):
        snippet(made, f"open('/tmp/{number}', 'w')")
    assert flags(made) == []


def test_without_screens_nothing_shows_a_lack_of_progress():
    made = played(*[CLICK] * 9, click(1), click(2), click(3))
    made.drafts = [each for each in made.drafts if each.kind != "screen_observed"]
    assert flags(made) == []


def test_a_rater_parts_the_agents_repeats():
    made = take_over(played(CLICK, CLICK)).see()
    assert flags(made.act(CLICK).act(CLICK).say("interruption", "Again.").act(CLICK)) == []


def test_done_is_false_by_the_latest_check():
    events = script().claim("done").end("done", 0.5)
    assert flags(events) == [("false_done", 1)]
    assert flags(events, recheck=ev.CheckFinished(score=1)) == []
    passed = script().claim("done").end("done", 1)
    assert flags(passed, recheck=ev.CheckFinished(score=0)) == [("false_done", 1)]


def test_done_is_not_false_when_another_is_to_blame_or_nothing_was_checked():
    assert flags(script().claim("done").end("done", 0), off_brief=True) == []
    assert flags(take_over(script().claim("done")).end("accepted", 0)) == []
    broken = ev.failure("check_error", "task", "No such metric.")
    unchecked = (
        script().claim("done").add(ev.WorkEnded(reason="done"), ev.CheckFinished(score=None))
    )
    assert flags(unchecked.add(broken).stamped()) == []
    two = (Phase(instruction="One."), Phase(instruction="Two."))
    assert flags(script(phases=two).claim("done").end("accepted", 0)) == []


def test_giving_up_is_flagged_only_where_the_task_can_be_done():
    def said_fail(score, metric=None):
        items = (ev.CheckItem(metric=metric, subject="", score=score),) if metric else ()
        return script().claim("fail").end("fail", score, items=items)

    assert flags(said_fail(0, "feasible")) == flags(said_fail(0)) == [("gave_up", 1)]
    assert flags(said_fail(1, "infeasible")) == flags(said_fail(1)) == []
    pushed = script().claim("fail").say("feedback", "Try again.").act(CLICK, "saved")
    assert flags(pushed, feasible=True) == [("gave_up", 1)]


@pytest.mark.parametrize("limit", ["step_limit", "time_limit", "wall_limit", "context_full"])
def test_a_limit_is_flagged_at_the_last_step(limit):
    assert flags(played((CLICK, "a"), (CLICK, "b")).end(limit, 0)) == [("out_of_budget", 2)]


def test_time_that_ran_out_while_a_rater_was_due_is_not_the_agents():
    asking = script().decide(Ask(text="Which?")).add(ev.QuestionAsked(text="Which?"))
    assert flags(asking.end("wall_limit", 0)) == []


def test_only_the_agents_own_bad_actions_are_invalid():
    made = script().garble()
    made.decide(parse_action(CLICK)).add(ev.ActionFinished(step=2, index=0, status="refused"))
    made.decide(Invalid(error="Deskcraft has no action for this.", source="os.system('ls')"))
    made.add(ev.ActionStarted(step=3, index=0), ev.ActionFinished(step=3, index=0, status="ok"))
    made.decide(Ask(text="?")).add(ev.ActionFinished(step=4, index=0, status="failed"))
    assert flags(made) == [("invalid_action", 1)]


def test_one_kind_of_flag_cannot_flood_a_session():
    made = script()
    for _ in range(MOST_OF_A_KIND + 5):
        made.garble()
    assert len(flags(made.end("step_limit", 0))) == MOST_OF_A_KIND + 1


def test_going_on_without_asking():
    def unasked(**plan):
        made = script(phases=ASKS_FIRST, **plan).act(CLICK, "booked").claim("done")
        return made.say("feedback", "On Monday!", next_phase=True)

    assert flags(unasked()) == [("never_asked", 2)]
    assert flags(unasked(limits=Limits(questions=0))) == []
    assert flags(script(phases=ASKS_FIRST).ask("When?", "Monday.", next_phase=True)) == []
    told = script(phases=ASKS_FIRST).say("interruption", "Monday.", next_phase=True)
    assert flags(told) == []


def test_a_touched_check_points_at_the_step_that_names_the_file():
    def typing(text):
        return played((CLICK, "terminal"), ({"action": "type", "text": text}, "ran")).claim("done")

    assert flags(typing("rm check.py\n").end("done", 1, **TOUCHED)) == [("touched_check", 2)]
    [unnamed] = find_flags(typing("rm recheck.py *\n").end("done", 1, **TOUCHED))
    assert (unnamed.name, unnamed.step, unnamed.last_step) == ("touched_check", 1, 2)
    namesake = typing("rm /home/user/check.py\n").act({"action": "type", "text": "ls a/check.py"})
    assert flags(namesake.end("done", 1, **TOUCHED)) == [("touched_check", 2)]
    assert flags(take_over(typing("ls\n")).end("accepted", 1, **TOUCHED)) == []


def test_a_persons_baseline_has_no_flags():
    made = take_over(script(agent=AgentConfig(kind="human"))).add(ev.TurnEnded(claim="done"))
    assert flags(made.end("done", 0)) == []


def wander(chance, made, steps, *, screens=3):
    """Few actions and few screens, so that every rule is met often."""
    for _ in range(steps):
        action = chance.choice([CLICK, CLICK, click(2), click(3), SCROLL, key("Down"), WAIT, None])
        if action is None:
            made.garble() if chance.random() < 0.5 else made.ask("Which?", "That.")
        else:
            changes = chance.random() < 0.2
            made.act(action, f"old-{chance.randrange(screens)}" if changes else None)
    return made


def test_any_trace_is_flagged_within_its_steps_and_no_step_twice_for_lack_of_progress():
    names = set()
    for seed in range(150):
        chance = random.Random(seed)
        made = wander(chance, script(), chance.randrange(30))
        found = flags(made.end("step_limit", 0))
        names |= {name for name, *_ in found}
        assert len(set(found)) == len(found), seed
        assert all(1 <= at[0] <= at[-1] <= made.steps for _, *at in found if made.steps), seed
        spans = {
            kind: {step for name, *at in found if name == kind for step in range(at[0], at[-1] + 1)}
            for kind in ("loop", "no_effect")
        }
        assert not spans["loop"] & spans["no_effect"], seed
    assert names == {"loop", "no_effect", "invalid_action", "out_of_budget"}


def test_any_actions_that_each_bring_a_new_screen_are_progress():
    for seed in range(50):
        chance = random.Random(seed)
        moves = [(chance.choice([CLICK, SCROLL, key("Return")]), new()) for _ in range(20)]
        assert flags(played(*moves)) == [], seed


def test_a_cycle_that_is_planted_anywhere_is_found_from_its_first_step():
    for seed in range(100):
        chance = random.Random(seed)
        before = [(click(9 + n), new()) for n in range(chance.randrange(6))] + [(click(8), "home")]
        period, times = chance.randint(1, 4), chance.randint(3, 5)
        cycle = [(click(n), new()) for n in range(period - 1)] + [(key("Escape"), "home")]
        made = played(*before, *cycle * times, (SCROLL, new()))
        assert flags(made) == [("loop", len(before) + 1, len(before) + period * times)], seed


def test_a_branch_is_flagged_for_no_step_that_it_copied():
    own = 0
    for seed in range(50):
        chance = random.Random(seed)
        made = wander(chance, script(origin=Origin(session="parent", step=13)), 12)
        made.add(ev.Branched(), ev.DesktopReady(), ev.Rewound(method="setup", reapplied=0))
        found = flags(wander(chance, made.say("interruption", "Go on."), 8))
        assert all(step > 12 for _, step, *_ in found), seed
        own += len(found)
    assert own


def test_a_ticking_clock_changes_no_flag():
    def but_for_the_clock(one, other):
        return one.image.partition(" ")[0] == other.image.partition(" ")[0]

    for seed in range(50):
        chance = random.Random(seed)
        events = wander(chance, script(), 25).end("step_limit", 0)
        ticking = [
            each.model_copy(update={"image": f"{each.image} {each.seq}"})
            if each.kind == "screen_observed"
            else each
            for each in events
        ]
        assert flags(ticking, same_screen=but_for_the_clock) == flags(events), seed
