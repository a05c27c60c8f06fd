"""The rules by which a term of AFTER is shown to give whatever a term of BEFORE defines.

A goal is closed only by a rule of this module or of `stores`. The tactic picks the rule and its
arguments. The rule states its own premises, and `require` hands each back to the tactic. A closed
goal records the condition that it needed, and serves again under any assumption that implies it.

Poison spreads: what BEFORE computes from poison, AFTER may replace by anything, at each use. An
undefined value that an operation consumes has one value, so choosing it binds it for the whole
proof. One that is observed as it stands may read differently each time.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import accumulate, pairwise
from types import MappingProxyType
from typing import Final, NamedTuple

from verifier.core.invariant import Iteration
from verifier.core.undefined import (
    independent,
    plainly_undefined,
    slice_of_undefined,
    wholly_undefined,
)
from verifier.terms import (
    FALSE,
    TRUE,
    Term,
    both,
    const,
    differ,
    either,
    extract,
    logic,
    negate,
    ops,
    without,
)
from verifier.terms.arithmetic import low_half
from verifier.terms.assuming import implies, possible, simplify, uniform_part
from verifier.terms.lanes import any_lane, settle
from verifier.terms.nans import makes_any_nan
from verifier.terms.node import FIRST_LOOP, HIGH_HALF, MEMORY, POISONED, UNDEFINED, VARYING, occurs
from verifier.terms.overflows import in_overflows
from verifier.terms.poison import spreading
from verifier.terms.polynomials import difference, term_of
from verifier.terms.rebuild import as_condition, unflagged
from verifier.terms.smtlib import Abstraction, QueryBuilder
from verifier.terms.solver import Satisfiable, Solver
from verifier.terms.strict import all_poison, frozen, split
from verifier.terms.words import lane_bit, mask_half, parts

VAGUE = UNDEFINED | POISONED


class Freedom(IntEnum):
    """What may be chosen of BEFORE's side."""

    EXACT = 0  # nothing, as for two terms of one version
    BOUND = 1
    FREE = 2  # the term is observed as it stands


EXACT, BOUND, FREE = Freedom


class Goal:
    __slots__ = ("_needs", "after", "assumption", "before", "freedom")

    def __init__(self, before: Term, after: Term, assumption: Term, freedom: Freedom) -> None:
        self.before: Final = before
        self.after: Final = after
        self.assumption: Final = assumption
        self.freedom: Final = freedom
        self._needs: Term | None = None

    @property
    def consumed(self) -> Freedom:
        """The freedom of an operation's arguments."""
        return self.freedom and BOUND


def close(goal: Goal, *needs: Term | None) -> bool:
    """The last step of each rule: all its premises hold, under conditions that the goal assumes."""
    needed = TRUE
    for need in needs:
        if need is None:
            return False
        needed = both(needed, need)
    goal._needs = needed
    return True


class Binding(NamedTuple):
    low: int
    where: Term
    value: Term


