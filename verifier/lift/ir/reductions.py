"""`llvm.vector.reduce`, as the operations that it stands for, from the first element on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from verifier.ir.model import IrInstruction, LocalRef
from verifier.lift.ir import floats, integers
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements


def _reduction(step: Lowering) -> Lowering:
    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        first, *rest = (x for operand in operands for x in operand)
        scalar = replace(call, operands=(LocalRef(call.type, ""),) * 2)
        total: Elements = (first,)
        for element in rest:
            total = step(scope, scalar, [total, (element,)])
        return total

    return lower


INTRINSICS: dict[str, Lowering] = {
    f"vector.reduce.{name}": _reduction(step)
    for name, step in {
        **{x: integers.INSTRUCTIONS[x] for x in ("add", "mul", "and", "or", "xor")},
        **{x: integers.INTRINSICS[x] for x in ("umin", "umax", "smin", "smax")},
        **{x: floats.INSTRUCTIONS[x] for x in ("fadd", "fmul")},
        **{f"f{x}": floats.INTRINSICS[f"{x}num"] for x in ("min", "max")},
        **{f"f{x}": floats.INTRINSICS[x] for x in ("minimum", "maximum")},
    }.items()
}
