"""Atomic read-modify-writes and fences, as the events that the machine's are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IrInstruction, IrType, VectorType
from verifier.ir.types import store_size, type_text
from verifier.isa.memory import fences, transfer
from verifier.isa.memory.transfer import Address
from verifier.lift.ir import buffers, integers, limbs, pointers
from verifier.lift.ir.claims import buffer_claim
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.memory import address, claim_for, inside_of, spans_of
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, Fixed, leaves, scalar_type
from verifier.mir.model import Instruction
from verifier.program.effect import Space
from verifier.terms import FALSE, Term

Results = Sequence[Limbs]

_FENCE_ORDERINGS = {"acquire": 4, "release": 5, "acq_rel": 6, "seq_cst": 7}
# The hardware's name for each operation, and the type that the DS encoding adds to it.
_ATOMICS = {
    "xchg": ("SWAP", "WRXCHG_B"), "add": ("ADD", "ADD_U"), "sub": ("SUB", "SUB_U"),
    "and": ("AND", "AND_B"), "or": ("OR", "OR_B"), "xor": ("XOR", "XOR_B"),
    "max": ("SMAX", "MAX_I"), "min": ("SMIN", "MIN_I"), "umax": ("UMAX", "MAX_U"),
    "umin": ("UMIN", "MIN_U"), "uinc_wrap": ("INC", "INC_U"), "udec_wrap": ("DEC", "DEC_U"),
}  # fmt: skip
_OF_BUFFERS = {"xchg": "swap", "min": "smin", "max": "smax", "uinc_wrap": "inc", "udec_wrap": "dec"}


def event(c: Computation, kind: str, place: Address, data: Sequence[Term], bits: int) -> Limbs:
    """The event of a read-modify-write that the hardware calls so, and the old value."""
    c.instruction = replace(c.instruction, opcode=f"ATOMIC_{kind}")
    results = [c.placeholder() for _ in limbs.widths(bits)]
    words = [t.zext(word, 32) for word in data]
    transfer.read_modify_write(c, kind, [place], words, results, len(results))
    c.each_poison = [FALSE]
    return limbs.field(tuple(results), 0, bits)


def _atomic_name(c: Computation, operation: str, kind: IrType, in_lds: bool) -> str:
    bits = 8 * store_size(kind)
    if operation in _ATOMICS and bits in (32, 64):
        flat, lds = _ATOMICS[operation]
        return f"{lds}{bits}" if in_lds else flat + "_X2" * (bits == 64)
    real = type_text(scalar_type(kind))
    if operation in ("fadd", "fmin", "fmax") and real in ("float", "double") and not _packed(kind):
        name = operation[1:].upper()
        return f"F{name}" if name != "ADD" and bits == 32 and not in_lds else f"{name}_F{bits}"
    if operation == "fadd" and _packed(kind) and bits == 32:
        return "PK_ADD_BF16" if real == "bfloat" else "PK_ADD_F16"
    return f"{operation} of {type_text(kind)}"


def _packed(kind: IrType) -> bool:
    return isinstance(kind, VectorType)


def _modify(
    c: Computation, operation: str, kind: IrType, inside: int, pointer: Limbs, *value: Limbs
) -> Results:
    place = address(c, pointer, inside)
    data = limbs.joined(c.whole(index, x) for index, x in enumerate(value, 1))
    name = _atomic_name(c, operation, kind, place.space is Space.LDS)
    old = event(c, name, place, data, limbs.size(data))
    c.each_poison = [FALSE] * len(value)
    return [limbs.field(old, low, bits) for low, bits in spans_of(kind)]


def _exchange(c: Computation, inside: int, pointer: Limbs, expected: Limbs, new: Limbs) -> Results:
    """A weak one may fail where this does not. No instruction of the hardware does."""
    place, bits = address(c, pointer, inside), limbs.size(new)
    data = [*c.whole(2, new), *c.whole(1, expected)]
    name = {32: "CMPSWAP", 64: "CMPSWAP_X2"}.get(bits, f"cmpxchg of i{bits}")
    if place.space is Space.LDS and c.target.generation >= 11:
        name = f"CMPSTORE_B{bits}"
    elif place.space is Space.LDS:
        name, data = f"CMPST_B{bits}", [*c.whole(1, expected), *c.whole(2, new)]
    old = event(c, name, place, data, bits)
    c.each_poison = [FALSE, c.poisons[1]]
    return [old, limbs.of_truth(limbs.equal(old, expected))]


def _parts(c: Computation, pointer: Limbs) -> Results:
    return [pointer[1:], pointer[:1]]


def _through_descriptor(
    scope: IrScope, access: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    """As the buffer intrinsic, between fences. The contract asks for what that leaves out."""
    kind, swaps = access.operands[1].type, access.opcode == "cmpxchg"
    name = "cmpswap" if swaps else _OF_BUFFERS.get(access.predicate, access.predicate)
    widths = [leaf.bits for leaf in leaves(kind)]
    if name not in buffers.ATOMICS or scope.around.selecting or "volatile" in access.flags:
        raise Undecided(f"this {access.opcode} through a buffer fat pointer is not modelled")
    action, zero = buffers.action_for(buffers.ATOMICS[name], kind), (Fixed(limbs.constant(0, 32)),)
    resource, offset = scope.compute(_parts, (), operands[0], [128, 32])
    given = [*operands[:0:-1], (resource,), (offset,), zero, zero]

    def fence(ordering: str) -> None:
        if not {ordering, "acq_rel", "seq_cst"}.isdisjoint(access.orderings):
            _lower_fence(
                scope, IrInstruction("fence", orderings=(ordering,), scope=access.scope), ()
            )

    fence("release")
    claim = buffer_claim(access, action, store_size(kind), False)
    old = buffers.access(scope, action, claim, given, widths)
    fence("acquire")
    if swaps:
        old += scope.compute(integers.compare, ("eq",), [*old, *operands[1]], [1])
    return old


def _lower_atomic(scope: IrScope, access: IrInstruction, operands: Sequence[Elements]) -> Elements:
    pointer, kind = access.operands[0], access.operands[1].type
    if pointers.space_of(pointer.type) == pointers.FAT:
        return _through_descriptor(scope, access, operands)
    claims, inside = (claim_for(scope, access, pointer, kind),), inside_of(scope, pointer)
    elements = [x for operand in operands for x in operand]
    widths = [leaf.bits for leaf in leaves(access.type)]
    if access.opcode == "cmpxchg":
        return scope.compute(_exchange, (inside,), elements, widths, claims)
    return scope.compute(_modify, (access.predicate, kind, inside), elements, widths, claims)


def _fence(c: Computation, ordering: int, scope: int | str, tagged: bool) -> Results:
    c.instruction = Instruction(fences.FENCE)
    fences.fence(c, ordering, scope, tagged)
    return []


def _lower_fence(scope: IrScope, fence: IrInstruction, _: Sequence[Elements]) -> Elements:
    name = fence.scope or ""
    if scope.around.selecting and name not in scope.around.scopes:
        raise Undecided(f'the number of syncscope("{name}") is not known')
    number = scope.around.scopes.get(name, name or "system")
    tagged = any(kind == "mmra" for kind, _ in fence.metadata)
    return scope.compute(_fence, (_FENCE_ORDERINGS[fence.orderings[0]], number, tagged), [])


INSTRUCTIONS: dict[str, Lowering] = {
    "atomicrmw": _lower_atomic,
    "cmpxchg": _lower_atomic,
    "fence": _lower_fence,
}
