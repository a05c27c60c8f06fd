"""The rules for memories and loads: the same stores, in an order that makes no difference.

Each store of AFTER to shared memory is matched with one of BEFORE, even if it is overwritten. So
AFTER can lose a race, but not gain one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import islice

from verifier.core import memory
from verifier.core.aliasing import Aliasing
from verifier.core.kernel import EXACT, FREE, Goal, Kernel, close
from verifier.core.memory import Bytes, bytes_of
from verifier.program.effect import Space
from verifier.terms import TRUE, Term, ite, ops
from verifier.terms.assuming import under

_REACH = 16  # stores beside a place


class StoreRules:
    def __init__(self, kernel: Kernel, aliasing: Aliasing) -> None:
        self._kernel = kernel
        self.aliasing = aliasing

    def chain(self, goal: Goal, x: Term, of_after: bool) -> Iterator[Term]:
        """The stores in a memory where the assumption holds, latest first, and then the rest."""
        while True:
            while x.op is ops.ITE and (found := self._kernel.decided(goal, x, of_after)):
                x = found[0]
            yield x
            if x.op is not ops.STORE:
                return
            x = x.args[0]

    def same_bytes(self, a: Bytes, b: Bytes, goal: Goal) -> Term | None:
        if a.space is not b.space or a.size != b.size:
            return None
        ours, theirs = (a.base, b.base) if a.offset == b.offset else (a.address(), b.address())
        return self._kernel.require(ours, theirs, goal.assumption, goal.consumed)

    def commute(self, goal: Goal, depth: int) -> bool:
        """BEFORE's latest store is AFTER's at this depth, and the later ones are elsewhere."""
        a, assumption, require = goal.before, goal.assumption, self._kernel.require
        if a.op is not ops.STORE or goal.after.op is not ops.STORE or depth < 0:
            return False
        *above, partner = islice(self.chain(goal, goal.after, True), depth + 1)
        if partner.op is not ops.STORE:
            return False
        place = bytes_of(a)
        address = self.same_bytes(place, bytes_of(partner), goal)
        if not address or not all(
            self.aliasing.apart(place, True, bytes_of(x), assumption) for x in above
        ):
            return False
        word = require(a.args[2], partner.args[2], assumption, goal.freedom and FREE)
        rest = word and require(
            a.args[0], memory.restack(partner.args[0], above), assumption, goal.freedom
        )
        return close(goal, address, word, rest, assumption if above else TRUE)

    def overwritten(self, goal: Goal, depth: int) -> bool:
        """BEFORE's store at this depth is to the bytes of a later one, so AFTER may omit it."""
        if goal.freedom is EXACT or goal.before.op is not ops.STORE or depth < 1:
            return False
        *above, dead = islice(self.chain(goal, goal.before, False), depth + 1)
        if dead.op is not ops.STORE or bytes_of(dead) not in map(bytes_of, above):
            return False
        rest = memory.restack(dead.args[0], above)
        need = self._kernel.require(rest, goal.after, goal.assumption, goal.freedom)
        return close(goal, need and goal.assumption)

    def unchanged(self, goal: Goal) -> bool:
        """BEFORE's latest store puts back what its bytes held, so AFTER may omit it."""
        a, require = goal.before, self._kernel.require
        if goal.freedom is EXACT or a.op is not ops.STORE or a.label in (Space.FLAT, Space.BUFFER):
            return False
        held = memory.load([under(a.args[0], goal.assumption)], bytes_of(a), True, _REACH)
        word = require(a.args[2], held, goal.assumption, EXACT)
        rest = word and require(a.args[0], goal.after, goal.assumption, goal.freedom)
        return close(goal, rest and goal.assumption)

    def loads(self, goal: Goal) -> bool:
        """The same bytes of the same memory. AFTER may see a store that BEFORE's cache hides."""
        a, b = goal.before, goal.after
        fresher = a.op is ops.SCALAR_LOAD and b.op is ops.LOAD and goal.freedom is not EXACT
        if a.op not in ops.LOADS or not (a.op is b.op or fresher):
            return False
        needs = [self.same_bytes(bytes_of(a), bytes_of(b), goal)]
        if a.args[:-1] != b.args[:-1] and self.aliasing.invariant(bytes_of(a), goal.assumption):
            return close(goal, *needs, goal.assumption)
        for x, y in zip(a.args[:-1], b.args[:-1], strict=False):
            needs.append(needs[-1] and self._kernel.require(x, y, goal.assumption, goal.consumed))
        return close(goal, *needs)

    def skip(self, goal: Goal, stores: Collection[Term]) -> bool:
        """A load does not see the stores to other bytes, and may then be given an earlier one's."""
        assumption, sides = goal.assumption, []
        for x in (goal.before, goal.after):
            if x.op in ops.LOADS:
                place = bytes_of(x)

                def elsewhere(store: Term, place: Bytes = place) -> bool:
                    return store in stores and self.aliasing.apart(
                        place, False, bytes_of(store), assumption
                    )

                oldest = min((store.id for store in stores), default=x.id)
                seen = [
                    without_stores(under(y, assumption), elsewhere, oldest) for y in x.args[:-1]
                ]
                x = memory.load([under(y, assumption) for y in seen], place, x.op is ops.LOAD, 0)
            sides.append(x)
        need = self._kernel.require(sides[0], sides[1], assumption, goal.freedom)
        return close(goal, need and assumption)


def without_stores(x: Term, dropped: Callable[[Term], bool], oldest: int = 0) -> Term:
    """A memory without some of its stores, none of which is older than `oldest`."""
    done: dict[Term, Term] = {}

    def rest(x: Term) -> Term:
        if x.id < oldest or x.op not in (ops.ITE, ops.STORE):
            return x
        if x not in done:
            if x.op is ops.ITE:
                done[x] = ite(x.args[0], rest(x.args[1]), rest(x.args[2]))
            else:
                below = rest(x.args[0])
                done[x] = below if dropped(x) else memory.restack(below, [x])
        return done[x]

    return rest(x)
