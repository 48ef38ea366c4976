"""Actions in programs that the settling rule was not tuned on. They suit the image `benchmarks`."""

from benchmarks.scenes import Scene, click, drag, key
from vmcontrol.actions import Action, Click, MouseMove, Scroll, Type

_LETTER = "".join(
    f"Paragraph {n}. The committee met on day {n} and agreed to repair the north roof.\n"
    for n in range(1, 60)
)
_PAGE = """<title>Orders</title><body style="font: 28px sans-serif; margin: 0">
<style>body > * { position: absolute; left: 100px; font: inherit }</style>
<label style="top: 50px"><input type=checkbox> Gift wrap</label>
<button style="top: 150px" onclick="count.value++">Add one</button>
<output id=count style="top: 150px; left: 400px">0</output>
<select style="top: 250px"><option>Small<option>Medium<option>Large</select>
<button style="top: 350px" onclick="setTimeout(() => state.value = 'Saved', 200)">Save</button>
<output id=state style="top: 350px; left: 400px"></output>
<input style="top: 450px" placeholder=Name>
<details style="top: 550px"><summary>Delivery</summary>Two working days</details>
"""
_TONE = "ffmpeg -loglevel error -f lavfi -i sine=440:d=20 -af tremolo=0.3:1 tone.wav"

_DOCUMENTS = {"~/Documents/letter.txt": _LETTER}


def _maximized(name: str, command: str, window: str, actions: list[Action], **files: str) -> Scene:
    return Scene(name, actions, command, window, files, maximized=True)


FRESH = [
    _maximized("thunderbird", "thunderbird", "Thunderbird", [
        click(955, 107),  # Quick Filter.
        click(1783, 58),  # The menu.
        key("Escape"),
        click(22, 100),  # The address book, the calendar, the tasks and the settings.
        click(22, 145),
        click(22, 190),
        click(22, 956),
        Scroll(scroll_direction="down", scroll_amount=10, coordinate=(1100, 700)),
        key("ctrl+w"),
    ]),
    _maximized("vlc", "vlc", "VLC", [
        click(240, 1007),  # Loop, shuffle and the playlist.
        click(266, 1007),
        click(213, 1007),
        click(288, 43),  # The Tools menu.
        MouseMove(coordinate=(28, 43)),
        key("Escape"),
        click(1870, 1012),  # The volume.
        key("ctrl+p"),
        key("Escape"),
    ]),
    _maximized("nautilus", "nautilus", "Home", [
        click(665, 125),
        click(830, 125),
        click(85, 188),  # Documents.
        click(342, 125),
        Click(action="right_click", coordinate=(1200, 700)),
        key("Escape"),
        key("ctrl+shift+n"),
        Type(text="Reports\n"),
        click(1714, 27),  # The list view.
        click(70, 113),  # Home.
    ], **_DOCUMENTS),
    _maximized("writer", "lowriter --norestore --nologo Documents/letter.txt", "letter.txt - ", [
        click(900, 400),
        Click(action="double_click", coordinate=(820, 515)),
        click(700, 125),  # Bold.
        click(1000, 700),
        Type(text=" and the gutters"),
        drag(620, 300, 1100, 350),
        click(1096, 125),  # Centre.
        click(232, 49),  # The Format menu.
        key("Escape"),
        key("ctrl+h"),
    ], **_DOCUMENTS),
    _maximized("audacity", f"{_TONE} && audacity tone.wav", "tone", [
        click(500, 300),
        drag(700, 300, 1100, 300),
        click(30, 266),  # Mute, then solo.
        click(78, 266),
        click(468, 49),  # The Effect menu.
        key("Escape"),
        key("ctrl+l"),
        key("ctrl+1"),
        click(1500, 380),
    ]),
    _maximized("chromium", "google-chrome orders.html", "Orders", [
        click(180, 157),
        click(160, 260),
        click(160, 358),
        key("Down"),
        key("Return"),
        click(140, 460),  # Save, which answers after 0.2 s.
        click(280, 560),
        Type(text="Ada"),
        click(180, 656),
        click(1896, 65),  # The menu.
    ], **{"~/orders.html": _PAGE}),
    _maximized("code", "code Documents", "Visual Studio Code", [
        key("ctrl+p"),
        Type(text="letter"),
        key("Return"),
        click(800, 400),
        Click(action="double_click", coordinate=(600, 300)),
        Type(text="board"),
        key("ctrl+f"),
        click(900, 700),
    ], **_DOCUMENTS),
]  # fmt: skip
