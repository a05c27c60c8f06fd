"""AFTER's accesses must reach the places that they name, given that BEFORE's do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from verifier import terms as t
from verifier.core.session import Session
from verifier.core.trace import MemoryAccess, TraceEvent, UnprovedPremise
from verifier.program.effect import Space
from verifier.program.program import Step
from verifier.terms import TRUE, Term
from verifier.terms.arithmetic import split_offset
from verifier.terms.assuming import implies


class Validity:
    def __init__(self, session: Session) -> None:
        self.pair, self.kernel = session.pair, session.kernel

    def of_event(self, ours: TraceEvent, theirs: TraceEvent, when: Term) -> None:
        if theirs.valid is not TRUE and theirs.valid is not ours.valid:
            lanes = t.both(when, theirs.active)
            if not self.kernel.holds(ours.valid, theirs.valid, lanes):
                self._require(theirs.valid, t.both(lanes, ours.valid), theirs.step)

    def of_access(self, access: MemoryAccess, near: Sequence[MemoryAccess]) -> None:
        """`near` are BEFORE's accesses off the same base that it is sure to get as far as."""
        if any(x.valid is access.valid and implies(access.when, x.when) for x in near):
            return
        same = [x for x in near if x.place.offset == access.place.offset]
        promised = [t.either(t.negate(x.when), t.both(x.valid, _is_aligned(x))) for x in same]
        if access.place.space is not Space.SCRATCH:
            promised += [x.valid for x in near if implies(access.when, x.when)]
        self._require(access.valid, t.both(access.when, t.every(promised)), access.step)

    @cached_property
    def _stack_is_low(self) -> Term:
        """The frame lies far below 2^31, as all of a lane's scratch does."""
        stacks = self.pair.before.stack, self.pair.after.stack
        starts = [x.floor for x in stacks if x.floor is not None]
        starts += [extent.address for x in stacks for extent in x.objects]
        bases = dict.fromkeys(split_offset(x)[0] for x in starts)
        return t.every(t.both(t.negate(t.slt(x, t.const(0))), t.ult(x, 1 << 30)) for x in bases)

    def _require(self, valid: Term, premise: Term, step: Step) -> None:
        where = t.both(premise, self._stack_is_low)
        if not (implies(where, valid) or self.kernel.holds(TRUE, valid, where)):
            what = f"not shown that {step.instruction.opcode} reaches the sum of its address parts"
            raise UnprovedPremise(what, step, (TRUE, valid, where))


def _is_aligned(x: MemoryAccess) -> Term:
    return t.eq(t.and_(x.place.address(), x.alignment - 1), 0)
