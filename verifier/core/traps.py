"""Undefined behaviour: AFTER may have it only in a wave in which BEFORE is sure to."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from verifier.core.kernel import Kernel
from verifier.core.trace import Trap, UnprovedPremise
from verifier.terms import FALSE, Term, any_lane, either, logic, some, without
from verifier.terms.assuming import possible
from verifier.terms.node import VARYING


def check_traps(
    before: Sequence[Trap],
    after: Sequence[Trap],
    sure: Callable[[Trap, Trap], bool],
    kernel: Kernel,
) -> None:
    """`sure` says whether BEFORE must get as far as its trap, once AFTER is at its own."""
    by_atom: dict[Term | None, list[Trap]] = {}
    for trap in before:
        for atom in logic.support(trap.violated) or (None,):
            by_atom.setdefault(atom, []).append(trap)
    same = {x.when: x for x in reversed(before)}
    for trap in after:
        if trap.when in same and sure(same[trap.when], trap):
            continue
        atoms = (*reversed(logic.atoms(trap.violated)), None)
        sharing = dict.fromkeys(x for atom in atoms for x in by_atom.get(atom, ()))
        rest = _unexcused(trap.when, [x for x in sharing if sure(x, trap)])
        if rest is FALSE:
            continue
        others = some(x.when for x in before if x not in sharing and sure(x, trap))
        open_to_it = without(trap.lanes, either(others, without(trap.when, rest)))
        if not kernel.holds(FALSE, trap.violated, open_to_it):
            what = f"not shown that {trap.step.instruction.opcode} is free of poison and defined"
            raise UnprovedPremise(what, trap.step, (FALSE, trap.violated, open_to_it))


def _unexcused(when: Term, traps: Sequence[Trap]) -> Term:
    """What is left of a condition. One lane's undefined behaviour is the whole wave's."""
    for other in traps:
        when = without(when, other.when)
        if not other.violated.flags & VARYING:
            when = without(when, any_lane(other.when))
        if not possible(when):
            return FALSE
    return when
