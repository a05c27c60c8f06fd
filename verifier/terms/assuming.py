"""What a term comes to where a condition, the assumption, is known to hold.

Reading a register under a mask that lies within the mask it was written under gives the bare value.
Beyond plain logic, only the meaning of emptiness tests is used: a set that holds this lane is not
empty, and a set that is not empty holds some lane. Whatever else atoms mean is left to the solver.
"""

from __future__ import annotations

from operator import attrgetter

from verifier.terms import logic, ops
from verifier.terms.lanes import settle
from verifier.terms.logic import both, exists, holds, without
from verifier.terms.node import (
    ANY,
    ENTRY_EXEC,
    FALSE,
    TRUE,
    VARYING,
    Table,
    Term,
    context,
)
from verifier.terms.words import ite

# Choices that stay open are followed this deep, which keeps a long run of branches linear.
_DEPTH = 30
_NESTED = 6  # what a step into the written arm costs of that
_MOST_STEPS = 200
_MOST_TESTS = 12  # of emptiness, that the writes on the way may add to an assumption

_NONE = frozenset[Term]()
_TESTS = Table[Term, frozenset[Term]]()
_FAILED = Table[Term, frozenset[Term]]()
_age = attrgetter("id")


def _if_none_empty(condition: Term) -> bool:
    """Can the condition hold with every set that it tests inhabited? That contradicts nothing."""
    if not condition.flags & ANY:
        return condition is not FALSE
    result = context().inhabited.get(condition)
    if result is None:
        atom, high, low = condition.args
        result = _if_none_empty(high) or (atom.op is not ops.ANY and _if_none_empty(low))
        context().inhabited[condition] = result
    return result


def possible(condition: Term) -> bool:
    """False only if no lane of any wave meets the condition."""
    if not condition.flags & ANY:
        return condition is not FALSE
    result = context().possible.get(condition)
    if result is None:
        result = _if_none_empty(condition) or _search(condition, [], [ENTRY_EXEC], [_MOST_STEPS])
        context().possible[condition] = result
    return result


def _search(rest: Term, empty: list[Term], inhabited: list[Term], budget: list[int]) -> bool:
    """Decide the tests one at a time. The lanes of the `empty` sets are out of `rest` already."""
    if rest is FALSE:
        return False
    if not rest.flags & ANY:
        nowhere = logic.some(empty)
        return not any(logic.subset(lanes, nowhere) for lanes in inhabited)
    budget[0] -= 1
    if budget[0] < 0:
        return True
    test = _first_test(rest)
    lanes = test.args[0]
    high, low = logic.cofactor(rest, test, True), logic.cofactor(rest, test, False)
    open_to_it = high is not FALSE and not any(logic.subset(lanes, other) for other in empty)
    if open_to_it and _search(high, empty, [*inhabited, lanes], budget):
        return True
    if low is FALSE or any(logic.subset(other, lanes) for other in inhabited):
        return False
    return _search(without(low, lanes), [*empty, lanes], inhabited, budget)


def _first_test(condition: Term) -> Term:
    while condition.args[0].op is not ops.ANY:
        _, high, low = condition.args
        condition = high if high.flags & ANY else low
    return condition.args[0]


def implies(assumption: Term, condition: Term) -> bool:
    if logic.subset(assumption, condition):
        return True
    return not (_meet(assumption, condition, FALSE) or possible(without(assumption, condition)))


def _compatible(assumption: Term, condition: Term) -> bool:
    return _meet(assumption, condition, TRUE) or possible(both(assumption, condition))


def _meet(a: Term, b: Term, value: Term) -> bool:
    """Is it plain, with no set empty and no new term, that `a` can hold while `b` has a value?"""
    seen, pending = set[tuple[Term, Term]](), [(a, b)]
    while pending and len(seen) < _MOST_STEPS:
        a, b = pair = pending.pop()
        while a is not FALSE and (b.args or b is value) and pair not in seen:
            if not b.args and (a is TRUE or not a.flags & ANY):
                return True
            seen.add(pair)
            ours, a1, a0 = a.args or (TRUE, a, a)
            theirs, b1, b0 = b.args or (TRUE, b, b)
            if ours.id > theirs.id:
                b1 = b0 = b
            elif ours is not theirs:
                ours, a1, a0 = theirs, a, a
            if ours.op is not ops.ANY:
                pending.append((a0, b0))
            a, b = pair = a1, b1
    return False


