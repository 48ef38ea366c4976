import io

import pytest
from PIL import Image, ImageDraw

from benchmarks.scripted_traces import Script
from evaluations.flags.inputs import Seen
from evaluations.flags.rules import Circumstances, find_flags
from evaluations.store.hashed_files import IMAGES, name_of
from evaluations.store.screen_likeness import ScreenLikeness

CLOCK, CARET = (740, 6, 790, 20), (300, 200, 301, 216)


def screen(*boxes, size=(800, 450)):
    image, file = Image.new("RGB", size, "white"), io.BytesIO()
    for box in boxes:
        ImageDraw.Draw(image).rectangle(box, "black")
    image.save(file, "PNG", compress_level=1)
    return Seen(IMAGES.put(file.getvalue(), "png"))


@pytest.mark.parametrize(
    ("boxes", "same"),
    [
        pytest.param([CLOCK], True, id="a clock at the top right"),
        pytest.param([(380, 6, 420, 20)], True, id="a clock in the middle"),
        pytest.param([(740, 430, 790, 444), CARET], True, id="a clock below, and a caret"),
        pytest.param([(300, 200, 307, 212)], False, id="one letter"),
        pytest.param([CLOCK, (100, 100, 112, 112)], False, id="a clock and a tick"),
        pytest.param([(4, 432, 30, 444)], False, id="a command at the bottom left"),
        pytest.param([(645, 2, 798, 20)], False, id="more than a clock"),
        pytest.param([CARET, (400, 200, 401, 216)], False, id="a caret that moved"),
    ],
)
def test_only_a_clock_and_a_caret_are_no_change(boxes, same):
    assert ScreenLikeness().same(screen(), screen(*boxes)) is same


def test_a_lost_or_damaged_screen_is_like_no_other():
    unread = map(Seen, (name_of(b"lost", "png"), IMAGES.put(b"damaged", "png"), "../x"))
    others = (*unread, screen(size=(8, 8)))
    assert not any(ScreenLikeness().same(screen(size=(9, 9)), each) for each in others)


@pytest.mark.parametrize(
    ("places", "ticks", "expected"),
    [
        pytest.param([100, 200, 300], False, ["no_effect"], id="only the pointer moves"),
        pytest.param([100, 200, 300], True, [], id="each click ticks a box under the pointer"),
        pytest.param([100, 102, 101, 100], False, ["loop"], id="an unsteady hand"),
        pytest.param([100] * 5, True, [], id="a number rises under a still pointer"),
    ],
)
def test_the_pointer_that_a_screen_shows_is_no_progress(places, ticks, expected):
    def pointer(x):
        return x, 300, x + 12, 318

    script, ticked = Script(screen(pointer(600)).image), []
    for x in places:
        ticked += [(x - 10, 288 + 4 * len(ticked), x - 3, 290 + 4 * len(ticked))] * ticks
        script.click(x, 300, screen(pointer(x), *ticked).image)
    given = Circumstances(same_screen=ScreenLikeness().same)
    assert [each.name for each in find_flags(script.end("done", 1), given)] == expected
