"""The settling rule against a modelled program, on a clock that only looks and waits advance."""

import math
from types import SimpleNamespace

import pytest

from vmcontrol import settling
from vmcontrol.guest.client import Activity
from vmcontrol.rfb import framebuffer
from vmcontrol.rfb.messages import Rectangle, Update
from vmcontrol.settling import Cause, Settler, SettleRule

RULE = SettleRule()
TIMER = 0.25
CORNER, STATUS_BAR, PANEL, BY_THE_POINTER = (0, 0), (0, 320), (0, 360), (310, 220)


class Model:
    """Stands for the screen, the guest and the cancelling event at once."""

    def __init__(self):
        self.now = 100.0
        self.timer = None
        self.paints = 0
        self.coming = []

    def connect(self):
        self.framebuffer = framebuffer.Framebuffer((400, 400))
        self.settler = Settler(self, self, lambda: None)

    def act(self, draws=0, *, timer=TIMER, program="1 app", thinks=1, **options):
        """The timer is set again each time that it draws. Gives the wait, and if it was stale."""
        options = {"cause": Cause.BUTTON, "provisional": True} | options
        self.settler.review(RULE)
        began = self.now
        self.paint()
        self.timer = timer and (program, timer, began + timer, draws)
        assert self.settler.settle(RULE, self, **options)
        waited, seen = self.now - began, self.paints
        for _ in range(int(thinks * 100)):
            self.wait(0.01)
        assert self.settler.was_too_soon(RULE) == (self.paints != seen)
        return waited, self.paints != seen

    def earn_trust(self, **options):
        assert all(self.act(**options)[0] >= TIMER for _ in range(RULE.proofs))

    def look(self, *paints, cause=Cause.BUTTON, provisional=True):
        """Each paint is a delay and a place, and shows no timer. Gives the wait."""
        began = self.now
        self.paint()
        self.coming = sorted((began + delay, place) for delay, place in paints)
        assert self.settler.settle(RULE, self, cause, provisional=provisional)
        return self.now - began

    def is_retaken(self):
        for _ in range(300):
            self.wait(0.01)
        return self.settler.was_too_soon(RULE)

    def paint(self, place=CORNER):
        self.paints += 1
        pixels = bytes([self.paints]) * 4 * 20 * 20
        self.framebuffer.apply(Update((400, 400), [Rectangle(*place, 20, 20, pixels)]))

    def pointer(self):
        return 300, 200

    def wait(self, seconds):
        self.now += seconds
        while self.coming and self.now >= self.coming[0][0]:
            self.paint(self.coming.pop(0)[1])
        if self.timer and self.now >= self.timer[2]:
            program, _, _, draws = self.timer
            self.timer = draws and (program, TIMER, self.now + TIMER, draws - 1)
            if draws:
                self.paint()
        return False

    def activity(self, *, with_timers=False):
        timers = dict([self.timer[:2]] if self.timer else []) if with_timers else None
        return Activity(cpu_seconds=0, working_threads=0, timers=timers)

    def sync(self):
        self.wait(0.001)


@pytest.fixture
def model(monkeypatch):
    model = Model()
    for module in (settling, framebuffer):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: model.now))
    model.connect()
    return model


def is_prompt(outcome):
    return outcome[0] < RULE.quiet and not outcome[1]


def test_a_program_with_no_timer_is_seen_at_once_from_the_first_click(model):
    assert is_prompt(model.act(timer=None))


def test_a_timer_that_never_draws_is_waited_for_only_at_first(model):
    model.earn_trust()
    assert all(is_prompt(model.act()) for _ in range(10))


@pytest.mark.parametrize("repaints", [1, 2])
def test_a_program_that_repaints_late_comes_to_be_seen_right_after_that(model, repaints):
    model.earn_trust(draws=repaints)
    waited, stale = model.act(repaints)
    assert 0 < waited - repaints * TIMER < RULE.quiet
    assert not stale


def test_a_timer_that_has_drawn_once_is_never_trusted(model):
    for _ in range(3):
        assert not model.act(1)[1]
        model.earn_trust()


def test_a_trusted_timer_that_draws_is_reported_and_waited_for_ever_after(model):
    model.earn_trust()
    assert model.act(1)[1]
    model.earn_trust()
    assert not model.act(1)[1]


def test_clicks_that_set_no_timer_earn_no_trust(model):
    for _ in range(2 * RULE.proofs):
        model.act(timer=None)
    assert not model.act(1)[1]


def test_trust_is_for_one_program_and_one_connection(model):
    model.earn_trust()
    assert not model.act(1, program="2 app")[1]
    assert is_prompt(model.act())
    model.connect()
    model.earn_trust()


