"""Intrinsics that are one opcode, with its operands in some order.

Each table gives an opcode and the names of the operands that the arguments are, in their order.
`{}` in an opcode stands for the bits of the first argument's elements. An operand `name*n` is a
constant condition, which sets the bit `n` of that immediate.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IrInstruction
from verifier.isa.floats import is_nan, magnitude, neg
from verifier.lift.ir import fast_math, floats, limbs, opcodes
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, Fixed, leaves, width_of
from verifier.mir.model import MemOperand
from verifier.terms import Term, ops

Results = Sequence[Limbs]

_ONE, _TWO, _THREE = "src0", "src0 src1", "src0 src1 src2"
OF_FLOATS = {
    **{x: (f"V_{x.upper()}_F{{}}_e64", _ONE) for x in ("rcp", "rsq", "sqrt", "sin", "cos", "log")},
    **{x: (f"V_{x.upper()}_F{{}}_e64", _ONE) for x in ("fract", "tanh")},
    **{f"cube{x}": (f"V_CUBE{x.upper()}_F32_e64", _THREE) for x in ("id", "ma", "sc", "tc")},
    "exp2": ("V_EXP_F{}_e64", _ONE),
    "frexp.mant": ("V_FREXP_MANT_F{}_e64", _ONE),
    "ldexp": ("V_LDEXP_F{}_e64", _TWO),
    "fmul.legacy": ("V_MUL_LEGACY_F32_e64", _TWO),
    "fma.legacy": ("V_FMA_LEGACY_F32_e64", _THREE),
    "fmad.ftz": ("V_MAD_F{}_e64", _THREE),
    "fmed3": ("V_MED3_F{}_e64", _THREE),
    "div.fixup": ("V_DIV_FIXUP_F{}_e64", _THREE),
    "div.fmas": ("V_DIV_FMAS_F{}_e64", f"{_THREE} $vcc_lo"),
    "trig.preop": ("V_TRIG_PREOP_F64_e64", _TWO),
    "cvt.off.f32.i4": ("V_CVT_OFF_F32_I4_e64", _ONE),
}
_DOT = "src0 src1 src2 clamp"
SIGNED_SOURCES = "src0_modifiers*1 src0 src1_modifiers*1 src1"  # `neg` says that one is signed
SECOND_HALVES = {f"src{n}_modifiers": 8 for n in range(3)}  # op_sel_hi, which selection sets
_LANE_WISE = {
    **{f"{x}bfe": (f"V_BFE_{y}32_e64", _THREE) for x, y in ("uU", "sI")},
    **{f"mulhi.{x}24": (f"V_MUL_HI_{y}32_{y}24_e64", _TWO) for x, y in ("uU", "iI")},
    **{f"mbcnt.{x}": (f"V_MBCNT_{x.upper()}_U32_B32_e64", _TWO) for x in ("lo", "hi")},
    **{
        x: (f"V_{x.upper().replace('.', '_')}_e64", _THREE)
        for x in ("sad.u8", "sad.hi.u8", "sad.u16", "msad.u8")
    },
    **{f"cvt.pknorm.{x}16": (f"V_CVT_PKNORM_{x.upper()}16_F32_e64", _TWO) for x in "iu"},
    **{f"cvt.pk.{x}16": (f"V_CVT_PK_{y}16_{y}32_e64", _TWO) for x, y in ("uU", "iI")},
    **{
        f"{x}dot{n}": (f"V_DOT{n}_{y}32_{y}{32 // n}", _DOT)
        for x, y in ("uU", "sI")
        for n in (2, 4, 8)
    },
    **{f"sudot{n}": (f"V_DOT{n}_I32_IU{32 // n}", f"{SIGNED_SOURCES} src2 clamp") for n in (4, 8)},
    "fdot2": ("V_DOT2_F32_F16", _DOT),
    "fdot2.f32.bf16": ("V_DOT2_F32_BF16", _DOT),
    **{
        f"dot4.f32.{x}.{y}": (f"V_DOT4_F32_{x}_{y}".upper(), _THREE)
        for x in ("fp8", "bf8")
        for y in ("fp8", "bf8")
    },
    **{
        x: (f"V_{x.upper().replace('.', '_')}_e64", _THREE)
        for x in ("qsad.pk.u16.u8", "mqsad.pk.u16.u8", "mqsad.u32.u8")
    },
    **{
        f"cvt.pk.{x}.f32": (f"V_CVT_PK_{x.upper()}_F32_e64", f"{_TWO} vdst_in src0_modifiers*8")
        for x in ("fp8", "bf8")
    },
    "lerp": ("V_LERP_U8_e64", _THREE),
    "perm": ("V_PERM_B32_e64", _THREE),
    "alignbyte": ("V_ALIGNBYTE_B32_e64", _THREE),
    "bitop3": ("V_BITOP3_B{}_e64", f"{_THREE} bitop3"),
    "sffbh": ("V_FFBH_I32_e64", _ONE),
    "cvt.pkrtz": ("V_CVT_PKRTZ_F16_F32_e64", _TWO),
    "cvt.pk.u8.f32": ("V_CVT_PK_U8_F32_e64", _THREE),
    "prng.b32": ("V_PRNG_B32_e64", _ONE),
    "s.wqm": ("S_WQM_B{}", _ONE),
    "s.quadmask": ("S_QUADMASK_B{}", _ONE),
    "s.bitreplicate": ("S_BITREPLICATE_B64_B32", _ONE),
}
# These have effects, or read other lanes.
_OF_THE_WAVE = {
    "ds.bpermute": ("DS_BPERMUTE_B32", "addr data0"),
    "ds.permute": ("DS_PERMUTE_B32", "addr data0"),
    "ds.swizzle": ("DS_SWIZZLE_B32", "addr offset"),
    **{
        f"permlane{n}.swap": (f"V_PERMLANE{n}_SWAP_B32_e64", "vdst_in src0 fi bound_ctrl")
        for n in (16, 32)
    },
    "interp.p1": ("V_INTERP_P1_F32", "1 3 2 $m0"),
    "interp.p2": ("V_INTERP_P2_F32", "1 2 4 3 $m0"),
    "interp.mov": ("V_INTERP_MOV_F32", "1 3 2 $m0"),
    "wave.barrier": ("WAVE_BARRIER", ""),
    "s.barrier": ("S_BARRIER", ""),
    "s.barrier.signal": ("S_BARRIER_SIGNAL_IMM", "0"),
    "s.barrier.wait": ("S_BARRIER_WAIT", "0"),
    "s.sendmsg": ("S_SENDMSG", "0 $m0"),
    "s.sendmsghalt": ("S_SENDMSGHALT", "0 $m0"),
    "ds.gws.barrier": ("DS_GWS_BARRIER", "data0 $m0"),
    "s.getreg": ("S_GETREG_B32", "1"),
    "s.memtime": ("S_MEMTIME", ""),
    "s.memrealtime": ("S_MEMREALTIME", ""),
    **{
        f"s.{x}": (f"S_{x.upper()}", "0")
        for x in ("sleep", "setprio", "sethalt", "incperflevel", "decperflevel")
    },
}
_OVERLOADED = ("ubfe", "sbfe", "bitop3", "sffbh", "s.wqm", "s.quadmask")
NOT_OVERLOADED = frozenset(f"amdgcn.{x}" for x in _LANE_WISE if x not in _OVERLOADED)
_GWS = MemOperand(True, False, 4, base='custom "GWSResource"', align=4)


class _Application(NamedTuple):
    opcode: str
    operands: tuple[tuple[str | int, int], ...]  # each with the number of its elements
    results: tuple[int, ...]  # the bits of each element
    across: bool
    fixed: tuple[tuple[str, int], ...] = ()


def _applied(c: Computation, use: _Application, *elements: Limbs) -> Results:
    values = (c.whole(*x) for x in enumerate(elements)) if use.across else iter(elements)
    given: dict[str | int, Limbs | int] = dict(use.fixed)
    given |= {name: limbs.joined(islice(values, count)) for name, count in use.operands}
    for key, value in list(given.items()):
        name, scaled, factor = str(key).partition("*")
        if scaled and not isinstance(value, int):
            given[name] = dict(use.fixed).get(name, 0) | (opcodes.immediate(value) & 1) * int(
                factor
            )
    opcode = c.target.opcode(use.opcode)
    several = opcode is not None and opcode.defs == len(use.results) > 1
    sizes = use.results if several or not use.results else [sum(use.results)]
    made = limbs.joined(opcodes.run(c, use.opcode, given, sizes))
    starts = (sum(use.results[:n]) for n in range(len(use.results)))
    results = [limbs.field(made, *span) for span in zip(starts, use.results, strict=True)]
    return opcodes.with_own_poison(c, results) if use.across else results


def as_opcode(opcode: str, names: str, across: bool = True, **fixed: int) -> Lowering:
    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        name = opcode.format(width_of(operands[0][0])) if "{}" in opcode else opcode
        keys = [int(x) if x.isdecimal() else x for x in names.split()]
        if len(operands) > len(keys):
            raise Undecided(f"{name} has no place for an operand of its intrinsic")
        widths = tuple([leaf.bits for leaf in leaves(call.type)])
        settings = dict(fixed)
        if "DOT" in name and not name.endswith("_e64"):
            settings |= SECOND_HALVES
        counts = tuple(zip(keys, map(len, operands), strict=False))
        use = _Application(name, counts, widths, across, tuple(settings.items()))
        claims = (_GWS,) if "GWS" in name else ()
        return scope.compute(_applied, (use,), [x for y in operands for x in y], widths, claims)

    return lower


def _of_floats(opcode: str, names: str) -> Lowering:
    def formula(c: Computation, *words: Term) -> Term:
        width = words[0].width
        given: opcodes.Given = dict(zip(names.split(), map(limbs.of, words), strict=True))
        return fast_math.flagged(
            c, limbs.word(opcodes.run(c, opcode.format(width), given, [width])[0])
        )

    return floats.arithmetic(formula)


def _reciprocal(c: Computation, x: Term) -> Term:
    """LLVM folds that of a constant."""
    f = c.floats

    def ways(y: Term) -> list[Term]:
        import numpy as np

        rough = f.approximate("rcp", y)
        assert rough.operation.evaluate is not None
        with np.errstate(all="ignore"):
            nearest = rough.operation.evaluate(np.array([y.value], np.uint64))
        return [rough, t.const(int(nearest[0]), y.width)]

    if x.op is ops.CONST and is_nan(x) is t.FALSE:
        return fast_math.flagged(c, fast_math.left_open(floats.named(c, "rcp"), ways, x))
    return fast_math.flagged(c, f.approximate("rcp", x))


def _export(compressed: bool) -> Lowering:
    names = "tgt en src0 src1 vm" if compressed else "tgt en src0 src1 src2 src3 vm"

    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        *given, (done,), valid = operands
        last = isinstance(done, Fixed) and opcodes.immediate(done.limbs)
        export = as_opcode("EXP_DONE" if last else "EXP", names, True, compr=compressed)
        return export(scope, call, [*given, valid])

    return lower


def _trap(
    number: int, scope: IrScope, call: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    """gfx8 hands the handler its queue, and gfx11 ends the wave by itself."""
    handled = "amdhsa" in scope.function.module.triple and scope.target.generation not in (8, 11)
    if scope.around.selecting and not handled:
        raise Undecided("a trap is not modelled for this target")
    return scope.compute(_with_immediate, ("S_TRAP", number), [])


def _median(c: Computation, *words: Term) -> Term:
    """A signalling NaN may be taken for a quiet one.

    It commutes with negation among numbers, unless zeros of both signs may meet.
    """
    f, of_numbers, any_zero = c.floats, "nnan" in c.flags, "nsz" in c.flags

    def ways(*given: Term) -> list[Term]:
        quiet = (x if x.op is ops.CONST else f.max(x, x) for x in given)
        zeros = sum(t.eq(magnitude(x), 0) is not t.FALSE for x in given)
        commutes = of_numbers and (any_zero or zeros < 2)
        mirrored = [neg(f.median(*map(neg, given)))] if commutes else []
        return [f.median(*given), f.median(*quiet), *mirrored]

    name = floats.named(c, "fmed3" + " of numbers" * of_numbers + " under nsz" * any_zero)
    return fast_math.flagged(c, fast_math.left_open(name, ways, *words))


def _product24(signed: bool) -> Lowering:
    def product(c: Computation, bits: int, *factors: Limbs) -> Results:
        a, b = (limbs.resized(limbs.field(x, 0, 24), bits, signed) for x in factors)
        return [limbs.mul(a, b)]

    return lambda scope, call, operands: scope.each(
        call, product, (leaves(call.type)[0].bits,), operands
    )


def _scaled(c: Computation, above: Limbs, below: Limbs, of_above: Limbs) -> Results:
    chosen = limbs.word(above if opcodes.immediate(of_above) else below)
    value, scaled = c.floats.div_scale(chosen, limbs.word(below), limbs.word(above))
    return [limbs.of(value), limbs.of_truth(scaled)]


def _barrier(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    """A workgroup of one wave has nothing to wait for. From gfx12 on a barrier has two halves."""
    if scope.around.one_wave:
        return as_opcode(*_OF_THE_WAVE["wave.barrier"])(scope, call, ())
    if scope.target.generation < 12:
        return as_opcode(*_OF_THE_WAVE["s.barrier"])(scope, call, ())
    for opcode in ("S_BARRIER_SIGNAL_IMM", "S_BARRIER_WAIT"):
        scope.compute(_with_immediate, (opcode, -1), [])
    return ()


def _with_immediate(c: Computation, opcode: str, number: int) -> Results:
    return opcodes.run(c, opcode, {0: number})


INTRINSICS: dict[str, Lowering] = {
    f"amdgcn.{name}": lowering
    for name, lowering in {
        **{name: _of_floats(*row) for name, row in OF_FLOATS.items()},
        **{name: as_opcode(*row, across=False) for name, row in _LANE_WISE.items()},
        **{name: as_opcode(*row) for name, row in _OF_THE_WAVE.items()},
        **{f"mul.{sign}24": _product24(sign == "i") for sign in "ui"},
        "rcp": floats.arithmetic(_reciprocal),
        "exp": _export(False),
        "exp.compr": _export(True),
        "fmed3": floats.arithmetic(_median),
        "frexp.exp": floats.arithmetic(lambda c, x: c.floats.exponent(x, min(x.width, 32))),
        "class": floats.INTRINSICS["is.fpclass"],
        "div.scale": lambda scope, call, operands: scope.each(call, _scaled, (), operands),
        "s.barrier": _barrier,
    }.items()
}
TRAPS: dict[str, Lowering] = {"trap": partial(_trap, 2), "debugtrap": partial(_trap, 3)}
