"""The tactic for memories and loads: which store is which, and which a load need not see."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from verifier.core.kernel import Goal
from verifier.core.memory import Bytes, bytes_of, stored
from verifier.core.session import Session
from verifier.terms import Term, ops
from verifier.terms.assuming import under

_MOST_ADDRESSES = 8  # that a store's is compared with
_OVERWRITTEN_WITHIN = 96  # stores


class MemoryTactic:
    def __init__(
        self, session: Session, quickly: Callable[[Callable[[], bool]], bool], most_atoms: int
    ) -> None:
        self.kernel = session.kernel
        self.rules = session.stores
        self.apart = session.stores.aliasing.apart
        self.quickly = quickly
        self.most_atoms = most_atoms

    def stores(self, goal: Goal) -> bool:
        alike = goal.before.op is goal.after.op
        return (alike and (self._commuted(goal) or self._overwritten(goal))) or self._unchanged(
            goal
        )

    def _unchanged(self, goal: Goal) -> bool:
        if goal.before.op is not ops.STORE or goal.before.args[2].op not in ops.LOADS:
            return False
        puts_back = bytes_of(goal.before.args[2]) == bytes_of(goal.before)
        return puts_back and self.rules.unchanged(goal)

    def _commuted(self, goal: Goal) -> bool:
        place, others = bytes_of(goal.before), list[Bytes]()
        for x in self.rules.chain(goal, goal.after, True):
            if x.op is ops.STORE:
                if bytes_of(x) == place:
                    return self.rules.commute(goal, len(others))
                others.append(bytes_of(x))
        near = sorted(range(len(others)), key=lambda depth: others[depth].offset != place.offset)
        for depth in near[:_MOST_ADDRESSES]:
            if self.rules.same_bytes(place, others[depth], goal) is not None:
                return self.rules.commute(goal, depth)
        if x.op is not ops.ITE:
            return False
        # The match may lie below a choice, as when a store moved across a branch.
        return self.kernel.split(goal, self.kernel.translate(x.args[0], goal)[0], self.most_atoms)

    def _overwritten(self, goal: Goal) -> bool:
        place = bytes_of(goal.before)
        chain = islice(self.rules.chain(goal, goal.before, False), _OVERWRITTEN_WITHIN)
        same = (n for n, x in enumerate(chain) if n and x.op is ops.STORE and bytes_of(x) == place)
        return self.rules.overwritten(goal, next(same, 0))

    def loads(self, goal: Goal) -> bool:
        a, b = goal.before, goal.after
        for x in (a, b):
            later = self._after_its_store(x, goal.assumption)
            if later is not None and self.rules.skip(goal, later):
                return True
        if a.op not in ops.LOADS or b.op not in ops.LOADS:
            return False
        if self.rules.same_bytes(bytes_of(a), bytes_of(b), goal) is None:
            return False
        if a.args[:-1] == b.args[:-1] or self.rules.aliasing.invariant(
            bytes_of(a), goal.assumption
        ):
            return self.rules.loads(goal)
        dropped: set[Term] = set()
        pairs = zip(a.args[:-1], b.args[:-1], strict=True)
        choices = [pair for x, y in pairs if (pair := self._walk(x, y, goal, dropped))]
        if choices and not dropped and self.quickly(lambda: self.rules.loads(goal)):
            return True
        for pair in choices:
            dropped |= _stores_in(*pair)
        return (bool(dropped) and self.rules.skip(goal, dropped)) or self.rules.loads(goal)

    def _after_its_store(self, x: Term, assumption: Term) -> set[Term] | None:
        """The stores after the one that a load may get its value from, if all are elsewhere."""
        if x.op is not ops.LOAD or len(x.args) != 2:
            return None
        place, later, below = bytes_of(x), list[Term](), under(x.args[0], assumption)
        while below.op is ops.STORE:
            if stored(below, place) is not None:
                clear = all(self.apart(place, False, bytes_of(y), assumption) for y in later)
                return set(later) if clear else None
            later.append(below)
            below = below.args[0]
        return None

    def _walk(self, a: Term, b: Term, goal: Goal, dropped: set[Term]) -> tuple[Term, Term] | None:
        """Note the stores elsewhere that only one memory has, down to where they meet or branch."""
        place, assumption = bytes_of(goal.before), goal.assumption
        while (a := under(a, assumption)) is not (b := under(b, assumption)):
            level = a.op is b.op is ops.STORE and a.args[1:] == b.args[1:] and a.value == b.value
            # The younger side goes first, so that the walk stops where the two meet.
            for x in () if level else sorted((a, b), key=lambda x: -x.id):
                if x.op is ops.STORE and self.apart(place, False, bytes_of(x), assumption):
                    dropped.add(x)
                    a, b = (x.args[0], b) if x is a else (a, x.args[0])
                    break
            else:
                if not (a.op is b.op is ops.STORE):
                    return (a, b) if ops.ITE in (a.op, b.op) else None
                a, b = a.args[0], b.args[0]
        return None


def _stores_in(*memories: Term) -> set[Term]:
    seen, pending = set[Term](), list(memories)
    while pending:
        x = pending.pop()
        if x not in seen and x.op in (ops.ITE, ops.STORE):
            seen.add(x)
            pending += x.args[1:] if x.op is ops.ITE else x.args[:1]
    return {x for x in seen if x.op is ops.STORE}
