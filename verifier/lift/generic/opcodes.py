"""What each generic opcode computes: mostly what an instruction or intrinsic of IR does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IrInstruction
from verifier.isa import integers as isa
from verifier.isa.memory.buffer import per_lane
from verifier.lift.ir import (
    amdgcn,
    fast_math,
    floats,
    instructions,
    intrinsics,
    limbs,
    opcodes,
    pointers,
    vectors,
)
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.integers import with_width
from verifier.lift.ir.limbs import Limbs, constant, resized, size
from verifier.lift.ir.scope import IrScope, Lowering, elementwise
from verifier.lift.ir.values import Element, Elements, Fixed, leaves, width_of
from verifier.terms import Term

Results = Sequence[Limbs]


class Meaning(NamedTuple):
    lower: Lowering
    # A letter for each result, `=`, and one for each operand: `f` for a float, `c` for a
    # condition, which may be the low bit of a wider register, and anything else for other bits.
    signature: str = ""


def _instruction(opcode: str, signature: str = "") -> Meaning:
    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        return instructions.LOWERINGS[opcode](scope, replace(call, opcode=opcode), operands)

    return Meaning(lower, signature)


def _intrinsic(name: str, signature: str = "", *flags: bool) -> Meaning:
    """`flags` are its last operands, which the opcode implies."""

    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        implied = [(Fixed(constant(flag, 1)),) for flag in flags]
        return intrinsics.LOWERINGS[name](scope, call, [*operands, *implied])

    return Meaning(lower, signature)


def _of_floats(formula: Callable[..., Term]) -> Meaning:
    flagged = floats.arithmetic(lambda c, *x: fast_math.flagged(c, formula(c.floats, *x)))
    return Meaning(flagged, "f=fff")


def _regrouped(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    elements = tuple([x for operand in operands for x in operand])
    return vectors.regrouped(scope, elements, [leaf.bits for leaf in leaves(call.type)])


def _truncated_each(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return instructions.LOWERINGS["trunc"](scope, call, [tuple([x for (x,) in operands])])


def _bits(scope: IrScope, value: Elements, low: int, count: int) -> Elements:
    """Of a register, as one element."""
    each = width_of(value[0])
    sources = value[low // each : -(-(low + count) // each)]
    return scope.compute(vectors.field, (low % each, count), sources, [count])


def _offset(operand: Elements) -> int:
    assert isinstance(operand[0], Fixed)
    return opcodes.immediate(operand[0].limbs)


def _extract(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    low = _offset(operands[1])
    return tuple(_bits(scope, operands[0], low + x.offset, x.bits)[0] for x in leaves(call.type))


def _insert(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    old, new, start = operands[0], operands[1], _offset(operands[2])
    end, made = start + sum(map(width_of, new)), list[Element]()
    for _, bits, low in leaves(call.type):
        cuts = sorted({low, low + bits, *(x for x in (start, end) if low < x < low + bits)})
        parts = [
            _bits(scope, new, x - start, y - x) if start <= x < end else _bits(scope, old, x, y - x)
            for x, y in pairwise(cuts)
        ]
        made += scope.compute(vectors.field, (0, bits), [x for (x,) in parts], [bits])
    return tuple(made)


def _any_extended(c: Computation, bits: int, x: Limbs) -> Results:
    return [limbs.joined([x, c.any_bits(bits - size(x))])]


def _extended_within(c: Computation, x: Limbs, bits: Limbs) -> Results:
    return [resized(limbs.field(x, 0, opcodes.immediate(bits)), size(x), True)]


def _asserted(signed: bool, c: Computation, x: Limbs, bits: Limbs) -> Results:
    low = limbs.field(x, 0, opcodes.immediate(bits))
    c.poison_if(t.negate(limbs.equal(resized(low, size(x), signed), x)))
    return [x]


def _aligned(c: Computation, x: Limbs, align: Limbs) -> Results:
    c.poison_if(t.ne(t.and_(x[0], opcodes.immediate(align) - 1), 0))
    return [x]


def _with_carry(kind: str, c: Computation, a: Limbs, b: Limbs, carry: Limbs) -> Results:
    if size(a) == 32:
        step = isa.add_carry if kind == "add" else isa.sub_borrow
        word, out = step(a[0], b[0], limbs.truth(carry))
        return [(word,), limbs.of_truth(out)]
    join, bits = limbs.add if kind == "add" else limbs.sub, size(a)
    x, y, z = (resized(value, bits + 1) for value in (a, b, carry))
    total = join(join(x, y), z)
    return [limbs.field(total, 0, bits), limbs.field(total, bits, 1)]


def _high_product(signed: bool, c: Computation, a: Limbs, b: Limbs) -> Results:
    bits = size(a)
    return [limbs.field(limbs.mul(*(resized(x, 2 * bits, signed) for x in (a, b))), bits, bits)]


def _short_product(signed: bool, c: Computation, a: Limbs, b: Limbs) -> Results:
    return [limbs.of(isa.mul_wide(a[0], b[0], signed))]


def _wide_sum(opcode: str, c: Computation, a: Limbs, b: Limbs, addend: Limbs) -> Results:
    return opcodes.run(c, opcode, {"src0": a, "src1": b, "src2": addend}, [64, 1])


def _field(signed: bool, c: Computation, x: Limbs, offset: Limbs, width: Limbs) -> Results:
    """It may take the whole word, which the hardware's cannot."""
    low, count, bits = resized(offset, 32)[0], resized(width, 32)[0], t.const(size(x))
    c.poison_if(t.either(t.negate(t.ult(low, bits)), t.ult(t.sub(bits, low), count)))
    return [limbs.of(isa.field(limbs.word(x), low, count, signed))]


