"""Sets of actions that were written before they were run. They suit the image `benchmarks`.

A set is a fair test of settling only until the rule is changed on account of it.
"""

from benchmarks.scenes import CALC, Scene, click, drag, key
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
_CATALOGUE = """<title>Catalogue</title><body style="font: 28px sans-serif; margin: 0">
<style>body > * { position: absolute; left: 100px; font: inherit }</style>
<input style="top: 50px" oninput="clearTimeout(window.wait);
  wait = setTimeout(() => hits.value = '3 results for ' + value, 700)">
<output id=hits style="top: 50px; left: 700px"></output>
<button style="top: 150px" onclick="basket.showModal()">Basket</button>
<dialog id=basket style="top: 500px">The basket is empty</dialog>
<button style="top: 250px" onclick="alert('Sent')">Send</button>
"""
_FORM = """from tkinter import Tk, messagebox, ttk
(window := Tk()).title("Booking")
tabs = ttk.Notebook(window, height=100, width=400)
for name in ("Rooms", "Guests"):
    tabs.add(ttk.Label(tabs, text=f"No {name} yet"), text=name.center(30))
state = ttk.Label(window)
ask = lambda: state.config(text=messagebox.askyesno("Booking", "Book it?"))
days = ttk.Combobox(window, values=["Monday", "Tuesday"], state="readonly")
parts = tabs, days, ttk.Button(window, text="Book", command=ask), ttk.Entry(window), state
for number, part in enumerate(parts):
    part.place(x=100, y=150 * number + 50, width=400, height=100)
window.mainloop()
"""
_PICTURES = "ffmpeg -loglevel error -f lavfi -i testsrc=d=3:r=1:s=800x600 Pictures/%d.png"
_PDF = "soffice --convert-to pdf Documents/letter.txt"
_TONE = "ffmpeg -loglevel error -f lavfi -i sine=440:d=20 -af tremolo=0.3:1 tone.wav"

_DOCUMENTS = {"~/Documents/letter.txt": _LETTER}


def _maximized(name: str, command: str, window: str, actions: list[Action], **files: str) -> Scene:
    return Scene(name, actions, command, window, files, maximized=True)


