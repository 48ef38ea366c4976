import io

import pytest
from PIL import Image, ImageDraw

from evaluations.store.hashed_files import IMAGES, name_of
from evaluations.store.screen_likeness import ScreenLikeness

CLOCK, CARET = (740, 6, 790, 20), (300, 200, 301, 216)


def screen(*boxes, size=(800, 450)):
    image, file = Image.new("RGB", size, "white"), io.BytesIO()
    for box in boxes:
        ImageDraw.Draw(image).rectangle(box, "black")
    image.save(file, "PNG", compress_level=1)
    return IMAGES.put(file.getvalue(), "png")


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
    others = (name_of(b"lost", "png"), IMAGES.put(b"damaged", "png"), "../x", screen(size=(8, 8)))
    assert not any(ScreenLikeness().same(screen(size=(9, 9)), each) for each in others)
