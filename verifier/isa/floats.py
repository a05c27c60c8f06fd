"""Float operations as terms, one canonical form for each value.

An operation's name holds its types and the denormal modes that it depends on, so a proof needs to
know no more than that equal arguments give equal results. Signs are plain bit operations. Where
the mode is not known, the operations are uninterpreted over the MODE register.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from verifier import terms as t
from verifier.isa import float_text, float_unfolding
from verifier.isa.exemptions import IGNORES_MODE, READS_SINGLE_MODE, exempt
from verifier.isa.float_formats import (
    CONDITION,
    FRACTION_BITS,
    Type,
    bias,
    infinity,
    power_of_two,
    quiet_nan,
    sign_bit,
)
from verifier.isa.float_mode import FLOAT_BITS, SINGLE_BITS, encode
from verifier.isa.lifter import Lifter
from verifier.program.location import MODE
from verifier.terms import FALSE, TRUE, Operation, Term, ops
from verifier.terms.arithmetic import signed as as_signed
from verifier.terms.node import PLACEHOLDER
from verifier.terms.rebuild import rebuild

STAND_IN = (
    "in a counterexample, the hardware's approximations (rcp, rsq, sqrt, exp, log, sin, cos and the"
    " steps of a division) are correctly rounded"
)
APPROXIMATIONS = ("rcp", "rsq", "sqrt", "exp", "log", "sin", "cos")
_DIVISION = ("div_scale", "div_scaled", "div_fmas", "div_fixup")
_COMMUTING = ("add", "mul", "fma", "min", "max", "minimum", "maximum", "eq")
_ROUNDINGS = ("ceil", "floor", "trunc", "rndne")
_DIRECTED = ("add", "mul", "fma", "convert")  # exact in every rounding mode
_NEVER_ROUNDED = re.compile(r"(min|max|clamp|ceil|floor|trunc|rndne|frexp)\w*|convert_rtz")
_DOUBLE_ROUNDING = "V_CVT_F32_F64 rounds by the mode for doubles, as LLVM takes it to"
_OMOD_EXPONENTS = {1: 1, 2: 2, 3: -1}


def magnitude(x: Term) -> Term:
    return t.extract(x, 0, x.width - 1)


def neg(x: Term) -> Term:
    return t.concat(magnitude(x), t.not_(t.extract(x, x.width - 1, 1)))


def abs_(x: Term) -> Term:
    return t.zext(magnitude(x), x.width)


def is_nan(x: Term) -> Term:
    return t.negate(t.ult(magnitude(x), infinity(x.width) + 1))


def is_infinite(x: Term) -> Term:
    return t.eq(magnitude(x), infinity(x.width))


def _in_classes(x: Term, classes: Term) -> Term:
    size, minus = magnitude(x), t.eq(t.extract(x, x.width - 1, 1), 1)
    zero, tiny = t.eq(size, 0), t.ult(size, 1 << FRACTION_BITS[x.width])
    quiet = t.negate(t.ult(size, quiet_nan(x.width)))
    normal = t.without(t.ult(size, infinity(x.width)), tiny)
    sizes = [zero, t.without(tiny, zero), normal, is_infinite(x)]
    members = [t.without(is_nan(x), quiet), quiet]
    members += [t.both(minus, kind) for kind in reversed(sizes)]
    members += [t.without(kind, minus) for kind in sizes]
    return t.some(
        t.both(t.eq(t.extract(classes, bit, 1), 1), member) for bit, member in enumerate(members)
    )


_IN_CLASSES = Operation("class", define=_in_classes)


def in_classes(x: Term, classes: Term) -> Term:
    """V_CMP_CLASS. It looks at the bits, whatever the denormal mode."""
    return t.apply(_IN_CLASSES, 0, x, t.extract(classes, 0, 10))


def _kind(x: Term) -> str:
    return str(x.operation.name).partition(" ")[0] if x.op is ops.APPLY else ""


_PLUS_ZERO = Operation(
    "plus_zero", define=lambda x: t.select(t.eq(x, sign_bit(x.width)), t.const(0, x.width), x)
)


def _choose_zero(x: Term) -> Term | None:
    if x.flags & PLACEHOLDER:
        return None
    factors = [power_of_two(exponent, x.width) for exponent in _OMOD_EXPONENTS.values()]
    if _kind(x) == "mul" and any(arg.op is ops.CONST and arg.value in factors for arg in x.args):
        return t.apply(_PLUS_ZERO, x.width, x)
    return x


def _either_zero(x: Term) -> Term:
    """A concrete run sees one instruction, so it cannot tell where a proof chooses +0."""
    either = t.apply(Operation("the sign of a zero under nsz"), x.width, x)
    return t.select(t.eq(x, sign_bit(x.width)), either, x)


_CHOOSE_ZERO = Operation("choose_zero", define=_either_zero, simplify=_choose_zero)


def as_omod(x: Term) -> Term:
    """`x`, but +0 for -0 if it is a product that omod could compute. For a result with `nsz`."""
    return t.apply(_CHOOSE_ZERO, x.width, x)


def _doubled(inputs: tuple[Type, ...], output: Type, a: Term, b: Term) -> Term | None:
    if a is not b:
        return None
    two = t.const(power_of_two(1, a.width), a.width)
    return t.apply(_operation("mul", inputs, output), a.width, a, two)


def _integer_once(a: Term, b: Term) -> Term | None:
    """A converted integer is neither a NaN nor a denormal, so a factor of one changes nothing."""
    for x, factor in ((a, b), (b, a)):
        converted = x.op is ops.APPLY and x.operation.name.startswith(("convert i", "convert u"))
        if converted and factor is t.const(power_of_two(0, x.width), x.width):
            return x
    return None


def _as_product(inputs: tuple[Type, ...], output: Type, x: Term, exponent: Term) -> Term | None:
    """Scaling by one of a few known powers of two is a product, which LLVM makes such of."""
    factor = _power(exponent, x.width)
    return factor and t.apply(_operation("mul", inputs[:1] * 2, output), x.width, x, factor)


def _power(exponent: Term, width: int) -> Term | None:
    if exponent.op is ops.CONST:
        count = as_signed(exponent)
        return (
            t.const(power_of_two(count, width), width)
            if -bias(width) < count <= bias(width)
            else None
        )
    choice = _choice(exponent)
    if choice is None:
        return None
    a, b = (_power(arm, width) for arm in choice[1:])
    return a and b and t.select(choice[0], a, b)


def _choice(x: Term) -> tuple[Term, ...] | None:
    """The condition and the arms of a select, also of one that is shifted or has an offset."""
    if x.op is ops.SELECT:
        return x.args
    varying = [arg for arg in x.args if arg.op is not ops.CONST]
    inner = _choice(varying[0]) if x.op in (ops.CONCAT, ops.SUM) and len(varying) == 1 else None
    if inner is None or any(arm.op is not ops.CONST for arm in inner[1:]):
        return None
    arms = (rebuild(x, [arm if y is varying[0] else y for y in x.args]) for arm in inner[1:])
    return inner[0], *arms


def _of_small_integer(signed: bool, width: int, x: Term) -> Term | None:
    """Of a constant that the format holds exactly, or a choice between such."""
    if (choice := _choice(x)) and all(arm.op is ops.CONST for arm in choice[1:]):
        a, b = (_of_small_integer(signed, width, arm) for arm in choice[1:])
        return a and b and t.select(choice[0], a, b)
    number = (as_signed(x) if signed else x.value) if x.op is ops.CONST else None
    if number is None or abs(number) >> FRACTION_BITS[width]:
        return None
    packed = struct.pack({16: ">e", 32: ">f", 64: ">d"}[width], number)
    return t.const(int.from_bytes(packed), width)


def _already_whole(x: Term) -> Term | None:
    return x if _kind(x) in _ROUNDINGS else None


def _without_quieting(kind: str, type_: Type, x: Term) -> Term | None:
    """A clamp need not be given `max(y, y)` in place of `y`, unless that flushes a denormal."""
    if (
        _kind(x) not in ("max", "max_ieee", "max_raw")
        or len(x.args) != 2
        or x.args[0] is not x.args[1]
    ):
        return None
    if ".ftz" in x.operation.name and not _never_denormal(x.args[0]):
        return None
    return t.apply(_operation(kind, (type_,), type_), x.width, x.args[0])


def _never_denormal(x: Term) -> bool:
    if _kind(x) in ("plus_zero", "clamp", "clamp_dx10"):
        return _never_denormal(x.args[0])
    name = x.operation.name if x.op is ops.APPLY else ""
    return name.endswith(".ftz") or name.startswith(("convert i", "convert u"))


def _name(kind: str, inputs: tuple[Type, ...], output: Type) -> str:
    return f"{kind} {','.join(map(str, inputs))} to {output}"


@cache
def _operation(kind: str, inputs: tuple[Type, ...], output: Type) -> Operation:
    def evaluate(*args: Any) -> Any:
        from verifier.isa.float_values import compute  # numpy is slow to import

        return compute(kind, inputs, output, args)

    def disputed(*args: Any) -> Any:
        from verifier.isa.float_values import unsure_quiet_bit

        return unsure_quiet_bit(output.width, *args)

    simplify: Callable[..., Term | None] | None = None
    if kind == "add":
        simplify = partial(_doubled, inputs, output)
    elif kind == "mul":
        simplify = _integer_once
    elif kind in _ROUNDINGS:
        simplify = _already_whole
    elif kind == "convert" and inputs[0].kind != "f":
        simplify = partial(_of_small_integer, inputs[0].kind == "i", output.width)
    elif kind == "ldexp" and not output.rounding:
        simplify = partial(_as_product, inputs, output)
    elif kind.startswith("clamp"):
        simplify = partial(_without_quieting, kind, output)
    has_text = float_text.has_text(kind) and not output.rounding
    return Operation(
        _name(kind, inputs, output),
        commutes=_commutes(kind),
        evaluate=evaluate,
        ieee=partial(float_text.text, kind, inputs, output) if has_text else None,
        simplify=simplify,
        unfold=float_unfolding.of(kind, inputs, output),
        disputed=disputed if kind.endswith("_raw") else None,
        makes_nan=output.kind == "f",
        ignores_payload=tuple(index for index, type_ in enumerate(inputs) if type_.kind == "f"),
    )


@cache
def _dot(types: tuple[str, str, str]) -> Operation:
    """Its values hold in every mode, so they ignore the argument that gives it."""

    def computed(what: str, *args: Any) -> Any:
        from verifier.isa import dots  # numpy is slow to import

        return getattr(dots, what)(types, *args[:3])

    return Operation(
        "a dot product of {1} and {2} to {0}".format(*types),
        commutes=types[1] == types[2],
        evaluate=partial(computed, "value"),
        disputed=partial(computed, "disputed"),
    )


def _commutes(kind: str) -> bool:
    return kind.partition("_")[0] in _COMMUTING


class Floats:
    """The float operations under one instruction's mode. The terms' width picks the format."""

    def __init__(self, lifter: Lifter) -> None:
        self.lifter = lifter
        self.mode = lifter.mode
        self.generation = lifter.target.generation
        reads_mode = lifter.opcode is not None and "$mode" in lifter.opcode.implicit_uses
        # LLVM lists no MODE for V_MINIMUM and a few conversions, which flush like the rest.
        self.dynamic = lifter.dynamic
        self.rounding = lifter.rounding if reads_mode else 0

    def _in(self, width: int) -> Type:
        kept = self.mode.f32_denormals_in if width == 32 else self.mode.f16_f64_denormals_in
        return Type("f", width, not kept)

    def _out(self, width: int) -> Type:
        kept = self.mode.f32_denormals_out if width == 32 else self.mode.f16_f64_denormals_out
        return Type("f", width, not kept)

    def _apply(self, kind: str, inputs: tuple[Type, ...], output: Type, *args: Term) -> Term:
        rounding = self._rounding(kind, inputs, output) if self.rounding else 0
        if rounding:
            output = output._replace(rounding=rounding)
        if self.dynamic or rounding is None:
            name = _name(kind, inputs, output)
            return self.uninterpreted(name, output.width, *args, commutes=_commutes(kind))
        if kind in APPROXIMATIONS + _DIVISION and STAND_IN not in self.lifter.assumptions:
            self.lifter.assumptions.append(STAND_IN)
        return t.apply(_operation(kind, inputs, output), output.width, *args)

    def _rounding(self, kind: str, inputs: tuple[Type, ...], output: Type) -> int | None:
        """The mode that a result is rounded by. None if the model cannot tell what comes of it."""
        source = inputs[0]
        room = output.width - (source.kind != "f")
        widens = kind == "convert" and source.width <= room
        if output.kind != "f" or widens or _NEVER_ROUNDED.fullmatch(kind):
            return 0
        single, double = self.rounding & 3, self.rounding >> 2
        if output.width == 32 and source.width == 64 and single != double:
            self.lifter.assumptions.append(_DOUBLE_ROUNDING)
            return None if single else double
        rounding, opcode = single if output.width == 32 else double, self.lifter.opcode
        follows = output.width == 32 or (opcode is not None and "FPDPRounding" in opcode.flags)
        return rounding if not rounding or (follows and kind in _DIRECTED) else None

    def uninterpreted(self, name: str, width: int, *args: Term, commutes: bool = False) -> Term:
        """Some function of the arguments and of the mode."""
        return self._in_mode(Operation(name, commutes=commutes), width, *args)

    def _in_mode(self, operation: Operation, width: int, *args: Term) -> Term:
        lifter, opcode = self.lifter, self.lifter.instruction.opcode
        if not exempt(IGNORES_MODE, opcode):
            bits = SINGLE_BITS if exempt(READS_SINGLE_MODE, opcode) else FLOAT_BITS
            mode = t.const(encode(self.mode) | lifter.rounding)
            if lifter.dynamic:
                operation = replace(operation, name=f"{operation.name} under a changed MODE")
                mode = lifter.held(MODE, whole=True)
            args = (*args, t.and_(mode, bits))
        return t.apply(operation, width, *args)

    def dot(self, a: Term, b: Term, c: Term, types: tuple[str, str, str]) -> Term:
        """`c` and the products of the elements of `a` and `b`. `types` are those of c, a and b."""
        return self._in_mode(_dot(types), c.width, a, b, c)

    def arithmetic(self, kind: str, *args: Term, flush: bool | None = None) -> Term:
        """An operation within one format. `flush` is for those that ignore the denormal mode."""
        width = args[0].width
        read, made = self._in(width), self._out(width)
        if flush is not None:
            read = made = Type("f", width, flush)
        return self._apply(kind, (read,) * len(args), made, *args)

    def add(self, a: Term, b: Term) -> Term:
        return self.arithmetic("add", a, b)

    def sub(self, a: Term, b: Term) -> Term:
        return self.add(a, neg(b))

    def mul(self, a: Term, b: Term) -> Term:
        return self.arithmetic("mul", a, b)

    def fma(self, a: Term, b: Term, c: Term) -> Term:
        return self.arithmetic("fma", a, b, c)

    def mad(self, a: Term, b: Term, c: Term, product: str = "mul") -> Term:
        """Rounded twice, and with no denormals in any mode."""
        return self.arithmetic("add", self.arithmetic(product, a, b, flush=True), c, flush=True)

    def _extreme(self, kind: str, a: Term, b: Term) -> Term:
        """Before gfx12, IEEE mode passes a signalling NaN on. gfx8 flushes nothing here."""
        rule = "" if self.generation >= 12 else "_ieee" if self.mode.ieee else "_raw"
        flush = False if self.generation == 8 else None
        return self.arithmetic(kind + rule, a, b, flush=flush)

    def min(self, a: Term, b: Term) -> Term:
        return self._extreme("min", a, b)

    def max(self, a: Term, b: Term) -> Term:
        return self._extreme("max", a, b)

    def minimum(self, a: Term, b: Term) -> Term:
        return self.arithmetic("minimum", a, b)

    def maximum(self, a: Term, b: Term) -> Term:
        return self.arithmetic("maximum", a, b)

    def median(self, a: Term, b: Term, c: Term) -> Term:
        low = self.min(a, b)
        middle = self.max(low, self.min(self.max(a, b), c))
        # The pseudocode's choice between +0 and -0 depends on their order, and is no median.
        zeros = (t.some(t.eq(x, zero) for x in (a, b, c)) for zero in (0, sign_bit(a.width)))
        either_zero = t.apply(Operation("the median of zeros of both signs"), a.width, middle)
        middle = t.select(t.every(zeros), either_zero, middle)
        return t.select(t.some(map(is_nan, (a, b, c))), self.min(low, c), middle)

    def round(self, how: str, x: Term) -> Term:
        """`how` is CEIL, FLOOR, TRUNC or RNDNE."""
        return self.arithmetic(how.lower(), x)

    def approximate(self, kind: str, x: Term) -> Term:
        """One of APPROXIMATIONS. Of single precision, only the sine has denormals."""
        return self.arithmetic(kind, x, flush=True if x.width == 32 and kind != "sin" else None)

    def fma_legacy(self, a: Term, b: Term, c: Term) -> Term:
        """From gfx12 on it has no denormals in any mode (RDNA4 7.2.4)."""
        return self.arithmetic("fma_legacy", a, b, c, flush=self.generation >= 12 or None)

    def ldexp(self, x: Term, exponent: Term) -> Term:
        inputs = (self._in(x.width), Type("i", exponent.width))
        return self._apply("ldexp", inputs, self._out(x.width), x, exponent)

    def exponent(self, x: Term, width: int) -> Term:
        return self._apply("frexp_exp", (self._in(x.width),), Type("i", width), x)

    def div_scale(self, x: Term, below: Term, above: Term) -> tuple[Term, Term]:
        inputs = (Type("f", x.width),) * 3
        scaled = self._apply("div_scaled", inputs, CONDITION, x, below, above)
        return self.arithmetic("div_scale", x, below, above, flush=False), scaled

    def div_fmas(self, a: Term, b: Term, c: Term, scaled: Term) -> Term:
        inputs = (*(Type("f", a.width),) * 3, CONDITION)
        return self._apply("div_fmas", inputs, self._out(a.width), a, b, c, scaled)

    def compare(self, condition: str, a: Term, b: Term) -> Term:
        """The condition as the ISA names it: LT, NLT, LG, O, U, TRU and so on."""
        if condition.startswith("N"):
            return t.negate(self.compare(condition[1:], a, b))
        if condition in ("F", "T", "TRU"):
            return FALSE if condition == "F" else TRUE
        if condition in ("O", "U"):
            unordered = t.either(is_nan(a), is_nan(b))
            return unordered if condition == "U" else t.negate(unordered)
        if condition == "LG":
            return t.either(self.compare("LT", a, b), self.compare("LT", b, a))
        if condition in ("GT", "GE"):
            return self.compare(f"L{condition[1]}", b, a)
        return self._apply(condition.lower(), (self._in(a.width),) * 2, CONDITION, a, b)

    def convert(self, x: Term, width: int) -> Term:
        return self._apply("convert", (self._in(x.width),), self._out(width), x)

    def to_int(self, x: Term, width: int, signed: bool) -> Term:
        """Toward zero, saturating, and 0 for a NaN."""
        return self._apply("convert", (Type("f", x.width),), Type("ui"[signed], width), x)

    def from_int(self, x: Term, width: int, signed: bool) -> Term:
        return self._apply("convert", (Type("ui"[signed], x.width),), Type("f", width), x)

    def pack_rtz(self, a: Term, b: Term) -> Term:
        inputs = (self._in(32),)
        return t.concat(*(self._apply("convert_rtz", inputs, self._out(16), x) for x in (a, b)))

    def pack(self, a: Term, b: Term) -> Term:
        """V_PACK_B32_F16, which moves bits as long as denormals are kept."""
        if self.dynamic or self._in(16).flush or self._out(16).flush:
            a, b = self.convert(a, 16), self.convert(b, 16)
        return t.concat(a, b)

    def clamp(self, x: Term) -> Term:
        return self.arithmetic("clamp_dx10" if self.mode.dx10_clamp else "clamp", x, flush=False)

    def has_omod(self, width: int) -> bool:
        """Is omod sure to take effect? That needs results flushed, and IEEE mode off."""
        ieee = self.mode.ieee and self.generation < 12
        return self._out(width).flush and not ieee and not self.dynamic

    def omod(self, x: Term, code: int) -> Term:
        """Times 2, 4 or a half, with +0 for -0."""
        if self.has_omod(x.width):
            factor = t.const(power_of_two(_OMOD_EXPONENTS[code], x.width), x.width)
            return t.apply(_PLUS_ZERO, x.width, self.mul(x, factor))
        if self.generation < 11 and not self.dynamic:
            return x
        # LLVM holds that it is ignored here too; the manuals from RDNA3 on do not say so.
        return self.uninterpreted(f"omod {code} in this float mode", x.width, x)
