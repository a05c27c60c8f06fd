"""What a term comes to where a condition, the assumption, is known to hold.

Reading a register under a mask that lies within the mask it was written under gives the bare value.
Beyond plain logic, only the meaning of emptiness tests is used: a set that holds this lane is not
empty, and a set that is not empty holds some lane. Whatever else atoms mean is left to the solver.
"""

from __future__ import annotations

from verifier.terms import logic, ops
from verifier.terms.lanes import settle
from verifier.terms.logic import both, either, exists, holds, negate, without
from verifier.terms.node import (
    ANY,
    ENTRY_EXEC,
    FALSE,
    TRUE,
    VARYING,
    Term,
    context,
)
from verifier.terms.words import ite

# Choices that stay open are followed this deep, which keeps a long run of branches linear.
_DEPTH = 30
_NESTED = 6  # what a step into the written arm costs of that
_MOST_STEPS = 200
_MOST_TESTS = 12  # of emptiness, that the writes on the way may add to an assumption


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
    return (
        assumption is condition or condition is TRUE or not possible(without(assumption, condition))
    )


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
    if condition.flags & ANY:
        for atom in logic.atoms(condition):
            if atom.op is ops.ANY:
                if logic.subset(assumption, atom.args[0]) or implies(assumption, holds(atom)):
                    condition = logic.cofactor(condition, atom, True)
                elif not possible(both(assumption, holds(atom))):
                    condition = logic.cofactor(condition, atom, False)
    if not possible(both(assumption, condition)):
        return FALSE
    if implies(assumption, condition):
        return TRUE
    return settle(logic.restrict(condition, _with_empty_sets(assumption)), assumption)


def _with_empty_sets(assumption: Term) -> Term:
    """The assumption, less the lanes of each set that it says is empty."""
    if assumption.flags & ANY:
        for atom in logic.atoms(assumption):
            if atom.op is ops.ANY and logic.cofactor(assumption, atom, True) is FALSE:
                assumption = both(assumption, either(holds(atom), negate(atom.args[0])))
    return assumption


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
    if not narrower.flags & ANY:
        return narrower
    return (
        assumption
        if sum(x.op is ops.ANY for x in logic.support(narrower)) > _MOST_TESTS
        else narrower
    )
