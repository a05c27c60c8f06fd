"""Generic registers: their types, and the class that holds each as its bank would."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from verifier.errors import Undecided
from verifier.ir.model import FloatType, IntType, IrType, PointerType, VectorType
from verifier.ir.types import bits_of
from verifier.lift.mir.survey import survey
from verifier.mir.model import Function, Instruction, Reg, Symbol
from verifier.target.subtarget import Target

LANE_MASK = "vreg_1"
BANKS = ("_", "sgpr", "vgpr", "agpr", "vcc")
_TYPE = re.compile(r"<(\d+) x (\w+)>|s(\d+)|p(\d+)")
_FORMATS = {16: "half", 32: "float", 64: "double"}
_OF_MASKS = {"amdgcn.if", "amdgcn.else", "amdgcn.if.break", "amdgcn.loop", "amdgcn.end.cf"}
_MOST_WORDS = 32


@lru_cache(maxsize=256)
def type_of(text: str) -> IrType:
    found = _TYPE.fullmatch(text)
    if found is None:
        raise Undecided(f"the generic type '{text}' is not modelled")
    if found[1]:
        return VectorType(int(found[1]), type_of(found[2]))
    return IntType(int(found[3])) if found[3] else PointerType(int(found[4]))


def as_float(kind: IrType) -> IrType:
    """A generic type does not say that it is one, so 16 bits are always a half."""
    if isinstance(kind, VectorType):
        return VectorType(kind.length, as_float(kind.element))
    return FloatType(_FORMATS.get(bits_of(kind), f"f{bits_of(kind)}"), bits_of(kind))


def intrinsic_of(instruction: Instruction) -> str:
    """Without `llvm.`; "" for another instruction."""
    for operand in instruction.operands if instruction.opcode.startswith("G_INTRINSIC") else ():
        if isinstance(operand, Symbol) and operand.text.startswith("intrinsic(@llvm."):
            return operand.text.removeprefix("intrinsic(@llvm.")[:-1]
    return ""


def classes_of(function: Function, target: Target) -> dict[str, str]:
    """A value without a bank has a word in each lane, unless it is a mask of control flow.

    Until banks are chosen, a generic phi of conditions goes by lane, whatever class a user gave it.
    """
    masks, found = set(_saved_masks(function)), dict(function.classes)
    if "RegBankSelected" not in function.properties:
        phis = (next(x.registers()).name for x in survey(function).each(frozenset({"G_PHI"})))
        found |= {name: "_" for name in phis if function.types.get(name) == "s1"}
    for name, text in function.types.items():
        bank, kind = found.get(name, "_"), type_of(text)
        if bank not in BANKS:
            continue
        if kind == IntType(1) and bank in ("_", "vcc"):
            found[name] = LANE_MASK
        else:
            found[name] = _holding(bits_of(kind), bank == "sgpr" or name in masks, target)
    return found


def _holding(bits: int, scalar: bool, target: Target) -> str:
    for words in range(-(-bits // 32), _MOST_WORDS + 1):
        name = f"{'sgpr' if scalar else 'vreg' if words > 1 else 'vgpr'}_{32 * words}"
        if target.register_class(name) is not None:
            return name
    raise Undecided(f"a generic value of {bits} bits is not modelled")


def _saved_masks(function: Function) -> Iterator[str]:
    facts, seen = survey(function), set[str]()
    pending = [
        reg
        for x in function.instructions()
        if intrinsic_of(x) in _OF_MASKS or x.opcode in ("SI_IF", "SI_ELSE", "SI_LOOP")
        for reg in x.registers()
    ]
    while pending:
        reg: Reg = pending.pop()
        if reg.name not in seen and function.types.get(reg.name, "s1") != "s1":
            seen.add(reg.name)
            yield reg.name
            writer = facts.only_writer(reg)
            pending += writer.registers() if writer and writer.opcode in ("G_PHI", "COPY") else ()