def _counted(count: Callable[[Term], Term], c: Computation, x: Limbs) -> Results:
    return [(count(limbs.word(x)),)]


def _in_own_width(meaning: Meaning) -> Meaning:
    """For a count, whose result may have another type than its operand."""

    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        count = meaning.lower(scope, replace(call, type=call.operands[0].type), operands)
        return instructions.LOWERINGS["zext"](scope, call, [count])

    return Meaning(lower)


def _both(first: str, second: str) -> Meaning:
    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        each = replace(call, type=call.operands[0].type)
        return tuple(
            x for y in (first, second) for x in _instruction(y).lower(scope, each, operands)
        )

    return Meaning(lower)


def _rotation(name: str) -> Meaning:
    lowering = intrinsics.LOWERINGS[name]
    return Meaning(lambda scope, call, x: lowering(scope, call, [x[0], *x]))


def _advanced(c: Computation, base: Limbs, offset: Limbs) -> Results:
    return pointers.stepped(c, (1,), base, offset)


def _median(low: Callable[..., Term], high: Callable[..., Term]) -> Meaning:
    def median(c: Computation, *values: Limbs) -> Results:
        a, b, other = map(limbs.word, values)
        return [limbs.of(high(low(a, b), low(high(a, b), other)))]

    return Meaning(elementwise(median))


def _ieee(kind: str) -> Meaning:
    def formula(c: Computation, a: Term, b: Term) -> Term:
        if not c.mode.ieee and c.target.generation < 12:
            raise Undecided(f"G_F{kind.upper()}NUM_IEEE outside IEEE mode is not modelled")
        return fast_math.flagged(c, getattr(c.floats, kind)(a, b))

    return Meaning(floats.arithmetic(formula), "f=ff")


def _in_any_lane(c: Computation, x: Limbs) -> Results:
    return opcodes.with_own_poison(
        c, [limbs.of_truth(t.any_lane(t.both(c.active(), limbs.truth(c.whole(0, x)))))]
    )


def _low_bits(c: Computation, bits: int, count: Limbs) -> Results:
    return [(t.and_(count[0], bits - 1), *constant(0, size(count))[1:])]