class Kernel:
    def __init__(
        self,
        solver: Solver,
        wave_size: int,
        tactic: Callable[[Goal], object],
        renewed: Mapping[Term, int] | None = None,
    ) -> None:
        self._renewed = renewed or {}
        self._solver = solver
        self._wave_size = wave_size
        self._tactic = tactic
        self._known: dict[tuple[Term, Term, Freedom], Term] = {}
        self._twins: dict[Term, tuple[Term, Term]] = {}  # BEFORE's term for one of AFTER, and where
        self._atoms: dict[Term, tuple[Term, Term]] = {}  # the same, with a condition for an atom
        self._iterations: dict[int, Term] = {}  # by loop: what holds in any lane's last one
        self._departed: dict[Term, tuple[int, Term]] = {}
        self._bindings: dict[Term, list[Binding]] = {}
        self._chosen: dict[Term, None] = {}
        self._implemented: dict[Term, Term] = {}
        self._harmless: dict[Term, Term] = {}
        self._lemmas: dict[str, None] = {}
        self.strict = False  # poison is LLVM IR's, in both versions
        self.left_open: Container[Term] = ()  # by AFTER too, so far

    @property
    def bound(self) -> frozenset[Term]:
        """The undefined variables that were given a value. AFTER must not depend on them."""
        return frozenset(self._bindings)

    @property
    def chosen(self) -> tuple[Term, ...]:
        """The undefined terms that were taken for something defined."""
        return tuple(self._chosen)

    @property
    def implementations(self) -> Mapping[Term, Term]:
        """What was picked for each operation that BEFORE leaves open."""
        return MappingProxyType(self._implemented)

    @property
    def lemmas(self) -> tuple[str, ...]:
        return tuple(self._lemmas)

    def learn(self, loops: Iterable[Iteration]) -> None:
        """Of a finished run. BEFORE's come first; the proof checks that the rest pair with them."""
        for loop in loops:
            self._iterations.setdefault(loop.head.number, both(loop.path, loop.lanes))
            for left, value in loop.departed:
                self._departed[left if left.width else left.args[0]] = (loop.head.number, value)

    def holds(self, a: Term, b: Term, assumption: Term, freedom: Freedom = BOUND) -> bool:
        return (
            a is b
            or not possible(assumption)
            or self.require(a, b, assumption, freedom) is not None
        )

    def require(self, a: Term, b: Term, assumption: Term, freedom: Freedom) -> Term | None:
        """A condition, implied by the assumption, under which the terms agree. None if unproved."""
        if a is b:
            return TRUE
        key = (a, b, freedom if a.flags & VAGUE else freedom and BOUND)
        need = self._known.get(key)
        if need is not None and implies(assumption, need):
            return need
        if a.width != b.width:
            return None
        goal = Goal(a, b, assumption, freedom)
        self._tactic(goal)
        found = goal._needs
        if found is not None:
            self._known[key] = found if need is None else either(need, found)
            if freedom is not EXACT and (freedom is BOUND or not a.flags & UNDEFINED):
                self._twins[b] = (a, found)
        return found

    def twin(self, b: Term) -> tuple[Term, Term] | None:
        return self._twins.get(b)

    def _pairs(
        self, pairs: Iterable[tuple[Term, Term]], assumption: Term, freedom: Freedom
    ) -> Term | None:
        needed = TRUE
        for a, b in pairs:
            if a is not b:
                if (need := self.require(a, b, assumption, freedom)) is None:
                    return None
                needed = both(needed, need)
        return needed

    def _stands_in(self, twin: Term, goal: Goal) -> bool:
        """A vague term may match several of AFTER's, which it makes equal only where it is used."""
        if not twin.flags & VAGUE:
            return True
        return goal.freedom is not EXACT and occurs(twin, (goal.before, goal.assumption), VAGUE)

    # Structure

    def congruence(self, goal: Goal, swap: bool = False) -> bool:
        """One operation on equal arguments."""
        a, b = goal.before, goal.after
        if a.op not in ops.FUNCTIONS or not _same_head(a, b):
            return False
        theirs = b.args
        if swap:
            if not (a.op in ops.COMMUTATIVE or (a.op is ops.APPLY and a.operation.commutes)):
                return False
            theirs = (theirs[1], theirs[0], *theirs[2:])
        moves = a.op is ops.EXTRACT or (a.op is ops.SET_LANE and not a.args[1].flags & UNDEFINED)
        freedom = goal.freedom if moves else goal.consumed
        return close(goal, self._pairs(zip(a.args, theirs, strict=True), goal.assumption, freedom))

    def summands(self, goal: Goal, order: Sequence[Term]) -> bool:
        """Two sums. `order` lists AFTER's summands as they match BEFORE's."""
        a, b = goal.before, goal.after
        if not (a.op is b.op is ops.SUM and a.value == b.value and len(a.args) == len(order)):
            return False
        theirs = dict(zip(b.args, b.factors, strict=True))
        if len(order) != len(theirs) or dict(zip(order, a.factors, strict=True)) != theirs:
            return False
        pairs = zip(a.args, order, strict=True)
        return close(goal, self._pairs(pairs, goal.assumption, goal.consumed))

    def algebra(self, goal: Goal, most: int) -> bool:
        """Two words whose difference as polynomials, if it has few monomials, is zero."""
        a, b = goal.before, goal.after
        if a.width <= 0 or (a.flags | b.flags) & POISONED:
            return False
        rest = difference(a, b)
        if len(rest) > most:
            return False
        zero = const(0, 64)
        return close(goal, self.require(zero, term_of(rest, 64), goal.assumption, goal.consumed))

    def overflows(self, goal: Goal) -> bool:
        """Two words whose difference is in the carries and signs that the assumption speaks of."""
        a, b = goal.before, goal.after
        if a.width <= 0 or (a.flags | b.flags) & POISONED:
            return False
        lost = in_overflows(difference(a, b), goal.assumption)
        if lost is None:
            return False
        return close(goal, self.require(const(0), lost, goal.assumption, goal.consumed))

    def pieces(self, goal: Goal) -> bool:
        """Two words, cut wherever either is joined."""
        a, b = goal.before, goal.after
        if a.op is not ops.CONCAT and b.op is not ops.CONCAT:
            return False
        cuts = {cut for x in (a, b) for cut in accumulate(part.width for part in parts(x))}
        spans = [(low, high - low) for low, high in pairwise(sorted({0, *cuts}))]
        ours, theirs = ([extract(x, *span) for span in spans] for x in (a, b))
        freedom = goal.freedom if goal.freedom is not FREE or independent(ours) else BOUND
        return close(goal, self._pairs(zip(ours, theirs, strict=True), goal.assumption, freedom))

    def masks(self, goal: Goal) -> bool:
        """Two words that are the same for the whole wave, by each lane's bit."""
        a, b = goal.before, goal.after
        half = mask_half(a, b) if a.width == 32 else None
        if half is None or 32 * half >= self._wave_size:
            return False
        wave = uniform_part(goal.assumption)
        lanes = both(wave, HIGH_HALF if half else low_half())
        need = self.require(
            settle(lane_bit(a, half)), settle(lane_bit(b, half)), lanes, goal.freedom
        )
        return close(goal, need if need is None or need is TRUE else wave)

    def across(self, goal: Goal) -> bool:
        """One operation over other lanes, of which only the assumption's uniform part is known."""
        a, b, assumption = goal.before, goal.after, goal.assumption
        if a.op not in ops.ACROSS or not _same_head(a, b):
            return False
        if a.op is ops.LAST:
            lanes = self._iterations.get(a.value, TRUE)
            return close(goal, self.require(a.args[0], b.args[0], lanes, goal.consumed) and TRUE)
        lanes = uniform_part(assumption)
        others = zip(a.args[1:], b.args[1:], strict=True)
        rest = self._pairs(others, assumption if a.op is ops.AT else lanes, goal.consumed)
        if rest is None:
            return False
        if a.op is ops.AT and a.args[1].op is ops.FIRST:
            source = a.args[1].args[0]
            lanes = both(lanes, source) if implies(assumption, any_lane(source)) else lanes
        freedom = goal.freedom and (FREE if a.op in (ops.AT, ops.WAVE) else BOUND)
        need = self.require(a.args[0], b.args[0], lanes, freedom)
        return close(goal, need and (TRUE if need is TRUE is rest else assumption))

    def departed(self, goal: Goal) -> bool:
        """Lanes that left a loop hold the same in both versions if they left with the same."""
        ours, theirs = self._departed.get(goal.before), self._departed.get(goal.after)
        if ours is None or theirs is None or ours[0] != theirs[0]:
            return False
        del self._departed[goal.before]  # or the premise could lead back here for ever
        try:
            need = self.require(ours[1], theirs[1], self._iterations[ours[0]], goal.consumed)
        finally:
            self._departed[goal.before] = ours
        return close(goal, need and TRUE)

    # Choices and conditions

    def split(self, goal: Goal, condition: Term, most_atoms: int) -> bool:
        """Two cases. What they need together is given up for the assumption if it grows large."""
        a, b, assumption = goal.before, goal.after, goal.assumption
        yes = self._case(a, b, both(assumption, condition), goal.freedom)
        no = yes and self._case(a, b, without(assumption, condition), goal.freedom)
        return close(goal, yes and no and _joined(condition, yes, no, assumption, most_atoms))

    def _case(self, a: Term, b: Term, assumption: Term, freedom: Freedom) -> Term | None:
        return self.require(a, b, assumption, freedom) if possible(assumption) else assumption

    def decided(self, goal: Goal, x: Term, of_after: bool) -> tuple[Term, Term] | None:
        """The arm of a choice that the assumption selects, and the condition for that."""
        condition, needed = self.translate(x.args[0], goal) if of_after else (x.args[0], TRUE)
        known = simplify(condition, goal.assumption)
        if known is TRUE:
            return x.args[1], both(needed, condition)
        return (x.args[2], without(needed, condition)) if known is FALSE else None

    def branch(self, goal: Goal, of_after: bool) -> bool | None:
        """A choice is its arm. None if the assumption does not say which."""
        a, b = goal.before, goal.after
        choice = b if of_after else a
        found = self.decided(goal, choice, of_after) if choice.op in ops.CHOICES else None
        if found is None:
            return None
        if of_after:
            return close(goal, self.require(a, found[0], goal.assumption, goal.freedom), found[1])
        freedom = _of_arm(goal, found[0])
        return close(goal, self.require(found[0], b, goal.assumption, freedom), found[1])

    def selects(self, goal: Goal, negated: bool, most_atoms: int) -> bool:
        """Two choices on one condition."""
        a, b, assumption = goal.before, goal.after, goal.assumption
        if a.op not in ops.CHOICES or b.op not in ops.CHOICES:
            return False
        c, ours = a.args[0], a.args[1:]
        other, theirs = (negate(b.args[0]), b.args[:0:-1]) if negated else (b.args[0], b.args[1:])
        same = self.require(c, other, assumption, goal.consumed)
        yes = same and self._case(ours[0], theirs[0], both(assumption, c), _of_arm(goal, ours[0]))
        no = yes and self._case(ours[1], theirs[1], without(assumption, c), _of_arm(goal, ours[1]))
        return close(goal, same, yes and no and _joined(c, yes, no, assumption, most_atoms))

    def identify(self, ours: Term, atom: Term, assumption: Term) -> bool:
        """From now on read an atom of AFTER as a condition, or an atom, of BEFORE."""
        if ours.width or atom.width or atom.op in (ops.BDD, ops.CONST):
            return False
        is_atom = ours.op not in (ops.BDD, ops.CONST)
        need = self.require(ours, atom if is_atom else logic.holds(atom), assumption, BOUND)
        if need is not None:
            self._atoms[atom] = (as_condition(ours), need)
        return need is not None

    def translate(self, condition: Term, goal: Goal) -> tuple[Term, Term]:
        """A condition of AFTER in BEFORE's atoms, as far as they are known, and what that needs."""
        needed = TRUE
        for atom in logic.atoms(condition) if self._atoms else ():
            if atom in self._atoms:
                twin, need = self._atoms[atom]
                high, low = (logic.cofactor(condition, atom, x) for x in (True, False))
                need = either(need, negate(differ(high, low)))
                if implies(goal.assumption, need) and all(
                    self._stands_in(x, goal) for x in logic.support(twin)
                ):
                    condition, needed = logic.choose(twin, high, low), both(needed, need)
        return condition, needed

    def conditions(self, goal: Goal) -> bool:
        """Two conditions that are one function of their atoms."""
        a, b = goal.before, goal.after
        if a.width or not {a.op, b.op} <= {ops.BDD, ops.CONST}:
            return False
        theirs, needed = self.translate(b, goal)
        apart = differ(a, theirs)
        if goal.freedom is FREE and a.flags & UNDEFINED and possible(both(goal.assumption, apart)):
            for atom in filter(plainly_undefined, logic.atoms(a)):
                others = (logic.support(a) - {atom}) | logic.support(theirs)
                if not occurs(atom.args[0] if atom.args else atom, others, UNDEFINED):
                    apart = both(*(logic.cofactor(apart, atom, x) for x in (True, False)))
        return not possible(both(goal.assumption, apart)) and close(goal, without(needed, apart))

    # Undefined values and poison

    def choose(self, goal: Goal) -> bool:
        """An undefined word is taken for AFTER's."""
        a, b = goal.before, goal.after
        if goal.freedom is EXACT or a.width <= 0:
            return False
        need = TRUE if goal.freedom is FREE and wholly_undefined(a) else self._bind(goal)
        if need is not None and not plainly_undefined(b):
            self._chosen[a] = None
        return close(goal, need)

    def _bind(self, goal: Goal) -> Term | None:
        """One value cannot follow the iterations of a later loop, nor a scalar the lanes.

        Where it holds may depend on neither, and not on what is chosen.
        """
        b, found = goal.after, slice_of_undefined(goal.before)
        if found is None or occurs(found[0], (b,), UNDEFINED):
            return None
        variable, low = found
        uniform = not variable.flags & VARYING and not plainly_undefined(b)
        fixed = -FIRST_LOOP & ~self._renewed.get(variable, 0) | (VARYING if uniform else 0)
        if b.flags & fixed:
            return None
        where = logic.exists(goal.assumption, UNDEFINED | fixed)
        for other in self._bindings.get(variable, ()):
            start, end = max(low, other.low), min(low + b.width, other.low + other.value.width)
            if start < end:
                ours = extract(b, start - low, end - start)
                theirs = extract(other.value, start - other.low, end - start)
                if not self.holds(ours, theirs, both(where, other.where), EXACT):
                    return None
        self._bindings.setdefault(variable, []).append(Binding(low, where, b))
        return where

    def unflag(self, goal: Goal, results: Container[Term]) -> bool:
        """BEFORE's poison may be the value that was computed, in any of its flagged results."""
        if goal.freedom is EXACT:
            return False
        plain = unflagged(goal.before, results)
        return close(goal, self.require(plain, _like(plain, goal), goal.assumption, goal.freedom))

    def flag_holds(self, goal: Goal) -> bool:
        """AFTER's flagged result is its value where the flag is not violated."""
        a, b = goal.before, goal.after
        if b.op is not ops.POISON:
            return False
        kept = self.require(FALSE, b.args[1], goal.assumption, goal.consumed)
        ours = as_condition(a)
        return close(
            goal, kept, kept and self.require(ours, b.args[0], goal.assumption, goal.freedom)
        )

    def poisoned(self, goal: Goal, depth: int) -> bool:
        """Where BEFORE's word is made from poison, anything will do."""
        violated = spreading(goal.before, depth) if goal.freedom is not EXACT else FALSE
        return implies(goal.assumption, violated) and close(goal, violated)

    def less_poison(self, goal: Goal) -> bool:
        """AFTER is poison only where BEFORE is, and elsewhere has the same plain value."""
        if not self.strict or goal.freedom is EXACT or goal.before.width == MEMORY:
            return False
        excused, (b, violated) = all_poison(goal.before), split(goal.after)
        defined = without(goal.assumption, excused)
        kept = (
            TRUE if logic.subset(violated, excused) else self._case(FALSE, violated, defined, BOUND)
        )
        same = kept and self._case(frozen(goal.before), b, defined, goal.freedom)
        if not (kept and same):
            return False
        return close(goal, TRUE if kept is same is TRUE else goal.assumption)

    # Operations that may be computed in several ways

    def pick(self, operation: Term, index: int) -> Term | None:
        """Settle how BEFORE computes it, for the whole proof. None if that is settled otherwise."""
        allows = operation.operation.allows if operation.op is ops.APPLY else None
        if allows is None or operation in self.left_open:
            return None
        value, lemma, violated, only_if = allows(*operation.args)[index]
        if self._implemented.setdefault(operation, value) is not value:
            return None
        self._lemmas.update({str(lemma): None} if lemma else {})
        if violated is not FALSE:
            self._harmless[violated] = both(self._harmless.get(violated, TRUE), only_if)
        return value

    def beyond_lemmas(self, poison: Term) -> Term:
        """A condition that holds wherever this one does, without the steps of picked sequences."""
        for violated, only_if in self._harmless.items():
            if not logic.support(violated).isdisjoint(logic.support(poison)):
                poison = either(logic.restrict(poison, negate(violated)), only_if)
        return poison

    def implemented(self, goal: Goal) -> bool:
        """An operation is what was picked for it, also where AFTER was restated to hold it."""
        a, b = (self._implemented.get(x, x) for x in (goal.before, goal.after))
        return close(goal, self.require(a, b, goal.assumption, goal.freedom))

    # The solver

    def solve(self, goal: Goal, abstraction: Abstraction, assuming: bool, effort: int) -> bool:
        """No model tells the terms apart. An opaque term only ever allows more models.

        A twin that rests on the assumption speaks of this lane, so of no query across lanes.
        """
        if goal.before.width == MEMORY:
            return False
        same: Mapping[Term, Term] = dict(abstraction.same)
        needed = TRUE
        for b, a in same.items():
            twin, need = self._twins.get(b, (None, FALSE))
            if twin is not a or not implies(goal.assumption, need) or not self._stands_in(a, goal):
                return False
            if a.flags & VAGUE and _occurs_outside(b, a, (goal.before, goal.assumption)):
                return False  # the query would make BEFORE's own use of it vague too
            needed = both(needed, need)
        abstraction = abstraction._replace(same=same, implemented=self._implemented)
        query = QueryBuilder(self._wave_size, abstraction)
        any_nan = self.strict and goal.freedom is not EXACT and makes_any_nan(goal.before)
        facts = [goal.assumption] if assuming else []
        query.require(*facts, unequal=(goal.before, goal.after), nans_agree=any_nan)
        if needed is not TRUE and len(query.lanes) > 1:
            return False
        unsat = self._solver.check(query.text(), effort) is Satisfiable.UNSAT
        return unsat and close(goal, goal.assumption if assuming else needed)


def _occurs_outside(part: Term, whole: Term, roots: Iterable[Term]) -> bool:
    seen, pending = {whole}, list(roots)
    while pending:
        x = pending.pop()
        if x is part:
            return True
        if x.id > part.id and x not in seen:
            seen.add(x)
            pending += x.args
    return False


def _same_head(a: Term, b: Term) -> bool:
    return a.op is b.op and (a.value, a.label, len(a.args)) == (b.value, b.label, len(b.args))


def _like(ours: Term, goal: Goal) -> Term:
    """AFTER's term as a condition, if BEFORE's atom has become one."""
    return as_condition(goal.after) if ours.width == 0 else goal.after


def _of_arm(goal: Goal, arm: Term) -> Freedom:
    """An undefined word that also decides the choice is consumed by it."""
    if goal.freedom is FREE and goal.before.op is ops.SELECT:
        return FREE if independent((goal.before.args[0], arm)) else BOUND
    return goal.freedom


def _joined(condition: Term, yes: Term, no: Term, assumption: Term, most_atoms: int) -> Term:
    need = logic.choose(condition, yes, no)
    return need if len(logic.support(need)) <= most_atoms else assumption
