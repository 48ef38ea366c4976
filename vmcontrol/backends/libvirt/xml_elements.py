"""Writing XML."""

from xml.etree.ElementTree import Element, SubElement


def add(parent: Element, tag: str, text: str | None = None, /, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    element.text = text
    return element


def child(parent: Element, tag: str) -> Element:
    return next(parent.iter(tag))
