"""Other forms of an atomic read-modify-write, for the passes that replace one.

`contracts/ir/atomics.py` puts these opcodes in a function's body:

| Opcode | Meaning |
|---|---|
| `expected` | Any value that an atomic may find in memory |
| `exchange` | A `cmpxchg` that succeeds, having expected that value |
| `update` | An `atomicrmw`, as such an exchange of the word that holds it |
| `gather` | An `atomicrmw` that the first lane makes for all, as if they came in order |

An exchange shows what it stores for any old value, so two agree only if they are one function.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IrInstruction, LocalRef
from verifier.ir.types import store_size
from verifier.isa.vector import reductions
from verifier.lift.ir import (
    atomics,
    control,
    floats,
    integers,
    lanes,
    limbs,
    memory,
    opcodes,
    vectors,
)
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs, constant
from verifier.lift.ir.scope import IrScope, Lowering, elementwise
from verifier.lift.ir.values import Elements, Fixed, Held, leaves, width_of
from verifier.mir.model import MemOperand
from verifier.terms import Operation
from verifier.terms.node import VARYING

Results = Sequence[Limbs]

_SCATTERED = Operation("an address that differs by lane")


def _conditional(c: Computation, operation: str, old: Limbs, x: Limbs) -> Results:
    bits, below = limbs.size(x), limbs.less(old, x, False)
    zero, one = constant(0, bits), constant(1, bits)
    if operation == "nand":
        return [tuple(map(t.not_, integers.bitwise("and", old, x)))]
    if operation == "uinc_wrap":
        return [limbs.chosen(below, limbs.add(old, one), zero)]
    if operation == "udec_wrap":
        wraps = t.either(limbs.equal(old, zero), limbs.less(x, old, False))
        return [limbs.chosen(wraps, x, limbs.sub(old, one))]
    return [limbs.chosen(below, old, limbs.sub(old, x))]


OPERATIONS: dict[str, Lowering] = {
    "xchg": lambda scope, instruction, operands: operands[1],
    **{x: integers.INSTRUCTIONS[x] for x in ("add", "sub", "and", "or", "xor")},
    **{x: integers.INTRINSICS[f"s{x}"] for x in ("min", "max")},
    **{x: integers.INTRINSICS[x] for x in ("umin", "umax")},
    **{x: floats.INSTRUCTIONS[x] for x in ("fadd", "fsub")},
    **{f"f{x}": floats.INTRINSICS[f"{x}num"] for x in ("min", "max")},
    **{f"f{x}": floats.INTRINSICS[x] for x in ("minimum", "maximum")},
    **{x: elementwise(_conditional, x) for x in ("nand", "uinc_wrap", "udec_wrap", "usub_cond")},
    "usub_sat": integers.INTRINSICS["usub.sat"],
}


def _applied(scope: IrScope, access: IrInstruction, old: Elements, value: Elements) -> Elements:
    plain = replace(access, operands=(LocalRef(access.type, ""),) * 2)
    return OPERATIONS[access.predicate](scope, plain, [old, value])


def _any_old(bits: int) -> Elements:
    words = enumerate(limbs.widths(bits))
    name = "what an atomic finds in memory, word"
    return (Fixed(tuple([t.extract(t.var(f"{name} {n}", 32, VARYING), 0, x) for n, x in words])),)


def _expected(scope: IrScope, instruction: IrInstruction, _: Sequence[Elements]) -> Elements:
    widths = [leaf.bits for leaf in leaves(instruction.type)]
    return vectors.regrouped(scope, _any_old(sum(widths)), widths)


def _exchanged(c: Computation, pointer: Limbs, expected: Limbs, *new: Limbs) -> Results:
    data = limbs.joined(c.whole(*x) for x in enumerate(new, 2))
    place, bits = memory.address(c, pointer), limbs.size(expected)
    old = atomics.event(c, f"update of {bits} bits", place, [*data, *c.whole(1, expected)], bits)
    return [old]


def _event(scope: IrScope, claim: MemOperand, *operands: Elements) -> Elements:
    elements = [x for operand in operands for x in operand]
    return scope.compute(_exchanged, (), elements, [width_of(operands[1][0])], (claim,))


def _exchange(scope: IrScope, access: IrInstruction, operands: Sequence[Elements]) -> Elements:
    claim = memory.claim_for(scope, access, access.operands[0], access.operands[1].type)
    return (*_event(scope, claim, *operands), Fixed(constant(1, 1)))


def _in_word(c: Computation, pointer: Limbs) -> Results:
    return [(t.and_(pointer[0], -4), *pointer[1:]), (t.shl(t.and_(pointer[0], 3), 3),)]


def _part(c: Computation, bits: int, word: Limbs, shift: Limbs) -> Results:
    return [limbs.field(limbs.shift("lshr", word, shift), 0, bits)]


def _with_part(c: Computation, word: Limbs, shift: Limbs, part: Limbs) -> Results:
    ones = constant(-1, limbs.size(part))
    (mask,), (moved,) = (limbs.shift("shl", limbs.resized(x, 32), shift) for x in (ones, part))
    return [(t.or_(t.and_(word[0], t.not_(mask)), moved),)]


def _misaligned(c: Computation, align: int, pointer: Limbs) -> Results:
    astray = t.ne(t.and_(pointer[0], align - 1), 0)
    c.trap_if(astray)
    c.poison_if(astray)
    return [pointer]


def _update(scope: IrScope, access: IrInstruction, operands: Sequence[Elements]) -> Elements:
    (pointer, value), widths = operands, [leaf.bits for leaf in leaves(access.type)]
    claim, bits = memory.claim_for(scope, access, access.operands[0], access.type), sum(widths)
    align = claim.align or 1
    if bits != 8 * store_size(access.type) or 8 * align < bits:
        raise Undecided("an atomic that has padding, or is not aligned, is not modelled")
    wide, shift = width_of(pointer[0]), (Fixed(constant(0, 32)),)
    if align > 1 and scope.generous:
        pointer = scope.compute(_misaligned, (align,), pointer, [wide])
    if bits >= 32:
        new = _applied(scope, access, _expected(scope, access, ()), value)
        return vectors.regrouped(scope, _event(scope, claim, pointer, _any_old(bits), new), widths)
    placed = (*pointer, *shift) if align >= 4 else scope.compute(_in_word, (), pointer, [wide, 32])

    def part_of(word: Elements) -> Elements:
        found = scope.compute(_part, (bits,), [*word, placed[1]], [bits])
        return vectors.regrouped(scope, found, widths)

    new = vectors.regrouped(scope, _applied(scope, access, part_of(_any_old(32)), value), [bits])
    new = scope.compute(_with_part, (), [*_any_old(32), placed[1], *new], [32])
    whole = replace(claim, size=4, align=max(align, 4))
    return part_of(_event(scope, whole, placed[:1], _any_old(32), new))


def _gathered(
    c: Computation, kind: str, everyone: Held, leader: Held, pointer: Limbs, value: Limbs
) -> Results:
    """The address, the operand of all lanes, and that of those below this one."""
    active, below = c.active(), constant(0, 32)
    for half, name in enumerate(("LO", "HI")[: c.wave_size // 32]):
        given = {"src0": (t.ballot(active, half),), "src1": below}
        (below,) = opcodes.run(c, f"V_MBCNT_{name}_U32_B32_e64", given, [32])
    c.set_mask(everyone, active)
    c.set_mask(leader, t.both(active, t.eq(below[0], 0)))
    apart, spoiled = reductions.differs(active, pointer), t.any_lane(t.both(active, c.poisons[1]))
    c.each_poison = [c.poisons[0], spoiled, spoiled]
    return [
        tuple([t.select(apart, t.apply(_SCATTERED, x.width, x), x) for x in pointer]),
        reductions.total(kind, c.wave_size, active, value),
        reductions.prefix(kind, c.wave_size, active, value, below[0]),
    ]


def _gather(scope: IrScope, access: IrInstruction, operands: Sequence[Elements]) -> Elements:
    ((pointer,), (value,)), kind = operands, access.predicate.replace("sub", "add")
    everyone, leader, bits = scope.place(1), scope.place(1), width_of(value)
    place, total, below = scope.compute(
        _gathered, (kind, everyone, leader), [pointer, value], [width_of(pointer), bits, bits]
    )
    old = scope.place(bits)
    scope.move([old], [vectors.poison_of(bits)])
    control.enter(scope, leader)
    single = replace(access, opcode="atomicrmw")
    scope.move([old], atomics.INSTRUCTIONS["atomicrmw"](scope, single, [(place,), (total,)]))
    control.enter(scope, everyone)
    first = lanes.INTRINSICS["amdgcn.readfirstlane"](scope, access, [(old,)])
    return _applied(scope, access, first, (below,))


INSTRUCTIONS: dict[str, Lowering] = {
    "expected": _expected,
    "exchange": _exchange,
    "update": _update,
    "gather": _gather,
}
