"""HTML as a tree. Strings are only ever text or attribute values, so input cannot become markup."""

from __future__ import annotations

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from verifier.report.terminal import plain

Child = Element | str | None | Iterable["Child"]


def tag(name: str, /, *children: Child, cls: str = "", **attributes: object) -> Element:
    """An underscore in an attribute's name stands for a hyphen. None and "" leave it out."""
    given = {"class": cls.strip(), **attributes}
    kept = {key.replace("_", "-"): plain(str(x)) for key, x in given.items() if x not in (None, "")}
    element = Element(name, kept)
    _append(element, children)
    return element


def _append(parent: Element, child: Child) -> None:
    if isinstance(child, Element):
        parent.append(child)
    elif isinstance(child, str) and len(parent):
        parent[-1].tail = (parent[-1].tail or "") + plain(child)
    elif isinstance(child, str):
        parent.text = (parent.text or "") + plain(child)
    elif child is not None:
        for item in child:
            _append(parent, item)
