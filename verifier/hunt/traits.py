"""Telling faults apart, by what is left of them once they are reduced.

Reduction replaces every opcode and modifier that the fault does not need with a plain one, so those
that remain are its traits. Reduced pairs with equal traits count as one fault, and a pair that has
all the traits of a known fault is most likely that fault.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from verifier.errors import InputError
from verifier.hunt.ir.idioms import FAMILIES
from verifier.ir.model import GlobalRef, IrInstruction
from verifier.ir.module import parse_module
from verifier.llvm.stages import read_text
from verifier.mir.model import Function, Instruction
from verifier.reduce import simplify
from verifier.reduce.judge import FaultKind, opcode_at
from verifier.results import Level, Result
from verifier.target.subtarget import Target

Traits = frozenset[str]
TRAITS = "traits.txt"

_SCAFFOLDING = re.compile(
    r"COPY|PHI|REG_SEQUENCE|IMPLICIT_DEF|S_ENDPGM|S_NOP|SI_RETURN|S_BRANCH|SI_END_CF|(GLOBAL|FLAT)_STORE_DWORD$"
    r"|[SV]_MOV_B32(_e32|_e64)?$|S_CSELECT|S_CMP_|V_CMP_"
)
# Opcodes that a pass treats alike, whichever of them a function happens to have.
_ALIKE = (
    (r"(S_\w+)_B(32|64)(_term)?$", r"\1"),
    (r"V_(LSH[LR]REV_B(16|32)|ASHRREV_I32|BFE_[IU]32|AND_B32)", "V_SHIFT_OR_MASK"),
    (r"V_MOV_B(32|64_DPP_PSEUDO)$", "V_MOV_DPP"),
    (r"^(V_[A-Z]+)_(F16|F32|F64)(_pseudo)?$", r"\1_FLOAT"),
    (r"^(S_[A-Z]+_F16|S_CVT_F16_F32)$", "S_HALF"),
    (r"V_SUBB?(REV)?(_CO)?_U\d+", r"V_SUB"),
    (r"V_F?MA[CD]?([AM]K)?_F\d+(_gfx9)?", "V_MULTIPLY_ADD"),
    (r"(_DWORD(X\d+)?|_V\d+_V\d+_gfx\d+)(_\w+)?$", ""),
    (r"^(SI_SPILL_[AV])\d+", r"\1"),
    (r"^(V_PK)_\w+(_[A-Z]\d+)$", r"\1\2"),
    (r"^(V_PERMLANE)X?", r"\1"),
)
_IR_FAMILIES = ("logic", "addsub", "shift", "ext", "minmax", "fminmax", "funnel", "tofloat")
_CARRYING = {"ret", "br", "store", "bitcast", "insertvalue", "extractvalue", "getelementptr"}
_UNIT_AND_TYPE = re.compile(r"^[SV]_|_(?:[BIUF]\d+|e32|e64).*")
_RARE_TYPES = ("bfloat", "addrspace(7)")
_OVERLOADS = re.compile(r"(?:\.(?:v\d+)?(?:[ifp]|bf)\d+)+$")


def traits_text(traits: Traits) -> str:
    return "".join(f"{trait}\n" for trait in sorted(traits))


def read_traits(folders: Iterable[str]) -> Iterator[Traits]:
    """Of the cases that earlier hunts wrote."""
    for folder in folders:
        if not Path(folder).is_dir():
            raise InputError("--known needs the folder that an earlier hunt wrote", folder)
        texts = (read_text(str(path)) for path in sorted(Path(folder).rglob(TRAITS)))
        yield from (frozenset(text.splitlines()) for text in texts if text.strip())


def traits_of(before: Function, after: Function, result: Result, target: Target) -> Traits:
    old, new = ({*_opcodes(function)} for function in (before, after))
    kind = FaultKind.of(result)
    rule = kind.rule or ("definedness" if kind.outcome == "undefined" else "values")
    found = {f"pass {result.pass_name}", f"breaks {rule}", *old, *(f"makes {x}" for x in new - old)}
    for instruction in before.instructions():
        found.update(_modifiers(instruction, target))
    return frozenset(found)


def source_traits(source: str, result: Result) -> Traits:
    """Of a fault in an IR pass or in selection: what the source computes, and where AFTER parts."""
    instructions = list(parse_module(source).functions[result.function].code.instructions())
    operations = {_operation(instruction) for instruction in instructions}
    kind, example = FaultKind.of(result), result.counterexample
    rule = kind.rule or ("definedness" if kind.outcome == "undefined" else "values")
    found = {f"pass {result.pass_name}", f"breaks {rule}", *(operations - _CARRYING or operations)}
    parted = opcode_at(example.parted[1]) if example and result.level is Level.SELECTION else ""
    if parted and not _SCAFFOLDING.match(parted):
        found.add(f"at {_UNIT_AND_TYPE.sub('', parted)}")
    return frozenset(found | {word for word in _RARE_TYPES if word in source})


def _operation(instruction: IrInstruction) -> str:
    name = instruction.opcode
    if isinstance(instruction.callee, GlobalRef):
        name = _OVERLOADS.sub("", instruction.callee.name.removeprefix("@llvm."))
    return next((family for family in _IR_FAMILIES if name in FAMILIES[family]), name)


def _opcodes(function: Function) -> Iterator[str]:
    for instruction in function.instructions():
        name = simplify.stem(instruction.opcode)
        if name not in simplify.PLAIN and not _SCAFFOLDING.match(instruction.opcode):
            for pattern, family in _ALIKE:
                name = re.sub(pattern, family, name)
            yield name
        elif name in simplify.PLAIN and "_F" in name:
            yield "float"


def _modifiers(instruction: Instruction, target: Target) -> Iterator[str]:
    for name, _ in simplify.switched_on(instruction, target):
        if name != "offset":
            yield re.sub(r"\d", "", name)
