"""Float instructions and intrinsics that the hardware has an operation for, for one element."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import FloatType, IrInstruction, IrType
from verifier.isa import floats, integers
from verifier.isa.float_formats import FRACTION_BITS, infinity, power_of_two, quiet_nan, sign_bit
from verifier.isa.floats import Floats, neg
from verifier.lift.ir import bfloats, limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.fast_math import exclude, flagged, flags_of, left_open, setting, widened
from verifier.lift.ir.lemmas import expanded, lemma
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, scalar_type
from verifier.terms import Term, ops
from verifier.terms.functions import Implementation
from verifier.terms.node import PLACEHOLDER

Results = Sequence[Limbs]
Formula = Callable[..., Term]  # of a `Computation`, and a word for each operand

_FORMATS = ("half", "float", "double")
# The open operations whose every way heeds a mode that flushes results.
_FLUSHING = re.compile(r"canonicalize;|.* within \S+ ulp")
# Those that are not marked as making a NaN, and whose every way makes a quiet one.
_QUIETING = re.compile(r"(min|max)(imum)?num\b|fmuladd;")
PREDICATES = {
    "false": "F", "oeq": "EQ", "ogt": "GT", "oge": "GE", "olt": "LT", "ole": "LE", "one": "LG",
    "ord": "O", "uno": "U", "ueq": "NLG", "ugt": "NLE", "uge": "NLT", "ult": "NGE", "ule": "NGT",
    "une": "NEQ", "true": "T",
}  # fmt: skip


def format_of(kind: IrType) -> str:
    scalar = scalar_type(kind)
    return scalar.name if isinstance(scalar, FloatType) else ""


def named(c: Computation, what: str) -> str:
    """For an operation that depends on the mode and the processor."""
    return f"{what}; {setting(c.context)}"


def require_format(opcode: str, name: str) -> None:
    if name not in _FORMATS:
        raise Undecided(f"{opcode} on {name} is not modelled")


def keeps_denormals(c: Computation, width: int) -> tuple[bool, bool]:
    """Among operands, and among results."""
    mode = c.mode
    if width == 32:
        return mode.f32_denormals_in, mode.f32_denormals_out
    return mode.f16_f64_denormals_in, mode.f16_f64_denormals_out


def to_bfloat(c: Computation, x: Term) -> Term:
    """Of a float."""

    def ways(y: Term) -> Iterator[Implementation]:
        nearest = t.add(y, t.zext(t.extract(y, 16, 1), 32), 0x7FFF)
        yield Implementation(
            t.extract(t.select(floats.is_nan(y), t.or_(y, 1 << 22), nearest), 16, 16)
        )
        if c.target.has("bf16-cvt-insts"):
            converted = c.floats.uninterpreted("V_CVT_PK_BF16_F32", 16, y)
            yield lemma("V_CVT_PK_BF16_F32 rounds to the nearest bfloat", None)(converted)

    disputed = partial(_open_in_bfloat, _flushes(c, 32) or _flushes(c, 16))
    return expanded(named(c, "the nearest bfloat"), ways, 16, x, disputed=disputed)


def _open_in_bfloat(may_flush: bool, x: Any) -> Any:
    """The payload of a NaN, and a denormal that may be flushed."""
    size = x & sign_bit(32) - 1
    tiny = (size - 1 < (1 << FRACTION_BITS[32]) - 1) & may_flush
    return (size > infinity(32)).astype(x.dtype) * 0x807F | tiny.astype(x.dtype) * 0xFF


def _apply(c: Computation, formula: Formula, kinds: tuple[str, ...], *args: Limbs) -> Results:
    """`kinds` are the formats of the result and the operands; "" for an integer."""
    words = [limbs.word(x) for x in args]
    value = formula(c, *words)
    for real, x in zip(kinds, (value, *words), strict=True):
        if real:
            exclude(c, real, x)
    return [limbs.of(value) if value.width else limbs.of_truth(value)]


def _as_floats(c: Computation, formula: Formula, kinds: tuple[str, ...], *args: Limbs) -> Results:
    """A float has over twice the digits of a bfloat, so rounding twice does no harm."""
    wide = (limbs.of(widened(real, x[0])) for real, x in zip(kinds[1:], args, strict=True))
    (value,) = _apply(c, formula, tuple([x and "float" for x in kinds]), *wide)
    if not kinds[0]:
        return [value]
    rounded = to_bfloat(c, value[0])
    exclude(c, "bfloat", rounded)
    return [(rounded,)]


def arithmetic(formula: Formula, bitwise: bool = False) -> Lowering:
    """A `bitwise` one takes any format whose sign is on top."""

    def lower(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
        types = (instruction.type, *(x.type for x in instruction.operands))
        kinds = tuple(map(format_of, types))
        if "bfloat" in kinds and len(operands) < 3 and "amdgcn" not in instruction.text:
            operator = _apply if bitwise else _as_floats
            return scope.each(instruction, operator, (formula, kinds), operands)
        for real in filter(None, kinds):
            require_format(instruction.opcode, real)
        return scope.each(instruction, _apply, (formula, kinds), operands)

    return lower


def one(width: int) -> Term:
    return t.const(power_of_two(0, width), width)


def _operands(x: Term, kind: str, compute: Callable[..., Term], count: int) -> tuple[Term, ...]:
    """Those of which `compute` makes `x`. A name alone does not tell: a mad has a sum too."""
    is_kind = x.op is ops.APPLY and x.operation.name.startswith(f"{kind} ")
    return x.args if is_kind and len(x.args) == count and compute(*x.args) is x else ()


def _factors(f: Floats, x: Term) -> tuple[Term, Term] | None:
    """Of a product, or a negated one, that may be fused into its user."""
    for value, sign in ((x, lambda y: y), (neg(x), neg)):
        flags, inner = flags_of(value)
        if "contract" in flags and (factors := _operands(inner, "mul", f.mul, 2)):
            return sign(factors[0]), factors[1]
    return None


def _mirrored(c: Computation, x: Term) -> list[Term]:
    """Under `nsz`: a sum as the negation of that of the negated operands."""
    f, value = c.floats, flags_of(x)[1]
    if "nsz" not in c.flags:
        return []
    if summands := _operands(value, "add", f.add, 2):
        return [neg(f.add(*map(neg, summands)))]
    factors = (value.args[:2], value.args[1::-1]) if _operands(value, "fma", f.fma, 3) else ()
    return [neg(f.fma(a, neg(b), neg(value.args[2]))) for a, b in factors]


def _negation(c: Computation, x: Term) -> Term:
    return flagged(c, neg(x), lambda y: [*map(neg, _mirrored(c, neg(y)))])


def _fused(c: Computation, a: Term, b: Term, addend: Term) -> Term:
    return flagged(c, c.floats.fma(a, b, addend), partial(_mirrored, c))


def _fused_bfloats(c: Computation, *args: Term) -> Term:
    return flagged(c, bfloats.rounded_once("fma", "f", *(widened("bfloat", x) for x in args)))


def _fma(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    if format_of(call.type) == "bfloat":
        return scope.each(call, _apply, (_fused_bfloats, ("bfloat",) * 4), operands)
    return arithmetic(_fused)(scope, call, operands)


def _sum(c: Computation, a: Term, b: Term) -> Term:
    f = c.floats

    def others(total: Term) -> list[Term]:
        summands = _operands(total, "add", f.add, 2)  # none if it was simplified to a product
        pairs = [summands, summands[::-1]] if summands else []
        fusing = [(_factors(f, x), y) for x, y in pairs] if "contract" in c.flags else []
        fused = [f.fma(*factors, rest) for factors, rest in fusing if factors]
        return fused + _mirrored(c, total)

    for x, y in ((a, b), (b, a)):
        zeros = (sign_bit(x.width), *((0,) if "nsz" in c.flags else ()))
        if y.op is ops.CONST and y.value in zeros:
            return flagged(c, _identity(c, f"add {y.value}", x, partial(f.add, y)))
    return flagged(c, f.add(a, b), others)


def _identity(c: Computation, what: str, x: Term, computed: Callable[[Term], Term]) -> Term:
    """An operation that changes no number need not quiet a NaN, nor flush a denormal."""
    return left_open(named(c, what), lambda y: [computed(y), *quieted(c.floats, y)], x)


def _product(c: Computation, a: Term, b: Term) -> Term:
    f, unit = c.floats, one(a.width)
    for x, y in ((a, b), (b, a)):
        if y in (unit, neg(unit)):
            signed = x if y is unit else neg(x)
            return flagged(c, _identity(c, "mul 1", signed, lambda x: f.mul(x, unit)))
    return flagged(c, f.mul(a, b))


def _multiply_add(c: Computation, a: Term, b: Term, addend: Term) -> Term:
    f, flushes = c.floats, not any(keeps_denormals(c, a.width))

    def ways(x: Term, y: Term, z: Term) -> list[Term]:
        return [f.fma(x, y, z), f.add(f.mul(x, y), z), *([f.mad(x, y, z)] if flushes else [])]

    return flagged(c, left_open(named(c, "fmuladd"), ways, a, b, addend, commutes=True))


def quieted(f: Floats, x: Term) -> list[Term]:
    """The forms that `canonicalize` takes, and the value itself."""
    is_quiet = x.op is ops.CONST and _never_signals(x)
    return [x] if is_quiet else [f.max(x, x), x, f.mul(x, one(x.width))]


def _never_signals(x: Term) -> bool:
    if x.op is ops.CONST:
        return not infinity(x.width) < x.value & sign_bit(x.width) - 1 < quiet_nan(x.width)
    if x.op is ops.SELECT:
        return all(arm.op is not ops.SELECT and _never_signals(arm) for arm in x.args[1:])
    size = floats.magnitude(x)
    if size.op is ops.EXTRACT and floats.magnitude(size.args[0]) is size:
        x = flags_of(size.args[0])[1]
    if x.op is not ops.APPLY:
        return False
    return x.operation.makes_nan or _QUIETING.match(x.operation.name) is not None


def _canonicalize(c: Computation, x: Term) -> Term:
    return flagged(c, _canonical(c, x))


def _canonical(c: Computation, x: Term) -> Term:
    f = c.floats
    if x.op is ops.CONST and _is_canonical(x.value & sign_bit(x.width) - 1, x.width):
        return x

    def ways(y: Term) -> list[Term]:
        product, greatest = f.mul(y, one(y.width)), f.max(y, y)
        return [z for z in (y, product, greatest) if z is product or _comes_canonical(c, z)]

    return left_open(named(c, "canonicalize"), ways, x, makes_nan=True)


def _comes_canonical(c: Computation, x: Term) -> bool:
    """Some operations pass on a denormal that the mode would flush."""
    x = flags_of(x)[1]
    if x.op is not ops.APPLY or not x.operation.makes_nan:
        return False
    (operands, results), name = keeps_denormals(c, x.width), x.operation.name
    if name.endswith(".ftz"):
        return True
    return operands if results else _FLUSHING.match(name) is not None


def _is_canonical(size: int, width: int) -> bool:
    """In every mode: neither a denormal nor a NaN."""
    return size == 0 or 1 << FRACTION_BITS[width] <= size <= infinity(width)


def _either_zero(a: Any, b: Any, width: int) -> Any:
    sign = sign_bit(width)
    return ((a | b) & sign - 1 == 0).astype(a.dtype) * (a ^ b)


def _flushes(c: Computation, width: int) -> bool:
    return not all(keeps_denormals(c, width))


def _denormal(a: Any, b: Any, width: int) -> Any:
    """A minimum or maximum may hand a denormal on as it is, whatever the mode."""
    sign = sign_bit(width)
    either = [(x & infinity(width) == 0) & (x & sign - 1 != 0) for x in (a, b)]
    return (either[0] | either[1]).astype(a.dtype) * (2 * sign - 1)


def _extreme(kind: str, exact: bool) -> Formula:
    """Unless it is `exact` it may give either zero, and since LLVM 21 a NaN for an sNaN."""

    def value(c: Computation, of_numbers: bool, a: Term, b: Term) -> Term:
        f, width = c.floats, a.width
        passes_on = c.mode.ieee and c.target.generation < 12
        must_quiet = passes_on and (exact or c.target.llvm < 21) and not of_numbers

        def ways(x: Term, y: Term) -> list[Term]:
            forms = [[*quieted(f, z), _canonical(c, z), _canonicalize(c, z)] for z in (x, y)]
            if must_quiet:
                forms = [*map(_without_signalling, forms, (x, y))]
            plain = [getattr(f, kind)(*pair) for pair in product(*map(dict.fromkeys, forms))]
            opposite = f.max if kind == "min" else f.min
            mirrored = neg(opposite(*(quieted(f, neg(z))[0] for z in (x, y))))
            return [*plain, mirrored, *([value(c, False, x, y)] if of_numbers else [])]

        def loose(x: Any, y: Any) -> Any:
            return _either_zero(x, y, width) * (not exact) | _denormal(x, y, width) * flushes

        flushes = _flushes(c, width)
        name = named(c, f"{kind}{'imum' * exact}num{' of numbers' * of_numbers}")
        return left_open(name, ways, a, b, commutes=True, disputed=loose)

    return lambda c, a, b: flagged(c, value(c, "nnan" in c.flags and c.target.llvm < 21, a, b))


def _without_signalling(forms: list[Term], x: Term) -> list[Term]:
    return [form for form in forms if form is not x or _never_signals(x)]


def _propagating(kind: str) -> Formula:
    def formula(c: Computation, a: Term, b: Term) -> Term:
        operation, loose = getattr(c.floats, kind), partial(_denormal, width=a.width)
        if not _flushes(c, a.width):
            return flagged(c, operation(a, b))
        name = named(c, kind)
        return flagged(
            c, left_open(name, lambda x, y: [operation(x, y)], a, b, commutes=True, disputed=loose)
        )

    return formula


def _rounded(how: str) -> Formula:
    return lambda c, x: flagged(c, c.floats.round(how, x))


def _top_bit(x: Term) -> Term:
    return t.extract(x, x.width - 1, 1)


def _unconverted(x: Term) -> Term | None:
    converts = x.op is ops.APPLY and x.operation.name.startswith("convert f")
    return x.args[0] if converts and x.operation.makes_nan else None


def _signs(x: Term) -> list[Implementation]:
    """A conversion keeps the sign of a number, and may keep that of a NaN."""
    return [Implementation(_top_bit(y)) for y in (x, _unconverted(x)) if y is not None]


def _sign(c: Computation, x: Term) -> Term:
    """Under `nsz` a zero has either."""
    loose, size = "nsz" in c.flags, sign_bit(x.width) - 1

    def known(y: Term) -> Term | None:
        is_open = loose and y.op is ops.CONST and not y.value & size
        return None if y.flags & PLACEHOLDER or _unconverted(y) or is_open else _top_bit(y)

    disputed = (lambda y: (y & size == 0).astype(y.dtype)) if loose else None
    name = "a sign" + " under nsz" * loose
    return t.apply(t.Operation(name, allows=_signs, simplify=known, disputed=disputed), 1, x)


def _copy_sign(c: Computation, x: Term, sign: Term) -> Term:
    return flagged(c, t.concat(floats.magnitude(x), _sign(c, sign)))


def _scaled(c: Computation, x: Term, exponent: Term) -> Term:
    room = min(x.width, 32)
    if exponent.width > room:
        exponent = integers.saturate(exponent, room, signed=True)
    return flagged(c, c.floats.ldexp(x, t.sext(exponent, room)))


def compare(c: Computation, predicate: str, real: str, a: Limbs, b: Limbs) -> Results:
    x, y = limbs.word(a), limbs.word(b)
    exclude(c, real, x, y)
    holds = c.floats.compare(PREDICATES[predicate], widened(real, x), widened(real, y))
    return [limbs.of_truth(holds)]


def _fcmp(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
    real = format_of(instruction.operands[0].type)
    if real not in (*_FORMATS, "bfloat"):
        raise Undecided(f"fcmp on {real} is not modelled")
    return scope.each(instruction, compare, (instruction.predicate, real), operands)


INSTRUCTIONS: dict[str, Lowering] = {
    "fneg": arithmetic(_negation, bitwise=True),
    "fadd": arithmetic(_sum),
    "fsub": arithmetic(lambda c, a, b: _sum(c, a, neg(b))),
    "fmul": arithmetic(_product),
    "fcmp": _fcmp,
}
INTRINSICS: dict[str, Lowering] = {
    "fabs": arithmetic(lambda c, x: flagged(c, floats.abs_(x)), bitwise=True),
    "copysign": arithmetic(_copy_sign, bitwise=True),
    "fma": _fma,
    "fmuladd": arithmetic(_multiply_add),
    "canonicalize": arithmetic(_canonicalize),
    "ldexp": arithmetic(_scaled),
    "is.fpclass": arithmetic(lambda c, x, classes: floats.in_classes(x, classes)),
    **{f"{kind}num": arithmetic(_extreme(kind, False)) for kind in ("min", "max")},
    **{f"{kind}imumnum": arithmetic(_extreme(kind, True)) for kind in ("min", "max")},
    **{kind: arithmetic(_propagating(kind)) for kind in ("minimum", "maximum")},
    **{kind: arithmetic(_rounded(kind)) for kind in ("floor", "ceil", "trunc")},
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), arithmetic(_rounded("rndne"))),
}
