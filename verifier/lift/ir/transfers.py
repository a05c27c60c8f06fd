"""`memcpy`, `memmove` and `memset` of a known length, as the loads and stores that they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from verifier.errors import Undecided
from verifier.ir.model import IntType, IrInstruction
from verifier.lift.ir import limbs, memory
from verifier.lift.ir.claims import claim_of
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


def _transfer(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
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
            source = memory.load(scope, _claim(scope, call, 1, size), source[0], spans)
        memory.within_space(scope, size, to)
        memory.store(scope, _claim(scope, call, 0, size), to, spans, source)
    return ()


INTRINSICS: dict[str, Lowering] = dict.fromkeys(
    ("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline"), _transfer
)
