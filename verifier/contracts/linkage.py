"""What calls, returns and inline assembly mean in the two versions.

A rewrite changes neither a callee nor the text of assembly. So what BEFORE says that they do to
registers is true in AFTER too, whatever AFTER says.
"""

from __future__ import annotations

from dataclasses import replace

from verifier.isa import calls, inline_asm
from verifier.isa.calls import Linkage
from verifier.isa.inline_asm import Assembly, Constraints
from verifier.lift.mir.modes import writes_mode
from verifier.lift.mir.survey import Survey
from verifier.mir.model import Operand, RegMask
from verifier.target.subtarget import Target

_JUMPING_RETURNS = frozenset({"S_SETPC_B64_return", "S_SETPC_B64"})
_CALLS = frozenset(calls.CALLS)
# It narrows each mask to what the callee's code uses, which the caller does not show.
_NARROWING = "reg-usage-propagation"


def linkages(
    old: Survey, new: Survey, target: Target, pass_name: str | None, framed: bool
) -> tuple[Linkage, Linkage]:
    linked = old.each(calls.LINKED) if old.function.classes else ()
    by_position = any(reg.virtual for x in linked for reg in calls.passed(x))
    jumps = old.has(_JUMPING_RETURNS) or new.has(_JUMPING_RETURNS)
    results = tuple(dict.fromkeys(x for call in old.each(_CALLS) for x in calls.result_units(call)))
    first, second = (
        Linkage(
            by_position,
            jumps and "SI_RETURN" in own.opcodes,
            framed and own.has(_CALLS),
            own.physical_units if own.has(_CALLS) else frozenset(),
            results,
            may_split=own.has(_CALLS) and _waterfall_calls(new) > _waterfall_calls(old),
        )
        for own in (old, new)
    )
    if pass_name == _NARROWING and _masks(old) != _masks(new):
        return replace(first, declares_mask=False), second
    return first, replace(second, overwritten=_unstated(old, new, target))


def unchecked(old: Linkage) -> list[str]:
    return [] if old.declares_mask else ["which registers each callee really overwrites"]


def _masks(own: Survey) -> list[RegMask]:
    return [x for call in own.each(_CALLS) for x in call.operands if isinstance(x, RegMask)]


def _unstated(old: Survey, new: Survey, target: Target) -> frozenset[str]:
    """What every call of BEFORE may overwrite, and some call of AFTER claims to keep.

    A mask of no convention may rest on the callee's code, so it refutes nothing.
    """
    if not (old.has(_CALLS) and new.has(_CALLS)):
        return frozenset()
    if any(target.mask_name(mask) is None for mask in _masks(new)):
        return frozenset()
    ours, theirs = (
        frozenset.intersection(*{calls.overwritten(x, target) for x in own.each(_CALLS)})
        for own in (old, new)
    )
    return ours - theirs


def _waterfall_calls(own: Survey) -> int:
    """How many blocks make a call and then go round a waterfall loop."""
    if "SI_WATERFALL_LOOP" not in own.opcodes:
        return 0
    opcodes = ({x.opcode for x in block.instructions} for block in own.function.blocks)
    return sum("SI_WATERFALL_LOOP" in held and bool(held & _CALLS) for held in opcodes)


def assemblies(old: Survey, new: Survey, target: Target) -> tuple[Assembly, Assembly]:
    if not old.has(inline_asm.OPCODES):
        return Assembly(), Assembly()
    known: dict[object, Constraints] = {}
    for each in map(inline_asm.constraints, old.each(inline_asm.OPCODES)):
        text, fixed, clobbers = known.get(each.text, each)
        known[text] = Constraints(text, fixed & each.fixed, clobbers & each.clobbers)
    unstated = frozenset(
        true
        for stated in map(inline_asm.constraints, new.each(inline_asm.OPCODES))
        if (true := known.get(stated.text))
        and not (true.fixed <= stated.fixed and true.clobbers <= stated.clobbers)
    )
    changes = writes_mode(old, target) or writes_mode(new, target)
    varied = frozenset(text for text, ways in _declarations(old).items() if len(ways) > 1)
    return Assembly(frozenset(), changes, varied), Assembly(unstated, changes, varied)


def lost_declaration(old: Survey, new: Survey) -> str | None:
    """Assembly without effects is no event, so nothing else compares what it declares."""
    known = _declarations(old)
    for text, ways in _declarations(new).items():
        for way in ways:
            losses = (sorted(earlier - way) for earlier in known.get(text, ()))
            if lost := min(losses, key=len, default=None):
                return f"inline assembly no longer declares that {lost[0]}"
    return None


def _declarations(own: Survey) -> dict[Operand, list[frozenset[str]]]:
    """The different ways in which each text is declared."""
    found: dict[Operand, dict[frozenset[str], None]] = {}
    for each in own.each(inline_asm.OPCODES):
        found.setdefault(each.operands[0], {})[inline_asm.declarations(each)] = None
    return {text: list(ways) for text, ways in found.items()}
