import pytest

from tests.support.desktops.probing import Probe, act, running, shell, step
from vmcontrol.errors import InvalidActionError
from vmcontrol.interfaces import DesktopSpec

SHIFT, CONTROL, LEFT_HELD = 1, 4, 256


def buttons(probe):
    return [(e["kind"], e["button"], e["at"]) for e in probe.events("down", "up")]


def clicks(button, point, times=1):
    return [("down", button, point), ("up", button, point)] * times


@pytest.mark.parametrize("size", [(801, 601), (1920, 1080), (3840, 2160)], ids=str)
def test_every_pointer_action_hits_every_corner(backend, size):
    right, bottom = size[0] - 1, size[1] - 1
    corners = [[0, 0], [right, 0], [right, bottom], [0, bottom]]
    kinds = {
        "left_click": (1, 1),
        "middle_click": (2, 1),
        "double_click": (1, 2),
        "right_click": (3, 1),
        "triple_click": (1, 3),
    }
    with running(backend, DesktopSpec(*size)) as desktop:
        assert desktop.size == size
        probe = Probe(desktop)
        expected = []
        for corner, opposite in zip(corners, corners[2:] + corners[:2], strict=True):
            for action, (button, times) in kinds.items():
                act(desktop, action, coordinate=corner)
                expected += clicks(button, corner, times)
            act(desktop, "scroll", coordinate=corner, scroll_direction="up", scroll_amount=1)
            act(desktop, "left_click_drag", start_coordinate=corner, coordinate=opposite)
            act(desktop, "mouse_move", coordinate=opposite)
            act(desktop, "left_mouse_down")
            act(desktop, "left_mouse_up")
            expected += [*clicks(4, corner), ("down", 1, corner), ("up", 1, opposite)]
            expected += clicks(1, opposite)
            assert act(desktop, "cursor_position").text == "X={}, Y={}".format(*opposite)
        assert buttons(probe) == expected


def test_scrolling_turns_the_wheel_by_notches(probe):
    expected = []
    for amount, (direction, button) in enumerate(
        {"up": 4, "down": 5, "left": 6, "right": 7}.items()
    ):
        fields = {"scroll_direction": direction, "scroll_amount": amount}
        act(probe.desktop, "scroll", coordinate=[50, 60], **fields)
        expected += clicks(button, [50, 60], amount)
    assert buttons(probe) == expected


def test_modifiers_are_held_for_the_action_and_no_longer(probe):
    desktop = probe.desktop
    act(desktop, "left_click", coordinate=[10, 10], text="ctrl+shift")
    act(desktop, "scroll", scroll_direction="down", scroll_amount=1, text="ctrl")
    act(desktop, "left_click_drag", start_coordinate=[90, 9], coordinate=[200, 9], text="shift")
    act(desktop, "right_click")
    assert [e["state"] for e in probe.events("down")] == [CONTROL | SHIFT, CONTROL, SHIFT, 0]


def test_a_click_without_a_point_follows_a_pointer_that_a_program_moved(probe):
    step(probe.desktop, "mouse_move", coordinate=[5, 5])
    shell(probe.desktop, "xdotool mousemove 321 123")
    act(probe.desktop, "left_click")
    assert buttons(probe) == clicks(1, [321, 123])


def test_two_clicks_at_one_spot_are_not_a_double_click(probe):
    act(probe.desktop, "left_click", coordinate=[400, 400])
    act(probe.desktop, "left_click", coordinate=[401, 400])
    first, second = probe.events("down")
    assert second["time"] - first["time"] > 500


def test_moving_with_the_button_down_passes_through_points_between(probe):
    act(probe.desktop, "mouse_move", coordinate=[100, 500])
    act(probe.desktop, "left_mouse_down")
    act(probe.desktop, "mouse_move", coordinate=[700, 500])
    act(probe.desktop, "left_mouse_up")
    path = [e["at"][0] for e in probe.events("move") if e["state"] & LEFT_HELD]
    assert len(path) > 5
    assert path == sorted(path)
    assert path[-1] == 700


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("left_click", {"coordinate": [1280, 0], "text": "ctrl"}, "off the 1280x800 screen"),
        ("left_click", {"coordinate": [9, 9], "text": "ctrl+hyperspace"}, "hyperspace"),
        ("left_click_drag", {"start_coordinate": [1, 1], "coordinate": [0, 800]}, "off the"),
        ("zoom", {"region": [0, 0, 1281, 10]}, "off the"),
        ("key", {"text": "ctrl+nonsense"}, "nonsense"),
        ("type", {"text": "abc\0"}, "U[+]0000"),
    ],
)
def test_an_impossible_action_is_refused_and_does_nothing(probe, action, fields, cause):
    with pytest.raises(InvalidActionError, match=cause):
        act(probe.desktop, action, **fields)
    assert probe.events() == []


def test_looking_does_nothing(probe):
    act(probe.desktop, "screenshot")
    act(probe.desktop, "zoom", region=[0, 0, 1280, 800])
    assert probe.events() == []


def test_dragging_drops_a_file_into_a_folder(desktop):
    documents_icon, first_file_icon = [60, 40], [60, 170]
    before = desktop.observe().webp
    desktop.guest.put_file("~/Desktop/letter.txt", b"Dear")
    while desktop.observe().webp == before:
        pass
    step(desktop, "left_click_drag", start_coordinate=first_file_icon, coordinate=documents_icon)
    assert shell(desktop, "find Desktop Documents -type f") == "Documents/letter.txt\n"
