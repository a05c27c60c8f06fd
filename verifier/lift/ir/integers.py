"""Integer instructions and intrinsics, for one element."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from verifier import terms as t
from verifier.ir.model import IrInstruction
from verifier.ir.types import bits_of
from verifier.isa import integers as isa
from verifier.lift.ir import limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs, constant, resized, size, truth
from verifier.lift.ir.scope import IrScope, Lowering, elementwise
from verifier.lift.ir.values import Elements, scalar_type
from verifier.terms import Term

Results = Sequence[Limbs]

_RING = {"add": limbs.add, "sub": limbs.sub, "mul": limbs.mul}
_BITWISE = {"and": (t.and_, t.both), "or": (t.or_, t.either), "xor": (t.xor, t.differ)}
_EXTREMES = {"umin": isa.umin, "umax": isa.umax, "smin": isa.smin, "smax": isa.smax}


def wraps(kind: str, signed: bool, a: Limbs, b: Limbs) -> Term:
    bits = size(a)
    if bits in (8, 16, 32) or (bits == 64 and kind != "mul"):
        return isa.VIOLATIONS[kind]["nsw" if signed else "nuw"](limbs.word(a), limbs.word(b))
    wide = 2 * bits if kind == "mul" else bits + 1
    exact = _RING[kind](resized(a, wide, signed), resized(b, wide, signed))
    return t.negate(limbs.equal(exact, resized(resized(exact, bits), wide, signed)))


def _ring(c: Computation, kind: str, a: Limbs, b: Limbs) -> Results:
    for flag in c.flags & {"nsw", "nuw"}:
        c.poison_if(wraps(kind, flag == "nsw", a, b))
    return [_RING[kind](a, b)]


def bitwise(kind: str, a: Limbs, b: Limbs) -> Limbs:
    on_words, on_conditions = _BITWISE[kind]
    if size(a) == 1:
        return limbs.of_truth(on_conditions(truth(a), truth(b)))
    return tuple(map(on_words, a, b))


def _logic(c: Computation, kind: str, a: Limbs, b: Limbs) -> Results:
    if "disjoint" in c.flags:
        c.poison_if(t.negate(limbs.equal(bitwise("and", a, b), constant(0, size(a)))))
    return [bitwise(kind, a, b)]


def loses_bits(kind: str, flag: str, x: Limbs, amount: Limbs) -> Term:
    if size(x) in (16, 32, 64):
        return isa.VIOLATIONS[kind][flag](limbs.word(x), resized(amount, 32)[0])
    back = "shl" if kind != "shl" else "ashr" if flag == "nsw" else "lshr"
    return t.negate(limbs.equal(limbs.shift(back, limbs.shift(kind, x, amount), amount), x))


def _shift(c: Computation, kind: str, x: Limbs, amount: Limbs) -> Results:
    room = max(size(amount), 32)
    c.poison_if(t.negate(limbs.less(resized(amount, room), constant(size(x), room), False)))
    for flag in c.flags & isa.VIOLATIONS[kind].keys():
        c.poison_if(loses_bits(kind, flag, x, amount))
    return [limbs.shift(kind, x, amount)]


def compared(predicate: str, a: Limbs, b: Limbs) -> Term:
    if predicate in ("eq", "ne"):
        same = limbs.equal(a, b)
        return same if predicate == "eq" else t.negate(same)
    if predicate[1:] in ("gt", "le"):
        a, b = b, a
    below = limbs.less(a, b, predicate[0] == "s")
    return below if predicate[2] == "t" else t.negate(below)


def compare(c: Computation, predicate: str, a: Limbs, b: Limbs) -> Results:
    if "samesign" in c.flags:
        c.poison_if(t.differ(limbs.negative(a), limbs.negative(b)))
    return [limbs.of_truth(compared(predicate, a, b))]


def _icmp(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return scope.each(instruction, compare, (instruction.predicate,), operands)


def _resize(c: Computation, signed: bool, bits: int, x: Limbs) -> Results:
    result = resized(x, bits, signed)
    if "nneg" in c.flags:
        c.poison_if(limbs.negative(x))
    for flag in c.flags & {"nsw", "nuw"}:
        c.poison_if(t.negate(limbs.equal(resized(result, size(x), flag == "nsw"), x)))
    return [result]


def with_width(operator: Callable[..., Results], *settings: object) -> Lowering:
    """For an operation that is told the width of its result."""

    def lower(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
        bits = bits_of(scalar_type(instruction.type))
        return scope.each(instruction, operator, (*settings, bits), operands)

    return lower


def _extreme(c: Computation, kind: str, a: Limbs, b: Limbs) -> Results:
    if size(a) in (16, 32):
        return [(_EXTREMES[kind](a[0], b[0]),)]
    below = limbs.less(a, b, kind[0] == "s")
    return [limbs.chosen(below, a, b) if kind.endswith("min") else limbs.chosen(below, b, a)]


def _absolute(c: Computation, x: Limbs, lowest_is_poison: Limbs) -> Results:
    lowest = limbs.equal(x, constant(1 << size(x) - 1, size(x)))
    c.poison_if(t.both(truth(lowest_is_poison), lowest))
    return _extreme(c, "smax", x, limbs.sub(constant(0, size(x)), x))


def _with_overflow(c: Computation, kind: str, signed: bool, a: Limbs, b: Limbs) -> Results:
    return [_RING[kind](a, b), limbs.of_truth(wraps(kind, signed, a, b))]


def _limit(signed: bool, below: Term, bits: int) -> Limbs:
    low = 1 << bits - 1 if signed else 0
    return limbs.chosen(below, constant(low, bits), constant(low - 1, bits))


def _saturating(c: Computation, kind: str, signed: bool, a: Limbs, b: Limbs) -> Results:
    if size(a) in (16, 32):
        return [
            ((isa.add_saturating if kind == "add" else isa.sub_saturating)(a[0], b[0], signed),)
        ]
    below = limbs.negative(a) if signed else t.TRUE if kind == "sub" else t.FALSE
    limit = _limit(signed, below, size(a))
    return [limbs.chosen(wraps(kind, signed, a, b), limit, _RING[kind](a, b))]


def _saturating_shift(c: Computation, signed: bool, x: Limbs, amount: Limbs) -> Results:
    limit = _limit(signed, limbs.negative(x) if signed else t.FALSE, size(x))
    lost = loses_bits("shl", "nsw" if signed else "nuw", x, amount)
    return [limbs.chosen(lost, limit, _shift(c, "shl", x, amount)[0])]


def _funnel(c: Computation, left: bool, high: Limbs, low: Limbs, amount: Limbs) -> Results:
    bits, count = size(low), limbs.number(amount)
    both = limbs.joined([low, high])
    if count is not None:
        return [limbs.field(both, bits - count % bits if left else count % bits, bits)]
    if bits.bit_count() == 1:
        rest = bitwise("and", amount, constant(bits - 1, bits))
    else:
        rest = _remainder_by(amount, bits)
    moved = limbs.shift("shl" if left else "lshr", both, resized(rest, 2 * bits))
    return [limbs.field(moved, bits * left, bits)]


def _remainder_by(x: Limbs, divisor: int) -> Limbs:
    """Long division by a small constant."""
    bits = size(x)
    for count in reversed(range(bits - divisor.bit_length() + 1)):
        step = constant(divisor << count, bits)
        x = limbs.chosen(limbs.less(x, step, False), x, limbs.sub(x, step))
    return x


def _population(c: Computation, x: Limbs) -> Results:
    return [resized((t.add(*map(isa.popcount, resized(x, 32 * len(x)))),), size(x))]


def _zeros(c: Computation, leading: bool, x: Limbs, zero_is_poison: Limbs) -> Results:
    bits, room = size(x), 32 * len(x)
    c.poison_if(t.both(truth(zero_is_poison), limbs.equal(x, constant(0, bits))))
    wide = limbs.shl_by(resized(x, room), room - bits if leading else 0)
    count_of = isa.leading_zeros if leading else isa.trailing_zeros
    if room <= 64:
        count = count_of(limbs.word(wide))
    else:
        count = t.const(-1)
        for n, limb in reversed(list(enumerate(reversed(wide) if leading else wide))):
            count = t.select(t.eq(limb, 0), count, t.add(count_of(limb), 32 * n))
    if truth(zero_is_poison) is not t.TRUE:
        count = isa.umin(count, t.const(bits))
    return [resized((count,), bits)]


def _reversed(c: Computation, unit: int, x: Limbs) -> Results:
    bits = size(x)
    if unit == 1:
        wide = tuple(map(isa.reverse_bits, reversed(resized(x, 32 * len(x)))))
        return [limbs.field(wide, 32 * len(x) - bits, bits)]
    return [limbs.joined(limbs.field(x, low, unit) for low in reversed(range(0, bits, unit)))]


def _three_way(c: Computation, signed: bool, bits: int, a: Limbs, b: Limbs) -> Results:
    above = resized(limbs.of_truth(limbs.less(b, a, signed)), bits)
    return [limbs.chosen(limbs.less(a, b, signed), constant(-1, bits), above)]


INSTRUCTIONS: dict[str, Lowering] = {
    **{kind: elementwise(_ring, kind) for kind in _RING},
    **{kind: elementwise(_logic, kind) for kind in _BITWISE},
    **{kind: elementwise(_shift, kind) for kind in ("shl", "lshr", "ashr")},
    **dict.fromkeys(
        ("trunc", "zext", "ptrtoint", "ptrtoaddr", "inttoptr"), with_width(_resize, False)
    ),
    "sext": with_width(_resize, True),
    "icmp": _icmp,
}
INTRINSICS: dict[str, Lowering] = {
    **{kind: elementwise(_extreme, kind) for kind in _EXTREMES},
    **{
        f"{sign}{kind}.with.overflow": elementwise(_with_overflow, kind, sign == "s")
        for sign in "us"
        for kind in _RING
    },
    **{
        f"{sign}{kind}.sat": elementwise(_saturating, kind, sign == "s")
        for sign in "us"
        for kind in ("add", "sub")
    },
    **{f"{sign}shl.sat": elementwise(_saturating_shift, sign == "s") for sign in "us"},
    **{f"{sign}cmp": with_width(_three_way, sign == "s") for sign in "us"},
    "abs": elementwise(_absolute),
    "fshl": elementwise(_funnel, True),
    "fshr": elementwise(_funnel, False),
    "ctpop": elementwise(_population),
    "ctlz": elementwise(_zeros, True),
    "cttz": elementwise(_zeros, False),
    "bswap": elementwise(_reversed, 8),
    "bitreverse": elementwise(_reversed, 1),
}
