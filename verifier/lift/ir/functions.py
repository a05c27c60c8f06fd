"""Division, roots, powers and logarithms: what each means, and which sequences may compute it."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from verifier.ir.model import IrInstruction
from verifier.isa.float_formats import FRACTION_BITS, Type, infinity, sign_bit
from verifier.isa.floats import Floats, neg
from verifier.lift.ir import expansions, floats, limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.expansions import real
from verifier.lift.ir.fast_math import LICENCES, flagged, flags_of
from verifier.lift.ir.lemmas import expanded, lemma, tolerance
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, leaves
from verifier.terms import Term, ops
from verifier.terms.functions import Implementation

Ways = Iterator[Implementation]

_ACCURACY = re.compile(r"float (0x[0-9A-F]+|[\d.e+-]+)")
_BASES = {"": math.e, "2": 2, "10": 10}
_INVERSE_ROOT = lemma("the reciprocal square root that `contract` allows", None)
_ROUGH = lemma("an approximation that `afn` or `arcp` allows", None)


class _Terms(NamedTuple):
    """On which a function is asked for."""

    c: Computation
    ulps: float

    @property
    def flushes(self) -> bool:
        """Operands and results alike, as the hardware's approximations do."""
        return not (self.c.mode.f32_denormals_in or self.c.mode.f32_denormals_out)

    def fusings(self, f: Floats) -> list[expansions.Fused | None]:
        return [f.fma, None, *([f.mad] if self.flushes else [])]

    def mark(self, x: Term) -> Term:
        return flagged(self.c, x)


def _quotients(asked: _Terms, a: Term, b: Term) -> Ways:
    """A negation of the result may move to an operand where it costs nothing."""
    yield from _plain_quotients(asked, a, b)
    for x, y in ((neg(a), b), (a, neg(b))):
        if any(z.op is not ops.CONCAT for z in {x, y} - {a, b}):
            yield from (way._replace(value=neg(way.value)) for way in _plain_quotients(asked, x, y))


def _plain_quotients(asked: _Terms, a: Term, b: Term) -> Ways:
    f, flags, width = asked.c.floats, asked.c.flags, a.width
    divisor = b if a is real(1, width) else neg(b) if a is real(-1, width) else None
    if width == 16:
        for fused in (f.fma, f.mad):
            yield lemma("the division of halves")(expansions.half_quotient(f, fused, a, b))
        if divisor is not None:
            yield lemma("the reciprocal of a half", 1)(expansions.reciprocal(f, divisor))
    else:
        yield lemma("the scaled division")(expansions.scaled_quotient(f, a, b))
    if (inverse := _inverse(b, "arcp" in flags)) is not None:
        yield Implementation(f.mul(a, inverse))
    if width == 32:
        yield from _rough_quotients(asked, divisor, a, b)
    if divisor is not None and (square := _square(b)) is not None and "contract" in flags:
        inverse = f.approximate("rsq", square)
        if _may_be_bare(asked.c, b):
            yield _INVERSE_ROOT(asked.mark(inverse if divisor is b else neg(inverse)))
        if width == 32:
            yield _INVERSE_ROOT(
                expansions.normalised_inverse_root(f, asked.mark, square, divisor is not b)
            )
    if not flags & {"afn", "arcp"}:
        return
    if divisor is None:
        yield Implementation(asked.mark(f.mul(a, asked.mark(_quotient(asked, real(1, width), b)))))
    if "afn" in flags or width == 16:
        inverse = expansions.reciprocal(f, divisor or b)
        yield _ROUGH(inverse if divisor else f.mul(a, inverse))
        yield from [_ROUGH(expansions.refined_quotient(f, a, b))] if width == 64 else ()


def _rough_quotients(asked: _Terms, divisor: Term | None, a: Term, b: Term) -> Ways:
    f, mark = asked.c.floats, asked.mark
    if asked.ulps < 1:
        return
    inverse = expansions.normalised_reciprocal(f, mark, divisor or b)
    if asked.flushes:
        inverse = mark(expansions.reciprocal(f, divisor or b))
    if divisor is not None:
        yield lemma("the normalised reciprocal", 1)(inverse)
    elif "arcp" in asked.c.flags:
        yield _ROUGH(mark(f.mul(a, inverse)))
    if asked.ulps >= 2.5:
        yield lemma("the normalised division", 2.5)(expansions.normalised_quotient(f, mark, a, b))
        if asked.flushes:
            yield lemma("the fast division", 2.5)(mark(expansions.fast_quotient(f, a, b)))


