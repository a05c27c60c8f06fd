"""Inline assembly in IR, as the INLINEASM that selection makes of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from verifier.errors import Undecided
from verifier.ir.model import IrInstruction, StructType
from verifier.isa.inline_asm import Assembly
from verifier.lift.ir import limbs, opcodes
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope
from verifier.lift.ir.values import Elements, leaves
from verifier.mir.model import Imm, Instruction, Operand, Symbol
from verifier.terms.arithmetic import signed

_PARTS = re.compile(r'asm ([a-z ]*)("[^"]*"), *"([^"]*)"')
_CONSTRAINT = re.compile(r"(=&?)?[vsa]|\d|[inIJABC]|~\{memory\}")
_SIDE_EFFECTS, _MEMORY, _CONVERGENT = 1, 24, 32
_USE, _DEF, _EARLY_DEF, _CONSTANT = (8 | kind for kind in (1, 2, 3, 5))  # of one operand each
_SOME_CLASS, _TIED = 1 << 16, 1 << 31


class _Text(NamedTuple):
    text: str
    effects: int
    outputs: tuple[tuple[str, tuple[int, ...]], ...]  # each with the bits of its elements
    inputs: tuple[tuple[str, int], ...]  # each with the number of its elements


def _run(c: Computation, asm: _Text, *elements: Limbs) -> Sequence[Limbs]:
    registers, values = opcodes.ValueRegisters(c), (c.whole(*x) for x in enumerate(elements))
    operands: list[Operand] = [Symbol(f"&{asm.text}"), Imm(asm.effects)]
    for constraint, widths in asm.outputs:
        early, reg = "&" in constraint, registers.new(sum(widths), "s" not in constraint, True)
        operands += [
            Imm(_SOME_CLASS | (_EARLY_DEF if early else _DEF)),
            reg._replace(early_clobber=early),
        ]
    for constraint, count in asm.inputs:
        value = limbs.joined(islice(values, count))
        if constraint.isdecimal():
            group = int(constraint)
            reg = registers.holding(value, "s" not in asm.outputs[group][0])
            operands += [Imm(_TIED | group << 16 | _USE), reg._replace(tied=3 + 2 * group)]
        elif constraint in "vsa":
            operands += [Imm(_SOME_CLASS | _USE), registers.holding(value, constraint != "s")]
        else:
            opcodes.immediate(value)
            operands += [Imm(_CONSTANT), Imm(signed(limbs.word(value)))]
    made = registers.run(Instruction("INLINEASM", tuple(operands)), Assembly())
    results = [
        limbs.field(value, sum(widths[:n]), bits)
        for value, (_, widths) in zip(made, asm.outputs, strict=True)
        for n, bits in enumerate(widths)
    ]
    return opcodes.with_own_poison(c, results)


def lower(scope: IrScope, call: IrInstruction, text: str, operands: Sequence[Elements]) -> Elements:
    found = _PARTS.search(text)
    constraints = [x for x in found[3].split(",") if x] if found else []
    kinds = call.type.fields if isinstance(call.type, StructType) else (call.type,)
    widths = [tuple([leaf.bits for leaf in leaves(kind)]) for kind in kinds if leaves(kind)]
    outputs = [x for x in constraints if x[0] == "="]
    inputs = [x for x in constraints if x[0] not in "=~"]
    fits = (len(outputs), len(inputs)) == (len(widths), len(operands)) and (1,) not in widths
    tied = all(int(x) < len(outputs) for x in inputs if x.isdecimal())
    if not (found and fits and tied and all(map(_CONSTRAINT.fullmatch, constraints))):
        raise Undecided("inline assembly with these constraints is not modelled in IR")
    effects = _SIDE_EFFECTS * ("sideeffect" in found[1]) | _MEMORY * ("~{memory}" in constraints)
    effects |= _CONVERGENT * ("convergent" in scope.function.module.attributes_of(call))
    asm = _Text(
        found[2], effects, tuple(zip(outputs, widths, strict=True)),
        tuple(zip(inputs, map(len, operands), strict=True)),
    )  # fmt: skip
    elements = [x for operand in operands for x in operand]
    return scope.compute(_run, (asm,), elements, [bits for each in widths for bits in each])
