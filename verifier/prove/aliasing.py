"""When two accesses cannot touch the same byte of one lane's memory."""

from __future__ import annotations

from verifier.mir.alias import could_be_apart, no_alias
from verifier.mir.model import MemOperand
from verifier.program.effect import Space
from verifier.prove.asking import Asker
from verifier.prove.memory import Place, side_by_side
from verifier.prove.trace import Trace
from verifier.terms import Term, add, both, sub, ult

_Claims = dict[tuple[Term, int, bool], list[tuple[int, tuple[MemOperand, ...]]]]


class Aliasing:
    """Only BEFORE's claims count. AFTER's accesses find them by their addresses."""

    def __init__(self, before: Trace, asker: Asker) -> None:
        self.before = before
        self.asker = asker
        self.used: dict[str, None] = {}
        self.doubt: str | None = None
        self._claims: _Claims | None = None
        self._answers: dict[tuple[Place, bool, Place, Term], bool] = {}

    def apart(self, place: Place, stores: bool, store: Place, care: Term) -> bool:
        """`place` is stored to or loaded from; `store` is stored to."""
        if place.base is store.base and place.space is store.space:
            return side_by_side(place, store)
        key = (place, stores, store, care)
        if key not in self._answers:
            self._answers[key] = (
                self._other_objects(place, store)
                or self._by_claims(place, stores, store)
                or self._by_addresses(place, store, care)
            )
        return self._answers[key]

    def _other_objects(self, a: Place, b: Place) -> bool:
        if not (a.space is b.space is Space.SCRATCH):
            return False
        stack = self.before.program.stack
        one, other = (stack.object_of(add(x.base, x.offset)) for x in (a, b))
        return one is not None and other is not None and one != other

    def _claimed(self, place: Place, stores: bool) -> list[tuple[int, tuple[MemOperand, ...]]]:
        if self._claims is None:
            self._claims = {}
            for written, touches in ((False, self.before.reads), (True, self.before.writes)):
                for touch in touches:
                    key = (touch.place.base, touch.place.offset, written)
                    self._claims.setdefault(key, []).append((touch.order, touch.claims))
        return self._claims.get((place.base, place.offset, stores), [])

    def _by_claims(self, place: Place, stores: bool, store: Place) -> bool:
        ours, theirs = self._claimed(place, stores), self._claimed(store, True)
        if not ours or not theirs or not all(claims for _, claims in (*ours, *theirs)):
            return False
        ir = self.before.program.function.ir
        facts = []
        for one in ours:
            for other in theirs:
                (_, earlier), (_, later) = sorted([one, other], key=lambda claimed: claimed[0])
                for a in earlier:
                    for b in later:
                        fact = no_alias(ir, a, b, ordered=True)
                        if fact is None:
                            if could_be_apart(ir, a, b, ordered=True):
                                self.doubt = "accesses were reordered on alias facts not at hand"
                            return False
                        facts.append(fact)
        self.used.update(dict.fromkeys(facts))
        return True

    def _by_addresses(self, a: Place, b: Place, care: Term) -> bool:
        if a.space is not b.space:
            return False
        past_start = sub(add(a.base, a.offset + a.size - 1), add(b.base, b.offset))
        overlap = ult(past_start, a.size + b.size - 1)
        return self.asker.impossible(both(overlap, care), 4)
