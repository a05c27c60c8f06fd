"""Functions that observe nothing, where all that can be compared is what they compute."""

from __future__ import annotations

from verifier.program.effect import EXEC_CELLS, SCC
from verifier.program.program import Program
from verifier.prove.comparison import Comparison
from verifier.prove.liveness import uses_of
from verifier.prove.trace import Trace
from verifier.prove.undefined import plainly_undefined
from verifier.terms import Term
from verifier.terms.assuming import under

_MOST_CANDIDATES = 16


def observes_nothing(program: Program) -> bool:
    for steps in program.blocks.values():
        for step in steps:
            event = step.effect.event
            if step.effect.stores or (event is not None and not event.ends):
                return False
            if event is not None and any(_PLUMBING not in x.label for x in event.operands):
                return False
            if event is not None and step.effect.writes:
                return False
    return True


_PLUMBING = "the return address"


def _values(trace: Trace) -> tuple[dict[Term, Term], dict[Term, Term]]:
    """All that a run computes, and the part that nothing reads, each with its lanes."""
    every: dict[Term, Term] = {}
    unused: dict[Term, Term] = {}
    pending: dict[str, tuple[Term, Term]] = {}
    for step, outputs, guard in trace.computed or ():
        for cell in uses_of(step.effect).reads:
            pending.pop(cell, None)
        for write, value in zip(step.effect.writes, outputs, strict=False):
            value = under(value, guard)
            every.setdefault(value, guard)
            if write.cell in pending:
                unused.setdefault(*pending.pop(write.cell))
            if write.cell not in (SCC, *EXEC_CELLS) and not plainly_undefined(value):
                pending[write.cell] = (value, guard)
    return every, unused | dict(pending.values())


def values_correspond(before: Trace, after: Trace, comparison: Comparison) -> bool:
    """AFTER still computes each unused value of BEFORE, or computes no unused value of its own."""
    (ours, our_unused), (theirs, their_unused) = _values(before), _values(after)
    refines = comparison.equality.refines
    our_own = [x for x in reversed(ours) if x not in theirs][:_MOST_CANDIDATES]
    their_own = [x for x in reversed(theirs) if x not in ours][:_MOST_CANDIDATES]
    return all(
        y in ours or any(refines(x, y, care) for x in our_own) for y, care in their_unused.items()
    ) or all(
        x in theirs or any(refines(x, y, care) for y in their_own) for x, care in our_unused.items()
    )
