"""Which event, access or fetched value of one version to hold against which of the other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, islice

from verifier.core.kernel import BOUND, EXACT
from verifier.core.memory import Bytes
from verifier.core.restating import Matcher
from verifier.core.run import Trace
from verifier.core.session import Session
from verifier.core.trace import MemoryAccess, TraceEvent
from verifier.search.equality import EqualityTactic
from verifier.search.likeness import likeness
from verifier.terms import Term
from verifier.terms.assuming import implies

_MOST_COUNTERPARTS = 3
_WINDOW = 8
_MOST_MISSES = 24
_SOLVED_PLACES = 8


class MatchingTactic(EqualityTactic):
    """The whole of the core's `Tactic`."""

    sweeps = True  # AFTER's results are matched with BEFORE's as they are computed
    passed_over = False  # some were not, for want of that
    _indexed: Sequence[TraceEvent] = ()
    _unmatched: list[tuple[int, MemoryAccess]] | None = None

    def start(self, session: Session) -> None:
        super().start(session)
        self._taken: set[Term] = set()  # what BEFORE fetches, and AFTER has fetched too
        self._found: dict[tuple[Term, Term], Term | None] = {}
        self._unmatched_reads = 0  # in a row

    def matcher(self) -> Matcher | None:
        return None

    def seem_equal(self, a: Term, b: Term) -> bool:
        return a is b

    def fetched(self, value: Term, source: Bytes | Term, when: Term) -> Iterable[Term]:
        known = self.session.before.fetched.get(source)
        if known is None or value in known:
            self._taken.add(value)
            return ()
        if not self.sweeps:
            self.passed_over = True
            return ()
        if isinstance(source, Bytes):
            return known
        if (value, when) not in self._found:
            self._found[value, when] = self._counterpart(value, known, when)
        return filter(None, [self._found[value, when]])

    def _counterpart(self, value: Term, known: Iterable[Term], when: Term) -> Term | None:
        """One that comes next in BEFORE, or looks like it. Many misses mean that more follow."""
        if self._unmatched_reads > _MOST_MISSES:
            return None
        waiting = list(islice(filterfalse(self._taken.__contains__, known), _WINDOW))
        others = waiting or list(islice(known, _WINDOW))
        alike = sorted(others, key=lambda x: -likeness(x, value, 3))[:_MOST_COUNTERPARTS]
        for x in dict.fromkeys([*alike[:1], *others[:1], *alike]):
            if self.holds(x, value, when, EXACT, solving=False):
                self._taken.add(x)
                self._unmatched_reads = 0
                return x
        self._unmatched_reads += 1
        return None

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
