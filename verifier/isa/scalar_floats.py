"""Float operations of the scalar ALU (gfx11.5 and later), as the same terms as the vector ones."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from verifier import terms as t
from verifier.isa import constants, float_flags, observe
from verifier.isa.floats import Floats
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Imm
from verifier.target.subtarget import Target
from verifier.terms import Term

_Compute = Callable[..., Term]


def meaning(name: str, target: Target) -> Meaning | None:
    if match := re.fullmatch(r"S_CMP_(\w+)_F(16|32)", name):
        return partial(_compare, match[1], int(match[2]))
    if match := re.fullmatch(r"S_(ADD|SUB|MUL|MIN|MAX|MINIMUM|MAXIMUM)_F(16|32)", name):
        return partial(_compute, getattr(Floats, match[1].lower()), 2, int(match[2]))
    if match := re.fullmatch(r"S_FMA(?:C|AK|MK)_F(16|32)", name):
        return partial(_compute, Floats.fma, 3, int(match[1]))
    if match := re.fullmatch(r"S_(CEIL|FLOOR|TRUNC|RNDNE)_F(16|32)", name):
        return partial(_compute, partial(_round, match[1]), 1, int(match[2]))
    return partial(_compute, *_CONVERSIONS[name]) if name in _CONVERSIONS else None


def _round(way: str, floats: Floats, x: Term) -> Term:
    return floats.round(way, x)


def _source(lifter: Lifter, index: int, bits: int) -> Term:
    operand, opcode = lifter.operand(index), lifter.opcode
    if isinstance(operand, Imm) and opcode is not None and opcode.name.endswith("_F16"):
        found = constants.as_half(operand.value, opcode.operands[index].type)
        if found is not None:
            return t.extract(found, 0, bits)
    return lifter.read(index, bits, whole=True)


def _compute(compute: _Compute, count: int, bits: int, lifter: Lifter) -> None:
    """A 16-bit result clears the high half of its SGPR."""
    sources = [_source(lifter, 1 + index, bits) for index in range(count)]
    name = lifter.instruction.opcode.removeprefix("S_")
    value = float_flags.with_chosen_zero(lifter, name, compute(Floats(lifter), *sources))
    lifter.write(0, t.zext(value, 32))
    lifter.spare_half = value.width == 16 and lifter.register(0).virtual
    float_flags.claim(lifter, name, sources, value)
    observe.claim_other_flags(lifter)


def _compare(condition: str, bits: int, lifter: Lifter) -> None:
    a, b = (_source(lifter, index, bits) for index in (0, 1))
    lifter.set_scc(Floats(lifter).compare(condition, a, b))
    observe.claim_other_flags(lifter)


_CONVERSIONS: dict[str, tuple[_Compute, int, int]] = {
    "S_CVT_F16_F32": (lambda f, x: f.convert(x, 16), 1, 32),
    "S_CVT_F32_F16": (lambda f, x: f.convert(x, 32), 1, 16),
    "S_CVT_HI_F32_F16": (lambda f, x: f.convert(t.extract(x, 16, 16), 32), 1, 32),
    "S_CVT_F32_I32": (lambda f, x: f.from_int(x, 32, True), 1, 32),
    "S_CVT_F32_U32": (lambda f, x: f.from_int(x, 32, False), 1, 32),
    "S_CVT_I32_F32": (lambda f, x: f.to_int(x, 32, True), 1, 32),
    "S_CVT_U32_F32": (lambda f, x: f.to_int(x, 32, False), 1, 32),
    "S_CVT_PK_RTZ_F16_F32": (lambda f, a, b: f.pack_rtz(a, b), 2, 32),
}
