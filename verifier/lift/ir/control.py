"""The steps that move lanes from block to block, and LLVM's own intrinsics for that.

Each lane takes its own way. The masks of `llvm.amdgcn.if` and its kin are read lane by lane too,
and `!amdgpu.uniform` is ignored: so no claim of uniformity is trusted.
"""

from __future__ import annotations

from collections.abc import Sequence

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import GlobalRef, IrBody, IrInstruction, LocalRef
from verifier.lift.ir import limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs, of_truth, truth
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Element, Elements, Fixed, Held, Unset, width_of
from verifier.program.effect import Effect
from verifier.terms import TRUE

Results = Sequence[Limbs]
Way = tuple[Held, bool, tuple[int, ...]]  # a mask, whether it is added to, and the edges to it

_TAKE_A_MASK = tuple(f"@llvm.amdgcn.{x}." for x in ("else", "if.break", "loop", "end.cf"))


def _set(c: Computation, mask: Held, to_active: bool) -> Results:
    c.set_mask(mask, c.active() if to_active else t.FALSE)
    return []


def set_mask(scope: IrScope, mask: Held, to_active: bool) -> None:
    scope.compute(_set, (mask, to_active), [])


def _enter(c: Computation, mask: Held, target: int | None, if_any: bool) -> Results:
    lanes = c.lanes_in(mask)
    c.set_exec(lanes)
    if target is not None:
        c.jump = (t.any_lane(lanes) if if_any else t.negate(t.any_lane(lanes)), target)
    return []


def enter(scope: IrScope, mask: Held, target: int | None = None, if_any: bool = False) -> None:
    """Go on with these lanes, or jump if there are none. With `if_any`, jump if there are some."""
    scope.compute(_enter, (mask, target, if_any), [])


def jump(scope: IrScope, target: int) -> None:
    scope.add(Effect(jump=(TRUE, target)))


def _branch(c: Computation, ways: tuple[Way, ...], *values: Limbs) -> Results:
    """Of a condition, or of a key and its cases."""
    c.trap_if(t.some(c.poisons))
    taken = [TRUE]
    if len(values) == 1 and limbs.size(values[0]) == 1:
        taken = [truth(values[0]), t.negate(truth(values[0]))]
    elif values:
        cases = [limbs.equal(values[0], case) for case in values[1:]]
        taken = [t.negate(t.some(cases)), *cases]
    for mask, adds, edges in ways:
        lanes = t.both(c.active(), t.some(taken[edge] for edge in edges))
        c.set_mask(mask, t.either(lanes, c.lanes_in(mask)) if adds else lanes)
    return []


def branch(scope: IrScope, ways: Sequence[Way], operands: Sequence[Element]) -> None:
    """A branch on `undef` is undefined, as one on poison is."""
    if any(isinstance(x, Unset) for x in operands):
        unreachable(scope)
    if ways or operands:
        scope.compute(_branch, (tuple(ways),), operands)


def _trap(c: Computation) -> Results:
    c.trap_if(TRUE)
    return []


def unreachable(scope: IrScope) -> None:
    scope.compute(_trap, (), [])


def mask_phis(body: IrBody) -> set[str]:
    """The phis that carry a mask to one of LLVM's control-flow intrinsics."""
    phis = {x.name: x for x in body.instructions() if x.opcode == "phi"}
    pending = [
        x.operands[-1]
        for x in body.instructions()
        if isinstance(x.callee, GlobalRef) and f"{x.callee.name}.".startswith(_TAKE_A_MASK)
    ]
    found: set[str] = set()
    for operand in pending:
        if isinstance(operand, LocalRef) and operand.name in phis and operand.name not in found:
            found.add(operand.name)
            pending += phis[operand.name].operands
    return found


def as_bit(mask: Element) -> Element:
    if isinstance(mask, Unset):
        return Unset(1)
    if isinstance(mask, Fixed) and limbs.number(mask.limbs) == 0:
        return Fixed(limbs.constant(0, 1), mask.poison)
    if width_of(mask) != 1:
        raise Undecided("a control-flow intrinsic is given a mask that none of them made")
    return mask


def _split(c: Computation, taken: Limbs) -> Results:
    return [taken, of_truth(t.negate(truth(taken)))]


def _either(c: Computation, leaves: Limbs, left: Limbs) -> Results:
    """The loop is about to branch on it, so poison is undefined behaviour here already."""
    c.trap_if(t.some(c.poisons))
    c.each_poison = [t.FALSE]
    return [of_truth(t.either(truth(leaves), truth(left)))]


def _if(scope: IrScope, _: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return scope.compute(_split, (), [as_bit(operands[0][0])], [1, 1])


def _if_break(scope: IrScope, _: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return scope.compute(_either, (), [as_bit(x[0]) for x in operands], [1])


INTRINSICS: dict[str, Lowering] = {
    "amdgcn.if": _if,
    "amdgcn.else": _if,
    "amdgcn.if.break": _if_break,
    "amdgcn.loop": lambda scope, call, operands: (as_bit(operands[0][0]),),
    "amdgcn.end.cf": lambda scope, call, operands: (),
}
