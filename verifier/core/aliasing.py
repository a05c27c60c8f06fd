"""When two accesses cannot touch the same byte of one lane's memory."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import product

from verifier.core.kernel import EXACT, Kernel
from verifier.core.memory import REACHED, Bytes, side_by_side
from verifier.core.run import Trace
from verifier.core.trace import MemoryAccess, UnprovedPremise
from verifier.program.claims import MemoryFacts
from verifier.program.effect import Space
from verifier.program.location import SCRATCH
from verifier.terms import FALSE, TRUE, Term, add, both, either, some, sub, ult
from verifier.terms.assuming import implies, possible

Numbered = list[tuple[int, MemoryAccess]]

_WIDEST = 16  # bytes of a vector access


class Aliasing:
    """Only BEFORE's claims count, and only on the paths that make them."""

    def __init__(self, before: Trace, facts: MemoryFacts, kernel: Kernel) -> None:
        self._before = before
        self._facts = facts
        self._kernel = kernel
        self.used: dict[str, None] = {}  # the facts that some answer rests on
        self.doubt: str | None = None
        self._claimed: dict[Bytes, None] = {}  # the places of the stores among those answers
        self._answers: dict[tuple[Bytes, bool, Bytes, Term], bool] = {}

    def apart(self, place: Bytes, stores: bool, store: Bytes, assumption: Term) -> bool:
        """`place` is stored to, or loaded from where the assumption holds; `store` is stored to."""
        if place.base is store.base and place.space is store.space:
            return side_by_side(place, store)
        key = (place, stores, store, assumption)
        if key not in self._answers:
            self._answers[key] = (
                self._other_objects(place, store)
                or self._by_claims(place, stores, store, assumption)
                or self._by_addresses(place, store, assumption)
            )
        return self._answers[key]

    def invariant(self, place: Bytes, assumption: Term) -> bool:
        """Does BEFORE say, wherever the assumption holds, that nothing writes the bytes?

        A claim behind a stall says nothing of a load before it, whose address may be another.
        """
        loads = [x for _, x in self._by_place.get((place, False), ())]
        first = min((x.stalls for x in loads if not x.access.invariant), default=None)
        reads = [
            x.when for x in loads if x.access.invariant and (first is None or x.stalls <= first)
        ]
        return SCRATCH not in REACHED[place.space] and within(assumption, reads, self._kernel)

    def check_stores(self, after: Trace) -> None:
        """A store of AFTER that was given BEFORE's claims must be on the paths that make them."""
        for store in after.accesses if self._claimed else ():
            if store.store and store.place in self._claimed:
                made = (x.when for _, x in self._by_place[store.place, True])
                if not within(store.when, made, self._kernel):
                    name = store.step.instruction.opcode
                    what = f"BEFORE makes no alias claim for {name} on some of its paths"
                    raise UnprovedPremise(what, store.step)

    def _other_objects(self, a: Bytes, b: Bytes) -> bool:
        if not (a.space is b.space is Space.SCRATCH):
            return False
        one, other = (self._before.program.stack.object_of(x.address()) for x in (a, b))
        return one is not None and other is not None and one != other

    @cached_property
    def _by_place(self) -> dict[tuple[Bytes, bool], Numbered]:
        found: dict[tuple[Bytes, bool], Numbered] = {}
        for order, access in enumerate(self._before.accesses):
            found.setdefault((access.place, access.store), []).append((order, access))
        return found

    def _made(self, place: Bytes, stores: bool, assumption: Term) -> Numbered:
        accesses = self._by_place.get((place, stores), ())
        return [x for x in accesses if possible(both(x[1].when, assumption))]

    def _by_claims(self, place: Bytes, stores: bool, store: Bytes, assumption: Term) -> bool:
        """A store is in a memory term only where it was made: `check_stores` sees to AFTER's."""
        ours, theirs = self._made(place, stores, assumption), self._made(store, True, assumption)
        if not ours or not theirs or not all(x.access.claims for _, x in (*ours, *theirs)):
            return False
        facts = []
        for pair in product(ours, theirs):
            (_, earlier), (_, later) = sorted(pair, key=lambda numbered: numbered[0])
            for a, b in product(earlier.access.claims, later.access.claims):
                if (fact := self._facts.apart(a, b)) is None:
                    if self._facts.may_be_apart(a, b):
                        self.doubt = "accesses were reordered on alias facts not at hand"
                    return False
                facts.append(fact)
        if not stores and not within(assumption, (x.when for _, x in ours), self._kernel):
            return False
        self.used.update(dict.fromkeys(facts))
        self._claimed.update(dict.fromkeys((place, store) if stores else (store,)))
        return True

    def _by_addresses(self, a: Bytes, b: Bytes, assumption: Term) -> bool:
        """The words of two wide accesses are mostly answered for by one query."""
        if a.space is not b.space:
            return False
        wide = _surrounding(a), _surrounding(b)
        return self._disjoint(*wide, assumption) or self._disjoint(a, b, assumption)

    def _disjoint(self, a: Bytes, b: Bytes, assumption: Term) -> bool:
        past_start = sub(add(a.address(), a.size - 1), b.address())
        return self._kernel.holds(FALSE, ult(past_start, a.size + b.size - 1), assumption, EXACT)


def _surrounding(place: Bytes) -> Bytes:
    """Some bytes that include these."""
    start = place.offset - place.offset % _WIDEST
    return place._replace(offset=start, size=max(_WIDEST, place.offset + place.size - start))


def within(lanes: Term, allowed: Iterable[Term], kernel: Kernel) -> bool:
    """Do some lanes of AFTER lie among those of BEFORE's that are allowed?"""
    union = some(allowed)
    if implies(lanes, union):
        return True
    return union is not FALSE and kernel.holds(union, either(union, lanes), TRUE)
