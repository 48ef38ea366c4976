"""Each toolkit has traps of its own."""

import pytest

from tests.support.desktops.probing import eventually, running, step
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.targets import find_target

pytestmark = pytest.mark.slow

PAGE = b"""<title>Shop</title><body style="margin:0">
<style>.row { position: absolute; left: 0; width: 300px; height: 40px }</style>
<button class=row style="top:0">Delete</button>
<form><input class=row style="top:50px" aria-label=Name value=hunter2>
<button class=row style="top:100px">Purchase</button></form>
<div class=row style="top:150px" contenteditable>hunter2 <a href=#>hunter2</a></div>
<button class=row style="top:200px">Under</button><a href=# class=row style="top:200px">Over</a>
<canvas class=row style="top:250px"></canvas>
"""
QT = """
from PyQt5.QtWidgets import *
app = QApplication(["shop"])
dialog = QDialog(windowTitle="Order")
combo = QComboBox(editable=True, currentText="hunter2")
more, buy = QPushButton("More"), QPushButton("Purchase", default=True)
menu = QMenu(more)
menu.addAction("Hidden")
more.setMenu(menu)
bar = QMenuBar(dialog)
bar.addMenu("Edit").addAction("Delete")
bar.setGeometry(0, 200, 300, 25)
for row, widget in enumerate((QLineEdit("hunter2"), combo, more, buy)):
    widget.setParent(dialog)
    widget.setGeometry(0, 50 * row, 300, 50)
dialog.setGeometry(100, 100, 300, 300)
dialog.exec()
"""


@pytest.fixture
def desktop(tmp_path):
    with running(SandboxBackend(tmp_path)) as desktop:
        yield desktop


def start(desktop, title, *command):
    desktop.guest.launch(command)
    eventually(lambda: desktop.guest.activate_window(title), 120)
    desktop.observe()


def look(desktop, at):
    return find_target(desktop.guest, at, label=True)


def sure(desktop, at):
    found = look(desktop, at)
    assert not found.doubt
    return found.label


def middle(found):
    left, top, right, bottom = found.box
    return (left + right) // 2, (top + bottom) // 2


def test_chromium(desktop):
    desktop.guest.put_file("/tmp/shop.html", PAGE)
    start(desktop, "Shop", "google-chrome", "/tmp/shop.html")
    top = eventually(lambda: (f := look(desktop, (900, 600))).role == "document web" and f).box[1]
    labels = [sure(desktop, (30, top + y)) for y in (10, 60, 110, 160, 210)]
    assert labels == ["Delete", "Name", "Purchase", "", "Over"]
    assert "hunter" not in look(desktop, (80, top + 160)).label
    assert look(desktop, (30, top + 260)).doubt
    step(desktop, "left_click", coordinate=[200, top + 70])
    assert sure(desktop, "focus") == "Purchase"
    step(desktop, "right_click", coordinate=[700, 200])
    step(desktop, "key", text="Down")
    item = look(desktop, "focus")
    assert (item.program, item.role, item.doubt) == ("google-chrome", "menu item", "")
    assert look(desktop, middle(item)) == item


def test_qt(desktop):
    start(desktop, "Order", "python3", "-c", QT)
    assert sure(desktop, "focus") == "Purchase"
    assert [sure(desktop, (150, y)) for y in (120, 170, 220, 270)] == ["", "", "More", "Purchase"]
    assert "hunter" not in look(desktop, (392, 170)).label
    step(desktop, "left_click", coordinate=[150, 220])
    # Qt leaves a button's menu out of the tree. The button beneath must not answer for it.
    hidden = look(desktop, (130, 262))
    assert (hidden.program, hidden.label, bool(hidden.doubt)) == ("shop", "", True)
    step(desktop, "key", text="Escape")
    step(desktop, "left_click", coordinate=[115, 310])
    step(desktop, "key", text="Down")
    item = look(desktop, (130, 335))
    assert (item.program, item.label, item.doubt) == ("shop", "Delete", "")
    assert sure(desktop, "focus") == "Delete"


def test_calc_is_read_where_a_click_lands(desktop):
    start(desktop, "Calc", "soffice", "--calc")
    cell = eventually(lambda: (f := look(desktop, (300, 400))).role == "table cell" and f, 90)
    assert (cell.program, cell.doubt) == ("libreoffice-calc", "")
    step(desktop, "left_click", coordinate=[300, 400])
    step(desktop, "type", text='=CELL("address")\n')
    assert sure(desktop, (300, 400)) == cell.label
    step(desktop, "key", text="Up")
    step(desktop, "key", text="ctrl+c")
    address = desktop.guest.run(["xclip", "-o", "-selection", "clipboard"]).stdout
    assert address.replace("$", "").strip() == cell.label
    assert sure(desktop, (20, 84)) == "New"
    step(desktop, "key", text="ctrl+1")
    eventually(lambda: desktop.guest.activate_window("Format Cells"))
    assert find_target(desktop.guest, "focus", label=False).program == "libreoffice-calc"
