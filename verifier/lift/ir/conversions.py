"""Conversions between floats and integers, and between float formats, for one element."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IrInstruction
from verifier.ir.types import bits_of
from verifier.isa import floats, integers
from verifier.isa.float_formats import FRACTION_BITS, Type, power_of_two, sign_bit
from verifier.isa.floats import Floats
from verifier.lift.ir import functions, limbs
from verifier.lift.ir.bfloats import rounded_once
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.expansions import real
from verifier.lift.ir.fast_math import exclude, flagged, widened
from verifier.lift.ir.floats import format_of, keeps_denormals, named, require_format, to_bfloat
from verifier.lift.ir.lemmas import expanded, lemma
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, scalar_type
from verifier.mir.model import Instruction
from verifier.terms import Term, ops
from verifier.terms.functions import Implementation
from verifier.terms.node import PLACEHOLDER
from verifier.terms.words import largest

Results = Sequence[Limbs]

_ROUNDINGS = ("trunc ", "floor ", "ceil ", "rndne ")
_HALF_INFINITY, _HALF_NAN = 0x7C00, 0x7E00


def _half_of_double(x: Term) -> Term:
    """With the two bits that decide the rounding below its fraction."""
    low, high = t.halves(x)
    exponent = t.sub(t.zext(t.extract(high, 20, 11), 32), 1023 - 15)
    sticky = t.from_condition(t.ne(t.or_(t.and_(high, 0x1FF), low), 0))
    fraction = t.or_(t.and_(t.lshr(high, 8), 0xFFE), sticky)
    shift = integers.smin(integers.smax(t.sub(t.const(1), exponent), t.const(0)), t.const(13))
    digits, count = t.or_(fraction, 0x1000), t.extract(shift, 0, 5)
    tiny = t.lshr(digits, count)
    tiny = t.or_(tiny, t.from_condition(t.ne(t.shl(tiny, count), digits)))
    value = t.select(t.slt(exponent, t.const(1)), tiny, t.or_(fraction, t.shl(exponent, 12)))
    last = t.and_(value, 7)
    value = t.add(
        t.lshr(value, 2), t.from_condition(t.either(t.eq(last, 3), t.slt(t.const(5), last)))
    )
    value = t.select(t.slt(exponent, t.const(31)), value, t.const(_HALF_INFINITY))
    special = t.select(t.ne(fraction, 0), t.const(_HALF_NAN), t.const(_HALF_INFINITY))
    value = t.select(t.eq(exponent, 1039), special, value)
    return t.extract(t.or_(t.and_(t.lshr(high, 16), 0x8000), value), 0, 16)


def _narrowed(x: Any) -> Any:
    from verifier.isa.float_values import compute

    return compute("convert", (Type("f", 64),), Type("f", 16), (x,))


def _denormal_half(x: Any) -> Any:
    """Its bits, where the mode lets it be flushed. The sequence never does."""
    size = _narrowed(x) & 0x7FFF
    return size * (size >> FRACTION_BITS[16] == 0)


def _to_half(c: Computation, x: Term) -> Term:
    f, rough = c.floats, "afn" in c.flags

    def ways(y: Term) -> Iterator[Implementation]:
        yield lemma("the rounding of a double to a half")(_half_of_double(y))
        yield from [Implementation(f.convert(f.convert(y, 32), 16))] * rough

    name = named(c, "the half nearest to a double" + " or its float" * rough)
    return expanded(
        name, ways, 16, x, evaluate=_narrowed, makes_nan=True, ignores_payload=(0,),
        disputed=None if keeps_denormals(c, 16)[1] else _denormal_half,
    )  # fmt: skip


def _between_floats(c: Computation, source: str, to: str, bits: int, x: Term) -> Term:
    f = c.floats
    exclude(c, source, x)
    x = widened(source, x)
    if x.width == 16:
        x = f.convert(x, 32)
    if to == "bfloat":
        x = rounded_once("convert", "f", x) if x.width == 64 else to_bfloat(c, x)
    elif (x.width, bits) == (64, 16):
        x = _to_half(c, x)
    elif x.width != bits:
        x = f.convert(x, bits)
    exclude(c, to, x)
    return flagged(c, x)


def out_of_range(x: Term, bits: int, signed: bool) -> Term:
    """By the bits of its magnitude, since floats of one sign are ordered as those are."""
    fraction, size = FRACTION_BITS[x.width], floats.magnitude(x)
    infinity = sign_bit(x.width) - (1 << fraction)
    above = min(power_of_two(bits - signed, x.width), infinity)
    below = power_of_two(0, x.width)
    if signed:
        below = min(above + (1 << max(fraction - bits + 1, 0)), infinity)
    return t.negate(t.select(integers.negative(x), t.ult(size, below), t.ult(size, above)))


def _long_of(f: Floats, signed: bool, x: Term) -> Iterator[Implementation]:
    is_whole = x.op is ops.APPLY and x.operation.name.startswith(_ROUNDINGS)
    whole, way = (
        x if is_whole else f.round("TRUNC", x),
        lemma("the conversion of a float to 64 bits", 0),
    )
    mirrored, upper_signed = signed and x.width == 32, signed and x.width == 64
    size = floats.abs_(whole) if mirrored else whole
    scaled = f.mul(size, real(2.0**-32, x.width))
    for upper in (scaled, *([f.ldexp(size, t.const(-32))] if x.width == 64 else ())):
        upper = f.round("FLOOR", upper)
        parts = (f.fma(upper, real(-(2.0**32), x.width), size), False), (upper, upper_signed)
        words = tuple([f.to_int(part, 32, has_sign) for part, has_sign in parts])
        violated = t.some(out_of_range(part, 32, has_sign) for part, has_sign in parts)
        signs = [t.ashr(y, 31) for y in dict.fromkeys((whole, x))] if mirrored else []
        values = [limbs.sub(tuple([t.xor(word, y) for word in words]), (y, y)) for y in signs]
        for value in values or [words]:
            yield way(limbs.word(value), violated, out_of_range(x, 64, signed))


def _short_of(c: Computation, signed: bool, x: Term) -> Iterator[Implementation]:
    opcode = f"V_CVT_PK_{'UI'[signed]}16_F32"
    yield Implementation(t.extract(c.floats.to_int(x, 32, signed), 0, 16))
    packing = Computation(c.context, frozenset(), ())
    packing.instruction = Instruction(f"{opcode}_e64")
    f = packing.floats
    yield lemma(f"{opcode} truncates what is in range", None)(f.uninterpreted(opcode, 16, x))


def _truncated(width: int, x: Any) -> Any:
    import numpy as np

    values = x.astype(f"u{width // 8}").view(f"f{width // 8}").tolist()
    return np.array([int(y) % (1 << 64) if abs(y) < 2.0**64 else 0 for y in values], np.uint64)


def _whole_part(c: Computation, signed: bool, bits: int, x: Term) -> Limbs:
    f = c.floats
    if x.width == 16 and bits <= 16:
        return (t.extract(f.to_int(x, 16, signed), 0, bits),)
    if (x.width, bits) == (32, 16) and c.target.generation >= 11:
        name, ways = named(c, f"{'us'[signed]}16 of f32"), partial(_short_of, c, signed)
        return (expanded(name, ways, 16, x, evaluate=partial(_truncated, 32)),)
    if x.width == 16 or bits <= 32:
        word = f.to_int(f.convert(x, 32) if x.width == 16 else x, 32, signed)
        return limbs.resized((word,), bits, signed)
    if bits > 64:
        raise Undecided(f"a conversion to i{bits} is not modelled")
    name, ways = named(c, f"{'us'[signed]}64 of f{x.width}"), partial(_long_of, f, signed)
    value = expanded(name, ways, 64, x, evaluate=partial(_truncated, x.width))
    return limbs.field(limbs.of(value), 0, bits)


def _to_integer(signed: bool, c: Computation, source: str, _: str, bits: int, x: Term) -> Term:
    x = widened(source, x)
    c.poison_if(out_of_range(x, bits, signed))
    return limbs.word(_whole_part(c, signed, bits, x))


def _nearest_integer(rounds: bool, c: Computation, source: str, _: str, bits: int, x: Term) -> Term:
    """Out of range it is unspecified, and not poison."""
    whole = c.floats.round("RNDNE", widened(source, x)) if rounds else widened(source, x)
    value = _whole_part(c, True, bits, whole)
    return limbs.word(limbs.chosen(out_of_range(whole, bits, True), c.any_bits(bits), value))


def _saturated(signed: bool, c: Computation, source: str, _: str, bits: int, x: Term) -> Term:
    x = widened(source, x)
    least = -(1 << bits - 1) if signed else 0
    limit = limbs.chosen(integers.negative(x), *(limbs.constant(least - n, bits) for n in (0, 1)))
    value = limbs.chosen(out_of_range(x, bits, signed), limit, _whole_part(c, signed, bits, x))
    return limbs.word(limbs.chosen(floats.is_nan(x), limbs.constant(0, bits), value))


def _float_of(
    f: Floats, signed: bool, bits: int, low: Term, high: Term
) -> Iterator[Implementation]:
    way = lemma("the conversion of 64 bits to a float")
    if bits == 64:
        upper = f.ldexp(f.from_int(high, 64, signed), t.const(32))
        yield way(f.add(upper, f.from_int(low, 64, False)))
        return
    count = integers.umin(integers.leading_zeros(high), t.const(32))
    if signed:
        most = t.add(t.ashr(t.xor(low, high), 31), 32)
        count = integers.umin(t.sub(integers.leading_signs(high), 1), most)
    rest, top = t.halves(t.shl(t.concat(low, high), t.extract(count, 0, 6)))
    digits = t.or_(top, integers.umin(rest, t.const(1)))
    yield way(f.ldexp(f.from_int(digits, 32, signed), t.sub(t.const(32), count)))


def _nearest(signed: bool, bits: int, low: Any, high: Any) -> Any:
    whole = (low | high << 32).view("i8" if signed else "u8")
    return whole.astype(f"f{bits // 8}").view(f"u{bits // 8}")


def _of_long(c: Computation, signed: bool, bits: int, low: Term, high: Term) -> Term:
    f = c.floats

    def narrow(low: Term, high: Term) -> Term | None:
        extended = signed and high is t.ashr(low, 31)
        return f.from_int(low, bits, extended) if extended or high is t.const(0) else None

    return expanded(
        named(c, f"f{bits} of {'us'[signed]}64"), partial(_float_of, f, signed, bits), bits, low,
        high, evaluate=partial(_nearest, signed, bits), simplify=narrow,
    )  # fmt: skip


def _bfloat_of_word(c: Computation, signed: bool, x: Term) -> Term:
    def exact(y: Term) -> Term | None:
        fits = largest(y) >> 24 == 0 or (signed and y is t.sext(t.extract(y, 0, 24), 32))
        if y.flags & PLACEHOLDER or not fits:
            return None
        return to_bfloat(c, c.floats.from_int(y, 32, signed))

    once = partial(rounded_once, "convert", "ui"[signed])
    name = named(c, f"the bfloat of {'ui'[signed]}32")
    return t.apply(t.Operation(name, define=once, simplify=exact), 16, x)


def _from_integer(signed: bool, c: Computation, _: str, to: str, bits: int, x: Term) -> Term:
    """Whatever a float rounds is past the largest half, so going through one rounds only once."""
    f = c.floats
    if "nneg" in c.flags:
        c.poison_if(integers.negative(x))
    if to == "bfloat" and x.width > 32:
        raise Undecided(f"a conversion from i{x.width} to bfloat is not modelled")
    if to == "bfloat" and x.width > 24:
        return _bfloat_of_word(c, signed, integers.extend(x, 32, signed))
    if to == "half" and x.width <= 16:
        return f.from_int(integers.extend(x, 16, signed), 16, signed)
    if x.width <= 32:
        wide = f.from_int(integers.extend(x, 32, signed), max(bits, 32), signed)
    else:
        wide = _of_long(c, signed, max(bits, 32), *limbs.resized(limbs.of(x), 64, signed))
    return to_bfloat(c, wide) if to == "bfloat" else f.convert(wide, 16) if bits == 16 else wide


def _converted(
    c: Computation, how: Callable[..., Term], types: tuple[Any, ...], x: Limbs
) -> Results:
    return [limbs.of(how(c, *types, limbs.word(x)))]


def _conversion(how: Callable[..., Term]) -> Lowering:
    def lower(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
        formats = [format_of(x) for x in (instruction.operands[0].type, instruction.type)]
        for name in formats:
            if name not in ("", "bfloat"):
                require_format(instruction.opcode, name)
        bits = bits_of(scalar_type(instruction.type))
        return scope.each(instruction, _converted, (how, (*formats, bits)), operands)

    return lower


def _rounded_away(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    whole = functions.INTRINSICS["round"](
        scope, replace(call, type=call.operands[0].type), operands
    )
    return _conversion(partial(_nearest_integer, False))(scope, call, [whole])


INSTRUCTIONS: dict[str, Lowering] = {
    **dict.fromkeys(("fpext", "fptrunc"), _conversion(_between_floats)),
    **{f"fpto{x}i": _conversion(partial(_to_integer, x == "s")) for x in "us"},
    **{f"{x}itofp": _conversion(partial(_from_integer, x == "s")) for x in "us"},
}

INTRINSICS: dict[str, Lowering] = {
    **{f"fpto{x}i.sat": _conversion(partial(_saturated, x == "s")) for x in "us"},
    **dict.fromkeys(("lrint", "llrint"), _conversion(partial(_nearest_integer, True))),
    **dict.fromkeys(("lround", "llround"), _rounded_away),
}
