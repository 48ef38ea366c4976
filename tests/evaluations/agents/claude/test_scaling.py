import random
from math import ceil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from evaluations.agents.claude.models import largest_view, traits_of
from tests.support.agents.claude_driver import CURRENT, JANUARY, NOVEMBER, Driver, decode, webp
from tests.support.fake_anthropic import Reply, act, images_in, user_words
from vmcontrol.scaling import View


def with_red_box(size, box):
    image = Image.new("RGB", size, "white")
    image.paste("red", box)
    return webp(image)


def red_box(content):
    return decode(content).getchannel("G").point(lambda green: green < 128).getbbox()


def latest_images(request):
    return images_in(request["messages"][-1])


@pytest.mark.parametrize(
    ("model", "native", "seen"),
    [
        (CURRENT, (1920, 1080), (1920, 1080)),
        (CURRENT, (2560, 1440), (2000, 1125)),
        (NOVEMBER, (1920, 1080), (1456, 819)),
        (JANUARY, (1080, 1920), (819, 1456)),
        (JANUARY, (1280, 800), (1280, 800)),
    ],
)
def test_a_click_on_what_the_model_sees_lands_on_it(fake, model, native, seen):
    def click_the_box(request):
        [image] = latest_images(request)
        assert decode(image).size == seen
        return Reply(act("left_click", coordinate=[edge + 1 for edge in red_box(image)[:2]]))

    driver = Driver(model, native)
    driver.change_screen(with_red_box(native, (native[0] - 6, native[1] - 6, *native)))
    fake.queue(click_the_box)
    decision = driver.decide()
    x, y = decision.calls[0].action.coordinate
    assert native[0] - 6 <= x < native[0]
    assert native[1] - 6 <= y < native[1]
    assert [driver.store[name] for name in decision.images] == latest_images(fake.requests[0])
    if model != CURRENT:
        computer = fake.requests[0]["tools"][0]
        assert (computer["display_width_px"], computer["display_height_px"]) == seen


def test_both_ends_of_a_drag_and_the_cursors_position_are_scaled(fake):
    driver = Driver(NOVEMBER)
    drag = act("left_click_drag", start_coordinate=[728, 409], coordinate=[1455, 818])
    fake.queue(Reply(drag, act("cursor_position")))
    action = driver.decide().calls[0].action
    assert (action.start_coordinate, action.coordinate) == ((960, 540), (1919, 1079))
    driver.finish()
    driver.finish(text="X=1919, Y=1079")
    driver.decide()
    assert "X=1455, Y=818" in user_words(fake.requests[-1])


def test_a_zoom_is_cut_from_the_native_frame_and_fills_a_screenshot(fake):
    driver = Driver(NOVEMBER)
    driver.change_screen(with_red_box((1920, 1080), (1040, 560, 1080, 600)))
    fake.queue(Reply(act("zoom", region=[728, 364, 819, 455])))
    assert driver.step().calls[0].action.region == (960, 480, 1080, 600)
    decision = driver.decide()
    [zoomed] = latest_images(fake.requests[-1])
    assert decode(zoomed).size == (819, 819)
    assert red_box(zoomed) == pytest.approx((546, 546, 819, 819), abs=2)
    assert [driver.store[name] for name in decision.images] == [zoomed]


def test_a_zoom_after_a_change_is_followed_by_the_whole_screen(fake):
    driver = Driver()
    fake.queue(Reply(act("key", text="a"), act("zoom", region=[0, 0, 1920, 1])))
    driver.step()
    driver.decide()
    zoomed, whole = latest_images(fake.requests[-1])
    assert (decode(zoomed).size, whole) == ((1920, 1), driver.store[driver.screen])


def test_a_frame_over_the_size_limit_for_one_image_is_compressed(fake):
    size = (2000, 1400)
    noise = Image.frombytes("RGB", size, random.Random(0).randbytes(3 * size[0] * size[1]))
    driver = Driver(size=size)
    driver.change_screen(webp(noise))
    assert len(driver.store[driver.screen]) > 8_000_000
    driver.decide()
    assert decode(latest_images(fake.requests[0])[0]).size == size


def test_a_new_screen_size_starts_a_conversation_that_declares_it(fake):
    driver = Driver(NOVEMBER, (800, 600))
    fake.queue(Reply(act("key", text="Return")))
    driver.step()
    driver.size = (1280, 800)
    driver.change_screen()
    driver.decide()
    assert [request["tools"][0]["display_width_px"] for request in fake.requests] == [
        800,
        800,
        1280,
    ]
    assert decode(latest_images(fake.requests[-1])[0]).size == (1280, 800)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from([CURRENT, JANUARY]), st.integers(1, 8000), st.integers(1, 8000), st.data())
def test_any_screen_fits_the_model_and_points_come_back_unchanged(model, width, height, data):
    traits = traits_of(model)
    view = View((width, height), largest_view((width, height), traits))
    assert max(view.size) <= min(2000, traits.image_side)
    assert ceil(view.size[0] / 28) * ceil(view.size[1] / 28) <= traits.image_tokens
    point = data.draw(st.tuples(*(st.integers(0, side - 1) for side in view.size)))
    x, y = view.to_native(point)
    assert view.from_native((x, y)) == point
    left, top, right, bottom = view.region_to_native((*point, point[0] + 1, point[1] + 1))
    assert 0 <= left <= x < right <= width
    assert 0 <= top <= y < bottom <= height
