from math import inf, nan

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import View

SIZES = st.tuples(st.integers(1, 8000), st.integers(1, 8000))
VIEW = View((1920, 1080), (1280, 720))


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(SIZES, SIZES, st.data())
def test_a_point_on_the_models_screen_lands_on_a_real_pixel_nearby(native, size, data):
    sides = (st.just(side) | st.integers(0, side) | st.floats(0, side) for side in size)
    point = data.draw(st.tuples(*sides))
    view = View(native, size)
    for pixel, given_, real, seen in zip(view.to_native(point), point, native, size, strict=True):
        assert 0 <= pixel < real
        assert abs(pixel - given_ * real / seen) <= real / seen / 2 + 1.001
    assert view.region_to_native((0, 0, *size)) == (0, 0, *native)


@pytest.mark.parametrize("size", [(1920, 1080), (1366, 768), (1280, 720), (1000, 1000)])
def test_the_far_edge_is_the_last_pixel(size):
    assert View((1920, 1080), size).to_native(size) == (1919, 1079)


@pytest.mark.parametrize(
    "point", [(1281, 0), (0, 720.5), (-1, 0), (0, nan), (inf, 0), (10**400, 0)]
)
def test_a_point_outside_is_refused(point):
    with pytest.raises(InvalidActionError, match="off the screen, which is 1280x720"):
        VIEW.to_native(point)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"coordinate": "12"}, "two numbers"),
        ({"coordinate": ["1", "2"]}, "two numbers"),
        ({"start_coordinate": [True, 2]}, "two numbers"),
        ({"region": [9, 9, 9, 20]}, "x0 < x1"),
        ({"region": [0, 0, 1281, 20]}, "off the screen"),
    ],
)
def test_no_malformed_point_is_passed_on_unscaled(fields, cause):
    with pytest.raises(InvalidActionError, match=cause):
        VIEW.native_fields(fields)