def uniform_part(assumption: Term) -> Term:
    """What the assumption says of the whole wave, and so of every other lane."""
    return exists(assumption, VARYING)


def simplify(condition: Term, assumption: Term) -> Term:
    """A simpler condition that agrees with this one where `assumption` holds."""
    if not (condition.flags | assumption.flags) & ANY:
        return logic.restrict(condition, assumption)
    key = (condition, assumption)
    result = context().simplified.get(key)
    if result is None:
        result = context().simplified[key] = _simplify(
            logic.restrict(condition, assumption), assumption
        )
    return result


def _simplify(condition: Term, assumption: Term) -> Term:
    if not condition.args:
        return condition
    for atom in sorted(_tests(condition), key=_age):
        if logic.subset(assumption, atom.args[0]) or implies(assumption, holds(atom)):
            condition = logic.cofactor(condition, atom, True)
        elif not _compatible(assumption, holds(atom)):
            condition = logic.cofactor(condition, atom, False)
    if not _compatible(assumption, condition):
        return FALSE
    if implies(assumption, condition):
        return TRUE
    return settle(logic.restrict(condition, _with_empty_sets(assumption)), assumption)


def _tests(condition: Term) -> frozenset[Term]:
    """The emptiness tests among its atoms."""
    if not condition.flags & ANY:
        return _NONE
    known = _TESTS()
    result = known.get(condition)
    if result is None:
        atom, high, low = condition.args
        result, others = _tests(high), _tests(low)
        if not others <= result:
            result = others if result <= others else result | others
        result = known[condition] = result | {atom} if atom.op is ops.ANY else result
    return result


def _failed(condition: Term) -> frozenset[Term]:
    """The emptiness tests that are false wherever it holds."""
    if not condition.flags & ANY or _if_none_empty(condition):
        return _NONE
    known = _FAILED()
    result = known.get(condition)
    if result is None:
        atom, high, low = condition.args
        if high is FALSE:
            result = _failed(low) | {atom} if atom.op is ops.ANY else _failed(low)
        else:
            result = _failed(high) if low is FALSE else _failed(high) & _failed(low)
        known[condition] = result
    return result


def _with_empty_sets(assumption: Term) -> Term:
    """The assumption, less the lanes of each set that it says is empty."""
    for atom in sorted(_failed(assumption), key=_age):
        assumption = without(assumption, atom.args[0])
    return assumption


def same_under(a: Term, b: Term, assumption: Term) -> bool:
    """Do two words come to one term? Mostly that shows before any choice has stayed open."""
    a, b = under(a, assumption, 0), under(b, assumption, 0)
    return a is b or under(a, assumption) is under(b, assumption)


def under(x: Term, assumption: Term, depth: int = _DEPTH) -> Term:
    """A word or memory without the writes that cannot be the last where the assumption holds."""
    while x.op is ops.ITE:
        condition = x.args[0]
        condition = TRUE if condition is assumption else simplify(condition, assumption)
        if condition is TRUE:
            x = x.args[1]
        elif condition is FALSE:
            x = x.args[2]
        elif not depth:
            return x
        else:
            key = (x, assumption, depth)
            result = context().views.get(key)
            if result is None:
                inside, outside = both(assumption, condition), without(assumption, condition)
                written = under(x.args[1], _bounded(inside, assumption), max(0, depth - _NESTED))
                earlier = under(x.args[2], _bounded(outside, assumption), depth - 1)
                result = context().views[key] = ite(condition, written, earlier)
            return result
    return x


def _bounded(narrower: Term, assumption: Term) -> Term:
    """Reasoning about emptiness is exponential in the tests, and a wider assumption is as sound."""
    return assumption if len(_tests(narrower)) > _MOST_TESTS else narrower
