"""A program that prints the accessibility tree as XML, in the shape of OSWorld's.

It is a process of its own: it needs pyatspi, and may hang or crash on what a program answers.
"""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any
from xml.etree import ElementTree

_MAX_DEPTH = 50
_MAX_CHILDREN = 1024
_WALK_SECONDS = 90
_ANSWER_MILLISECONDS = 5000
_SPACES = {
    "st": "state",
    "attr": "attributes",
    "cp": "component",
    "val": "value",
    "act": "action",
}
_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffc-\uffff]")
_SCREEN = 0


class _Walk:
    def __init__(self) -> None:
        self._atspi = import_module("pyatspi")
        # By default a busy program has under a second to answer, or its part of the tree is lost.
        self._atspi.setTimeout(_ANSWER_MILLISECONDS, 3 * _ANSWER_MILLISECONDS)
        # Raised for a node that vanishes, or whose program does not answer.
        self._gone = import_module("gi.repository.GLib").Error
        self._deadline = time.monotonic() + _WALK_SECONDS

    def desktop(self) -> ElementTree.Element:
        spaces = {
            f"xmlns:{prefix}": f"https://accessibility.ubuntu.example.org/ns/{name}"
            for prefix, name in _SPACES.items()
        }
        root = ElementTree.Element("desktop-frame", spaces)
        self._add_children(root, self._atspi.Registry.getDesktop(0), 1)
        for program in root.findall("application[@name='Chromium']"):
            program.set("name", "Google Chrome")  # As checkers know it.
        if time.monotonic() > self._deadline:
            root.set("truncated", "true")
        return root

    def _add_children(self, parent: ElementTree.Element, node: Any, depth: int) -> None:
        for child in _children(node) if depth <= _MAX_DEPTH else ():
            if time.monotonic() > self._deadline:
                return
            with suppress(self._gone):
                if child is not None:
                    self._add_children(self._add(parent, child), child, depth + 1)

    def _add(self, parent: ElementTree.Element, node: Any) -> ElementTree.Element:
        states = [state.value_nick.replace("-", "_") for state in node.getState().get_states()]
        offers = node.get_interfaces()
        facts = {"name": node.name or "", **{f"st:{state}": "true" for state in states}}
        facts |= {f"attr:{_name(k)}": v for k, v in (node.get_attributes() or {}).items() if k}
        facts |= {part.lower(): "true" for part in ("Image", "Selection") if part in offers}
        if "Component" in offers and {"showing", "visible"} <= set(states):
            box = node.queryComponent().getExtents(_SCREEN)
            facts["cp:screencoord"] = f"({box.x}, {box.y})"
            facts["cp:size"] = f"({box.width}, {box.height})"
        if "Value" in offers:
            with suppress(self._gone):
                facts |= _values(node.queryValue())
        if "Action" in offers:
            with suppress(self._gone):
                facts |= _actions(node.queryAction())
        clean = {key: _NOT_TEXT.sub("", value or "") for key, value in facts.items()}
        element = ElementTree.SubElement(parent, _name(node.getRoleName() or "unknown"), clean)
        if "Text" in offers:
            text = node.queryText()
            element.text = _NOT_TEXT.sub("", text.getText(0, text.characterCount) or "")
        return element


def _values(value: Any) -> dict[str, str]:
    return {
        "val:value": str(value.currentValue),
        "val:min": str(value.minimumValue),
        "val:max": str(value.maximumValue),
        "val:step": str(value.minimumIncrement),
    }


def _actions(actions: Any) -> dict[str, str]:
    facts = {}
    for index in range(actions.nActions):
        name = _name(actions.getName(index) or "")
        facts[f"act:{name}_desc"] = actions.getDescription(index)
        facts[f"act:{name}_kb"] = actions.getKeyBinding(index)
    return facts


def _children(node: Any) -> Iterator[Any]:
    if node.getRoleName() == "table" and node.parent.getRoleName() == "document spreadsheet":
        return _cells_on_screen(node)
    return map(node.getChildAtIndex, range(min(node.childCount, _MAX_CHILDREN)))


def _cells_on_screen(sheet: Any) -> Iterator[Any]:
    """A sheet has billions of children, so go by what lies under each point."""
    area = sheet.queryComponent()
    box = area.getExtents(_SCREEN)
    y = box.y + 1
    while y < box.y + box.height:
        x, height = box.x + 1, 0
        while x < box.x + box.width and (cell := area.getAccessibleAtPoint(x, y, _SCREEN)):
            yield cell
            size = cell.queryComponent().getExtents(_SCREEN)
            x += max(size.width, 1)
            height = min(height or size.height, size.height)
        y += height if height > 0 else 10


def _name(text: str) -> str:
    """One that XML allows."""
    name = re.sub(r"[^A-Za-z0-9_.-]", "-", text.strip())
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"


if __name__ == "__main__":
    try:
        walk = _Walk()
    except ImportError:
        sys.exit("python3-pyatspi is not installed")
    sys.stdout.buffer.write(ElementTree.tostring(walk.desktop(), "unicode").encode())
