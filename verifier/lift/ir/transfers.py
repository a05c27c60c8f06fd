"""`memcpy`, `memmove` and `memset` of a known length, as the loads and stores that they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IntType, IrInstruction
from verifier.lift.ir import limbs, memory, pointers
from verifier.lift.ir.claims import claim_of
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, Fixed
from verifier.mir.model import MemOperand

_MOST_BYTES = 1024


def _claim(scope: IrScope, call: IrInstruction, index: int, size: int) -> MemOperand:
    if index < len(scope.claims):
        return replace(scope.claims[index], size=size)
    stated = call.argument_attributes[index] if index < len(call.argument_attributes) else {}
    access = replace(call, opcode="load" if index else "store")
    return claim_of(scope.function, access, call.operands[index], size, int(stated.get("align", 1)))


def _may_meet(scope: IrScope, first: int, second: int) -> bool:
    spaces, known = {first, second}, not scope.target.has("globally-addressable-scratch")
    windowed = known and spaces in [{pointers.FLAT, x} for x in pointers.APERTURES]
    return first == second or spaces <= set(pointers.WIDE) or windowed


def _overlap(c: Computation, size: int, spaces: tuple[int, int], *given: Limbs) -> Sequence[Limbs]:
    to, source = (
        (*x, pointers.aperture(c, space)) if len(x) < max(map(len, given)) else x
        for x, space in zip(given, spaces, strict=True)
    )
    bits = limbs.size(to)
    near = (
        limbs.less(limbs.sub(*x), limbs.constant(size, bits), False)
        for x in permutations((to, source))
    )
    c.trap_if(t.both(t.some(near), t.negate(limbs.equal(to, source))))
    return []


def _transfer(
    disjoint: bool, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    (to,), source, *settings = operands
    numbers = [limbs.number(x.limbs) if isinstance(x, Fixed) else None for (x,) in settings]
    size, volatile = numbers[0], numbers[-1]
    if scope.claims:  # in generic MIR that operand says whether the call is in tail position
        volatile = any("volatile" in x.flags for x in scope.claims)
    if size is None or size > _MOST_BYTES or volatile != 0:
        raise Undecided(
            "a volatile transfer, or one of a variable or great length, is not modelled"
        )
    if size:
        spans = tuple([(8 * n, 8) for n in range(size)])
        if call.operands[1].type == IntType(8):
            source *= size
        else:
            memory.within_space(scope, size, source[0])
            spaces = tuple([pointers.space_of(x.type) for x in call.operands[:2]])
            if disjoint and _may_meet(scope, *spaces):
                scope.compute(_overlap, (size, spaces), [to, *source])
            source = memory.load(scope, _claim(scope, call, 1, size), source[0], spans)
        memory.within_space(scope, size, to)
        memory.store(scope, _claim(scope, call, 0, size), to, spans, source)
    return ()


INTRINSICS: dict[str, Lowering] = {
    name: partial(_transfer, name.startswith("memcpy"))
    for name in ("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline")
}