def _inverse(x: Term, rounded: bool) -> Term | None:
    """Of a constant whose reciprocal is a normal number, and exact unless it may be `rounded`."""
    if x.op is not ops.CONST:
        return None
    code, fraction = {16: "<e", 32: "<f", 64: "<d"}[x.width], FRACTION_BITS[x.width]
    exponent, most = (
        (x.value >> fraction) % (1 << x.width - 1 - fraction),
        1 << x.width - 1 - fraction,
    )
    if not 0 < exponent < most - 3 or (x.value % (1 << fraction) and not rounded):
        return None
    return real(1 / struct.unpack(code, x.value.to_bytes(x.width // 8, "little"))[0], x.width)


def _square(x: Term) -> Term | None:
    flags, root = flags_of(x)
    is_root = root.op is ops.APPLY and root.operation.name.startswith("square root")
    return root.args[0] if is_root and "contract" in flags else None


def _may_be_bare(c: Computation, root: Term) -> bool:
    """The hardware's reciprocal root flushes a float, and has half of a double's digits."""
    flushed = root.width == 32 and not c.mode.f32_denormals_in
    return root.width == 16 or flushed or "afn" in c.flags | flags_of(root)[0]


def _roots(asked: _Terms, x: Term) -> Ways:
    f, plain = asked.c.floats, asked.c.floats.approximate("sqrt", x)
    if x.width == 16:
        yield lemma("the square root of a half", 1)(plain)
    elif x.width == 64:
        yield lemma("the iterated square root")(expansions.double_root(f, x))
    else:
        yield lemma("the corrected square root")(expansions.single_root(f, False, x))
        yield lemma("the iterated square root")(expansions.single_root(f, True, x))
    if x.width == 32 and asked.ulps >= 1:
        rough = asked.mark(plain) if asked.flushes else expansions.normalised_root(f, asked.mark, x)
        yield lemma("the normalised square root", 1)(rough)
    yield from [_ROUGH(plain), _ROUGH(asked.mark(plain))] if "afn" in asked.c.flags else ()


def _powers(base: float, asked: _Terms, x: Term) -> Ways:
    f, way = asked.c.floats, lemma("the power of a constant", 3)
    if x.width == 16:
        yield way(f.convert(expansions.rough_power(f, base, f.convert(x, 32)), 16))
    if base == 2:
        if x.width == 32:
            yield way(expansions.power_of_two(f, x))
        if x.width == 16 or asked.flushes:
            yield way(expansions.rough_power(f, base, x))
    elif x.width == 32:
        overflows = "ninf" not in asked.c.flags
        yield from (way(expansions.power(f, base, y, overflows, x)) for y in asked.fusings(f))
    if "afn" in asked.c.flags:
        yield _ROUGH(expansions.rough_power(f, base, x))
        if x.width == 32 and base != 2:
            yield _ROUGH(expansions.rescaled_power(f, base, x))
            yield from [_ROUGH(expansions.split_power(f, x))] if base == 10 else ()


def _logarithms(base: float, asked: _Terms, x: Term) -> Ways:
    f, way = asked.c.floats, lemma("the logarithm", 3)
    if x.width == 16:
        yield way(expansions.rough_logarithm(f, base, x))
    for fused in asked.fusings(f) if x.width == 32 else ():
        yield way(expansions.logarithm(f, base, fused, not asked.flushes, x))
        if "afn" in asked.c.flags and base != 2:
            yield _ROUGH(expansions.rescaled_logarithm(f, base, fused, x))
    yield from [_ROUGH(expansions.rough_logarithm(f, base, x))] if "afn" in asked.c.flags else ()


def _circular(kind: str, asked: _Terms, x: Term) -> Ways:
    way = lemma("the hardware's sine and cosine, of an angle that is scaled to turns", None)
    return (way(expansions.circular(asked.c.floats, kind, y, x)) for y in (False, True))


def _roundings(asked: _Terms, x: Term) -> Ways:
    yield lemma("rounding half away from zero", 0)(expansions.rounded_away(asked.c.floats, x))


def _exactly(name: str, flush: bool, width: int, *args: Any) -> Any:
    from verifier.isa.float_values import compute

    type_ = Type("f", width, flush)
    return compute(name, (type_,) * len(args), type_, args)


def _function(
    name: str, ways: Callable[..., Ways], rounded: bool, asked: _Terms, *args: Term
) -> Term:
    """One that need not be correctly `rounded` is held to half of its digits, where a wave is."""
    c, width = asked.c, args[0].width
    operands, results = floats.keeps_denormals(c, width)
    exact, kept = partial(_exactly, name, not operands, width), operands and results
    slack = math.ceil(asked.ulps + 0.5) if rounded else 1 << FRACTION_BITS[width] // 2
    sloppy = not rounded or asked.ulps > 0.5 or not kept or c.target.llvm < 18
    disputed = tolerance(
        exact, width, max(slack, 1 << 30 if c.target.llvm < 18 and width == 64 else 0)
    )
    if name == "nearest integer":
        sloppy = False
    elif name == "remainder" and kept and asked.ulps <= 0.5:
        sloppy, disputed = True, partial(_quiet_bit, width)
    elif width == 16 and not sloppy:
        sloppy = True
        disputed = partial(_of_reciprocals, disputed) if name == "quotient" else disputed

    def all_ways(*given: Term) -> Ways:
        yield from ways(asked, *given)
        if asked.ulps > 0.5:
            yield Implementation(_function(name, ways, rounded, _Terms(c, 0.5), *given))

    flags = " ".join(sorted(c.flags & (LICENCES | {"nsz", "ninf"})))
    return expanded(
        floats.named(c, f"{name} within {asked.ulps} ulp {flags}".strip()), all_ways, width, *args,
        evaluate=exact, disputed=_anything if "sine" in name else disputed if sloppy else None,
        makes_nan=True, ignores_payload=tuple(range(len(args))),
    )  # fmt: skip


def _of_reciprocals(disputed: Callable[..., Any], a: Any, b: Any) -> Any:
    """Any other quotient of halves is correctly rounded."""
    return disputed(a, b) * (a & 0x7FFF == 0x3C00)


def _quiet_bit(width: int, a: Any, b: Any) -> Any:
    """A NaN may be passed on as it is."""
    return (a & sign_bit(width) - 1 > infinity(width)).astype(a.dtype) << FRACTION_BITS[width] - 1


def _no_ways(asked: _Terms, *args: Term) -> Ways:
    """No sequence of LLVM's is known to be right for all operands."""
    return iter(())


def _anything(x: Any) -> Any:
    return x | (1 << 64) - 1


_quotient = partial(_function, "quotient", _quotients, True)


def _lowering(function: Callable[..., Term]) -> Lowering:
    def lower(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
        ulps = _accuracy(scope, instruction)
        formula = floats.arithmetic(_Formula(function, ulps))
        return formula(scope, instruction, operands)

    return lower


@dataclass(frozen=True, slots=True)
class _Formula:
    function: Callable[..., Term]
    ulps: float

    def __call__(self, c: Computation, *args: Term) -> Term:
        return flagged(c, self.function(_Terms(c, self.ulps), *args))


def _accuracy(scope: IrScope, instruction: IrInstruction) -> float:
    node = dict(instruction.metadata).get("fpmath")
    found = _ACCURACY.search(scope.metadata_text(node)) if node else None
    if found is None:
        return 0.5
    if found[1].startswith("0x"):
        return float(struct.unpack(">d", int(found[1], 16).to_bytes(8))[0])
    return float(found[1])


def _split(c: Computation, bits: int, x: Limbs) -> Sequence[Limbs]:
    """The exponent of an infinity or a NaN is unspecified, and so may be the hardware's."""
    f, word = c.floats, limbs.word(x)
    exponent = limbs.resized((f.exponent(word, min(word.width, 32)),), bits, True)
    return [limbs.of(f.arithmetic("frexp_mant", word)), exponent]


def _frexp(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    floats.require_format(call.opcode, floats.format_of(call.operands[0].type))
    return scope.each(call, _split, (leaves(call.type)[-1].bits,), operands)


def _of(name: str, ways: Callable[..., Ways], rounded: bool = False) -> Lowering:
    return _lowering(partial(_function, name, ways, rounded))


INSTRUCTIONS: dict[str, Lowering] = {
    "fdiv": _lowering(_quotient),
    "frem": _of("remainder", _no_ways, True),
}
INTRINSICS: dict[str, Lowering] = {
    "pow": _of("power", _no_ways),
    "sqrt": _of("square root", _roots, True),
    "round": _of("nearest integer", _roundings, True),
    "sin": _of("sine", partial(_circular, "sin")),
    "cos": _of("cosine", partial(_circular, "cos")),
    **{f"exp{x}": _of(f"power of {x or 'e'}", partial(_powers, y)) for x, y in _BASES.items()},
    **{
        f"log{x}": _of(f"logarithm to {x or 'e'}", partial(_logarithms, y))
        for x, y in _BASES.items()
    },
    "frexp": _frexp,
    "amdgcn.fdiv.fast": floats.arithmetic(
        lambda c, a, b: flagged(c, expansions.fast_quotient(c.floats, a, b))
    ),
}