@pytest.mark.parametrize(
    "other",
    [*({"cause": cause} for cause in Cause if cause is not Cause.BUTTON), {"provisional": False}],
)
def test_only_provisional_looks_after_clicks_earn_trust_or_use_it(model, other):
    model.earn_trust(**other)
    model.earn_trust()
    assert not model.act(1, **other)[1]


def test_a_trusted_program_still_gets_the_time_between_two_frames(model):
    model.earn_trust()
    assert not model.act(1, timer=RULE.quiet * 0.8)[1]


@pytest.mark.parametrize("cause", Cause)
def test_a_timer_that_another_sets_is_waited_for_beyond_calm(model, monkeypatch, cause):
    wait = model.wait

    def set_the_second(seconds):
        if model.timer and model.timer[1] == 0.12 and model.now + seconds >= model.timer[2]:
            model.timer = ("1 app", 0.3, model.now + 0.3, 1)
        return wait(seconds)

    monkeypatch.setattr(model, "wait", set_the_second)
    assert not model.act(timer=0.12, cause=cause)[1]


def test_a_long_repaint_in_stages_is_waited_for_while_timers_are_set(model, monkeypatch):
    wait, stages = model.wait, [model.now + each for each in (0.2, 0.4, 0.95)]

    def paint_in_stages(seconds):
        wait(seconds)
        if stages and model.now >= stages[0]:
            stages.pop(0)
            model.paint()

    def poll(with_timers):
        return Activity(cpu_seconds=0, working_threads=0, timers={"1 app": 0.1 - model.now % 0.1})

    monkeypatch.setattr(model, "wait", paint_in_stages)
    monkeypatch.setattr(model, "activity", poll)
    assert not model.act(timer=None)[1]


def test_neither_a_tooltip_nor_the_next_click_costs_a_program_its_trust(model):
    model.earn_trust()
    model.act(thinks=0)
    model.act(thinks=0.6)
    model.paint(BY_THE_POINTER)
    model.wait(1)
    assert is_prompt(model.act())


def test_a_timer_that_is_always_pending_delays_no_longer_than_calm(model, monkeypatch):
    busy = Activity(cpu_seconds=0, working_threads=0, timers={"3 poller": 0.005})
    monkeypatch.setattr(model, "activity", lambda with_timers: busy)
    assert math.isclose(model.act(timer=None)[0], RULE.calm, abs_tol=0.03)


def test_a_quick_reply_is_held_until_the_trusted_timers_have_fired(model):
    model.earn_trust()
    model.act(1, thinks=0)
    model.settler.await_trusted(RULE, model)
    assert model.settler.was_too_soon(RULE)


@pytest.mark.parametrize(("timer", "thinks"), [(TIMER, 1), (None, 0)])
def test_no_other_reply_is_held(model, timer, thinks):
    model.earn_trust()
    model.act(timer=timer, thinks=thinks)
    replied_at = model.now
    model.settler.await_trusted(RULE, model)
    assert model.now == replied_at


def test_keys_that_set_no_timer_are_seen_at_once_only_if_a_watch_follows(model):
    assert model.look(cause=Cause.KEYS) < RULE.quiet
    assert model.look(cause=Cause.KEYS, provisional=False) >= RULE.calm


def blinks(place):
    return [(0.5 * n, place) for n in range(1, 10)]


@pytest.mark.parametrize(
    ("paints", "retaken"),
    [
        pytest.param([(1.2, STATUS_BAR)], True, id="a late result"),
        pytest.param([(0.8 + 0.02 * n, STATUS_BAR) for n in range(10)], True, id="one fading in"),
        pytest.param([*blinks(CORNER), (1.2, STATUS_BAR)], True, id="one beside an animation"),
        pytest.param(blinks(STATUS_BAR), False, id="an animation"),
        pytest.param([(1, PANEL)], False, id="an icon in the panel"),
        pytest.param([(2, STATUS_BAR)], False, id="a change after the watch"),
    ],
)
@pytest.mark.parametrize("cause", [Cause.BUTTON, Cause.WHEEL, Cause.KEYS])
def test_the_watch_reports_only_results(model, cause, paints, retaken):
    model.look(*paints, cause=cause)
    assert model.is_retaken() == retaken


@pytest.mark.parametrize(("cause", "retaken"), [(Cause.BUTTON, False), (Cause.KEYS, True)])
def test_a_small_change_by_the_pointer_is_a_tooltip_except_after_keys(model, cause, retaken):
    model.look((0.6, BY_THE_POINTER), cause=cause)
    assert model.is_retaken() == retaken


@pytest.mark.parametrize("look", [{"cause": Cause.LOOK}, {"provisional": False}])
def test_no_watch_follows_a_wait_or_a_look_that_must_be_acted_on(model, look):
    model.look((1.2, STATUS_BAR), **look)
    assert not model.is_retaken()
