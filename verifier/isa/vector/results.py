"""Destinations: the other half of a 16-bit result, SDWA's dst_sel, skipped lanes and masks."""

from __future__ import annotations

import re

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.lifter import Lifter
from verifier.isa.vector.layout import OperandLayout, tied_use
from verifier.isa.vector.sources import sdwa_field
from verifier.mir.model import Reg
from verifier.target import registers
from verifier.target.tables import Opcode
from verifier.terms import TRUE, Term

_PAD, _SEXT, _PRESERVE = range(3)
# On gfx9 these clear the high half by AMD's pseudocode, and keep it by LLVM's experiments
# (zeroesHigh16BitsOfDest).
_DISPUTED_ON_GFX9 = re.compile(r"(F?MAC|MAD[AM]K|FMA[AM]K)_F16")
# Before RDNA3 the manuals have it clear the high half. LLVM takes all on gfx10 to keep that.
_DISPUTED_ON_GFX10 = "V_SAT_PK_U8_I16"


def write_value(
    lifter: Lifter, opcode: Opcode, layout: OperandLayout, value: Term, high: bool, written: Term
) -> None:
    """`high` is op_sel's choice of half. Lanes outside `written` keep the tied operand."""
    assert layout.destination is not None
    reg = lifter.register(layout.destination)
    span = lifter.span(reg)
    if span.bits == 16 and high and registers.half(reg.name) != 1:
        raise Undecided(f"{opcode.name} has op_sel on a register that is a low half")
    field = sdwa_field(lifter, "dst_sel") if "dst_sel" in opcode.index else (0, 32)
    if field != (0, 32):
        value = _placed(lifter, reg, t.extract(value, 0, field[1]), field[0])
    elif value.width == 16 and span.bits == 32:
        if "vdst_in" in opcode.index:
            value = t.insert(lifter.read("vdst_in"), 16 * ("MIXHI" in layout.name), value)
        elif span.vector and _keeps_other_half(lifter, opcode, layout.name):
            value = t.insert(_kept(lifter, opcode, reg), 16 * high, value)
            lifter.spare_half = not (reg.virtual or high or _relies_on_old(lifter, reg, written))
        else:
            value = t.zext(value, 32)
            lifter.spare_half = reg.virtual and not span.vector
    if written is not TRUE:
        old = tied_use(opcode, layout.destination)
        kept = _previous(lifter, reg) if old is None else lifter.read(old, value.width)
        value = t.select(written, value, t.extract(kept, 0, value.width))
    lifter.write(reg, value)


def _relies_on_old(lifter: Lifter, reg: Reg, written: Term) -> bool:
    """Does the instruction tell LLVM that part of its destination lives on?"""
    implicit = (x for x in lifter.instruction.registers() if x.implicit and not x.is_def)
    return written is not TRUE or any(reg.name in registers.units(x.name) for x in implicit)


def _keeps_other_half(lifter: Lifter, opcode: Opcode, name: str) -> bool:
    generation = lifter.target.generation
    if generation == 9:
        return "op_sel" in opcode.index or bool(_DISPUTED_ON_GFX9.fullmatch(name))
    return generation > 9


def _kept(lifter: Lifter, opcode: Opcode, reg: Reg) -> Term:
    previous = _previous(lifter, reg)
    generation = lifter.target.generation
    disputed = generation == 9 and "op_sel" not in opcode.index
    disputed |= generation == 10 and opcode.name.startswith(_DISPUTED_ON_GFX10)
    if reg.virtual or not disputed:
        return previous
    operation = t.Operation(f"the high half beside a 16-bit result on gfx{generation}")
    return t.insert(previous, 16, t.apply(operation, 16, t.extract(previous, 16, 16)))


def _previous(lifter: Lifter, reg: Reg) -> Term:
    """A virtual register may be given any physical one, so what it held is undefined."""
    if reg.virtual:
        return lifter.undefined(lifter.span(reg).locations[0], vector=True)
    return t.concat(*lifter.words(Reg(reg.name)))


def _placed(lifter: Lifter, reg: Reg, field: Term, low: int) -> Term:
    unused = lifter.immediate("dst_unused")
    if unused == _PRESERVE:
        tied = [use for use in lifter.instruction.registers() if use.implicit and use.tied == 0]
        return t.insert(lifter.read(tied[0]) if tied else _previous(lifter, reg), low, field)
    if unused not in (_PAD, _SEXT):
        raise Undecided(f"{lifter.instruction.opcode} has the dst_unused {unused}")
    return t.shl((t.sext if unused == _SEXT else t.zext)(field, 32), low)


def write_mask(lifter: Lifter, opcode: Opcode, condition: Term) -> None:
    """Inactive lanes get 0."""
    lanes = t.both(lifter.active(), condition)
    if "sdst" in opcode.index:
        lifter.write_mask("sdst", lanes)
    elif "$vcc" in opcode.implicit_defs:
        lifter.write_mask(Reg("$vcc"), lanes)
    if opcode.name.startswith("V_CMPX_"):
        lifter.set_exec(lanes)
