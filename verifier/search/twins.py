"""An index of all that BEFORE computes, by signature: where a term of AFTER may find its twin."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from verifier.search.signatures import TAME, is_flat, signature, without_payloads
from verifier.terms import FALSE, TRUE, Term, concat, extract, halves, negate, not_, ops
from verifier.terms.nans import QUIET, makes_any_nan
from verifier.terms.node import MEMORY, POISONED, TOP, UNDEFINED
from verifier.terms.strict import split
from verifier.terms.words import lane_bit, mask_half

_MOST_TWINS = 4
_MOST_NEAR_MISSES = 24

_Index = dict[tuple[int, bytes], list[Term]]


class Way(NamedTuple):
    operation: Term
    number: int
    given: Term  # the operation, a word of it, or its negation


class TwinIndex:
    def __init__(self, results: Set[Term]) -> None:
        self._results = results
        self.spent: set[Term] = set()  # AFTER has them already, so they are seldom wanted again
        self._poison: dict[Term, dict[Term, None]] = {}  # of the results with each plain value
        self._excuses: dict[Term, Term] = {}  # of each term: the poison of its first result
        for result in sorted(results, key=lambda x: x.id):
            half = mask_half(result, result) if result.width == 32 else None
            self._add(result if half is None else lane_bit(result, half))
        self._ways: dict[Term, list[Way]] = {}
        self._steps: dict[Term, Term] = {}  # of the ways, each with the operation's poison
        for x, violated in self._excuses.items():
            if x.op is ops.APPLY and x.operation.allows is not None:
                self._add_ways(x, violated)

    def _add_ways(self, operation: Term, violated: Term) -> None:
        pending = [operation]
        while pending:
            x = pending.pop()
            if x is operation or not (x in self._excuses or x in self._steps):
                self._steps[x] = violated
                pending += x.args
                allows = x.operation.allows if x.op is ops.APPLY else None
                for index, way in enumerate(allows(*x.args) if allows else ()):
                    idle = x is not operation and way.value in x.args  # and AFTER may yet do it
                    for computed, given in () if idle else _views(way.value, x):
                        self._ways.setdefault(computed, []).append(Way(x, index, given))
                    pending.append(way.value)

    def _add(self, result: Term) -> None:
        if result.width == MEMORY:
            return
        parts = result.args if result.op is ops.CONCAT and result.flags & POISONED else (result,)
        for plain, violated in map(split, parts):
            self._poison.setdefault(plain, {})[violated] = None
            pending = [plain]
            while pending:
                x = pending.pop()
                if x not in self._excuses and x.width != MEMORY:
                    self._excuses[x] = violated
                    pending += () if x.op in ops.LOADS else x.args

    def knows(self, x: Term) -> bool:
        """Not what stands only for an open operation, since that is what BEFORE goes on with."""
        if x in self._results or x in self._poison:
            return True
        return x not in self._ways and (x in self._excuses or x in self._steps)

    def poison_of(self, x: Term) -> Iterable[Term]:
        return () if x.op is ops.CONST else [v for v in self._poison.get(x, ()) if v is not FALSE]

    @cached_property
    def _indexes(self) -> tuple[_Index, _Index]:
        exact: _Index = {}
        tame: _Index = {}
        for x, violated in (self._steps | self._excuses).items():
            if x.width == 0 and x.op is not ops.BDD:
                continue
            samples = signature(x)
            if makes_any_nan(x):
                samples = without_payloads(samples, x.width)
            exact.setdefault((x.width, samples.tobytes()), []).append(x)
            if any(v is not FALSE for v in self._poison.get(x, (violated,))):
                tame.setdefault((x.width, samples[:TAME].tobytes()), []).append(x)
        return exact, tame

    def implemented_by(self, x: Term) -> list[Way]:
        """The operations that may be computed so, each with the number of that way."""
        if x in self._poison or not self._ways:
            return []
        if x in self._ways or x.op is not ops.CONCAT or x.width != 32:
            return self._ways.get(x, [])
        of_half, rest = self._ways.get(extract(x, 0, 16), []), extract(x, 16, 16)
        return [way._replace(given=concat(way.given, rest)) for way in of_half]

    def alike(self, x: Term) -> Iterator[tuple[Term, Term]]:
        """Terms with its signature, and then those that have it but for where they are poison."""
        exact, tame = self._indexes
        samples = signature(x)
        found = exact.get((x.width, samples.tobytes()), [])
        if x.width in QUIET and not found:
            found = exact.get((x.width, without_payloads(samples, x.width).tobytes()), [])
        elif x.width == 0:
            found = [*found, *map(negate, exact.get((0, (~samples).tobytes()), ()))]
        nearest = self._nearest(found, x)
        if is_flat(x):
            sources, fresh = _sources(x), (y for y in nearest if y not in self.spent)
            shared = {y: len(sources & _sources(y)) for y in islice(fresh, _MOST_NEAR_MISSES)}
            nearest = sorted(filter(shared.get, shared), key=lambda y: -shared[y])
        nearest = nearest[:_MOST_TWINS]
        yield from ((twin, FALSE) for twin in nearest)
        if (not nearest or x.op is ops.SUM) and x.width and samples[:TAME].any():
            near = self._nearest(tame.get((x.width, samples[:TAME].tobytes()), []), x)
            nearest += [y for y in near if y not in found or not nearest]
        for twin in nearest[:_MOST_NEAR_MISSES]:
            for excuse in self._poison.get(twin, (self._excuses.get(twin, FALSE),)):
                if excuse is not FALSE and excuse is not TRUE:
                    same = signature(twin) == samples
                    agree, shown = same | signature(excuse), ~signature(excuse)
                    shown = same if x.op is ops.SUM else shown  # as of an address, seldom defined
                    telling = len(set(samples[shown].tolist())) > 1 + bool(x.width)
                    if (agree.all() and telling) or (x.flags & UNDEFINED and twin in found):
                        yield twin, excuse

    def _nearest(self, terms: Iterable[Term], x: Term) -> list[Term]:
        """A twin is mostly computed soon after the youngest term that the two share."""
        anchor = self._youngest_known(x)
        fitting = [
            y
            for y in dict.fromkeys(terms)
            if y is not x and not y.flags & ~(x.flags | TOP | POISONED | UNDEFINED)
        ]
        return sorted(
            fitting, key=lambda y: (y in self.spent, _age(y) < anchor, abs(_age(y) - anchor))
        )

    def _youngest_known(self, x: Term) -> int:
        youngest, level = 0, [x]
        for _ in range(6):
            below = [arg for y in level for arg in y.args]
            known = (y.id for y in below if self.knows(y) and y.op is not ops.CONST)
            youngest = max(youngest, max(known, default=0))
            level = [y for y in below if not self.knows(y)][:16]
        return youngest


def _views(way: Term, operation: Term) -> Iterator[tuple[Term, Term]]:
    """One word of a wide integer may be all that is used, and a negation may go to the user."""
    yield way, operation
    if way.op is ops.CONCAT and [part.width for part in way.args] == [32, 32]:
        words = zip(way.args, halves(operation), strict=True)
        yield from ((word, given) for word, given in words if word.args)
    elif way.op is ops.CONCAT and way.width in QUIET and _is_negation(way):
        yield _negated(way), _negated(operation)


def _is_negation(x: Term) -> bool:
    return makes_any_nan(_negated(x)) or _negated(x).op is ops.SELECT


def _negated(x: Term) -> Term:
    return concat(extract(x, 0, x.width - 1), not_(extract(x, x.width - 1, 1)))


def _age(x: Term) -> int:
    return x.args[0].id if x.op is ops.BDD else x.id


def _sources(x: Term) -> set[Term]:
    """What lies a few operations below it."""
    found, level = set[Term](), [x]
    for _ in range(4):
        level = [y for z in level for y in z.args if y.op is not ops.CONST and y not in found]
        found.update(level)
    return found
