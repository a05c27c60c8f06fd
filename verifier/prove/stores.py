"""Equality of memories and of loads: the same stores, in an order that makes no difference."""

from __future__ import annotations

from collections.abc import Callable

from verifier.prove import memory
from verifier.prove.aliasing import Aliasing
from verifier.prove.equality import Equality, Need
from verifier.prove.memory import Place, place_of
from verifier.terms import FALSE, TRUE, Term, add, both, ite, without
from verifier.terms.assuming import simplify, under

# Says of a store that it makes no difference to the comparison at hand.
Ignore = Callable[[Place], bool]


class Stores:
    def __init__(self, equality: Equality, aliasing: Aliasing) -> None:
        self.equality = equality
        self.aliasing = aliasing
        self.mismatch: tuple[Term, Term, Term] | None = None  # the words that last failed to match
        self.last_resort: Callable[[Term, Term, Term], bool] = lambda a, b, care: False
        equality.memories = self._compare

    def _compare(self, a: Term, b: Term, care: Term) -> Need:
        if "store" in (a.op, b.op):
            return care if self.same(a, b, care) else None
        ours, theirs = self._forwarded(a, care), self._forwarded(b, care)
        if ours is not a or theirs is not b:
            return None if self.equality.equal(ours, theirs, care) is None else care
        if a.op != b.op:
            return None
        place = place_of(a)
        need = self._same_place(place, place_of(b), care)
        if need is None or a.args[:-1] == b.args[:-1]:
            return need

        def ignore(store: Place) -> bool:
            return self.aliasing.apart(place, False, store, care)

        pairs = zip(a.args[:-1], b.args[:-1], strict=True)
        return care if all(self.same(x, y, care, ignore) for x, y in pairs) else None

    def _same_place(self, a: Place, b: Place, care: Term) -> Need:
        if a.space is not b.space or a.size != b.size:
            return None
        if a.offset == b.offset or a.base is b.base:
            return self.equality.equal(a.base, b.base, care) if a.offset == b.offset else None
        return self.equality.equal(add(a.base, a.offset), add(b.base, b.offset), care)

    def _forwarded(self, x: Term, care: Term) -> Term:
        """The stored value that a load gets, if only stores elsewhere came after that one."""
        if x.op != "load" or len(x.args) != 2:
            return x
        place = place_of(x)
        later: list[Place] = []
        below = under(x.args[0], care)
        while below.op == "store":
            value = memory.stored(below, place)
            if value is not None:
                clear = all(self.aliasing.apart(place, False, store, care) for store in later)
                return value if clear else x
            later.append(place_of(below))
            below = below.args[0]
        return x

    def same(self, a: Term, b: Term, care: Term, ignore: Ignore | None = None) -> bool:
        while a is not b:
            self.equality.asker.solver.check_time()
            a, b = self._top(a, care, False), self._top(b, care, True)
            if a is b:
                break
            # The younger side goes first, so that the walk stops where the two meet.
            younger, older = (a, b) if a.id > b.id else (b, a)
            skipped = [x for x in (younger, older) if self._ignored(x, ignore, a, b)]
            if skipped:
                a, b = (a.args[0], b) if skipped[0] is a else (a, b.args[0])
            elif "ite" in (a.op, b.op):
                return self._cases(a, b, care, ignore)
            elif a.op == "store" == b.op:
                rest = self._take_out(a, b, care, ignore)
                if rest is None:
                    return False
                a, b = a.args[0], rest
            else:
                return "store" not in (a.op, b.op) and self.equality.equal(a, b, care) is not None
        return True

    @staticmethod
    def _ignored(x: Term, ignore: Ignore | None, a: Term, b: Term) -> bool:
        if ignore is None or x.op != "store":
            return False
        level = a.op == b.op and a.args[1:] == b.args[1:] and a.attr == b.attr
        return not level and ignore(place_of(x))

    def _top(self, x: Term, care: Term, translate: bool) -> Term:
        while x.op == "ite":
            condition = self.equality.translate(x.args[0], care)[0] if translate else x.args[0]
            known = simplify(condition, care)
            if known is not TRUE and known is not FALSE:
                break
            x = x.args[1 if known is TRUE else 2]
        return x

    def _cases(self, a: Term, b: Term, care: Term, ignore: Ignore | None) -> bool:
        if ignore is None:
            return self.equality.equal(a, b, care) is not None
        if self.equality.refines(a, b, care, solving=False):
            return True
        a, b = self._without(a, ignore, {}), self._without(b, ignore, {})
        return self.equality.equal(a, b, care) is not None

    def _without(self, x: Term, ignore: Ignore, done: dict[Term, Term]) -> Term:
        if x not in done:
            if x.op == "ite":
                done[x] = ite(x.args[0], *(self._without(arm, ignore, done) for arm in x.args[1:]))
            elif x.op == "store":
                below, place = self._without(x.args[0], ignore, done), place_of(x)
                done[x] = below if ignore(place) else memory.put(below, place, x.args[2])
            else:
                done[x] = x
        return done[x]

    def _take_out(self, store: Term, b: Term, care: Term, ignore: Ignore | None) -> Term | None:
        """`b` without the store that matches this one, which must be able to move to its top."""
        place, chain = place_of(store), []
        while b.op == "store":
            chain.append(b)
            if place_of(b) == place:
                break
            b = self._top(b.args[0], care, True)
        if place_of(chain[-1]) != place:
            index = self._nearest(place, chain, care)
            if index is None:
                return self._take_from_cases(store, chain, b, care, ignore)
            del chain[index + 1 :]
        *above, partner = chain
        above = [x for x in above if ignore is None or not ignore(place_of(x))]
        if not all(self.aliasing.apart(place, True, place_of(x), care) for x in above):
            return None
        if not self._words(store.args[2], partner.args[2], care):
            return None
        return _restack(partner.args[0], above)

    def _nearest(self, place: Place, chain: list[Term], care: Term) -> int | None:
        others = [(index, place_of(x)) for index, x in enumerate(chain)]
        others.sort(key=lambda other: other[1].offset != place.offset)
        for index, other in others[:8]:
            if self._same_place(place, other, care) is not None:
                return index
        top = place_of(chain[0])
        if (top.space, top.size) != (place.space, place.size):
            return None
        same = self._words(add(place.base, place.offset), add(top.base, top.offset), care)
        return 0 if same else None

    def _take_from_cases(
        self, store: Term, above: list[Term], b: Term, care: Term, ignore: Ignore | None
    ) -> Term | None:
        """The match may lie below a choice, as when a store moved across a branch."""
        if b.op != "ite":
            return None
        split, arms = b.args[0], []
        for arm, where in ((b.args[1], both(care, split)), (b.args[2], without(care, split))):
            rest = self._take_out(store, _restack(arm, above), where, ignore)
            if rest is None:
                return None
            arms.append(rest)
        return ite(split, *arms)

    def _words(self, a: Term, b: Term, care: Term) -> bool:
        if self.equality.equal(a, b, care, free=True) is not None:
            return True
        self.mismatch = (a, b, care)
        return self.equality.solving and self.last_resort(a, b, care)


def _restack(below: Term, above: list[Term]) -> Term:
    for store in reversed(above):
        below = memory.put(below, place_of(store), store.args[2])
    return below
