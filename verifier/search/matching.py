"""Which event, access or fetched value of one version to hold against which of the other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from verifier.core.kernel import BOUND, EXACT
from verifier.core.memory import Bytes
from verifier.core.restating import Matcher
from verifier.core.run import Trace
from verifier.core.trace import MemoryAccess, TraceEvent
from verifier.search.equality import EqualityTactic
from verifier.search.likeness import likeness
from verifier.terms import Term
from verifier.terms.assuming import implies

_LANE_READS = 3
_SOLVED_PLACES = 8


class MatchingTactic(EqualityTactic):
    """The whole of the core's `Tactic`."""

    sweeps = True  # AFTER's results are matched with BEFORE's as they are computed
    passed_over = False  # some were not, for want of that
    _indexed: Sequence[TraceEvent] = ()
    _unmatched: list[tuple[int, MemoryAccess]] | None = None

    def matcher(self) -> Matcher | None:
        return None

    def seem_equal(self, a: Term, b: Term) -> bool:
        return a is b

    def fetched(self, value: Term, source: Bytes | Term, when: Term) -> Iterable[Term]:
        known = self.session.before.fetched.get(source)
        if known is None or value in known:
            return ()
        if not self.sweeps:
            self.passed_over = True
            return ()
        if isinstance(source, Bytes):
            return known
        alike = sorted(known, key=lambda x: -likeness(x, value, 3))[:_LANE_READS]
        return (x for x in alike if self.holds(x, value, when, EXACT, solving=False))

    def events(
        self, ours: TraceEvent, position: int, theirs: Sequence[TraceEvent]
    ) -> Iterator[int]:
        self.budget.check()
        if self._indexed is not theirs:
            self._indexed, self._by_count = theirs, dict[Term, list[int]]()
            for index, other in enumerate(theirs):
                self._by_count.setdefault(other.earlier, []).append(index)
        same = self._by_count.get(ours.earlier, [])
        yield from same
        yield from sorted(set(range(len(theirs))) - set(same), key=lambda x: abs(x - position))

    def places(self, access: MemoryAccess, after: Trace) -> Iterator[Bytes]:
        own = access.place
        twin = self.kernel.twin(own.base)
        if twin is not None and implies(access.when, twin[1]):
            renamed = own._replace(base=twin[0])
            if any(x.place[:3] == renamed[:3] for x in self.session.before.accesses):
                yield renamed
        if self._unmatched is None:
            kept = {(x.place, x.when) for x in after.accesses}
            numbered = enumerate(self.session.before.accesses)
            self._unmatched = [(n, x) for n, x in numbered if (x.place, x.when) not in kept]
            self._order = {id(x): n for n, x in enumerate(after.accesses)}
        order = self._order[id(access)]
        others = [
            (x.place.offset != own.offset, abs(n - order), x.place)
            for n, x in self._unmatched
            if x.place.space is own.space and x.place.size == own.size
        ]
        others.sort(key=lambda other: other[:2])
        for solving in (False, True):
            for _, _, place in others[: _SOLVED_PLACES if solving else None]:
                same = place.offset == own.offset
                a, b = (place.base, own.base) if same else (place.address(), own.address())
                if self.holds(a, b, access.when, BOUND, solving):
                    yield place
