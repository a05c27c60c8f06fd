"""Intrinsics that look across lanes. A value that is wider than a word moves word by word."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import IrInstruction, Verbatim
from verifier.isa.vector import reductions
from verifier.isa.vector.sources import OP_SEL_0
from verifier.lift.ir import floats, integers, limbs, opcodes, vectors
from verifier.lift.ir.emitter import Computation, Operator
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.opcodes import immediate
from verifier.lift.ir.scope import IrScope, Lowering, elementwise
from verifier.lift.ir.values import Elements, Fixed, leaves, width_of
from verifier.terms import Term, strict

Results = Sequence[Limbs]
Mover = Callable[..., Term]  # of a `Computation`, a word of each moved operand, and the others

# LLVM's numbers for the predicates of a compare.
INTEGER_PREDICATES = dict(
    enumerate(["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"], 32)
)
FLOAT_PREDICATES = dict(enumerate(floats.PREDICATES))
_EXEC_HALVES = {"exec": (0, 64), "exec_lo": (0, 32), "exec_hi": (32, 32)}


def _votes(c: Computation, low: int, bits: int, condition: Limbs) -> Results:
    """A lane's poison spoils its own bit."""
    vote = t.both(c.active(), strict.joined(limbs.truth(condition), c.poisons[0]))
    words = [t.ballot(vote, half) for half in range(c.wave_size // 32)]
    c.each_poison = [t.FALSE]
    return [limbs.field(limbs.resized(tuple(words), 64), low, bits)]


def _ballot(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    bits = leaves(call.type)[0].bits
    return scope.compute(_votes, (0, bits), operands[0], [bits])


def _compare(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    real = floats.format_of(call.operands[0].type)
    names, code = FLOAT_PREDICATES if real else INTEGER_PREDICATES, operands[2][0]
    predicate = names.get(immediate(code.limbs)) if isinstance(code, Fixed) else None
    if predicate is None:
        raise Undecided("a compare of all lanes has no valid predicate")
    compare: Operator = floats.compare if real else integers.compare
    settings = (predicate, real) if real else (predicate,)
    return _ballot(
        scope, call, [scope.compute(compare, settings, [*operands[0], *operands[1]], [1])]
    )


def _read_register(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    named = call.operands[0]
    text = scope.metadata_text(named.text) if isinstance(named, Verbatim) else ""
    low, bits = next((x for name, x in _EXEC_HALVES.items() if f'"{name}"' in text), (0, 0))
    if bits != leaves(call.type)[0].bits:
        raise Undecided(f"a read of the register {text} is not modelled")
    return scope.compute(_votes, (low, bits), [Fixed(limbs.constant(1, 1))], [bits])


def _own_bit(c: Computation, mask: Limbs) -> Results:
    first = t.first_lane(c.active())
    return [limbs.of_truth(t.mask_bit(*(t.at(word, first) for word in mask)))]


def _moved(c: Computation, mover: Mover, count: int, *operands: Limbs) -> Results:
    bits = limbs.size(operands[0])
    whole = [c.whole(*x) for x in enumerate(operands)]
    padded = [limbs.resized(x, 32 * len(x)) for x in whole[:count]]
    words = [mover(c, *moved, *whole[count:]) for moved in zip(*padded, strict=True)]
    return opcodes.with_own_poison(c, [limbs.field(tuple(words), 0, bits)])


def _by_word(mover: Mover, moved: tuple[int, ...] = (0,)) -> Lowering:
    """`moved` are the operands that have the result's type."""

    def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
        widths = [width_of(x) for x in operands[0]]
        words = limbs.widths(sum(widths))
        values = [vectors.regrouped(scope, operands[n], words) for n in moved]
        rest = [x[0] for n, x in enumerate(operands) if n not in moved]
        made = [
            scope.compute(_moved, (mover, len(moved)), [*parts, *rest], [bits])[0]
            for bits, *parts in zip(words, *values, strict=True)
        ]
        return vectors.regrouped(scope, tuple(made), widths)

    return lower


def _first(c: Computation, x: Term) -> Term:
    return t.at(x, t.first_lane(c.active()))


def _as(opcode: str, c: Computation, **given: Limbs | int) -> Term:
    return opcodes.run(c, opcode, given, [32])[0][0]


def _scalar(c: Computation, x: Limbs) -> Limbs:
    """An operand that must be uniform. A lane in which it is not gets no defined result."""
    first = tuple([_first(c, word) for word in x])
    for own, shared in zip(x, first, strict=True):
        c.poison_if(t.ne(strict.frozen(own), strict.frozen(shared)))
    return first


def _read_lane(c: Computation, x: Term, lane: Limbs) -> Term:
    return _as("V_READLANE_B32", c, src0=(x,), src1=_scalar(c, lane))


def _write_lane(c: Computation, x: Term, old: Term, lane: Limbs) -> Term:
    value, number = _scalar(c, (x, lane[0]))
    return t.set_lane(old, t.and_(number, c.wave_size - 1), value)


def _dpp(c: Computation, old: Term, x: Term, *controls: Limbs) -> Term:
    names = ("dpp_ctrl", "row_mask", "bank_mask", "bound_ctrl")
    return _as("V_MOV_B32_dpp", c, old=(old,), src0=(x,), **dict(zip(names, controls, strict=True)))


def _permute(opcode: str, c: Computation, old: Term, x: Term, *controls: Limbs) -> Term:
    *selects, inactive, zero_fill = controls
    if "VAR" not in opcode:
        selects = [_scalar(c, each) for each in selects]
    return _as(
        opcode,
        c,
        vdst_in=(old,),
        src0=(x,),
        **{f"src{n}": x for n, x in enumerate(selects, 1)},
        src0_modifiers=OP_SEL_0 * immediate(inactive),
        src1_modifiers=OP_SEL_0 * immediate(zero_fill),
    )


def _swap_halves(c: Computation, x: Term) -> Term:
    if c.wave_size != 64:
        raise Undecided("permlane64 in a wave of 32 is not modelled")
    return _as("V_PERMLANE64_B32", c, src0=(x,))


def _reduced(c: Computation, kind: str, x: Limbs, strategy: Limbs) -> Results:
    if limbs.size(x) not in (32, 64):
        raise Undecided(f"a reduction of {limbs.size(x)} bits is not modelled")
    total = reductions.total(kind, c.wave_size, c.active(), c.whole(0, x))
    return opcodes.with_own_poison(c, [total])


def _dpp8(c: Computation, x: Term, pattern: Limbs) -> Term:
    return _as("V_MOV_B32_dpp8_gfx10", c, old=(x,), src0=(x,), dpp8=pattern)


def _shuffled(c: Computation, x: Term, lane: Limbs) -> Term:
    """What a lane that is off or is not there gives is not stated."""
    there = t.both(t.ult(lane[0], c.wave_size), t.at(c.active(), t.and_(lane[0], c.wave_size - 1)))
    c.poison_if(t.negate(strict.frozen(there)))
    return t.at(t.ite(c.active(), x, t.const(0)), t.and_(lane[0], c.wave_size - 1))


INTRINSICS: dict[str, Lowering] = {
    "read_register": _read_register,
    "amdgcn.ballot": _ballot,
    "amdgcn.icmp": _compare,
    "amdgcn.fcmp": _compare,
    "amdgcn.inverse.ballot": lambda scope, call, x: scope.compute(_own_bit, (), x[0], [1]),
    "amdgcn.readfirstlane": _by_word(_first),
    "amdgcn.readlane": _by_word(_read_lane),
    "amdgcn.writelane": _by_word(_write_lane, (0, 2)),
    "amdgcn.update.dpp": _by_word(_dpp, (0, 1)),
    "amdgcn.mov.dpp": _by_word(lambda c, x, *controls: _dpp(c, x, x, *controls)),
    "amdgcn.mov.dpp8": _by_word(_dpp8),
    "amdgcn.wave.shuffle": _by_word(_shuffled),
    **{f"amdgcn.wave.reduce.{x}": elementwise(_reduced, x) for x in reductions.KINDS},
    "amdgcn.permlane64": _by_word(_swap_halves),
    **{
        f"amdgcn.permlane{x}16{y}": _by_word(
            partial(_permute, f"V_PERMLANE{x}16{y}_B32".upper().replace(".", "_") + "_e64"), (0, 1)
        )
        for x in ("", "x")
        for y in ("", ".var")
    },
}
