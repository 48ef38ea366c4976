import threading

import pytest

from tests.support.desktops.hard_text import CJK, TEXT
from tests.support.desktops.probing import act, eventually, set_after, shell, step

SHIFT, CONTROL, ALT, SUPER = 1, 4, 8, 64


def open_editor(desktop):
    desktop.guest.put_file("~/typed.txt", b"")
    desktop.guest.open_file("~/typed.txt")
    desktop.observe()


def saved(desktop):
    step(desktop, "key", text="ctrl+s")
    return desktop.guest.get_file("~/typed.txt").decode()


def test_any_text_reaches_the_editor_exactly_and_spares_the_clipboard(desktop):
    open_editor(desktop)
    for selection in ("clipboard", "primary"):
        shell(desktop, f"printf kept | xclip -selection {selection}")
    assert act(desktop, "type", text=TEXT).typed == len(TEXT)
    assert saved(desktop) == TEXT
    assert shell(desktop, "xclip -o -selection clipboard; xclip -o") == "keptkept"


def test_any_text_reaches_the_terminal_exactly(desktop):
    step(desktop, "key", text="ctrl+alt+t")
    step(desktop, "type", text="cat > typed.txt\n")
    step(desktop, "type", text=TEXT)
    assert desktop.guest.get_file("~/typed.txt").decode() == TEXT


def test_caps_lock_changes_neither_text_nor_shortcuts_and_stays_on(desktop):
    open_editor(desktop)
    act(desktop, "key", text="Caps_Lock")
    act(desktop, "type", text="Mixed Case éÉ 1!\r\nand\r")
    act(desktop, "key", text="x")
    assert saved(desktop) == "Mixed Case éÉ 1!\nand\nX"


def test_text_survives_a_program_that_stalls(desktop):
    open_editor(desktop)
    shell(desktop, "pkill -STOP mousepad; (sleep 1; pkill -CONT mousepad) &")
    act(desktop, "type", text=CJK[:200])
    assert saved(desktop) == CJK[:200]


def test_cancelled_typing_says_exactly_how_much_arrived(desktop):
    open_editor(desktop)
    text = (CJK[:30] + " some words\n") * 450
    performed = act(desktop, "type", set_after(0.4), text=text)
    assert performed.cut_short
    assert 0 < performed.typed < len(text)
    assert saved(desktop) == text[: performed.typed]


def test_keys_outside_the_layout_never_run_out(desktop):
    open_editor(desktop)
    for character in CJK[:40]:
        act(desktop, "key", text=character)
    assert saved(desktop) == CJK[:40]


def test_dragging_selects_text(desktop):
    open_editor(desktop)
    step(desktop, "type", text="pick me\n" * 3)
    step(desktop, "left_click_drag", start_coordinate=[900, 500], coordinate=[20, 20])
    assert shell(desktop, "xclip -o") == "pick me\n" * 3


@pytest.mark.slow
def test_a_double_click_right_after_another_selects_its_own_word(desktop):
    open_editor(desktop)
    step(desktop, "type", text="".join(f"{letter * 60}\n" for letter in "abcdefghijklmnopqrst"))
    step(desktop, "key", text="super+Up")
    for y in (100, 123):
        step(desktop, "double_click", coordinate=[300, y])
    selected = shell(desktop, "xclip -o")
    assert selected == selected[:1] * 60 != ""


