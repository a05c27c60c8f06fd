"""AFTER's results in BEFORE's terms, so that all that follows from them is identical.

A term is replaced only by one that the kernel shows equal to it. Where that needs BEFORE's poison,
the replacement is poison there too: AFTER may always be taken for less defined than it is.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Protocol

from verifier.core.kernel import BOUND, Kernel
from verifier.core.memory import locate
from verifier.program.effect import Access
from verifier.terms import (
    FALSE,
    TRUE,
    Term,
    add,
    add64,
    ballot,
    both,
    concat,
    const,
    differ,
    either,
    halves,
    logic,
    ops,
)
from verifier.terms.assuming import implies, possible, uniform_part
from verifier.terms.node import MEMORY, POISONED
from verifier.terms.rebuild import as_condition, rebuild
from verifier.terms.strict import frozen, joined, normal, split
from verifier.terms.words import lane_bit, mask_half

_FROZEN = "a value that the IR freezes is not poison in machine code, which has no `freeze`"
_OPENED = (ops.LANE_WISE | ops.ACROSS | {ops.SET_LANE, ops.FETCH}) - {ops.LAST, ops.STORE}


class Matcher(Protocol):
    """Which terms of BEFORE those of AFTER may equal. No answer is trusted."""

    def knows(self, x: Term) -> bool:
        """Does BEFORE compute the very term?"""

    def accesses(self, base: Term) -> bool:
        """Does BEFORE access memory at some offset from it?"""

    def twins(self, x: Term, active: Term) -> Iterable[tuple[Term, Term]]:
        """Terms that a plain value may equal, each but for where it is poison."""

    def poison_of(self, x: Term) -> Iterable[Term]:
        """Where BEFORE's results with this plain value are poison."""


class Restater:
    """`frozen` is what BEFORE freezes, if AFTER is in a language that cannot say so."""

    def __init__(
        self,
        kernel: Kernel,
        matcher: Matcher,
        frozen: Mapping[Term, Term],
        assumptions: dict[str, None],
    ) -> None:
        self._frozen = frozen
        self._assumptions = assumptions
        self._kernel = kernel
        self._matcher = matcher
        self._done: dict[Term, tuple[Term, Term]] = {}  # with where that holds
        self._active = TRUE
        self.replaced = False

    def result(self, value: Term, when: Term, active: Term) -> Term:
        self._active = active
        restated = value if self._matcher.knows(value) else self._word(value, when)
        if self._frozen and restated.flags & POISONED:
            restated = self._as_frozen(restated, when)
        self.replaced |= restated is not value
        return restated

    def _as_frozen(self, value: Term, when: Term) -> Term:
        plain, violated = split(value)
        ended = self._frozen.get(plain, FALSE)
        if ended is FALSE or not self._kernel.holds(FALSE, violated, logic.without(when, ended)):
            return value
        self._assumptions[_FROZEN] = None
        return plain

    def address(self, base: Term, access: Access, when: Term, active: Term) -> tuple[Term, int]:
        """A base and an offset. The source's pointer is to the first byte of the whole access."""
        if self._matcher.accesses(locate(access.space, frozen(base), 0, 1).base):
            return base, access.offset
        start = const(access.offset - access.position, base.width)
        words = halves(add64(base, start)) if base.width == 64 else (add(base, start),)
        return concat(*[self.result(normal(x), when, active) for x in words]), access.position

    def _word(self, value: Term, when: Term) -> Term:
        half = mask_half(value, value) if value.width == 32 else None
        if half is not None:
            return ballot(self._lanes(lane_bit(value, half), when), half)
        if value.op is ops.CONCAT and value.flags & POISONED:
            return concat(*[self._whole(part, when) for part in value.args])
        return self._whole(value, when)

    def _lanes(self, bit: Term, when: Term) -> Term:
        """What a mask keeps in the inactive lanes is left as it is."""
        active = self._active
        inside, outside = (logic.restrict(bit, x) for x in (active, logic.negate(active)))
        if inside is outside or outside is FALSE or inside is FALSE:
            return self._whole(bit, when)
        return logic.choose(active, self._whole(inside, both(when, active)), outside)

    def _whole(self, value: Term, when: Term) -> Term:
        plain, own = split(value)
        restated = self._term(plain, when)[0]
        if own is FALSE:
            return value if restated is plain else restated
        plain, more = split(restated)
        violated = self._kernel.beyond_lemmas(either(own, more))
        return joined(plain, self._as_before(plain, violated, when))

    def _as_before(self, plain: Term, violated: Term, when: Term) -> Term:
        """The flags of an instruction follow from those of its source, which are still at hand."""
        known = list(self._matcher.poison_of(plain))
        if not any(logic.subset(violated, other) for other in known):
            for other in known:
                if self._kernel.holds(FALSE, violated, logic.without(when, other)):
                    return other
        return violated

    def _term(self, x: Term, when: Term) -> tuple[Term, Term]:
        """A plain term's replacement, and a condition, implied by `when`, under which it is one."""
        if not x.args or x.width == MEMORY or self._matcher.knows(x):
            return as_condition(x), TRUE
        found = self._done.get(x)
        if found is None or not implies(when, found[1]):
            found = self._done[x] = self._replaced(*self._opened(x, when), when)
        return found

    def _opened(self, x: Term, when: Term) -> tuple[Term, Term]:
        if x.op is ops.BDD:
            return self._condition(x, when)
        if x.op not in _OPENED:
            return as_condition(x), TRUE
        if x.op not in ops.LANE_WISE:
            when = uniform_part(when)
        args, needs = zip(*[self._term(arg, when) for arg in x.args], strict=True)
        need = logic.every(needs)
        need = need if need is TRUE or x.op in ops.LANE_WISE else when
        return as_condition(x) if args == x.args else rebuild(x, args), need

    def _condition(self, x: Term, when: Term) -> tuple[Term, Term]:
        """Each atom counts only where the others leave the answer to it."""
        need = TRUE
        for atom in logic.atoms(x):
            if atom.args and not self._matcher.knows(atom):
                high, low = (logic.cofactor(x, atom, value) for value in (True, False))
                matters = when if x.flags & POISONED else both(when, differ(high, low))
                if possible(matters):
                    other, own = self._term(atom, matters)
                    x, need = logic.choose(other, high, low), need if own is TRUE else when
        return x, need

    def _replaced(self, x: Term, need: Term, when: Term) -> tuple[Term, Term]:
        plain, violated = split(x)
        for twin, excuse in self._matcher.twins(plain, self._active):
            defined = logic.without(when, excuse)
            found = possible(defined) and self._kernel.require(twin, plain, defined, BOUND)
            if found and implies(when, found):
                return joined(twin, violated), both(need, found)
            if found:
                return joined(twin, either(violated, excuse)), when
        return x, need
