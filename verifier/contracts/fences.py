"""The fences and cache controls that a step may replace or add."""

from __future__ import annotations

from verifier.isa.memory.fences import CACHE_CONTROL, FENCE
from verifier.lift.mir.survey import Survey

_ADDING_CACHE_CONTROLS = ("si-memory-legalizer", "si-insert-waitcnts", "post-RA-hazard-rec")


def dropped(old: Survey, new: Survey, pass_name: str | None) -> tuple[set[str], list[str]]:
    """The opcodes that are no events in this pair, and what that leaves unchecked."""
    names: set[str] = set()
    unchecked = []
    gained = [name for name, count in new.opcodes.items() if count > old.opcodes[name]]
    gains_controls = any(CACHE_CONTROL.fullmatch(name) for name in gained)
    legalizes = pass_name == "si-memory-legalizer"
    if pass_name is None and FENCE not in new.opcodes:
        legalizes = gains_controls or any(name.startswith("S_WAIT") for name in gained)
    if legalizes and FENCE in old.opcodes:
        names.add(FENCE)
        unchecked.append("fences, which became waits and cache controls")
    if gains_controls:
        known = any(CACHE_CONTROL.fullmatch(name) for name in old.opcodes)
        if not known or legalizes or pass_name in _ADDING_CACHE_CONTROLS:
            names.update(filter(CACHE_CONTROL.fullmatch, new.opcodes.keys() | old.opcodes))
            unchecked.append("added cache invalidations and write-backs")
    return names, unchecked
