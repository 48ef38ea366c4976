import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import parse_chord

SHIFT, CONTROL = 0xFFE1, 0xFFE3
seeded = settings(derandomize=True, deadline=None)
modifiers = st.lists(st.sampled_from(["ctrl", "alt", "shift", "super"]), min_size=1, unique=True)
last_keys = st.sampled_from(
    [*string.ascii_lowercase, *string.punctuation, "f5", "page_down", "tab"]
)


def keysyms(chord):
    return [key.keysym for key in parse_chord(chord)]


@pytest.mark.parametrize(
    "spellings",
    [
        ("Return", "enter", "ENTER", "\n"),
        ("super", "cmd", "win", "Super_L", "meta"),
        ("Page_Down", "pagedown", "PgDn", "Next", "page down"),
        ("ctrl++", "Control + plus", "ctrl+shift+=", "ctrl + +"),
        ("ctrl+s", "CTRL+S", "s+ctrl", " ctrl+ctrl+s "),
        ("space", " ", "␣"),
        ("super+c", "⌘+c", "⌘C", "⌘ + c"),
        ("super+shift+Left", "⌘⇧←"),
        ("`", "grave", "quoteleft"),
        ("é", "eacute", "U00E9"),
        ("É", "Eacute"),
        ("ctrl+ж", "ctrl+Cyrillic_zhe"),
        ("shift+Tab", "ISO_Left_Tab", "⇧⇥"),
        ("KP_7", "num7", "Numpad7"),
        ("KP_Prior", "KP_Page_Up"),
        ("F11", "L1"),
        ("A", "shift+a"),
    ],
)
def test_spellings_of_one_chord_agree(spellings):
    assert len({tuple(parse_chord(spelling)) for spelling in spellings}) == 1


@pytest.mark.parametrize(
    ("chord", "expected"),
    [
        ("F5", [0xFFC2]),
        ("+", [SHIFT, ord("+")]),
        ("ctrl+shift+t", [CONTROL, SHIFT, ord("T")]),
        ("ctrl+é", [CONTROL, 0xE9]),
        ("tab+tab", [0xFF09, 0xFF09]),
        ("shift+shift", [SHIFT, SHIFT]),
        ("k+ctrl+k", [CONTROL, ord("k"), ord("k")]),
        ("KP_Home", [0xFF95]),
        ("XF86Copy", [0x1008FF57]),
        ("dead_acute", [0xFE51]),
        ("好", [0x0100597D]),
    ],
)
def test_a_chord_gives_its_keysyms(chord, expected):
    assert keysyms(chord) == expected


@pytest.mark.parametrize(
    "chord",
    ["ctrl+", "+a", "ctrl++a", "hello", "F99", "a b", "  ", "\0", "0xff0d", "a\0b", "KP_1+KP_End"],
)
def test_nonsense_is_refused(chord):
    with pytest.raises(InvalidActionError):
        parse_chord(chord)


@seeded
@given(modifiers, last_keys)
def test_case_and_spaces_do_not_matter_and_the_key_comes_last(held, key):
    chord = parse_chord("+".join([*held, key]))
    assert chord == parse_chord(" + ".join([*held, key]).upper())
    assert chord[-1].scan_code == parse_chord(key)[-1].scan_code
    assert chord[: len(held)] == [parse_chord(name)[0] for name in held]


@seeded
@given(st.text(max_size=30) | st.text("+ ctrlA\n", max_size=12))
def test_any_text_gives_keys_or_is_refused(text):
    try:
        keys = parse_chord(text)
    except InvalidActionError:
        return
    assert keys


def test_a_guardrail_on_a_key_covers_its_twin_on_the_keypad():
    for name in ("Delete", "Enter", "Space", "Home"):
        assert parse_chord(f"KP_{name}")[0].either_side == parse_chord(name)[0].either_side