# After these had run, the rule was mended for the fourth action in Writer.
FIRST = [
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

# And for the fourth and the eighth action in Impress.
SECOND = [
    Scene("impress", [
        click(1276, 820),  # Closes the templates.
        click(1617, 555),  # Two layouts.
        click(1717, 555),
        click(850, 315),
        Type(text="Budget"),
        click(850, 940),
        key("ctrl+m"),
        click(120, 245),  # The first slide.
        click(167, 49),  # The Insert menu.
        key("Escape"),
    ], "loimpress --norestore --nologo", "Select a Template"),
    Scene("blender", [
        click(300, 800),
        click(790, 540),
        key("Tab"),
        key("Tab"),
        key("n"),
        click(1720, 170),  # In the outliner.
        click(45, 46),  # The File menu.
        key("Escape"),
    ], "blender", "Blender"),
    _maximized("kdenlive", "kdenlive", "Untitled", [
        click(900, 800),
        click(1300, 900),
        click(25, 46),  # The File menu.
        key("Escape"),
        Click(action="right_click", coordinate=(200, 300)),
        key("Escape"),
        key("ctrl+shift+comma"),
        key("Escape"),
    ]),
    _maximized("gedit", "gedit Documents/letter.txt", "letter.txt", [
        click(400, 200),
        click(500, 400),
        Click(action="double_click", coordinate=(200, 300)),
        click(300, 600),
        drag(100, 150, 500, 250),
        click(600, 700),
        Type(text="Signed"),
        key("ctrl+f"),
        Type(text="north"),
        key("Escape"),
    ], **_DOCUMENTS),
    _maximized("terminal", "gnome-terminal", "user", [
        Type(text="cat Documents/letter.txt\n"),
        Click(action="double_click", coordinate=(200, 300)),
        Click(action="right_click", coordinate=(1200, 500)),
        key("Escape"),
        key("ctrl+shift+t"),
        Type(text="ls /usr/share\n"),
    ], **_DOCUMENTS),
    _maximized("evince", f"{_PDF} && evince letter.pdf", "letter", [
        drag(600, 300, 1100, 450),
        click(1000, 800),
        key("ctrl+f"),
        Type(text="roof"),
        key("Escape"),
        key("F9"),
    ], **_DOCUMENTS),
    _maximized("settings", "google-chrome orders.html", "Orders", [
        key("ctrl+l"),
        Type(text="chrome://settings\n"),
        click(120, 290),
        click(120, 250),
        click(120, 330),
        key("ctrl+t"),
        click(130, 20),  # The first tab.
    ], **{"~/orders.html": _PAGE}),
    _maximized("tasks", "thunderbird", "Thunderbird", [
        click(22, 190),
        click(22, 100),
        click(22, 234),  # Chat.
        click(22, 55),  # Mail.
        click(900, 58),
        Type(text="invoice"),
    ]),
]  # fmt: skip

# And for the second action in Draw.
THIRD = [
    _maximized("draw", "lodraw --norestore --nologo", "LibreOffice Draw", [
        key("F2"),
        drag(700, 300, 1000, 400),
        Type(text="Plan"),
        key("Escape"),
        click(900, 800),
        key("ctrl+a"),
        key("F4"),
        key("Escape"),
    ]),
    _maximized("pictures", f"{_PICTURES} && eog Pictures/1.png", "1.png", [
        key("Right"),
        key("ctrl+r"),
        Click(action="right_click", coordinate=(900, 500)),
        key("Escape"),
        key("F9"),
        Scroll(scroll_direction="up", scroll_amount=3, coordinate=(900, 500)),
    ]),
    _maximized("archive", "zip -rq all.zip Documents && file-roller all.zip", "all.zip", [
        click(400, 145),
        Click(action="double_click", coordinate=(400, 145)),
        click(400, 145),
        Click(action="right_click", coordinate=(400, 145)),
        key("Escape"),
        key("ctrl+f"),
    ], **_DOCUMENTS),
    _maximized("folders", f"{_PICTURES} && nautilus", "Home", [
        click(75, 302),  # Pictures.
        click(342, 125),
        click(505, 125),
        key("F2"),
        Type(text="cover\n"),
        click(70, 378),  # The trash.
        click(70, 75),  # Starred.
        click(1777, 27),  # The menu.
    ]),
    _maximized("player", "vlc", "VLC", [
        click(185, 1007),  # The extended settings.
        key("Escape"),
        click(85, 43),  # The Playback menu.
        MouseMove(coordinate=(140, 43)),
        key("Escape"),
        Click(action="right_click", coordinate=(600, 400)),
        key("Escape"),
        key("ctrl+o"),
    ]),
    _maximized("waves", f"{_TONE} && audacity tone.wav", "tone", [
        key("ctrl+a"),
        key("ctrl+d"),
        click(900, 480),
        drag(300, 480, 600, 480),
        key("Delete"),
        key("ctrl+z"),
        click(440, 79),  # The envelope tool.
        click(15, 248),  # Closes the first track.
    ]),
    _maximized("editor", "code Documents", "Visual Studio Code", [
        key("ctrl+shift+p"),
        Type(text="toggle minimap"),
        key("Escape"),
        key("ctrl+shift+f"),
        Type(text="roof"),
        key("ctrl+shift+e"),
        key("ctrl+comma"),
        click(900, 600),
    ], **_DOCUMENTS),
    _maximized("browser", "google-chrome orders.html", "Orders", [
        click(180, 656),
        click(160, 260),
        click(110, 157),
        drag(95, 690, 400, 690),
        click(280, 560),
        click(1000, 800),
        click(140, 460),
        click(1675, 65),  # The bookmark's star.
        key("Escape"),
        key("ctrl+h"),
    ], **{"~/orders.html": _PAGE}),
]  # fmt: skip

# The first three scenes are new actions in LibreOffice. The rule was never changed for the others'
# programs.
FOURTH = [
    Scene("slides", [
        key("Escape"),
        click(850, 315),
        Type(text="Harvest"),
        key("Escape"),
        key("F2"),
        drag(600, 800, 1000, 860),
        Type(text="Draft"),
        click(850, 940),
    ], "loimpress --norestore --nologo", "Select a Template"),
    _maximized("tables", "lowriter --norestore --nologo Documents/letter.txt", "letter.txt - ", [
        click(900, 400),
        key("ctrl+F12"),
        key("Return"),
        Type(text="Day\tCost"),
        click(900, 800),
        key("ctrl+1"),
        key("ctrl+alt+c"),
        key("F11"),
    ], **_DOCUMENTS),
    Scene("filters", [
        click(130, 300),
        key("ctrl+shift+l"),
        key("ctrl+a"),
        key("ctrl+b"),
        click(600, 500),
        key("ctrl+alt+c"),
        Type(text="Check"),
        click(900, 800),
    ], CALC.command, CALC.window, CALC.files),
    _maximized("vim", "gnome-terminal", "user", [
        Type(text="vim Documents/letter.txt\n"),
        Type(text="/day 30\n"),
        Type(text="Vjj"),
        key("d"),
        Type(text=":vsplit\n"),
        key("i"),
        key("Escape"),
        Type(text=":qa!\n"),
        Type(text="less /etc/services /etc/passwd\n"),
        key("q"),
    ], **_DOCUMENTS),
    Scene("display", [
        key("slash"),
        key("asciitilde"),
        key("greater"),
        key("less"),
        click(960, 540),
        click(960, 500),
        key("question"),
    ], "display logo:", "ImageMagick"),
    _maximized("tk", "python3 form.py", "Booking", [
        click(290, 96),
        click(300, 280),
        key("Down"),
        key("Return"),
        click(300, 580),
        Type(text="Ada"),
        click(300, 430),
        key("Return"),
    ], **{"~/form.py": _FORM}),
    _maximized("catalogue", "google-chrome catalogue.html", "Catalogue", [
        click(250, 160),
        Type(text="lamp"),
        click(150, 260),
        key("Escape"),
        click(140, 360),
        key("Return"),
        key("ctrl+plus"),
        key("ctrl+u"),
        key("ctrl+w"),
        key("F12"),
    ], **{"~/catalogue.html": _CATALOGUE}),
    _maximized("calendar", "thunderbird", "Thunderbird", [
        key("alt+3"),
        click(900, 600),
        Scroll(scroll_direction="down", scroll_amount=3, coordinate=(900, 600)),
        Click(action="right_click", coordinate=(900, 600)),
        key("Escape"),
        key("alt+2"),
        key("ctrl+shift+j"),
    ]),
    _maximized("search", "nautilus", "Home", [
        key("ctrl+h"),
        key("ctrl+t"),
        key("ctrl+f"),
        Type(text="letter"),
        key("Escape"),
        key("ctrl+1"),
        click(900, 300),
        key("alt+Return"),
    ], **_DOCUMENTS),
    _maximized("replace", "gedit Documents/letter.txt", "letter.txt", [
        key("ctrl+h"),
        Type(text="roof"),
        key("Escape"),
        key("ctrl+i"),
        Type(text="58\n"),
        key("F9"),
        Click(action="triple_click", coordinate=(700, 400)),
        key("ctrl+o"),
    ], **_DOCUMENTS),
    _maximized("program", "code Documents", "Visual Studio Code", [
        key("ctrl+n"),
        Type(text="def add(a, b):"),
        key("ctrl+b"),
        Click(action="right_click", coordinate=(900, 400)),
        key("Escape"),
        key("ctrl+shift+m"),
        key("ctrl+shift+d"),
    ], **_DOCUMENTS),
    _maximized("pages", f"{_PDF} && evince letter.pdf", "letter", [
        key("ctrl+minus"),
        Scroll(scroll_direction="down", scroll_amount=5, coordinate=(1000, 600)),
        key("d"),
        key("ctrl+i"),
        key("alt+Return"),
        key("Escape"),
    ], **_DOCUMENTS),
    _maximized("labels", f"{_TONE} && audacity tone.wav", "tone", [
        drag(500, 320, 900, 320),
        key("ctrl+x"),
        click(1100, 320),
        key("ctrl+v"),
        key("ctrl+b"),
        Type(text="Chorus\n"),
        key("ctrl+3"),
    ]),
]  # fmt: skip
