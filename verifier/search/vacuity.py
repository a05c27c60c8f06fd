"""Proofs that hold for want of anything to observe."""

from __future__ import annotations

from typing import NamedTuple

from verifier.core.kernel import FREE
from verifier.core.proof import Proof
from verifier.core.run import Trace
from verifier.core.summary import READING
from verifier.core.undefined import plainly_undefined, undefined_bits
from verifier.program.location import EXEC, SCC, Location
from verifier.program.program import Program
from verifier.search.equality import EqualityTactic
from verifier.terms import Term
from verifier.terms.assuming import under
from verifier.terms.rebuild import unflagged

_MOST_CANDIDATES = 16
_PLUMBING = ("the return address", "the high word of the return address", "MODE")


class Vacuity(NamedTuple):
    why: str
    values_differ: bool = False  # the values that nothing uses do not correspond


def vacuity(
    proof: Proof, before: Trace, after: Trace, silent: bool, tactic: EqualityTactic
) -> Vacuity | None:
    if silent and not proof.pair.establishes:
        if _values_correspond(before, after, tactic):
            return Vacuity("the function observes nothing; its unused values correspond")
        return Vacuity("the function observes nothing", True)
    # Was an IMPLICIT_DEF that both keep, a test's "some input", taken as undefined?
    chosen = proof.chosen if before.program.undefined_inputs else ()
    names = (x.label for term in chosen for x in undefined_bits(term))
    if any(isinstance(name, tuple) and name[0] in after.undefined for name in names):
        return Vacuity("what BEFORE observes is undefined")
    return None


def observes_nothing(program: Program) -> bool:
    for steps in program.blocks.values():
        for step in steps:
            event = step.effect.event
            if step.effect.stores or (event is not None and not event.ends):
                return False
            if event is not None and any(x.label not in _PLUMBING for x in event.operands):
                return False
            if event is not None and step.effect.writes:
                return False
    return True


def _values(trace: Trace) -> tuple[dict[Term, Term], dict[Term, Term]]:
    """All that a run computes, and the part that nothing reads, each with its lanes."""
    every: dict[Term, Term] = {}
    unused: dict[Term, Term] = {}
    pending: dict[Location, tuple[Term, Term]] = {}
    for step, outputs, guard in trace.computed:
        for location in (x for y in step.effect.reads if y.mode in READING for x in y.locations):
            pending.pop(location, None)
        for write, value in zip(step.effect.writes, outputs, strict=False):
            value = unflagged(under(value, guard))
            every.setdefault(value, guard)
            if write.location in pending:
                unused.setdefault(*pending.pop(write.location))
            if write.location not in (SCC, *EXEC) and not plainly_undefined(value):
                pending[write.location] = (value, guard)
    return every, unused | dict(pending.values())


def _values_correspond(before: Trace, after: Trace, tactic: EqualityTactic) -> bool:
    """AFTER still computes each unused value of BEFORE, or computes no unused value of its own."""
    (ours, our_unused), (theirs, their_unused) = _values(before), _values(after)
    our_own = [x for x in reversed(ours) if x not in theirs][:_MOST_CANDIDATES]
    their_own = [x for x in reversed(theirs) if x not in ours][:_MOST_CANDIDATES]

    def refines(a: Term, b: Term, lanes: Term) -> bool:
        return tactic.holds(a, b, lanes, FREE, solving=True)

    return all(
        y in ours or any(refines(x, y, lanes) for x in our_own) for y, lanes in their_unused.items()
    ) or all(
        x in theirs or any(refines(x, y, lanes) for y in their_own)
        for x, lanes in our_unused.items()
    )
