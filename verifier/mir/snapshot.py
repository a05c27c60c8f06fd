"""A private copy of a function, so that what is learnt of it survives its owner's edits."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import fields, replace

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
    frame = Frame(dict(function.frame.objects), deepcopy(function.frame.info))
    return replace(
        function, blocks=blocks, classes=dict(function.classes), liveins=dict(function.liveins),
        properties=frozenset(function.properties), frame=frame, info=deepcopy(function.info),
    )  # fmt: skip


def same_content(one: Function, other: Function) -> bool:
    return all(getattr(one, x.name) == getattr(other, x.name) for x in fields(Function))