def _wrapping_shift(
    opcode: str, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    value, counts = operands
    if (bits := width_of(value[0])) in (32, 64):
        counts = tuple(scope.compute(_low_bits, (bits,), [x], [width_of(x)])[0] for x in counts)
    return _instruction(opcode).lower(scope, call, [value, counts])


def _first(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return operands[0]


_SAME_NAME = "add sub mul and or xor shl lshr ashr udiv sdiv urem srem trunc zext sext"
_SAME_NAME += " ptrtoint inttoptr freeze"
_FLOAT_INTRINSICS = {
    **{
        f"F{x.upper()}": x
        for x in ["copysign", "canonicalize", "sqrt", "sin", "cos", "floor", "ceil", "rint"]
    },
    **{f"F{x.upper()}": x for x in ["exp", "exp2", "exp10", "log", "log2", "log10", "nearbyint"]},
    **{
        f"F{x.upper()}{y.upper()}": x + y
        for x in ("min", "max")
        for y in ("num", "imum", "imumnum")
    },
    **{f"INTRINSIC_{x.upper()}": x for x in ("trunc", "round", "roundeven")},
    **{"FABS": "fabs", "FPOW": "pow", "FMA": "fma", "AMDGPU_FMED3": "amdgcn.fmed3"},
    "AMDGPU_RCP_IFLAG": "amdgcn.rcp",
}
_REGROUPING = ("BITCAST", "MERGE_VALUES", "UNMERGE_VALUES", "BUILD_VECTOR", "CONCAT_VECTORS")

MEANINGS: dict[str, Meaning] = {
    **{x.upper(): _instruction(x) for x in _SAME_NAME.split()},
    **{
        x.upper(): _instruction(x, "f=ff")
        for x in ["fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fpext", "fptrunc"]
    },
    **{f"FPTO{x.upper()}I": _instruction(f"fpto{x}i", "i=f") for x in "us"},
    **{f"FPTO{x.upper()}I_SAT": _intrinsic(f"fpto{x}i.sat", "i=f") for x in "us"},
    **{f"{x.upper()}ITOFP": _instruction(f"{x}itofp", "f=i") for x in "us"},
    **{name: _intrinsic(x, "f=fff") for name, x in _FLOAT_INTRINSICS.items()},
    **{
        x.upper(): _intrinsic(x)
        for x in ["umin", "umax", "smin", "smax", "fshl", "fshr", "bswap", "bitreverse"]
    },
    **{x.upper(): _intrinsic(x) for x in ("ptrmask", "ucmp", "scmp")},
    **{
        f"{x}{y}O".upper(): _intrinsic(f"{x}{y}.with.overflow", "ic=ii")
        for x in "us"
        for y in ("add", "sub", "mul")
    },
    **{
        f"{x}{y}SAT".upper(): _intrinsic(f"{x}{y}.sat") for x in "us" for y in ("add", "sub", "shl")
    },
    **{
        f"U{x.upper()}E": Meaning(elementwise(partial(_with_carry, x)), "ic=iic")
        for x in ("add", "sub")
    },
    **{f"{x}MULH": Meaning(elementwise(partial(_high_product, x == "S"))) for x in "US"},
    **{f"{x}BFX": Meaning(elementwise(partial(_field, x == "S"))) for x in "US"},
    **{f"{x}DIVREM".upper(): _both(f"{x}div", f"{x}rem") for x in "us"},
    **{f"ASSERT_{x}EXT": Meaning(elementwise(partial(_asserted, x == "S"))) for x in "ZS"},
    **{f"ROT{x.upper()}": _rotation(f"fsh{x}") for x in "lr"},
    **{x.upper(): _in_own_width(_intrinsic(x, "", False)) for x in ("ctlz", "cttz")},
    **{f"{x.upper()}_ZERO_UNDEF": _in_own_width(_intrinsic(x, "", True)) for x in ("ctlz", "cttz")},
    **{f"F{x.upper()}NUM_IEEE": _ieee(x) for x in ("min", "max")},
    **dict.fromkeys(_REGROUPING, Meaning(_regrouped)),
    **dict.fromkeys(
        ("CONSTANT", "FCONSTANT", "GLOBAL_VALUE", "CONSTANT_FOLD_BARRIER"), Meaning(_first)
    ),
    **dict.fromkeys(("COPY", "AMDGPU_COPY_VCC_SCC"), Meaning(_first, "c=c")),
    **{x.upper(): _intrinsic(x, "i=f") for x in ("lround", "llround")},
    **{f"INTRINSIC_{x.upper()}": _intrinsic(x, "i=f") for x in ("lrint", "llrint")},
    **{x.upper(): _intrinsic(x) for x in ("trap", "debugtrap")},
    **{
        f"VECREDUCE_{x.upper()}": _intrinsic(f"vector.reduce.{x}")
        for x in ("add", "mul", "and", "or", "xor", "umin", "umax", "smin", "smax")
    },
    **{
        f"VECREDUCE_{'SEQ_' * (x in ('fadd', 'fmul'))}{x.upper()}": _intrinsic(
            f"vector.reduce.{x}", "f=ff"
        )
        for x in ("fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum")
    },
    "CTPOP": _in_own_width(_intrinsic("ctpop")),
    "ABS": _intrinsic("abs", "", False),
    "ICMP": _instruction("icmp", "c=ii"),
    "FCMP": _instruction("fcmp", "c=ff"),
    "SELECT": _instruction("select", "i=cii"),
    "IS_FPCLASS": _intrinsic("is.fpclass", "c=fi"),
    "FLDEXP": _intrinsic("ldexp", "f=fi"),
    "FFREXP": _intrinsic("frexp", "fi=f"),
    "FMAD": _of_floats(lambda f, *x: f.mad(*x)),
    "ANYEXT": Meaning(with_width(_any_extended)),
    "SEXT_INREG": Meaning(elementwise(_extended_within)),
    "ASSERT_ALIGN": Meaning(elementwise(_aligned)),
    "PTR_ADD": Meaning(elementwise(_advanced)),
    "ADDRSPACE_CAST": _instruction("addrspacecast"),
    "READ_REGISTER": _intrinsic("read_register"),
    "BUILD_VECTOR_TRUNC": Meaning(_truncated_each),
    "EXTRACT_VECTOR_ELT": _instruction("extractelement"),
    "INSERT_VECTOR_ELT": _instruction("insertelement"),
    "SHUFFLE_VECTOR": _instruction("shufflevector"),
    "EXTRACT": Meaning(_extract),
    "INSERT": Meaning(_insert),
    "AMDGPU_CLAMP": _of_floats(lambda f, x: f.clamp(x)),
    "AMDGPU_FFBH_U32": Meaning(elementwise(partial(_counted, isa.leading_zeros))),
    "AMDGPU_FFBL_B32": Meaning(elementwise(partial(_counted, isa.trailing_zeros))),
    "AMDGPU_SMED3": _median(isa.smin, isa.smax),
    "AMDGPU_UMED3": _median(isa.umin, isa.umax),
    "AMDGPU_CVT_PK_I16_I32": _intrinsic("amdgcn.cvt.pk.i16"),
    "AMDGPU_READANYLANE": _intrinsic("amdgcn.readfirstlane"),
    "AMDGPU_COPY_SCC_VCC": Meaning(elementwise(_in_any_lane), "c=c"),
    "AMDGPU_WAVE_ADDRESS": Meaning(elementwise(lambda c, x: [(per_lane(x[0], c.wave_size),)])),
    **{
        f"AMDGPU_CVT_F32_UBYTE{n}": Meaning(
            amdgcn.as_opcode(f"V_CVT_F32_UBYTE{n}_e64", "src0", False)
        )
        for n in range(4)
    },
    **{
        f"AMDGPU_MAD_{x}64_{x}32": Meaning(
            elementwise(partial(_wide_sum, f"V_MAD_{x}64_{x}32_e64")), "ic="
        )
        for x in "UI"
    },
    **{
        f"AMDGPU_S_MUL_{x}64_{x}32": Meaning(elementwise(partial(_short_product, x == "I")))
        for x in "UI"
    },
}

# RegBankSelect counts on the hardware, which reads only the low bits of a count.
SHIFTS_IN_A_BANK: dict[str, Lowering] = {
    f"G_{x.upper()}": partial(_wrapping_shift, x) for x in ("shl", "lshr", "ashr")
}

# Of intrinsics, where not all operands are plain bits.
SIGNATURES = {
    **dict.fromkeys((f"amdgcn.{x}" for x in (*amdgcn.OF_FLOATS, "fdiv.fast")), "f=fff"),
    **{f"amdgcn.{x}": "f=fi" for x in ("ldexp", "trig.preop")},
    "amdgcn.cvt.off.f32.i4": "f=i",
    "amdgcn.div.fmas": "f=fffc",
    "amdgcn.frexp.exp": "i=f",
    "amdgcn.class": "c=fi",
    "amdgcn.fcmp": "i=ffi",
    "amdgcn.ballot": "i=c",
}
