"""A private copy of a function, so that what is learnt of it survives its owner's edits."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import fields, replace
from typing import Any

from verifier.mir.model import Block, Frame, Function


def snapshot(function: Function) -> Function:
    """Instructions and IR cannot be edited, and are shared."""
    blocks = [
        Block(
            x.number, list(x.instructions), list(x.lines), list(x.successors), list(x.liveins),
            dict(x.livein_masks), x.label, x.line,
        )
        for x in function.blocks
    ]  # fmt: skip
    frame = Frame(dict(function.frame.objects), _copy(function.frame.info))
    return replace(
        function, blocks=blocks, classes=dict(function.classes), liveins=dict(function.liveins),
        properties=frozenset(function.properties), frame=frame, info=_copy(function.info),
    )  # fmt: skip


def _copy(info: Mapping[str, Any]) -> Mapping[str, Any]:
    return deepcopy(info) if info else {}


def same_content(one: Function, other: Function) -> bool:
    return all(getattr(one, x.name) == getattr(other, x.name) for x in fields(Function))
