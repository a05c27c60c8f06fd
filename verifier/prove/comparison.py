"""All that is needed to hold terms of AFTER against one run of BEFORE."""

from __future__ import annotations

from functools import cached_property

from verifier.program.program import Step
from verifier.prove.aliasing import Aliasing
from verifier.prove.asking import Asker
from verifier.prove.equality import Equality
from verifier.prove.likeness import likeness
from verifier.prove.memory import Place
from verifier.prove.stores import Stores
from verifier.prove.trace import Promise, Trace
from verifier.terms import Term, some
from verifier.terms.node import HOLE, MEMORY
from verifier.terms.rebuild import substitute

_LANE_READS = 3


class Gap(Exception):
    """An unproved obligation. The goal, if any, is two terms and where they must agree."""

    def __init__(
        self, what: str, step: Step | None = None, goal: tuple[Term, Term, Term] | None = None
    ) -> None:
        super().__init__(what)
        self.step = step
        self.goal = goal


def violation(promise: Promise) -> Term | None:
    return promise.violated and substitute(promise.violated, promise.known, HOLE)


class Comparison:
    """With `deep`, a goal that the local steps miss goes to the solver whole."""

    def __init__(self, before: Trace, asker: Asker, deep: bool) -> None:
        self.before = before
        self.asker = asker
        self.deep = deep
        self.equality = Equality(asker)
        self.aliasing = Aliasing(before, asker)
        self.stores = Stores(self.equality, self.aliasing)
        self.stores.last_resort = self._last_resort
        self.equality.violated = self._violated
        self.borrowed = False

    @cached_property
    def promises(self) -> dict[Term, list[Promise]]:
        by_value: dict[Term, list[Promise]] = {}
        for promise in self.before.promises:
            by_value.setdefault(promise.value, []).append(promise)
        return by_value

    @cached_property
    def _unflagged(self) -> set[Term]:
        return {value for value, _ in self.before.unflagged}

    def _violated(self, value: Term) -> Term | None:
        promises = self.promises.get(value, [])
        if not promises or value in self._unflagged:
            return None
        if any(promise.step is not promises[0].step for promise in promises):
            return None
        return some(x for promise in promises if (x := violation(promise)) is not None)

    def _last_resort(self, a: Term, b: Term, care: Term) -> bool:
        if not self.deep or a.width != b.width or a.width == MEMORY:
            return False
        return self.asker.thoroughly(a, b, care, self.equality.sure_twin)

    def refines(self, a: Term, b: Term, care: Term) -> bool:
        return self.equality.refines(a, b, care) or self._last_resort(a, b, care)

    def agree(self, a: Term, b: Term, care: Term) -> bool:
        return self.equality.agree(a, b, care) or self._last_resort(a, b, care)

    def align(self, value: Term, source: Place | Term, care: Term) -> Term:
        """BEFORE's term for a load or lane read of AFTER, so that all that follows is identical."""
        known = self.before.fetched.get(source)
        if known is None or value in known:
            return value
        if isinstance(source, Place):
            candidates, same = list(known), self.equality.agree
        else:
            candidates = sorted(known, key=lambda x: -likeness(x, value, 3))[:_LANE_READS]
            same = self.equality.exactly
        for other in candidates:
            if same(other, value, care):
                self.borrowed = True
                return other
        return value
