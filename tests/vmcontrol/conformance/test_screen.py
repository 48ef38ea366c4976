import io
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from PIL import Image, ImageChops

from tests.support.desktops.probing import act, eventually, set_after, step
from vmcontrol.settling import SettleRule

RED = (255, 0, 0)
IN_THE_SQUARE = (150, 150)


def test_an_observation_is_encoded_without_loss(shared_desktop):
    observation = shared_desktop.observe()
    decoded = Image.open(io.BytesIO(observation.webp))
    assert (decoded.format, decoded.size) == ("WEBP", shared_desktop.size)
    assert decoded.convert("RGB").tobytes() == observation.image.tobytes()
    assert observation.settled


def test_an_unchanged_screen_is_not_encoded_again(shared_desktop):
    assert shared_desktop.observe().webp is shared_desktop.observe().webp


def test_the_pointer_is_in_the_picture(probe):
    image = step(probe.desktop, "mouse_move", coordinate=[600, 300]).image
    left, top, right, bottom = ImageChops.invert(image).getbbox()
    assert 580 < left <= 601 < right < 640
    assert 280 < top <= 301 < bottom < 340


@pytest.mark.parametrize("reaction", ["compute", "spawn", "poll", "ppoll", "thread"])
def test_observing_waits_for_a_reaction_that_shows_nothing_at_first(start_probe, reaction):
    observation = step(start_probe(reaction).desktop, "left_click", coordinate=[500, 500])
    assert observation.image.getpixel(IN_THE_SQUARE) == RED
    assert observation.settled


def test_a_late_repaint_is_in_a_provisional_look_or_else_reported(start_probe, monkeypatch):
    desktop = start_probe("timer").desktop
    monkeypatch.setattr(desktop, "settle_rule", replace(desktop.settle_rule, proofs=1))

    def blue_after(x, y):
        act(desktop, "left_click", coordinate=[x, y])
        return desktop.observe(provisional=True).image.getpixel(IN_THE_SQUARE)[2]

    blue_after(500, 300)
    if blue_after(250, 700) != 250:
        eventually(desktop.observed_too_soon)
    desktop.observe()
    assert blue_after(50, 700) == 50
    assert not desktop.observed_too_soon()


def test_observing_waits_for_a_program_that_a_busy_host_starves(start_probe):
    desktop = start_probe("starve").desktop
    burn = "import time\nend = time.monotonic() + 1.5\nwhile time.monotonic() < end: pass"
    with subprocess.Popen([sys.executable, "-c", burn]) as rival:
        os.sched_setaffinity(rival.pid, {min(os.sched_getaffinity(0))})
        observation = step(desktop, "left_click", coordinate=[600, 500])
    assert observation.image.getpixel(IN_THE_SQUARE) == RED


@pytest.mark.parametrize("animation", ["blink", "tick"])
def test_a_caret_or_a_small_slow_animation_is_not_activity(start_probe, animation):
    assert start_probe(animation).desktop.observe().settled


def test_a_screen_that_never_rests_is_observed_at_the_cap(start_probe, monkeypatch):
    desktop = start_probe("flash").desktop
    monkeypatch.setattr(desktop, "settle_rule", SettleRule(cap=0.8))
    observation = desktop.observe()
    assert not observation.settled
    assert observation.waited >= 0.8


def test_observing_can_be_cancelled(start_probe):
    desktop = start_probe("flash").desktop
    assert desktop.observe(set_after(0.1)).waited < SettleRule().cap
    assert not desktop.observe(set_after(0.1), pause=300).settled


def test_a_fixed_pause_replaces_settling(start_probe):
    observation = start_probe("flash").desktop.observe(pause=0.3)
    assert observation.settled
    assert 0.3 <= observation.waited < SettleRule().cap


def test_a_patch_holds_just_the_pixels_that_changed(start_probe):
    desktop = start_probe("paint").desktop
    step(desktop, "mouse_move", coordinate=[700, 500])
    feed = desktop.changes()
    assert [patch.image.size for patch in feed.read(5)] == [desktop.size]
    step(desktop, "left_click")
    assert [(p.x, p.y, p.image.getcolors()) for p in feed.read(5)] == [(100, 100, [(10_000, RED)])]


def test_patches_add_up_to_the_screen_and_stop_when_it_is_idle(desktop):
    feed = desktop.changes()
    canvas = Image.new("RGB", desktop.size)
    finished = threading.Event()

    def follow():
        while True:
            last = finished.is_set()
            for patch in feed.read(0.05):
                canvas.paste(patch.image, (patch.x, patch.y))
            if last:
                return

    with ThreadPoolExecutor() as pool:
        follower = pool.submit(follow)
        try:
            step(desktop, "key", text="ctrl+alt+t")
            step(desktop, "type", text="seq 500\n")
            act(desktop, "wait", duration=0.5)
            observation = desktop.observe()
        finally:
            finished.set()
        follower.result()
    assert canvas.tobytes() == observation.image.tobytes()
    assert feed.read(1.5) == []


def test_a_refresh_wakes_a_waiting_reader_with_the_whole_screen(shared_desktop):
    shared_desktop.observe()
    feed = shared_desktop.changes()
    feed.read(5)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(feed.read, 60)
        time.sleep(0.1)
        feed.refresh()
        assert [patch.image.size for patch in waiting.result(30)] == [shared_desktop.size]
        waiting = pool.submit(feed.read, 60)
        feed.close()
        assert waiting.result(30) == []
