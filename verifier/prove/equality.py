"""Does a term of AFTER give whatever a term of BEFORE defines, wherever a care set holds?

The two are walked together from the top. Equal operations on equal arguments are equal, choices are
split into cases, and only the few levels around a real difference go to the solver. A successful
step returns the condition that it needed, and is reused under any care set that implies it.

BEFORE's undefined values are ours to choose. A register that is plainly undefined matches anything
where it is observed, carried round a loop or read across lanes. One under an operation is bound to
one term of AFTER for the whole proof, and `chosen` lets the caller check that AFTER lacks it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import TypeVar

from verifier.prove.asking import Asker
from verifier.prove.cone import ACROSS
from verifier.prove.likeness import IDENTICAL, likeness, unrelated
from verifier.prove.undefined import is_flagged, plainly_undefined, wholly_undefined
from verifier.terms import FALSE, TRUE, Term, both, differ, either, extract, logic, negate, without
from verifier.terms.arithmetic import low_half
from verifier.terms.assuming import implies, possible, simplify, uniform_part
from verifier.terms.lanes import any_lane, settle
from verifier.terms.node import MASK, MEMORY, UNDEFINED
from verifier.terms.words import HIGH_HALF, lane_bit, mask_half, parts

_CHOICES = ("ite", "select")
_COMMUTE = frozenset(["and", "or", "xor", "mul", "eq", "carry"])
_SOLVER_REACH = 4  # how many levels above a difference the solver is still asked
_MOST_CANDIDATES = 6
_GUESS_QUESTIONS = 2

_T = TypeVar("_T")
Need = Term | None
Compare = Callable[[Term, Term, Term], Need]


class Equality:
    def __init__(self, asker: Asker) -> None:
        self.asker = asker
        self.memories: Compare = lambda a, b, care: None  # on memory, and on a load
        self.violated: Callable[[Term], Term | None] = lambda value: None
        self.rounds: dict[int, Term] = {}  # by loop: what holds in any lane's last round
        self.departed: dict[Term, tuple[int, Term]] = {}  # what left lanes hold: loop and value
        self.chosen: dict[Term, list[tuple[Term, Term]]] = {}
        self.took_undefined: dict[Term, None] = {}
        self.met_undefined = False
        self.solving = True
        self.choosing = True
        self._needs: dict[tuple[Term, Term, int], Term] = {}
        self._failures: dict[tuple[Term, Term, Term, int, bool], int] = {}
        self._twins: dict[Term, tuple[Term, Term]] = {}
        self._atoms: dict[Term, tuple[Term, Term]] = {}
        self._distance = 0
        self._steps = 0
        self._last_question: int | None = None

    def refines(self, a: Term, b: Term, care: Term, solving: bool = True) -> bool:
        if a is b or not possible(care):
            return True
        self.solving, was = solving, self.solving
        try:
            return self.equal(a, b, care, free=True) is not None
        finally:
            self.solving = was

    def seems_to_refine(self, a: Term, b: Term, care: Term) -> bool:
        """For guesses, which are not worth more than a few questions that lead nowhere."""
        self._last_question = self.asker.solver.questions + _GUESS_QUESTIONS
        try:
            return self.refines(a, b, care)
        finally:
            self._last_question = None

    def agree(self, a: Term, b: Term, care: Term) -> bool:
        """For conditions that steer the run, which may not be matched piecemeal."""
        return a is b or not possible(care) or self.equal(a, b, care) is not None

    def exactly(self, a: Term, b: Term, care: Term, solving: bool = False) -> bool:
        """For two terms of one version: nothing undefined may be chosen."""
        self.choosing, was = False, self.choosing
        try:
            return self.refines(a, b, care, solving)
        finally:
            self.choosing = was

    def twin_of(self, b: Term, care: Term) -> Term | None:
        """The term of BEFORE that one of AFTER was proved equal to."""
        a, need = self._twins.get(b, (None, TRUE))
        return a if self.choosing and implies(care, need) else None

    def sure_twin(self, b: Term) -> Term | None:
        a, need = self._twins.get(b, (None, None))
        return a if need is TRUE else None

    def equal(self, a: Term, b: Term, care: Term, free: bool = False) -> Need:
        """A condition, implied by `care`, under which the terms agree. None if none was found."""
        if a is b:
            return TRUE
        manner = (1 + free) * self.choosing if a.flags & UNDEFINED else 0
        need = self._needs.get((a, b, manner))
        if need is not None and implies(care, need):
            return need
        key = (a, b, care, manner, self.solving)
        if key in self._failures:
            self._distance = self._failures[key]
            return None
        self._steps += 1
        if not self._steps & 255:
            self.asker.solver.check_time()
        self._distance = 0
        found = self._compare(a, b, care, free) if a.width == b.width else None
        distance = self._distance
        if found is None and self.solving and distance < _SOLVER_REACH:
            found = self._ask(a, b, care) or self._ask_with_flags(a, b, care)
        if found is None:
            self._distance = self._failures[key] = distance + (a.op not in ("concat", "extract"))
            return None
        self._needs[a, b, manner] = found if need is None else either(need, found)
        if manner < 2 and self.choosing:
            self._twins[b] = (a, found)
        return found

    def _ask(self, a: Term, b: Term, care: Term) -> Need:
        if a.width != b.width or a.width == MEMORY or unrelated(a, b):
            return None
        if self._last_question is not None and self.asker.solver.questions >= self._last_question:
            return None
        twin = partial(self.twin_of, care=care)
        return self.asker.nearby(a, b, care, twin, self.sure_twin if self.choosing else twin)

    def _ask_with_flags(self, a: Term, b: Term, care: Term) -> Need:
        """Where a value flag of BEFORE is violated its result is undefined, so anything will do."""
        violated = self.violated(a) if self.choosing else None
        if violated is None or a.width != b.width:
            return None
        return care if self.asker.granted(a, b, without(care, violated), self.sure_twin) else None

    def _compare(self, a: Term, b: Term, care: Term, free: bool) -> Need:
        if a.width == 0 and {a.op, b.op} <= {"bdd", "const"}:
            return self._conditions(a, b, care, free)
        undefined = wholly_undefined if free else plainly_undefined
        if self.choosing and a.flags & UNDEFINED and a.width and undefined(a):
            return self._choose(a, b, care, free)
        if self.choosing and is_flagged(a) and not is_flagged(b) and b.op not in _CHOICES:
            return self.equal(a.args[0], b, care, free)
        half = mask_half(a, b) if (a.flags | b.flags) & MASK and a.width == 32 else None
        if half is not None:
            wave = uniform_part(care)
            lanes = both(wave, HIGH_HALF if half else low_half())
            need = self.equal(settle(lane_bit(a, half)), settle(lane_bit(b, half)), lanes, free)
            return None if need is None else TRUE if need is TRUE else wave
        if a.op in _CHOICES or b.op in _CHOICES:
            return self._choices(a, b, care, free)
        if a.width == MEMORY and "store" in (a.op, b.op):
            return self.memories(a, b, care)
        if "load" in (a.op, b.op) and (need := self.memories(a, b, care)) is not None:
            return need
        if a.op == "concat" or b.op == "concat":
            return self._pieces(a, b, care, free)
        if a.op != b.op or len(a.args) != len(b.args) or a.op == "load":
            return None
        if a.op == "var":
            return self._departed(a, b)
        if a.op == "sum":
            return self._sums(a, b, care)
        if a.attr != b.attr:
            return None
        if a.op in ACROSS:
            return self._across(a, b, care)
        if a.op in _COMMUTE or (a.op == "apply" and a.attr.commutes):
            return self._commuted(a.args, b.args, care)
        return self.pairs(a.args, b.args, care, free and a.op in ("extract", "setlane"))

    def pairs(self, left: Sequence[Term], right: Sequence[Term], care: Term, free: bool) -> Need:
        needed = TRUE
        for a, b in zip(left, right, strict=True):
            if a is not b:
                need = self.equal(a, b, care, free)
                if need is None:
                    return None
                needed = both(needed, need)
        return needed

    def _choose(self, a: Term, b: Term, care: Term, free: bool) -> Need:
        if not free:
            self.met_undefined = True
            bindings = self.chosen.setdefault(a, [])
            if any(not self.exactly(b, x, both(care, where)) for where, x in bindings):
                return None
            bindings.append((care, b))
        if not plainly_undefined(b):
            self.took_undefined[a] = None
        return TRUE if free else care

    def _departed(self, a: Term, b: Term) -> Need:
        """Lanes that left a loop hold the same in both versions if they left with the same."""
        if a not in self.departed or b not in self.departed:
            return None
        (loop, x), (other, y) = self.departed.pop(a), self.departed[b]
        need = self.equal(x, y, self.rounds.get(loop, TRUE)) if loop == other else None
        self.departed[a] = (loop, x)
        return None if need is None else TRUE

    def _choices(self, a: Term, b: Term, care: Term, free: bool) -> Need:
        needed = TRUE
        ours = a.args[0] if a.op in _CHOICES else None
        theirs = None
        if b.op in _CHOICES:
            theirs, needed = self.translate(b.args[0], care)
        for term, condition in ((a, ours), (b, theirs)):
            known = None if condition is None else simplify(condition, care)
            if condition is not None and known in (TRUE, FALSE):
                arm = term.args[1 if known is TRUE else 2]
                need = self.equal(*((arm, b) if term is a else (a, arm)), care, free)
                taken = both(needed, condition if known is TRUE else negate(condition))
                return None if need is None else both(need, taken)
        if ours is not None and theirs is not None and ours is not theirs:
            self._pair_atoms(ours, theirs, care)
        if ours is not None and a.op == b.op == "select":
            return self._selects(a, b, care, free)
        if "ite" not in (a.op, b.op) and not (a.flags & UNDEFINED and ours is not None):
            return None
        split = ours if ours is not None and (a.op == "ite" or b.op != "ite") else theirs
        assert split is not None
        return self._cases(split, a, b, care, free)

    def _selects(self, a: Term, b: Term, care: Term, free: bool) -> Need:
        arms = b.args[1:]
        same = self.equal(a.args[0], b.args[0], care)
        if same is None and (a.args[1] is arms[1] or a.args[2] is arms[0]):
            same, arms = self.equal(a.args[0], negate(b.args[0]), care), arms[::-1]
        if same is None:
            return None
        c = a.args[0]
        yes = self.equal(a.args[1], arms[0], both(care, c), free)
        no = None if yes is None else self.equal(a.args[2], arms[1], without(care, c), free)
        return None if yes is None or no is None else both(same, _weakest(c, yes, no, care))

    def _cases(self, split: Term, a: Term, b: Term, care: Term, free: bool) -> Need:
        yes = self.equal(a, b, both(care, split), free)
        no = None if yes is None else self.equal(a, b, without(care, split), free)
        if no is None or yes is None:
            self._distance = max(0, self._distance - 1)
            return None
        return _weakest(split, yes, no, care)

    def _pieces(self, a: Term, b: Term, care: Term, free: bool) -> Need:
        cuts = {cut for x in (a, b) for cut in accumulate(part.width for part in parts(x))}
        spans = [(low, high - low) for low, high in pairwise(sorted({0, *cuts}))]
        left, right = ([extract(x, *span) for span in spans] for x in (a, b))
        return self.pairs(left, right, care, free)

    def _across(self, a: Term, b: Term, care: Term) -> Need:
        if a.op == "last":
            need = self.equal(a.args[0], b.args[0], self.rounds.get(a.attr, TRUE))
            return None if need is None else TRUE
        wave = uniform_part(care)
        rest = self.pairs(a.args[1:], b.args[1:], care if a.op == "at" else wave, False)
        if rest is None:
            return None
        lanes = wave
        if a.op == "at" and a.args[1].op == "first":
            source = a.args[1].args[0]
            if implies(care, any_lane(source)):
                lanes = both(wave, source)
        need = self.equal(a.args[0], b.args[0], lanes, a.op in ("at", "wave"))
        return None if need is None else TRUE if need is TRUE is rest else care

    def _commuted(self, left: Sequence[Term], right: Sequence[Term], care: Term) -> Need:
        orders = [right, (right[1], right[0], *right[2:])]
        scores = [sum(likeness(a, b) for a, b in zip(left[:2], x, strict=False)) for x in orders]
        if scores[1] > scores[0]:
            orders.reverse()
        if max(scores) >= IDENTICAL:
            return self.pairs(left, orders[0], care, False)
        return self._first_of(lambda order: self.pairs(left, order, care, False), orders)

    def _first_of(self, attempt: Callable[[_T], Need], options: Sequence[_T]) -> Need:
        """Try each without the solver before any with it. A failure reports its furthest reach."""
        solving, reach = self.solving, 0
        try:
            for self.solving in (False, True) if solving and len(options) > 1 else (solving,):
                for option in options:
                    if (need := attempt(option)) is not None:
                        return need
                    reach = max(reach, self._distance)
        finally:
            self.solving = solving
        self._distance = reach
        return None

    def _sums(self, a: Term, b: Term, care: Term) -> Need:
        ours, theirs = (dict(zip(x.args, x.attr[0], strict=True)) for x in (a, b))
        if a.attr[1] != b.attr[1]:
            return None
        left = [x for x, factor in ours.items() if theirs.get(x) != factor]
        right = [y for y, factor in theirs.items() if ours.get(y) != factor]
        needed = TRUE
        for x in left:
            fits = sorted((y for y in right if theirs[y] == ours[x]), key=lambda y: -likeness(x, y))

            def take(y: Term, x: Term = x) -> Need:
                need = self.equal(x, y, care)
                if need is not None:
                    right.remove(y)
                return need

            need = self._first_of(take, fits[:_MOST_CANDIDATES])
            if need is None:
                return None
            needed = both(needed, need)
        return needed

    def translate(self, condition: Term, care: Term) -> tuple[Term, Term]:
        """A condition of AFTER in BEFORE's atoms, as far as they are known, and what it needs."""
        needed = TRUE
        if self._atoms and self.choosing:
            for atom in logic.atoms(condition):
                if atom in self._atoms:
                    twin, need = self._atoms[atom]
                    high, low = (logic.cofactor(condition, atom, x) for x in (True, False))
                    need = either(need, negate(differ(high, low)))
                    if implies(care, need):
                        condition, needed = logic.choose(twin, high, low), both(needed, need)
        return condition, needed

    def _conditions(self, a: Term, b: Term, care: Term, free: bool) -> Need:
        theirs, needed = self.translate(b, care)
        if possible(both(care, differ(a, theirs))) and self._pair_atoms(a, theirs, care):
            theirs, needed = self.translate(b, care)
        apart = differ(a, theirs)
        if free and self.choosing and possible(both(care, apart)):
            for atom in logic.atoms(a):
                if plainly_undefined(atom) and atom not in logic.support(theirs):
                    apart = both(*(logic.cofactor(apart, atom, x) for x in (True, False)))
        self._distance = 0
        return None if possible(both(care, apart)) else without(needed, apart)

    def _pair_atoms(self, a: Term, b: Term, care: Term) -> bool:
        """Look for the atoms of `a` that those which only `b` has are equal to."""
        ours = logic.support(a) | logic.support(care)
        news = [atom for atom in logic.atoms(b) if atom not in ours]
        olds = [atom for atom in logic.atoms(a) if atom not in logic.support(b)]
        olds += [x for x in logic.atoms(care) if x not in logic.support(b) and x not in olds]
        found = False
        for index, new in enumerate(news if self.choosing else ()):
            high, low = (logic.cofactor(b, new, x) for x in (True, False))
            matters = differ(high, low)
            for other in news[index + 1 :]:
                matters = either(*(logic.cofactor(matters, other, x) for x in (True, False)))
            twin = self._twin_atom(new, olds, both(care, matters))
            if twin is not None:
                self._atoms[new] = twin
                b, found = logic.choose(twin[0], high, low), True
        return found

    def _twin_atom(self, new: Term, olds: list[Term], care: Term) -> tuple[Term, Term] | None:
        alike = sorted((x for x in olds if x.op == new.op), key=lambda x: -likeness(x, new))
        matched: list[Term] = []

        def take(old: Term) -> Need:
            matched[:] = [old]
            return self.equal(old, new, care)

        need = self._first_of(take, alike[:_MOST_CANDIDATES])
        if need is not None:
            olds.remove(matched[0])
            return logic.holds(matched[0]), need
        for old in olds[:2] if self.solving and len(olds) <= 2 else ():
            for twin in (logic.holds(old), negate(logic.holds(old))):
                if (need := self._ask(twin, logic.holds(new), care)) is not None:
                    return twin, need
        return None


def _weakest(split: Term, yes: Term, no: Term, care: Term) -> Term:
    """What two cases need together. A need that has grown large is given up for the care set."""
    need = logic.choose(split, yes, no)
    return need if len(logic.support(need)) <= 24 else care
