"""What the step benchmark does, and in which programs.

Points suit Debian 12's versions at 1920x1080. Elsewhere some land on other things, which is
still a fair test of settling; the report counts the actions that changed nothing.
"""

from dataclasses import dataclass, field

from vmcontrol.actions import Action, Click, Drag, Key, MouseMove, Scroll, Type


@dataclass(frozen=True)
class Scene:
    name: str
    actions: list[Action]
    command: str = ""
    window: str = ""
    """Part of the title of the window that `command` opens."""
    files: dict[str, str] = field(default_factory=dict)
    maximized: bool = False
    check: tuple[str, str] = ("true", "")
    """A shell command, and what it prints if the actions have worked."""

    @property
    def task(self) -> dict[str, object]:
        command, expected = self.check
        evaluator = {
            "func": "exact_match",
            "result": {"type": "vm_command_line", "command": command, "shell": True},
            "expected": {"type": "rule", "rules": {"expected": expected}},
        }
        return {"id": "scene", "instruction": "Go.", "config": [], "evaluator": evaluator}


def click(x: int, y: int) -> Action:
    return Click(action="left_click", coordinate=(x, y))


def key(chord: str) -> Action:
    return Key(text=chord)


def drag(x0: int, y0: int, x1: int, y1: int) -> Action:
    return Drag(start_coordinate=(x0, y0), coordinate=(x1, y1))


_DRAWING = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="800" height="600">'
    '<circle cx="400" cy="300" r="150" fill="teal"/></svg>'
)
_TABLE = "Item,Count,Price\n" + "".join(
    f"Part {n},{n * 7 % 31},{n * 1.25}\n" for n in range(1, 120)
)
_NO_CALC_TIPS = (
    '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
    '<item oor:path="/org.openoffice.Office.Common/Misc">'
    '<prop oor:name="ShowTipOfTheDay"><value>false</value></prop></item>'
    '<item oor:path="/org.openoffice.Setup/Product">'
    '<prop oor:name="ooSetupLastVersion"><value>99.9</value></prop></item></oor:items>'
)

BASICS = Scene(
    "basics",
    [
        click(82, 1052),  # The editor's launcher.
        Type(text="Minutes of the meeting\nSão João, Köln, 会议记录\n"),
        key("ctrl+s"),
        Type(text="minutes.txt\n"),
        key("ctrl+r"),
        key("Escape"),
        click(30, 1052),  # The file manager's.
        Click(action="right_click", coordinate=(1200, 700)),
        key("Escape"),
        key("ctrl+shift+n"),
        Type(text="Reports\n"),
        key("ctrl+alt+t"),
        Type(text="ls -l /usr/bin | head -40\n"),
        Type(text="python3 -c 'print(sum(range(30_000_000)))'\n"),
    ],
)
GIMP = Scene(
    "gimp",
    [
        key("super+Up"),
        key("ctrl+n"),
        key("alt+o"),
        key("p"),
        drag(700, 400, 1100, 700),
        key("r"),
        drag(600, 300, 900, 600),
        key("ctrl+shift+a"),
        key("alt+c"),
        key("l"),
        key("Escape"),
        key("ctrl+shift+e"),
        key("Escape"),
        key("alt+e"),
        key("p"),
        key("Return"),
    ],
    "gimp --no-splash",
    "GNU Image Manipulation Program",
)
CALC = Scene(
    "calc",
    [
        click(165, 400),
        drag(165, 300, 245, 500),
        click(500, 400),
        Type(text="=SUM(B2:B120)\n"),
        key("ctrl+1"),
        key("Escape"),
        click(165, 49),  # The Insert menu.
        MouseMove(coordinate=(230, 160)),
        click(900, 49),
        key("ctrl+h"),
        key("Escape"),
        key("ctrl+F2"),
        key("Escape"),
        Scroll(scroll_direction="down", scroll_amount=10, coordinate=(900, 600)),
        key("ctrl+shift+s"),
        key("Escape"),
    ],
    "localc --norestore --nologo --infilter=CSV:44,34,76 parts.csv",
    "parts.csv - LibreOffice",
    {
        "~/parts.csv": _TABLE,
        "~/.config/libreoffice/4/user/registrymodifications.xcu": _NO_CALC_TIPS,
    },
)
INKSCAPE = Scene(
    "inkscape",
    [
        key("super+Up"),
        click(900, 550),
        key("r"),
        drag(500, 300, 700, 450),
        key("ctrl+shift+f"),
        key("ctrl+shift+d"),
        key("ctrl+w"),
    ],
    "inkscape drawing.svg",
    "drawing.svg - Inkscape",
    {"~/drawing.svg": _DRAWING},
)
TUNED = [BASICS, GIMP, CALC, INKSCAPE]

# Clicks that each change the screen, played in a loop. Their number is odd, so that the two sides
# of a race get the same ones. The first two programs answer at once. Calc sets timers after every
# click, and on a number they repaint its status bar.
SPEED = [
    Scene("calculator", [click(x, 644) for x in (818, 890, 961, 890)] + [click(1052, 478)],
          "galculator", "galculator"),
    Scene("file manager", [click(545, 345 + 35 * n) for n in (1, 2, 3, 4, 0)], "pcmanfm", "user"),
    Scene("calc", [click(300 + 170 * n, 300 + 90 * n) for n in range(5)],
          CALC.command, CALC.window, CALC.files),
    Scene("calc, numbers", [click(130 + 52 * (n % 2), 300 + 90 * n) for n in range(5)],
          CALC.command, CALC.window, CALC.files),
    Scene("calc, mixed", [click(130 + 170 * n, 300 + 90 * n) for n in range(5)],
          CALC.command, CALC.window, CALC.files),
]  # fmt: skip

_KEYPAD = {
    name: (818 + 71 * column, 564 + 40 * line)
    for line, names in enumerate(("789/", "456*", "123-=", "0.~+"))
    for column, name in enumerate(names)
}
WHOLE_TASK = Scene(
    "invoice",
    [
        click(186, 1052),  # The calculator's launcher.
        *(click(*_KEYPAD[name]) for name in "128*36+75="),
        key("ctrl+c"),
        click(30, 1052),  # The file manager's.
        *(click(545, y) for y in (433, 491, 404)),  # Downloads, Pictures and Documents.
        key("ctrl+shift+n"),
        Type(text="Invoices\n"),
        click(82, 1052),  # The editor's.
        Type(text="Total: "),
        key("ctrl+v"),
        Type(text="\nDue on Friday\n"),
        key("ctrl+s"),
        Type(text="/home/user/Documents/Invoices/total.txt\n"),
        click(134, 1052),  # The terminal's.
        Type(text="cd Documents/Invoices\n"),
        Type(text="cp total.txt copy.txt\n"),
        Type(text="ls -l\n"),
        Type(text="exit\n"),
        click(360, 1052),  # The calculator's button in the panel.
    ],
    check=("cat ~/Documents/Invoices/copy.txt", "Total: 4683\nDue on Friday\n"),
)
