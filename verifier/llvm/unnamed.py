"""Unnamed functions (`define @2`), whose dumps all have the empty name."""

from __future__ import annotations

import re
from dataclasses import replace

from verifier.ir.module import IrFunction, parse_module
from verifier.llvm.stages import Facts, text_of

UNNAMED = "(unnamed)"

_NUMBERED_BLOCK = re.compile(r"^bb\.\d+ \(%ir-block\.(\d+)", re.MULTILINE)
_DEFINITION = re.compile(r"^\s*define [^@\n]*@\d+\s*\(", re.MULTILINE)
_GLOBAL = re.compile(r'"[^"]*"|;.*|@(\d+)\b')
_VALUE = re.compile(r"%ir\.(\d+)")
_LABEL = re.compile(r"^(\d+):", re.MULTILINE)


def named(ir: str) -> str | None:
    """The IR with a name for each unnamed global, or None if no function lacks one."""
    if not _DEFINITION.search(ir):
        return None
    return _GLOBAL.sub(lambda found: f"@__unnamed.{found[1]}" if found[1] else found[0], ir)


def identify(dump: str, facts: Facts) -> tuple[str, Facts]:
    """A name for reports, and the facts that are certain to be this function's.

    Instruction selection makes a machine block of every IR block, and memory operands name IR
    values. If several functions fit, only a signature that they all share is kept.
    """
    functions = parse_module(text_of(facts.module)).functions.values()
    fitting = [function for function in functions if function.defined and function.name.isdigit()]
    if not facts.stale:
        fitting = [function for function in fitting if _fits(function, dump)]
    if len(fitting) == 1:
        return f"@{fitting[0].name}", replace(facts, name=fitting[0].name)
    kinds = {(f.calling_convention, f.linkage, *sorted(f.attributes.items())) for f in fitting}
    if len(kinds) == 1:
        return UNNAMED, replace(facts, name=fitting[0].name, stale=True)
    return UNNAMED, Facts()


def _fits(function: IrFunction, dump: str) -> bool:
    labels, blocks = set(_LABEL.findall(function.body)), set(_NUMBERED_BLOCK.findall(dump))
    values = set(re.findall(r"%(\d+)", " ".join([*function.parameters, function.body])))
    entry_has_no_label = len(blocks - labels) <= 1
    return labels <= blocks and entry_has_no_label and values >= set(_VALUE.findall(dump))
