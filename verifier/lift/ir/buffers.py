"""The intrinsics that access memory through a buffer descriptor, as the opcodes that they name."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IrInstruction, IrType, StructType, VectorType
from verifier.ir.types import type_text
from verifier.lift.ir import limbs, opcodes, vectors
from verifier.lift.ir.claims import buffer_claim
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.integers import with_width
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, Fixed, leaves, width_of
from verifier.mir.model import MemOperand

Results = Sequence[Limbs]

_SIZES = {8: "BYTE", 16: "SHORT", 32: "DWORD", **{32 * n: f"DWORDX{n}" for n in (2, 3, 4)}}
_VOLATILE, _POLICY, _SWIZZLED, _SWIZZLED_FROM_GFX12 = 1 << 31, 0x37, 8, 64
ATOMICS = {
    **{x: x.upper() for x in ("swap", "add", "sub", "smin", "umin", "smax", "umax", "cmpswap")},
    **{x: x.upper() for x in ("and", "or", "xor", "inc", "dec")},
    **{"fadd": "ADD_F32", "fmin": "FMIN", "fmax": "FMAX"},
}
_FLOAT_SUMS = {
    **{"float": "ADD_F32", "double": "ADD_F64", "i32": "ADD_F32", "i64": "ADD_F64"},
    **{"<2 x half>": "PK_ADD_F16", "<2 x i16>": "PK_ADD_F16", "<2 x bfloat>": "PK_ADD_BF16"},
}


class BufferAccess(NamedTuple):
    opcode: str
    data: int  # the operands before the descriptor
    bits: int  # of the result
    settings: int  # the `aux` operand


def transfer(c: Computation, how: BufferAccess, *operands: Limbs) -> Results:
    """After the data come the descriptor, the index if there is one, and the two offsets."""
    c.trap_if(t.some(c.poisons[how.data :]))
    data = limbs.joined(c.whole(n, x) for n, x in enumerate(operands[: how.data]))
    resource, *address, scalar = operands[how.data :]
    recent = c.target.generation >= 12
    given: opcodes.Given = {
        "vdata": data, "vdata_in": data, "vaddr": limbs.joined(address), "srsrc": resource,
        "soffset": scalar, "cpol": how.settings & (_POLICY | 8 * recent),
        "swz": bool(how.settings & (_SWIZZLED_FROM_GFX12 if recent else _SWIZZLED)),
    }  # fmt: skip
    opcode = f"{how.opcode}_{'BOTHEN' if len(address) == 2 else 'OFFEN'}"
    opcode += "_RTN" * ("ATOMIC" in opcode)
    made = opcodes.run(c, opcode, given, [how.bits * max(how.data, 1)] if how.bits else [])
    return opcodes.with_own_poison(c, [limbs.field(x, 0, how.bits) for x in made])


def action_for(action: str, kind: IrType) -> str:
    """A float atomic has an opcode for each format."""
    name = type_text(kind)
    packed = action in ("FMIN", "FMAX") and isinstance(kind, VectorType)
    if packed or (action == "ADD_F32" and name not in _FLOAT_SUMS):
        raise Undecided(f"a buffer atomic on {name} is not modelled")
    if action in ("FMIN", "FMAX") and name in ("double", "i64"):
        return f"{action[1:]}_F64"
    return _FLOAT_SUMS[name] if action == "ADD_F32" else action


def _whole(scope: IrScope, value: Elements) -> Elements:
    return vectors.regrouped(scope, value, [sum(map(width_of, value))])


def access(
    scope: IrScope,
    action: str,
    claim: MemOperand,
    operands: Sequence[Elements],
    widths: Sequence[int],
) -> Elements:
    """`action` is LOAD or STORE, with or without _FORMAT, or the hardware's name of an atomic.

    The last operand is `aux`.
    """
    data = 0 if action.startswith("LOAD") else 2 if action == "CMPSWAP" else 1
    bits, settings = sum(widths) or sum(map(width_of, operands[0])), operands[-1][0]
    plain = action.startswith(("LOAD", "STORE"))
    if "FORMAT" in action and set(widths or map(width_of, operands[0])) != {32}:
        raise Undecided("a formatted buffer access of elements that are not words is not modelled")
    if bits not in (_SIZES if plain else (32, 64)) or not isinstance(settings, Fixed):
        raise Undecided(f"a buffer access of {bits} bits is not modelled")
    opcode = f"BUFFER_ATOMIC_{action}{'_X2' * (bits == 64 and not action.endswith('64'))}"
    if "FORMAT" in action:
        opcode = f"BUFFER_{action}_{'XYZW'[: bits // 32]}"
    elif plain:
        opcode = f"BUFFER_{action}_{'U' * (bits < 32 and not data)}{_SIZES[bits]}"
    how = BufferAccess(opcode, data, sum(widths), opcodes.immediate(settings.limbs))
    given = [_whole(scope, x)[0] for x in operands[:-1]]
    made = scope.compute(transfer, (how,), given, [how.bits] if widths else [], (claim,))
    return vectors.regrouped(scope, made, widths) if widths else ()


def _lower(
    action: str, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    widths, settings = [leaf.bits for leaf in leaves(call.type)], operands[-1][0]
    if isinstance(call.type, StructType):
        raise Undecided("a buffer load with a status is not modelled")
    action = action_for(action, call.type)
    if scope.claims:
        return access(scope, action, scope.claims[0], operands, widths)
    aux = opcodes.immediate(settings.limbs) if isinstance(settings, Fixed) else 0
    size = (sum(widths) or sum(map(width_of, operands[0]))) // 8
    # Selection marks an atomic so, for want of an ordering.
    marked = scope.around.selecting and not action.startswith(("LOAD", "STORE"))
    claim = buffer_claim(call, action, size, marked or bool(aux & _VOLATILE))
    return access(scope, action, claim, operands, widths)


def _descriptor(c: Computation, bits: int, base: Limbs, stride: Limbs, *rest: Limbs) -> Results:
    if c.target.has("gfx1250-insts") or limbs.size(base) != 64:
        raise Undecided("the layout of this buffer descriptor is not modelled")
    words = limbs.joined([limbs.field(base, 0, 48), stride, *(x[:1] for x in rest)])
    return [(t.const(0), *words) if bits == 160 else words]


INTRINSICS: dict[str, Lowering] = {
    "amdgcn.make.buffer.rsrc": with_width(_descriptor),
    **{
        f"amdgcn.{form}{pointer}.buffer.{name}": partial(_lower, action)
        for form in ("raw", "struct")
        for pointer in ("", ".ptr")
        for name, action in {
            "load": "LOAD",
            "store": "STORE",
            "load.format": "LOAD_FORMAT",
            "store.format": "STORE_FORMAT",
            **{f"atomic.{name}": action for name, action in ATOMICS.items()},
        }.items()
    },
}
