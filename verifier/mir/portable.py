"""A function made fit for llc to read."""

from __future__ import annotations

from verifier.mir.model import Function


def portable(function: Function) -> tuple[Function, str]:
    """The function, and the text of the IR module to print before it."""
    return function, function.module or (function.ir.module.text if function.ir else "")
