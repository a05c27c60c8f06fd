"""What a term comes to where a condition, the `care` set, is known to hold.

Reading a register under a mask that lies within the mask it was written under gives the bare value.
Beyond plain logic, only the meaning of emptiness tests is used: a set that holds this lane is not
empty, and a set that is not empty holds some lane. Whatever else atoms mean is left to the solver.
"""

from __future__ import annotations

from verifier.terms import logic
from verifier.terms.lanes import ENTRY_EXEC, settle
from verifier.terms.logic import FALSE, TRUE, both, either, exists, holds, negate, without
from verifier.terms.node import ANY, VARYING, Term, cache
from verifier.terms.words import ite

# Choices that stay open are followed this deep, which keeps a long run of branches linear.
_DEPTH = 30
_NESTED = 6  # what a step into the written arm costs of that
_MOST_STEPS = 200
_MOST_TESTS = 12  # of emptiness, that the writes on the way may add to a care set

_possible: dict[Term, bool] = cache()
_inhabited: dict[Term, bool] = cache()
_simplified: dict[tuple[Term, Term], Term] = cache()
_views: dict[tuple[Term, Term, int], Term] = cache()


def _if_none_empty(condition: Term) -> bool:
    """Can the condition hold with every set that it tests inhabited? That contradicts nothing."""
    if not condition.flags & ANY:
        return condition is not FALSE
    result = _inhabited.get(condition)
    if result is None:
        atom, high, low = condition.args
        result = _if_none_empty(high) or (atom.op != "any" and _if_none_empty(low))
        _inhabited[condition] = result
    return result


def possible(condition: Term) -> bool:
    """False only if no lane of any wave meets the condition."""
    if not condition.flags & ANY:
        return condition is not FALSE
    result = _possible.get(condition)
    if result is None:
        result = _if_none_empty(condition) or _search(condition, [], [ENTRY_EXEC], [_MOST_STEPS])
        _possible[condition] = result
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
    while condition.args[0].op != "any":
        _, high, low = condition.args
        condition = high if high.flags & ANY else low
    return condition.args[0]


def implies(care: Term, condition: Term) -> bool:
    return care is condition or condition is TRUE or not possible(without(care, condition))


def uniform_part(care: Term) -> Term:
    """What the care set says of the whole wave, and so of every other lane."""
    return exists(care, VARYING)


def simplify(condition: Term, care: Term) -> Term:
    """A simpler condition that agrees with this one where `care` holds."""
    if not (condition.flags | care.flags) & ANY:
        return logic.restrict(condition, care)
    key = (condition, care)
    result = _simplified.get(key)
    if result is None:
        result = _simplified[key] = _simplify(logic.restrict(condition, care), care)
    return result


def _simplify(condition: Term, care: Term) -> Term:
    if not condition.args:
        return condition
    if condition.flags & ANY:
        for atom in logic.atoms(condition):
            if atom.op == "any":
                if logic.subset(care, atom.args[0]) or implies(care, holds(atom)):
                    condition = logic.cofactor(condition, atom, True)
                elif not possible(both(care, holds(atom))):
                    condition = logic.cofactor(condition, atom, False)
    if not possible(both(care, condition)):
        return FALSE
    if implies(care, condition):
        return TRUE
    return settle(logic.restrict(condition, _with_empty_sets(care)), care)


def _with_empty_sets(care: Term) -> Term:
    """The care set, less the lanes of each set that it says is empty."""
    if care.flags & ANY:
        for atom in logic.atoms(care):
            if atom.op == "any" and logic.cofactor(care, atom, True) is FALSE:
                care = both(care, either(holds(atom), negate(atom.args[0])))
    return care


def under(x: Term, care: Term, depth: int = _DEPTH) -> Term:
    """A word or memory with the writes removed that cannot be the last one where `care` holds."""
    while x.op == "ite":
        condition = x.args[0]
        condition = TRUE if condition is care else simplify(condition, care)
        if condition is TRUE:
            x = x.args[1]
        elif condition is FALSE:
            x = x.args[2]
        elif not depth:
            return x
        else:
            key = (x, care, depth)
            result = _views.get(key)
            if result is None:
                inside, outside = both(care, condition), without(care, condition)
                written = under(x.args[1], _modest(inside, care), max(0, depth - _NESTED))
                earlier = under(x.args[2], _modest(outside, care), depth - 1)
                result = _views[key] = ite(condition, written, earlier)
            return result
    return x


def _modest(narrower: Term, care: Term) -> Term:
    """Reasoning about emptiness is exponential in the tests, and a wider care set is as sound."""
    if not narrower.flags & ANY:
        return narrower
    return care if sum(x.op == "any" for x in logic.support(narrower)) > _MOST_TESTS else narrower
