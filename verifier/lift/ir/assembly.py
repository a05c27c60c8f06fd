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
from verifier.mir.model import Imm, Instruction, Operand, Reg, Symbol
from verifier.terms.arithmetic import signed

_PARTS = re.compile(r'asm ([a-z ]*)("[^"]*"), *"([^"]*)"')
_BARE = re.compile(r'"[A-Za-z_.-][\w.-]*"', re.ASCII)  # MIR prints such a text without quotes
_CONSTRAINT = re.compile(r"(=&?)?[vsa]|\d|[inIJABC]|~\{memory\}")
_REGISTER = re.compile(r"(?:=&?|~)?\{(?:([vsa])(?:(\d+)|\[(\d+):(\d+)\])|(vcc|m0|scc))\}")
_SIDE_EFFECTS, _MEMORY, _CONVERGENT = 1, 24, 32
_USE, _DEF, _EARLY_DEF, _CLOBBER, _CONSTANT = (
    8 | kind for kind in range(1, 6)
)  # of one operand each
_SOME_CLASS, _TIED = 1 << 16, 1 << 31


class _Text(NamedTuple):
    text: str
    effects: int
    outputs: tuple[tuple[str, tuple[int, ...]], ...]  # each with the bits of its elements
    inputs: tuple[tuple[str, int], ...]  # each with the number of its elements
    clobbers: tuple[str, ...]


def _register(constraint: str) -> tuple[str, int] | None:
    """The one that it names, and the number of its words."""
    found = _REGISTER.fullmatch(constraint)
    if found is None:
        return None
    bank, only, first, last, special = found.groups()
    if special:
        return f"${special}", 1 + (special == "vcc")
    numbers = range(int(only or first), int(only or last) + 1)
    return "$" + "_".join(f"{bank}gpr{n}" for n in numbers), len(numbers)


def _named(
    registers: opcodes.ValueRegisters, constraint: str, bits: int | None, is_def: bool
) -> Reg | None:
    """A clobber has no `bits`."""
    if (found := _register(constraint)) is None:
        return None
    name, words = found
    if not words or (bits is not None and (words != -(-bits // 32) or "cc" in name)):
        raise Undecided(f"the constraint {constraint} is not modelled for a value of this type")
    return registers.new(32 * words, name.startswith(("$vgpr", "$agpr")), is_def, name)


def _run(c: Computation, asm: _Text, *elements: Limbs) -> Sequence[Limbs]:
    registers, values = opcodes.ValueRegisters(c), (c.whole(*x) for x in enumerate(elements))
    operands: list[Operand] = [Symbol(f"&{asm.text}"), Imm(asm.effects)]
    for constraint, widths in asm.outputs:
        early, fixed = "&" in constraint, _named(registers, constraint, sum(widths), True)
        reg = fixed or registers.new(sum(widths), "s" not in constraint, True)
        operands += [
            Imm(_SOME_CLASS * (fixed is None) | (_EARLY_DEF if early else _DEF)),
            reg._replace(early_clobber=early),
        ]
    for constraint, count in asm.inputs:
        value = limbs.joined(islice(values, count))
        if constraint.isdecimal():
            group = int(constraint)
            reg = registers.holding(value, "s" not in asm.outputs[group][0])
            operands += [Imm(_TIED | group << 16 | _USE), reg._replace(tied=3 + 2 * group)]
        elif fixed := _named(registers, constraint, limbs.size(value), False):
            operands += [Imm(_USE), registers.holding(value, reg=fixed)]
        elif constraint in "vsa":
            operands += [Imm(_SOME_CLASS | _USE), registers.holding(value, constraint != "s")]
        else:
            opcodes.immediate(value)
            operands += [Imm(_CONSTANT), Imm(signed(limbs.word(value)))]
    for constraint in asm.clobbers:
        operands += [Imm(_CLOBBER), *filter(None, [_named(registers, constraint, None, True)])]
    made = registers.run(Instruction("INLINEASM", tuple(operands)), Assembly())
    results = [
        limbs.field(value, sum(widths[:n]), bits)
        for value, (_, widths) in zip(made, asm.outputs, strict=False)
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
    tied = all(
        int(x) < len(outputs) and "{" not in outputs[int(x)] for x in inputs if x.isdecimal()
    )
    # Only an event holds AFTER to the registers that the text names.
    has_effects = found is not None and "sideeffect" in found[1]
    known = all(_CONSTRAINT.fullmatch(x) or (has_effects and _register(x)) for x in constraints)
    if not (found and fits and tied and known):
        raise Undecided("inline assembly with these constraints is not modelled in IR")
    effects = _SIDE_EFFECTS * ("sideeffect" in found[1]) | _MEMORY * ("~{memory}" in constraints)
    effects |= _CONVERGENT * ("convergent" in scope.function.module.attributes_of(call))
    asm = _Text(
        found[2].strip('"') if _BARE.fullmatch(found[2]) else found[2], effects,
        tuple(zip(outputs, widths, strict=True)),
        tuple(zip(inputs, map(len, operands), strict=True)),
        tuple([x for x in constraints if x[0] == "~" and _register(x)]),
    )  # fmt: skip
    elements = [x for operand in operands for x in operand]
    return scope.compute(_run, (asm,), elements, [bits for each in widths for bits in each])
