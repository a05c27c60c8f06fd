"""Float operations in bit operations, as far as that is cheap: comparisons, and their signs.

What is left, such as the product of two magnitudes, is uninterpreted. That is enough to follow a
negation through an expression, and a comparison or a minimum exactly, without IEEE arithmetic.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from verifier import terms as t
from verifier.isa.float_formats import (
    FRACTION_BITS,
    Type,
    bias,
    infinity,
    power_of_two,
    quiet_nan,
    sign_bit,
    without_nan_rule,
)
from verifier.terms import Operation, Term


def of(kind: str, inputs: tuple[Type, ...], output: Type) -> Callable[..., Term] | None:
    plain = without_nan_rule(kind)
    if output.rounding:
        return None
    if kind == "convert" and inputs[0].kind != "f":
        return partial(_of_integer, inputs[0], output)
    if kind == "convert" and output.kind != "f":
        return partial(_to_integer, inputs[0], output)
    if kind == "convert" and output.width == 2 * inputs[0].width:
        return partial(_widened, inputs[0])
    if plain in _COMPARISONS:
        return partial(_compared, plain, inputs[0])
    if plain in ("min", "max", "minimum", "maximum"):
        return partial(_extreme, kind, inputs[0], output)
    if kind.startswith("clamp"):
        return partial(_clamped, kind == "clamp_dx10")
    name = f"the size of {kind} {','.join(map(str, inputs))} to {output}"
    if kind == "frexp_exp":
        return lambda x: t.apply(Operation(name), output.width, _size(x))
    if output.kind != "f":
        return None
    if kind in ("floor", "ceil"):
        return partial(_directed, name.replace("ceil", "floor"), kind == "ceil")
    return partial(_SIGNED[kind], name, output.width) if kind in _SIGNED else None


def _size(x: Term) -> Term:
    return t.extract(x, 0, x.width - 1)


def _sign(x: Term) -> Term:
    return t.extract(x, x.width - 1, 1)


def _negative(x: Term) -> Term:
    return t.eq(_sign(x), 1)


def _is_nan(x: Term) -> Term:
    return t.negate(t.ult(_size(x), infinity(x.width) + 1))


def _flipped(x: Term, sign: Term) -> Term:
    return t.concat(_size(x), t.xor(_sign(x), sign))


def _flushed(x: Term, type_: Type) -> Term:
    if not type_.flush:
        return x
    return t.select(t.ult(_size(x), 1 << FRACTION_BITS[x.width]), t.and_(x, sign_bit(x.width)), x)


def _result(name: str, width: int, *args: Term, commutes: bool = False) -> Term:
    """Some number or quiet NaN."""
    x = t.apply(Operation(name, commutes=commutes), width, *args)
    quiet = FRACTION_BITS[width] - 1
    return t.insert(x, quiet, t.or_(t.extract(x, quiet, 1), t.from_condition(_is_nan(x), 1)))


def _product(name: str, width: int, a: Term, b: Term) -> Term:
    size = _result(name, width, _size(a), _size(b), commutes=True)
    return _flipped(size, t.xor(_sign(a), _sign(b)))


def _fused(name: str, width: int, a: Term, b: Term, c: Term) -> Term:
    return _result(name, width, _size(a), _size(b), t.xor(_sign(a), _sign(b)), c, commutes=True)


def _odd(name: str, width: int, x: Term, *others: Term) -> Term:
    return _flipped(_result(name, width, _size(x), *others), _sign(x))


def _directed(name: str, mirrored: bool, x: Term) -> Term:
    flip = t.const(mirrored, 1)
    return _flipped(_result(name, x.width, _flipped(x, flip)), flip)


_SIGNED: dict[str, Callable[..., Term]] = {
    "mul": _product,
    "fma": _fused,
    "add": lambda name, width, a, b: _result(name, width, a, b, commutes=True),
    **dict.fromkeys(("convert", "trunc", "rndne", "rcp", "ldexp", "frexp_mant"), _odd),
}


def _below(a: Term, b: Term) -> Term:
    """In the order of the bits, where -0 lies below +0."""
    same_sign = t.select(_negative(a), t.ult(_size(b), _size(a)), t.ult(_size(a), _size(b)))
    return t.select(t.differ(_negative(a), _negative(b)), _negative(a), same_sign)


_COMPARISONS: dict[str, Callable[[Term, Term, Term], Term]] = {
    "eq": lambda a, b, zeros: t.either(zeros, t.eq(a, b)),
    "lt": lambda a, b, zeros: t.without(_below(a, b), zeros),
    "le": lambda a, b, zeros: t.either(zeros, t.negate(_below(b, a))),
}


def _compared(kind: str, type_: Type, a: Term, b: Term) -> Term:
    a, b = _flushed(a, type_), _flushed(b, type_)
    holds = _COMPARISONS[kind](a, b, t.both(t.eq(_size(a), 0), t.eq(_size(b), 0)))
    return t.without(holds, t.either(_is_nan(a), _is_nan(b)))


def _extreme(kind: str, read: Type, made: Type, a: Term, b: Term) -> Term:
    nan = t.const(quiet_nan(a.width), a.width)
    lost = t.either(_is_nan(a), _is_nan(b))
    if not kind.startswith(("minimum", "maximum")):
        lost = t.both(_is_nan(a), _is_nan(b))
    if kind.endswith("_ieee"):
        signalling = (t.both(_is_nan(x), t.ult(_size(x), nan.value)) for x in (a, b))
        lost = t.either(lost, t.some(signalling))
    a, b = _flushed(a, read), _flushed(b, read)
    first = _below(a, b) if kind.startswith("min") else _below(b, a)
    first = t.either(_is_nan(b), t.without(first, _is_nan(a)))
    return t.select(lost, nan, _flushed(t.select(first, a, b), made))


def _clamped(nan_is_zero: bool, x: Term) -> Term:
    zero, one = t.const(0, x.width), t.const(power_of_two(0, x.width), x.width)
    number = t.select(_negative(x), zero, t.select(t.ult(x, one), x, one))
    return t.select(
        _is_nan(x), zero if nan_is_zero else t.const(quiet_nan(x.width), x.width), number
    )


def _widened(read: Type, x: Term) -> Term:
    """Exactly. A denormal becomes a normal number."""
    x, width, fraction = _flushed(x, read), 2 * x.width, FRACTION_BITS[x.width]
    wide, gain = FRACTION_BITS[width], bias(width) - bias(x.width)
    size = t.shl(t.zext(_size(x), width), wide - fraction)
    value = t.const(0, width)
    for top in range(fraction):
        normal = t.add(t.shl(size, fraction - top), gain - fraction + top << wide)
        value = t.select(t.eq(t.extract(x, top, 1), 1), normal, value)
    value = t.select(t.ult(_size(x), 1 << fraction), value, t.add(size, gain << wide))
    value = t.select(t.eq(_size(x), infinity(x.width)), t.const(infinity(width), width), value)
    value = t.select(_is_nan(x), t.or_(size, quiet_nan(width)), value)
    return t.concat(_size(value), _sign(x))


def _to_integer(read: Type, made: Type, x: Term) -> Term:
    """Whatever the type, it is the whole part of the magnitude, where that fits."""
    signed = made.kind == "i"
    wide = _widened(read, x) if x.width == 16 else x
    whole = t.apply(Operation(f"the whole part of an f{wide.width}"), 32, _size(wide))
    small = t.ult(_size(wide), power_of_two(0, wide.width))
    whole = t.extract(t.select(small, t.const(0), whole), 0, made.width)
    fits = t.ult(_size(wide), power_of_two(made.width - signed, wide.width))
    most = t.const((1 << made.width - signed) - 1, made.width)
    below = t.select(fits, t.neg(whole), t.not_(most)) if signed else t.const(0, made.width)
    value = t.select(_negative(x), below, t.select(fits, whole, most))
    return t.select(_is_nan(x), t.const(0, made.width), value)


def _of_integer(read: Type, made: Type, x: Term) -> Term:
    """A finite number with its sign, of 1 or more unless it is 0. A half is a float, rounded."""
    width, minus = max(made.width, 32), _negative(x) if read.kind == "i" else t.FALSE
    size = t.zext(t.select(minus, t.neg(x), x), 32)
    digits = t.apply(Operation(f"the f{width} of a whole number"), FRACTION_BITS[width] + 6, size)
    value = t.add(t.zext(digits, width), power_of_two(0, width))
    value = t.select(t.eq(size, 0), t.const(0, width), value)
    value = t.concat(_size(value), t.from_condition(minus, 1))
    narrow = of("convert", (Type("f", 32),), made) if made.width == 16 else None
    return narrow(value) if narrow else value