def test_named_keys_arrive_with_their_modifiers(probe):
    names = (
        "Return Tab Escape BackSpace Delete Insert Home End Prior Next Left Up Right Down Menu "
        "Print Pause KP_Enter KP_Add KP_Subtract KP_Multiply KP_Divide space F1 F10 F11 F12"
    )
    chords = {name: (name, 0) for name in names.split()} | {
        "ENTER": ("Return", 0),
        "Page_Down": ("Next", 0),
        "A": ("A", SHIFT),
        "CTRL+A": ("a", CONTROL),
        "ctrl+shift+t": ("T", CONTROL | SHIFT),
        "ctrl++": ("plus", CONTROL | SHIFT),
        "ctrl+-": ("minus", CONTROL),
        "shift+Tab": ("ISO_Left_Tab", SHIFT),
        "alt+f": ("f", ALT),
        "cmd+k": ("k", SUPER),
        "<": ("less", SHIFT),
    }
    for chord in chords:
        act(probe.desktop, "key", text=chord)
    events = probe.events()
    presses = [e for e in events if e["kind"] == "key_down" and not e["key"].endswith("_L")]
    assert [(e["key"], e["state"]) for e in presses] == list(chords.values())
    assert sum(e["kind"] == "key_down" for e in events) == sum(
        e["kind"] == "key_up" for e in events
    )


def test_the_keypad_gives_its_own_key_codes_and_no_name_is_lost(probe):
    keypad = {"KP_0": 90, "KP_1": 87, "KP_Home": 79, "KP_7": 79, "KP_Decimal": 91, "KP_Add": 86}
    for name in keypad:
        step(probe.desktop, "key", text=name)
    assert [(e["key"], e["button"]) for e in probe.events("key_down")] == list(keypad.items())
    for chord in ("KP_End", "⌘+c", "tab+tab", "quoteleft", "eacute"):
        step(probe.desktop, "key", text=chord)
    pressed = [event["key"] for event in probe.events("key_down")]
    assert pressed == ["KP_End", "Super_L", "c", "Tab", "Tab", "grave", "eacute"]


def test_a_key_repeats_as_often_as_asked(probe):
    act(probe.desktop, "key", text="Down", repeat=100)
    assert [event["key"] for event in probe.events("key_down")] == ["Down"] * 100


def test_a_held_key_stays_down_for_its_duration(probe):
    assert not act(probe.desktop, "hold_key", text="shift", duration=0.4).cut_short
    down, up = probe.events()
    assert (down["kind"], up["kind"]) == ("key_down", "key_up")
    assert up["time"] - down["time"] > 300


def test_a_cancelled_hold_releases_the_key(probe):
    assert act(probe.desktop, "hold_key", set_after(0.1), text="ctrl", duration=300).cut_short
    assert [event["kind"] for event in probe.events()] == ["key_down", "key_up"]


@pytest.mark.parametrize(("duration", "cut_short"), [(0.05, False), (300, True)])
def test_a_wait_ends_at_its_time_or_when_cancelled(shared_desktop, duration, cut_short):
    cancel = set_after(0.1) if cut_short else threading.Event()
    assert act(shared_desktop, "wait", cancel, duration=duration).cut_short == cut_short


def test_ctrl_alt_t_opens_a_terminal_that_has_the_focus(desktop):
    step(desktop, "key", text="ctrl+alt+t")
    act(desktop, "type", text='echo "$USER $PWD" > who.txt\n')
    assert eventually(lambda: desktop.guest.get_file("~/who.txt")) == b"user /home/user\n"


def test_a_name_and_return_typed_together_confirm_a_save_dialog(desktop):
    open_editor(desktop)
    step(desktop, "key", text="ctrl+n")
    step(desktop, "type", text="Hello")
    step(desktop, "key", text="ctrl+s")
    step(desktop, "type", text="/home/user/Documents/new.txt\n")
    assert desktop.guest.get_file("~/Documents/new.txt") == b"Hello"


def test_a_thousand_characters_and_cjk_arrive_exactly_while_the_desktop_is_loaded(desktop):
    open_editor(desktop)
    printable = "".join(map(chr, range(0x20, 0x7F)))
    text = (printable * 11)[:1000] + CJK[:200]
    for _ in range(2):
        desktop.guest.launch(["sha1sum", "/dev/zero"])
    assert act(desktop, "type", text=text).typed == len(text)
    shell(desktop, "pkill sha1sum")
    assert saved(desktop) == text
