"""Generic loads, stores and atomics, whose memory operand says how much they move."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from verifier.errors import Undecided
from verifier.ir.model import IntType, IrInstruction, LocalRef, StructType, VectorType
from verifier.ir.types import bits_of
from verifier.lift.generic.opcodes import MEANINGS as COMPUTING
from verifier.lift.generic.opcodes import Meaning
from verifier.lift.ir import buffers, instructions, opcodes, transfers, vectors
from verifier.lift.ir.scope import IrScope
from verifier.lift.ir.values import Elements, Fixed, leaves

_ATOMICS = "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap"
_ATOMICS += " usub_cond usub_sat"
_EXTENSIONS = {"LOAD": "ANYEXT", "ZEXTLOAD": "ZEXT", "SEXTLOAD": "SEXT"}


def _bits(scope: IrScope) -> int:
    if len(scope.claims) != 1 or scope.claims[0].size is None:
        raise Undecided("a generic access does not have one memory operand with a size")
    return 8 * scope.claims[0].size


def _as(opcode: str, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return instructions.LOWERINGS[opcode](scope, replace(call, opcode=opcode), operands)


def _load(
    extension: str, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    bits = _bits(scope)
    if bits >= bits_of(call.type):
        return _as("load", scope, call, operands)
    if isinstance(call.type, VectorType):
        raise Undecided("an extending load of a vector is not modelled")
    narrow = _as("load", scope, replace(call, type=IntType(bits)), operands)
    return COMPUTING[extension].lower(scope, call, [narrow])


def _load_half(
    half: int, extension: str, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    """Into one half of its second operand."""
    pointer, kept = operands
    one = replace(call, type=IntType(16), operands=call.operands[:1])
    halves = list(vectors.regrouped(scope, kept, [16, 16]))
    halves[half] = _load(extension, scope, one, [pointer])[0]
    return vectors.regrouped(scope, tuple(halves), [leaf.bits for leaf in leaves(call.type)])


def _store(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    (value, place), (stored, pointer), narrow = operands, call.operands, IntType(_bits(scope))
    if narrow.bits < bits_of(stored.type):
        if isinstance(stored.type, VectorType):
            raise Undecided("a truncating store of a vector is not modelled")
        value, stored = (
            _as("trunc", scope, replace(call, type=narrow), [value]),
            LocalRef(narrow, ""),
        )
    return _as("store", scope, replace(call, operands=(stored, pointer)), [value, place])


def _modify(
    operation: str, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    return _as("atomicrmw", scope, replace(call, predicate=operation), operands)


def _exchange(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    """The target's own form has the new value and the expected one in a vector."""
    kind = leaves(call.type)[0].type
    if len(operands) == 2:
        operands = [operands[0], operands[1][1:], operands[1][:1]]
    whole = replace(
        call, type=StructType((kind, IntType(1))), operands=(call.operands[0], LocalRef(kind, ""))
    )
    return _as("cmpxchg", scope, whole, operands)[: len(leaves(call.type))]


def _through_descriptor(
    action: str, extension: str, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    *data, resource, index, offset, scalar, fixed, settings, (indexed,) = operands
    word = replace(call, type=IntType(32))
    address = [index] * bool(isinstance(indexed, Fixed) and opcodes.immediate(indexed.limbs))
    address.append(_as("add", scope, word, [offset, fixed]))
    narrow = replace(call, type=IntType(_bits(scope))) if extension else call
    if extension and data:
        data = [_as("trunc", scope, narrow, data)]
    widths = [leaf.bits for leaf in leaves(narrow.type)] if not action.startswith("STORE") else []
    given = [*data, resource, *address, scalar, settings]
    value = buffers.access(
        scope, buffers.action_for(action, call.type), scope.claims[0], given, widths
    )
    return COMPUTING[extension].lower(scope, call, [value]) if extension and value else value


def _buffer(action: str, extension: str = "") -> Meaning:
    return Meaning(partial(_through_descriptor, action, extension))


MEANINGS: dict[str, Meaning] = {
    **{name: Meaning(partial(_load, extension)) for name, extension in _EXTENSIONS.items()},
    **{
        f"AMDGPU_LOAD_D16_{name}{narrow}": Meaning(partial(_load_half, half, extension))
        for half, name in enumerate(("LO", "HI"))
        for narrow, extension in (("", "ANYEXT"), ("_U8", "ZEXT"), ("_I8", "SEXT"))
    },
    "STORE": Meaning(_store),
    **{
        x.upper().replace(".", "_"): Meaning(lowering)
        for x, lowering in transfers.INTRINSICS.items()
    },
    **{
        f"ATOMICRMW_{x.upper()}": Meaning(partial(_modify, x), "f=pf" if x[0] == "f" else "")
        for x in _ATOMICS.split()
    },
    **dict.fromkeys(
        ("ATOMIC_CMPXCHG", "ATOMIC_CMPXCHG_WITH_SUCCESS", "AMDGPU_ATOMIC_CMPXCHG"),
        Meaning(_exchange),
    ),
    **{f"AMDGPU_BUFFER_{x}": _buffer(x) for x in ("LOAD", "STORE", "LOAD_FORMAT", "STORE_FORMAT")},
    **{f"AMDGPU_BUFFER_STORE_{x}": _buffer("STORE", "TRUNC") for x in ("BYTE", "SHORT")},
    **{
        f"AMDGPU_BUFFER_LOAD_{sign}{x}": _buffer("LOAD", extension)
        for sign, extension in (("U", "ZEXT"), ("S", "SEXT"))
        for x in ("BYTE", "SHORT")
    },
    **{f"AMDGPU_BUFFER_ATOMIC_{x.upper()}": _buffer(y) for x, y in buffers.ATOMICS.items()},
}
